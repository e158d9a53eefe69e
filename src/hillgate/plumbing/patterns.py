"""Users' regular expressions, run within limits of time and memory."""

import functools
import math
import re
from typing import TYPE_CHECKING

from hillgate.plumbing import limits

if TYPE_CHECKING:
    from regex import Pattern

# The regex library writes out every required repeat, so a short pattern can fill the memory.
MOST_REPEATS = 100_000
# In a verbose pattern, a count that starts a line may belong to a group before a comment.
_COUNTED_REPEAT = re.compile(r"([)\n]?)[ \t]*\{\s*([0-9]+)\s*[,}]")

# No groups, alternatives or flags. Each such pattern is valid, and on ASCII text it means the same
# to the standard library, which compiles several times faster but cannot be stopped.
_ONE_CHARACTER = r"""[\w ,:;'"/@%=!#.-]|\\[dws.$?()]|\[\^?(?:a-z|A-Z|0-9|[\w ])+\]"""
_SIMPLE = re.compile(rf"(?:(?:{_ONE_CHARACTER})(?:[*+?]|\{{\d\}})?|\\b|[\^$]){{1,100}}", re.ASCII)
# Well under a second's work.
_MOST_STEPS = 10**8


@functools.lru_cache(maxsize=1024)
def is_simple(pattern: str) -> bool:
    return _SIMPLE.fullmatch(pattern) is not None


def is_found(pattern: str, text: str) -> bool:
    """Raises TimeoutError past the limit."""
    if text.isascii() and is_simple(pattern):
        # At worst every repeat tries every length, from every start.
        repeats = sum(map(pattern.count, "*+?"))
        if (len(text) + 1) ** (repeats + 2) <= _MOST_STEPS:
            return re.search(pattern, text, re.ASCII) is not None
    return compile_pattern(pattern).search(text, timeout=limits.REGEX_SECONDS) is not None


@functools.lru_cache(maxsize=20_000)
def compile_pattern(pattern: str) -> "Pattern[str]":
    """Raises regex.error, ValueError or others for a pattern that cannot be used."""
    import regex

    counts = [(group, max(int(count), 1)) for group, count in _COUNTED_REPEAT.findall(pattern)]
    of_groups = math.prod(count for group, count in counts if group)
    if of_groups * max((count for group, count in counts if not group), default=1) > MOST_REPEATS:
        raise ValueError(f"its counted repeats multiply to over {MOST_REPEATS:,}")
    return regex.compile(pattern, cache_pattern=False)
