"""Globs over paths, written as in a workflow's `paths-ignore`."""

import re
from collections.abc import Sequence

_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?|\[\w[\w.-]*\])")
_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def matches(path: str, globs: Sequence[str]) -> bool:
    """The last glob that fits decides, and one that starts with `!` says no."""
    fitting = [glob for glob in globs if _pattern(glob.removeprefix("!")).fullmatch(path)]
    return bool(fitting) and not fitting[-1].startswith("!")


def widens(before: Sequence[str], now: Sequence[str]) -> bool:
    """Whether `now` may match a path that `before` does not. In doubt, it may."""
    if any(glob.startswith("!") for glob in before):
        kept, added = now[: len(before)], now[len(before) :]
        narrowed = list(kept) == list(before) and all(glob.startswith("!") for glob in added)
        return bool(now) and not narrowed
    new = (glob for glob in now if glob not in before and not glob.startswith("!"))
    return not all(matches(_widest_path(glob), before) for glob in new)


def _widest_path(glob: str) -> str:
    """A sample path for this glob, which no narrower glob can match."""
    return _whole(glob).replace("**", "\0/\0/\0").replace("*", "\0\0")


def _whole(glob: str) -> str:
    return glob.removeprefix("./").removeprefix("/") + "**" * glob.endswith("/")


def _pattern(glob: str) -> re.Pattern[str]:
    pieces = _WILDCARD.split(_whole(glob))
    pieces[::2] = map(re.escape, pieces[::2])
    pieces[1::2] = [_MEANINGS.get(wildcard, wildcard) for wildcard in pieces[1::2]]
    return re.compile("".join(pieces), re.DOTALL)
