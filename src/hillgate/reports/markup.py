"""Blocks in Markdown, and the other parts that the comment and report.md share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hillgate.reports import inert, overview
from hillgate.reports.blocks import (
    Block,
    Bullets,
    CaseIds,
    Causes,
    Cell,
    Code,
    Contrast,
    Example,
    Mark,
    Notice,
    Quotes,
    SharedCause,
    Step,
    Table,
    Verbatim,
)
from hillgate.reports.examples import example
from hillgate.reports.excerpts import differences
from hillgate.reports.inert import code, id_list, joined, prose
from hillgate.reports.links import Links
from hillgate.results import CaseResult, Run
from hillgate.system.text import plural, shorten

_MOST_PROBLEMS = 4
_IDS_IN_A_CELL = 3
_SENTENCE_CHARS = 2000


class Room(NamedTuple):
    # Of a list, a table or a diff.
    rows: int
    # The characters of a quoted text.
    width: int
    ids: int = 5
    # Up to this many causes are shown in full. Of more, all but the first are list items.
    in_full: int = 2


def markdown(blocks: Iterable[Block], room: Room) -> str:
    return joined(part for block in blocks for part in _parts(block, room))


def _parts(block: Block, room: Room) -> Iterator[str]:
    match block:
        case str():
            yield prose(block, _SENTENCE_CHARS)
        case Notice():
            yield sentence(block, room.ids)
        case Bullets(items):
            yield "\n".join(f"- {sentence(item, room.ids)}" for item in items[: room.rows])
            yield left_out(len(items) - room.rows, "item")
        case Code(text, language):
            lines = [shorten(line, 2 * room.width) for line in text.splitlines()]
            yield inert.block("\n".join(lines[: 2 * room.rows]), 20 * room.width, language)
            yield left_out(len(lines) - 2 * room.rows, "line")
        case Step(label, text, command, link, name):
            words = sentence(Notice(text, name=name), 0)
            yield f"**{label}:** {words}" + (" [{}]({})".format(*link) if link else "")
            # In a block of its own, GitHub gives it a button for copying.
            yield command and inert.block(command, 8000, "sh")
        case Table(header, rows) if rows:
            cells = ([_cell(cell, room.width) for cell in row] for row in rows[: room.rows])
            yield inert.table([prose(title, room.width) for title in header], cells)
            yield left_out(len(rows) - room.rows, "row")
        case Causes(items):
            full = len(items) if len(items) <= room.in_full else 1
            yield from (_in_full(cause, room) for cause in items[:full])
            rest = "\n".join(_in_brief(cause, room) for cause in items[full:])
            yield rest and f"Other causes:\n\n{rest}"
        case Quotes(texts):
            for label, text in texts.items():
                yield from (f"*{prose(label, _SENTENCE_CHARS)}*", inert.block(text))


def sentence(notice: Notice, most_ids: int) -> str:
    parts = notice.text.split(f" {notice.name} ", 1) if notice.name else [notice.text]
    text = f" {code(notice.name)} ".join(prose(part, 900) for part in parts)
    return text + (f": {id_list(notice.cases, most_ids)}" if notice.cases else "")


def left_out(count: int, noun: str) -> str:
    return f"{plural(count, 'more ' + noun)} left out here; results.json has all." * (count > 0)


def commit(sha: str | None, links: Links) -> str:
    if not sha:
        return "an unknown commit"
    is_linkable = links.commits and re.fullmatch("[0-9a-f]{7,64}", sha)
    return f"[`{sha[:7]}`]({links.commits}{sha})" if is_linkable else code(sha[:7])


def baseline_line(run: Run, links: Links) -> str:
    if run.comparison is None:
        return f"**No baseline.** {prose(overview.without_baseline(run), 700)}".strip()
    base, note = run.comparison.source, run.comparison.note
    branch = f"{code(base.branch, 80)} at " if base.branch and base.commit else ""
    origin = f"{branch}{commit(base.commit, links)}" if base.commit else "stored results"
    age = overview.age(base.created_at, run.source.created_at)
    return f"Baseline: {origin}, {age}" + (f" ({prose(note)})." if note else ".")


def case_table(cases: Sequence[CaseResult], run: Run, room: Room) -> str:
    examples = [example(case, run) for case in cases[: room.rows]]
    sides = max((shown.sides for shown in examples if shown.contrasts), key=len, default=())
    # A label that all share is in the table's heading.
    is_mixed = len({shown.label for shown in examples}) > 1
    rows = [
        [
            code(shown.id, 80) + f" · {shown.label}" * is_mixed,
            "<br>".join(filter(None, [prose(shown.problem, room.width + 40), prose(shown.tries)])),
            *(_gist(shown, room.width) or ["", ""])[2 - len(sides) :],
        ]
        for shown in examples
    ]
    listing = inert.table(["Case", "Problem", *sides], rows) if rows else ""
    return joined([listing, left_out(len(cases) - room.rows, "case")])


def _in_full(cause: SharedCause, room: Room) -> str:
    shown, width = cause.example, room.width
    about = " · ".join(filter(None, [shown.label, prose(shown.tries)]))
    title = _title(cause, room) + f"<br>For example, {code(shown.id, 120)}" * bool(cause.name)
    facts = [f"- ✗ {prose(line, width)}" for line in shown.problems[:_MOST_PROBLEMS]]
    if (more := len(shown.problems) - _MOST_PROBLEMS) > 0:
        facts.append(f"- and {plural(more, 'more check')}")
    facts += (f"- {name}: {code(text, width)}" for name, text in shown.facts.items())
    rows = [[prose(c.label, 80), *_sides(c, width)[-len(shown.sides) :]] for c in shown.contrasts]
    table = inert.table(["", *shown.sides], rows) if rows else ""
    return joined([f"{title} · {about}", "\n".join(facts), table, markdown(shown.outputs, room)])


def _title(cause: SharedCause, room: Room) -> str:
    if not cause.name:
        return f"**{code(cause.cases[0], 120)}**"
    return f"**{prose(cause.name, 160)}** · {id_list(cause.cases, room.ids)}"


def _in_brief(cause: SharedCause, room: Room) -> str:
    shown, width = cause.example, room.width // 4
    gist = " → ".join(_gist(shown, width)[-len(shown.sides) :])
    facts = " · ".join(filter(None, [f"✗ {prose(shown.problem, 2 * width)}", gist]))
    return f"- {_title(cause, room)} · {shown.label}<br>{facts}"


def _gist(shown: Example, width: int) -> list[str]:
    """The first part in which the sides differ, or else the answer."""
    telling = [*(c for c in shown.contrasts if c.base != c.here), *shown.contrasts]
    return _sides(telling[0], width) if telling else []


def _sides(contrast: Contrast, width: int) -> list[str]:
    _, base, here = contrast
    if isinstance(base, Verbatim) and isinstance(here, Verbatim):
        if base == here:
            return [code(base.text, width), "*the same*"]
        return [code(text, width) for text in differences(base.text, here.text, width)]
    return [
        f"*{side}*" if isinstance(side, str) else code(side.text, width) for side in (base, here)
    ]


def _cell(cell: Cell, width: int) -> str:
    if isinstance(cell, CaseIds):
        return id_list(cell.ids, _IDS_IN_A_CELL)
    if isinstance(cell, Verbatim):
        return code(cell.text, width) if cell.text.strip() else ""
    if isinstance(cell, Mark) and cell.tone in ("fail", "error"):
        return f"**{prose(cell.text, width)}**"
    return prose(cell if isinstance(cell, str) else cell.text, width)
