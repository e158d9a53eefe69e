"""Parsed documents, whichever syntax they were written in."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from hillgate.system import limits
from hillgate.system.errors import HillgateError


class Bare(str):
    """An unquoted number or boolean as typed. Only its field knows if 1.10 is text or 1.1."""

    __slots__ = ()


class Document(NamedTuple):
    data: Any
    # The line of each item of the list under a top-level key. None is the document itself.
    lines: Callable[[str | None], list[int]]
    # The file is a sequence of values, as in JSON Lines, and `data` lists them.
    is_stream: bool = False


def settle(value: Any, read: Callable[[str], Any] = lambda bare: json.loads(bare.lower())) -> Any:
    """Replaces each Bare scalar, by default with the number or boolean that it spells."""
    if isinstance(value, dict):
        return {key: settle(item, read) for key, item in value.items()}
    if isinstance(value, list):
        return [settle(item, read) for item in value]
    return read(value) if type(value) is Bare else value


def refuse_deep_nesting(data: Any, name: str) -> None:
    level = [[data]]
    for _ in range(limits.NESTING_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) in _CONTAINERS
        ]
        if not level:
            return
    raise too_deep(name)


def too_deep(name: str) -> HillgateError:
    return HillgateError(
        f"{name} is nested deeper than the limit of {limits.NESTING_DEPTH} levels. Flatten it."
    )


_CONTAINERS = {dict, list}
