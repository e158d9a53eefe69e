"""Markdown in which other people's text stays text: no mention, link, image, HTML or emoji."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby

from hillgate.system.text import one_line, printable, shorten

# A word that no Markdown or GitHub rule reacts to, with ordinary punctuation around it.
_PLAIN_WORD = re.compile(
    r"""[("'“]*(?!GH-)(?:[^\W_]+(?:[-_'’/][^\W_]+)*|[-+]?\d[\d.,]*|[→–—…·×])[)"'”.,;:!?%…]*""",
    re.IGNORECASE,
)
_BACKTICKS = re.compile("`+")
_PIPE = r"\|"


def code(text: str, limit: int = 300) -> str:
    """One line of literal text."""
    text = one_line(text, limit)
    if not text:
        return "*(empty)*"
    if "`" not in text:
        return f"`{text}`"
    ticks = _longer_than_any_run(text, 1)
    return f"{ticks} {text} {ticks}"


@lru_cache(maxsize=4096)
def prose(text: str, limit: int = 300) -> str:
    """One line that reads as a sentence. Words that Markdown could act on become code."""
    words = one_line(text, limit).split(" ")
    runs = groupby(words, key=lambda word: bool(_PLAIN_WORD.fullmatch(word)))
    parts = [" ".join(run) if plain else _quoted(" ".join(run), limit) for plain, run in runs]
    return " ".join(parts) if text.strip() else ""


def _quoted(words: str, limit: int) -> str:
    """The sentence's own punctuation stays outside the code."""
    has_stop = len(words) > 1 and words[-1] in ".,;" and words[-2].isalnum()
    return code(words[:-1], limit) + words[-1] if has_stop else code(words, limit)


def block(text: str, limit: int = 4000, language: str = "text") -> str:
    text = shorten(printable(text).strip("\n"), limit)
    fence = _longer_than_any_run(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def suggestion(text: str) -> str | None:
    """Lines that GitHub offers to commit. None if a comment cannot hold them as they are."""
    lines = text.replace("\r\n", "\n")
    # GitHub reads a lone empty line as no line at all.
    if printable(lines) != lines or lines == "\n":
        return None
    fence, ended = _longer_than_any_run(lines, 3), lines and lines.removesuffix("\n") + "\n"
    return f"{fence}suggestion\n{ended}{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells are Markdown already. A pipe ends a cell even inside code, so it is escaped here."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join([c.replace('|', _PIPE) for c in line])} |" for line in lines)


def folded(title: str, *parts: str) -> str:
    """The title is HTML, so it must be our own words."""
    return joined([f"<details><summary>{title}</summary>", *parts, "</details>"])


def titled(title: str, *parts: str) -> str:
    """A section under a heading of our own words, or nothing if it has no content."""
    return joined([f"#### {title}", *parts]) if any(parts) else ""


def joined(parts: Iterable[str]) -> str:
    return "\n\n".join(part for part in parts if part)


def id_list(ids: Sequence[str], most: int) -> str:
    shown = ", ".join(code(id, 80) for id in ids[:most])
    return shown + (f" and {len(ids) - most:,} more" if len(ids) > most else "")


def _longer_than_any_run(text: str, at_least: int) -> str:
    return "`" * max(at_least, *(len(run) + 1 for run in _BACKTICKS.findall(text)), 1)
