"""Splitting text into words, in any script."""

import re
import unicodedata

from hillgate.system.patterns import compile_pattern
from hillgate.system.typography import plain

_UNSPACED_SCRIPTS = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
# Unicode gives the Japanese long-vowel marks no script of their own.
_UNSPACED = "[\u30fc\uff70" + "".join(rf"\p{{Script={name}}}" for name in _UNSPACED_SCRIPTS) + "]"
_WORD = rf"[\w&&{_UNSPACED}]\p{{M}}*|[\w--\p{{M}}--{_UNSPACED}][[\w--{_UNSPACED}]\p{{M}}]*"
# With its sign, its decimals and any unit that follows. The hyphen of 10-20 is no sign.
_NUMBER = rf"(?:(?<![a-z\d.-])(?:-?\.|-))?\d+(?:\.\d+)*[\w--{_UNSPACED}]*"
_EMOJI = r"\p{Regional_Indicator}{1,2}|(?=\p{Extended_Pictographic})\X"
# This character only chooses how an emoji is drawn.
_EMOJI_STYLE = "\ufe0f"
# Normalising takes quadratic time on a long run of combining marks, so such a run is split.
_LONG_RUN = re.compile(r"(\W{64})")


def composed(text: str) -> str:
    """With one encoding for each accented letter."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize("NFC", run) for run in _LONG_RUN.split(text))


def fold(text: str) -> str:
    return composed(text.casefold())


def words(text: str) -> list[str]:
    """Case-folded words. In a script without spaces, each character is a word."""
    return compile_pattern(f"(?V1){_WORD}").findall(fold(text))


def is_unspaced(text: str) -> bool:
    return compile_pattern(_UNSPACED).search(text) is not None


def token_overlap(answer: str, reference: str) -> float:
    """The Dice coefficient of the two texts' sets of words, numbers and emoji."""
    ours, theirs = _tokens(answer), _tokens(reference)
    if not ours and not theirs:
        return float(answer.split() == reference.split())
    return 2 * len(ours & theirs) / (len(ours) + len(theirs))


def _tokens(text: str) -> set[str]:
    token = compile_pattern(f"(?V1){_EMOJI}|{_NUMBER}|{_WORD}")
    return set(token.findall(plain(fold(text)).replace(_EMOJI_STYLE, "")))
