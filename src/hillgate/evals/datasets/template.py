"""The {{name}} placeholders of a prompt template."""

import re
from collections.abc import Callable

from hillgate.system.errors import HillgateError

# Gives the cell in the named column, or None if there is no such column.
LookUp = Callable[[str], str | None]

_PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}")


def placeholders(text: str) -> list[str]:
    return [name.strip() for name in _PLACEHOLDER.findall(text)]


def variables(template: str) -> list[str]:
    """The columns that a prompt template uses."""
    names = placeholders(template)
    if template and (not all(names) or not names or "{%" in template):
        raise HillgateError(
            "prompt-template must name columns in double braces, as in 'Translate {{text}}', or "
            "be the path of a file that does. It has no loops or conditions."
        )
    return list(dict.fromkeys(names))


def fill(template: str, look_up: LookUp) -> str:
    """A placeholder that `look_up` does not know stays as it is."""

    def replace(match: re.Match[str]) -> str:
        value = look_up(match[1])
        return match[0] if value is None else value

    return _PLACEHOLDER.sub(replace, template)
