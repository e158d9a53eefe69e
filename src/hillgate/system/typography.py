"""Lets a plain apostrophe, quote, hyphen or space stand for its typographic twins.

A typographic character matches only itself, and a hyphen never matches a dash.
"""

import functools
import re
import unicodedata

_TWINS = {
    "'": "\u2018\u2019\u201a\u201b\u02bc",
    '"': "\u201c\u201d\u201e\u201f",
    "-": "\u2010\u2011\u2212",
    " ": "\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f",
}
_PLAIN = {twin: plain for plain, twins in _TWINS.items() for twin in twins}
_TWIN = re.compile(f"[{''.join(_PLAIN)}]")
# Escapes, classes, flags and counts are skipped whole, which leaves the literal characters.
_PATTERN_PART = re.compile(
    r"""\\[pPN]\{[^}]*\}|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\(\?[\w-]*|\{[^}]*\}"""
    r"""|\\?(?P<literal>['" -])|\\.""",
    re.DOTALL,
)
# Within a class, names and ranges are skipped whole.
_CLASS_PART = re.compile(
    r"""\\[pPN]\{[^}]*\}|\[:\^?\w+:\]|(?:\\.|[^\\])-(?:\\.|[^\\])|\\?(?P<literal>['" -])|\\.""",
    re.DOTALL,
)
# Under these flags, spaces and brackets mean something else.
_OTHER_SYNTAX = re.compile(r"\(\?[a-zA-Z0-9]*(x|V1)")


def plain(text: str) -> str:
    return text if text.isascii() else _TWIN.sub(lambda twin: _PLAIN[twin[0]], text)


def stands_for(value: str, text: str) -> bool:
    return len(value) == len(text) and all(
        ours in (theirs, plain(theirs)) for ours, theirs in zip(value, text, strict=True)
    )


def look_alikes(value: str, text: str) -> list[str]:
    """The different ways in which the text has the value, but for typography."""
    wanted, searched = plain(value), plain(text)
    found: dict[str, None] = {}
    start = searched.find(wanted)
    while start >= 0:
        found[text[start : start + len(value)]] = None
        start = searched.find(wanted, start + 1)
    return list(found)


def difference(value: str, text: str) -> str:
    """Names the first character in which two look-alikes differ."""
    ours, theirs = next(pair for pair in zip(value, text, strict=True) if pair[0] != pair[1])
    return f"the answer has {_named(theirs)} where the value has {_named(ours)}"


@functools.lru_cache(maxsize=1024)
def with_twins(pattern: str) -> str:
    """The regular expression in which each literal plain character matches its twins too."""

    def widened(part: re.Match[str]) -> str:
        if literal := part["literal"]:
            return f"[{_TWINS[literal]}{re.escape(literal)}]"
        if not part[0].startswith("[") or part[0].startswith("[^"):
            return part[0]
        members = _CLASS_PART.finditer(part[0][1:-1])
        twins = "".join(_TWINS[member["literal"]] for member in members if member["literal"])
        return f"(?:{part[0]}|[{twins}])" if twins else part[0]

    return pattern if _OTHER_SYNTAX.search(pattern) else _PATTERN_PART.sub(widened, pattern)


def _named(character: str) -> str:
    return f"the {unicodedata.name(character).lower()} U+{ord(character):04X}"
