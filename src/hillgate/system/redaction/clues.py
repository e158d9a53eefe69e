"""One quick pass over a text, which rules out a secret in nearly every one."""

import string
from collections.abc import Callable
from functools import lru_cache

from ahocorasick_rs import BytesAhoCorasick

# Letters are sought in any case, and a digit stands for any.
_ALIKE = bytes.maketrans(
    f"{string.ascii_uppercase}123456789".encode(), f"{string.ascii_lowercase}000000000".encode()
)
# The library lists every match, which in a longer text could fill the memory.
_LONGEST_BYTES = 1_000_000


@lru_cache(maxsize=16)
def finder_of(clues: frozenset[str]) -> Callable[[bytes], bool]:
    """It is given UTF-8, and says whether that may hold one of the clues."""
    if "" in clues:
        return lambda _: True
    find = BytesAhoCorasick([c.encode().translate(_ALIKE) for c in clues]).find_matches_as_indexes
    return lambda text: len(text) > _LONGEST_BYTES or bool(find(text.translate(_ALIKE)))
