"""The plain data that reports are made of. `markup`, `terminal` and the page each draw it.

Every text is plain and may be anyone's, so each form escapes it. It must be redacted already.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

Tone = Literal["pass", "fail", "review", "error", "plain"]


class Notice(NamedTuple):
    """A sentence. With cases, the text leads up to their ids, so it has no full stop."""

    text: str
    cases: Sequence[str] = ()
    # A name in the text, such as a branch's, that Markdown shows as code.
    name: str = ""


class Bullets(Struct, frozen=True):
    items: Sequence[Notice]


class Code(Struct, frozen=True):
    """Lines to show as they are, such as a diff or a command's output."""

    text: str
    language: Literal["text", "diff", "sh"] = "text"


class Step(NamedTuple):
    """Something that the reader can do."""

    label: str
    text: str
    command: str = ""
    # A link's words and address. The address comes from `Links`, never from a results file.
    link: tuple[str, str] | None = None
    name: str = ""


class Mark(Struct, frozen=True):
    """A word in a coloured pill."""

    text: str
    tone: Tone = "plain"


class Verbatim(Struct, frozen=True):
    """An answer or a line of a prompt, in fixed-width type."""

    text: str


class CaseIds(Struct, frozen=True):
    """The first few are shown, and on the page they are links."""

    ids: Sequence[str]


Cell = str | Mark | Verbatim | CaseIds


class Table(Struct, frozen=True):
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


class Contrast(NamedTuple):
    """One part of a case on both sides. A plain text is our own word, such as "none"."""

    label: str
    base: str | Verbatim
    here: str | Verbatim


class Example(Struct, frozen=True):
    """One case, at the turn that went wrong."""

    id: str
    # As in "regression", and "passed 9 of 9 tries on the base, 0 of 5 here".
    label: str
    tries: str
    # All that is wrong, and the same in one line.
    problems: Sequence[str]
    problem: str
    facts: dict[str, str]
    # The names of the sides that have something to show. The last is this run's.
    sides: Sequence[str]
    contrasts: Sequence[Contrast]
    outputs: Sequence[Code]


class SharedCause(NamedTuple):
    # Empty for a case that shares its cause with no other.
    name: str
    # The first is the example.
    cases: Sequence[str]
    example: Example


class Causes(Struct, frozen=True):
    """The most telling first."""

    items: Sequence[SharedCause]


class Quotes(Struct, frozen=True):
    """Long texts by their labels, side by side on the page, such as an answer before and after."""

    texts: dict[str, str]


class Scatter(Struct, frozen=True):
    """Drawn on the page only, so give its figures in a table too."""

    x_title: str
    y_title: str
    # The labels at the low and the high end of each axis.
    x_ends: tuple[str, str]
    y_ends: tuple[str, str]
    # Each point's name, and its place from 0 to 1 along each axis.
    points: Sequence[tuple[str, float, float]]


# Text is a paragraph.
Block = str | Notice | Bullets | Code | Step | Table | Causes | Quotes | Scatter


class Section(Struct, frozen=True):
    """One without blocks is left out. The title is always our own words."""

    title: str
    blocks: Sequence[Block]
