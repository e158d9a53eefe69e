"""Globs over paths, written as in a workflow's `paths-ignore`."""

import re
from collections.abc import Sequence

_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?|\[\w[\w.-]*\])")
_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def matches(path: str, globs: Sequence[str]) -> bool:
    """The last glob that fits decides, and one that starts with `!` says no."""
    fitting = [glob for glob in globs if _pattern(glob.removeprefix("!")).fullmatch(path)]
    return bool(fitting) and not fitting[-1].startswith("!")


def _pattern(glob: str) -> re.Pattern[str]:
    glob = glob.removeprefix("./").removeprefix("/") + "**" * glob.endswith("/")
    pieces = _WILDCARD.split(glob)
    pieces[::2] = map(re.escape, pieces[::2])
    pieces[1::2] = [_MEANINGS.get(wildcard, wildcard) for wildcard in pieces[1::2]]
    return re.compile("".join(pieces), re.DOTALL)
