"""Users' regular expressions, compiled within a limit of memory."""

import functools
import math
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regex import Pattern

# The regex library writes out every required repeat, so a short pattern can fill the memory.
MOST_REPEATS = 100_000
# In a verbose pattern, a count that starts a line may belong to a group before a comment.
_COUNTED_REPEAT = re.compile(r"([)\n]?)[ \t]*\{\s*([0-9]+)\s*[,}]")


@functools.lru_cache(maxsize=20_000)
def compile_pattern(pattern: str) -> "Pattern[str]":
    """Raises regex.error, ValueError or others for a pattern that cannot be used."""
    import regex

    counts = [(group, max(int(count), 1)) for group, count in _COUNTED_REPEAT.findall(pattern)]
    of_groups = math.prod(count for group, count in counts if group)
    if of_groups * max((count for group, count in counts if not group), default=1) > MOST_REPEATS:
        raise ValueError(f"its counted repeats multiply to over {MOST_REPEATS:,}")
    return regex.compile(pattern, cache_pattern=False)
