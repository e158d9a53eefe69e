"""Small helpers for text that people read."""

import difflib
import math
import re
from collections.abc import Iterable

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\([A-Z])")
# Controls, surrogates, non-characters, and the marks that reorder or break displayed text.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def strip_colour(text: str) -> str:
    return _ESCAPE_SEQUENCE.sub("", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """Text that is safe in a terminal, in XML and in UTF-8. Tabs and newlines stay."""
    if text.isprintable():
        return text
    text = strip_colour(text).replace("\r\n", "\n").replace("\r", "\n")
    return _UNPRINTABLE.sub("\ufffd", text)


def escaped(text: str) -> str:
    """As safe as `printable`, but an escape code can still be read, spelt as in Python."""
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text.replace("\r\n", "\n"))


def log_safe(text: str) -> str:
    """Text in which neither a terminal nor a CI runner finds a command."""
    lines = printable(text).replace("##[", "## [").replace("##vso[", "## vso[").split("\n")
    return "\n".join(f"| {line}" if line.lstrip().startswith("::") else line for line in lines)


def shorten(text: str, limit: int) -> str:
    """Only for redacted text: a secret that was cut in two can no longer be recognised."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int) -> str:
    return shorten(" ".join(printable(text[: limit * 8]).split()), limit)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def did_you_mean(word: str, known: Iterable[str], otherwise: str) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f"Did you mean '{close[0]}'?" if close else otherwise


def figure(value: float | None, sign: str = "") -> str:
    """A score, to four digits, but never rounded to the left of its point."""
    if value is None:
        return "n/a"
    if abs(value) >= 1000:
        return f"{value:{sign}.1f}".removesuffix(".0")
    return f"{round(value, 9):{sign}.4g}"


def dollars(usd: float) -> str:
    """Rounding must not make a small sum look free."""
    places = 1 - math.floor(math.log10(usd)) if 0 < usd < 0.1 else 2
    return f"${usd:,.{min(places, 10)}f}"


def percent(share: float | None) -> str:
    if share is None:
        return "n/a"
    # Rounding must not turn "nearly all" into "all", or "a few" into "none".
    points = round(100 * share, 6)
    places = next(n for n in range(1, 7) if round(points, n) not in {0, 100} - {points})
    return f"{points:.{places}f}".removesuffix(".0") + "%"


def percent_range(interval: tuple[float, float]) -> str:
    """Rounded outwards, so that it holds whatever the interval does."""
    low, high = (round(1000 * end, 6) for end in interval)
    return f"{percent(math.floor(low) / 1000)} to {percent(math.ceil(high) / 1000)}"
