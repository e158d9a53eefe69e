"""The report of audit, calibrate or models: described once, as Markdown, a page and plain text.

Every text is plain and may be anyone's, so each form escapes it. It must be redacted already.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from hillgate.reports import inert
from hillgate.reports.html import read_asset, template
from hillgate.system.text import one_line

Tone = Literal["pass", "fail", "review", "error", "plain"]

_LONGEST_CELL = 600


@dataclass(frozen=True)
class Mark:
    """A word in a coloured pill."""

    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Verbatim:
    """An id or a line of a prompt, in fixed-width type."""

    text: str


Cell = str | Mark | Verbatim


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Quotes:
    """Long texts by their labels, side by side on the page, such as an answer before and after."""

    texts: dict[str, str]


@dataclass(frozen=True)
class Scatter:
    """Drawn on the page only, so give its figures in a table too."""

    x_title: str
    y_title: str
    # The labels at the low and the high end of each axis.
    x_ends: tuple[str, str]
    y_ends: tuple[str, str]
    # Each point's name, and its place from 0 to 1 along each axis.
    points: Sequence[tuple[str, float, float]]


# Text is a paragraph.
Block = str | Table | Quotes | Scatter


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Writeup:
    command: str
    tone: Tone
    headline: str
    # What was measured, and on what.
    subject: str
    # One without blocks is left out.
    sections: Sequence[Section]


def writeup_page(writeup: Writeup) -> str:
    return template("writeup.html").render(writeup=writeup, style=read_asset("report.css"))


def writeup_markdown(writeup: Writeup) -> str:
    parts = [f"# hillgate {writeup.command}", f"**{_prose(writeup.headline)}**"]
    parts.append(_prose(writeup.subject))
    for section in writeup.sections:
        if blocks := [part for block in section.blocks for part in _markdown(block)]:
            parts += [f"## {_prose(section.title)}", *blocks]
    return inert.joined(parts) + "\n"


def table_lines(table: Table) -> list[str]:
    """In aligned columns, for a terminal."""
    rows = [
        [one_line(cell if isinstance(cell, str) else cell.text, 80) for cell in row]
        for row in (table.header, *table.rows)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _markdown(block: Block) -> Iterator[str]:
    if isinstance(block, str):
        yield _prose(block)
    elif isinstance(block, Table):
        rows = ([_markdown_cell(cell) for cell in row] for row in block.rows)
        yield inert.table(list(map(_prose, block.header)), rows)
    elif isinstance(block, Quotes):
        for label, text in block.texts.items():
            yield from (f"*{_prose(label)}*", inert.block(text))


def _markdown_cell(cell: Cell) -> str:
    if isinstance(cell, Verbatim):
        return inert.code(cell.text, _LONGEST_CELL) if cell.text.strip() else ""
    if isinstance(cell, Mark) and cell.tone in ("fail", "error"):
        return f"**{_prose(cell.text)}**"
    return inert.prose(cell if isinstance(cell, str) else cell.text, _LONGEST_CELL)


def _prose(text: str) -> str:
    return inert.prose(text, 2000)
