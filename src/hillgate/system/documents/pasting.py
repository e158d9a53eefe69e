"""What a file picks up when it is pasted from a chat or a web page."""

import re

from hillgate.system.errors import HillgateError

_FENCE = r"(?m)^(`{3,}|~{3,}) ?[\w.+-]*[ \t,;]*$"
_NO_BREAK = "\u00a0\u2007\u202f"
# In the indentation, after a dash, or on either side of a key's colon.
_NO_BREAK_IN_SYNTAX = (
    rf"""(?m)(^[ -]*|(^|[{{,])[ -]*["']?[\w$-]{{1,99}}["']?( ?:)?(?=[{_NO_BREAK}]*:|(?<=:)))"""
    rf"[{_NO_BREAK}]"
)


def refuse_fence(text: str, name: str) -> None:
    if fence := re.search(_FENCE, text):
        raise HillgateError(
            f"{name}:{_line(fence)}: the text is wrapped in a Markdown fence ({fence[1]}). Remove "
            "the lines with the fence, and anything outside them."
        )


def has_no_break_space(text: str) -> bool:
    return any(space in text for space in _NO_BREAK)


def refuse_no_break_space(text: str, name: str) -> None:
    if has_no_break_space(text) and (found := re.search(_NO_BREAK_IN_SYNTAX, text)):
        raise no_break_space(name, _line(found), found[0][-1])


def no_break_space(name: str, line: int, space: str) -> HillgateError:
    return HillgateError(
        f"{name}:{line}: there is a no-break space (U+{ord(space):04X}) where a plain space "
        "belongs. It looks the same, so replace each one outside your text."
    )


def _line(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1
