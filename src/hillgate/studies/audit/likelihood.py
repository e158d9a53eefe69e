"""Guesses which cases a line or a tool matters to, from the words that they share."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

from hillgate.system.words import is_unspaced, words

# Enough to match "refunds" with "refunded".
_STEM_LETTERS = 5


class Likelihood:
    def __init__(self, texts: Mapping[str, str]) -> None:
        """`texts` has each case's prompts, checks and answers."""
        self._stems = {id: _stems(text) for id, text in texts.items()}
        spread = Counter(stem for stems in self._stems.values() for stem in stems)
        # A word that most cases have says nothing about any of them.
        self._weights = {
            stem: math.log((len(texts) + 1) / count)
            for stem, count in spread.items()
            if count <= max(1, len(texts) / 2)
        }

    def of(self, subject: str, id: str) -> float:
        return math.fsum(self._weights.get(stem, 0) for stem in _stems(subject) & self._stems[id])


@lru_cache(maxsize=1024)
def _stems(text: str) -> set[str]:
    # An underscore parts the words of a tool's name.
    found = words(text.replace("_", " "))
    telling = (word for word in found if word[2:] or word.isdigit() or is_unspaced(word))
    return {word.removesuffix("s")[:_STEM_LETTERS] for word in telling}
