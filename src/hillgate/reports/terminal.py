"""What a run prints when it ends."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from hillgate.reports import tables
from hillgate.reports.blocks import (
    Block,
    Bullets,
    CaseIds,
    Causes,
    Cell,
    Code,
    Notice,
    Section,
    SharedCause,
    Step,
    Table,
)
from hillgate.reports.commands import can_be_typed
from hillgate.reports.description import Description
from hillgate.reports.links import USUAL_FOLDER
from hillgate.results import CaseResult, Gap, Run
from hillgate.results.summary import score_pairs
from hillgate.system.text import figure, log_safe, one_line, printable

_MOST_ROWS = 20
_MOST_TAGS = 6
_MOST_STDERR_LINES = 12


def render_summary(
    described: Description,
    paths: Iterable[Path] = (),
    stderr: Mapping[str, str] | None = None,
    out: str = "",
) -> str:
    """Ends with the verdict's line, then the paths, if any. `out` is the results' folder."""
    run = described.run
    other_steps = Section("Other steps", [*_reading(described.urgent, out), *described.other_steps])
    paragraphs = [
        list(_scores(run)),
        list(stderr_lines(stderr or {})),
        *map(section_lines, [*described.sections, other_steps]),
        [
            described.totals,
            *_context(run),
            *map(_sentence, (*described.remarks, *described.news)),
        ],
        [one_line(described.heading, 600), *(f"  {one_line(str(p), 500)}" for p in paths)],
    ]
    return log_safe("\n\n".join("\n".join(lines) for lines in paragraphs if lines))


def _reading(urgent: Sequence[CaseResult], out: str) -> Iterator[Step]:
    for case in urgent[:1] if out else ():
        if can_be_typed(case.id):
            words = ["hillgate", "show", *["--out", out] * (out != USUAL_FOLDER)]
            words += [*["--"] * case.id.startswith("-"), case.id]
            yield Step("Read", "This prints a case in full.", shlex.join(words))


def section_lines(section: Section) -> list[str]:
    lines = [f"  {line}" for block in section.blocks for line in _lines(block)]
    return [f"{section.title}:", *lines] if lines else []


def _lines(block: Block) -> Iterator[str]:
    match block:
        case str():
            yield one_line(block, 900)
        case Notice():
            yield _sentence(block)
        case Bullets(items):
            yield from _first([f"- {_sentence(item)}" for item in items])
        case Code(text):
            yield from _first([f"  {line[:300]}" for line in printable(text).splitlines()])
        case Step(label, text, command):
            yield f"{label}: {one_line(text, 900)}"
            yield from [f"    {printable(command)}"] * bool(command)
        case Table():
            yield from _first(table_lines(block))
        case Causes(items):
            yield from (line for cause in items for line in _cause(cause))


def _cause(cause: SharedCause) -> Iterator[str]:
    shown = cause.example
    about = "; ".join(filter(None, [shown.label, one_line(shown.tries, 300)]))
    if cause.name:
        yield f"✗ {one_line(cause.name, 200)}: {some_ids(cause.cases, 5)}"
    yield f"{'    For example,' if cause.name else '✗'} {one_line(shown.id, 80)} ({about})"
    yield f"    {one_line(shown.problem, 400)}"
    if files := shown.facts.get("Files"):
        yield f"    Files: {one_line(files, 300)}"


def _sentence(notice: Notice) -> str:
    return one_line(notice.text, 900) + (f": {some_ids(notice.cases)}" if notice.cases else "")


def _first(lines: list[str]) -> list[str]:
    rest = len(lines) - _MOST_ROWS
    return lines[:_MOST_ROWS] + [f"… and {rest:,} more"] * (rest > 0)


def table_lines(table: Table) -> list[str]:
    """In aligned columns."""
    rows = [list(map(_cell, row)) for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _cell(cell: Cell) -> str:
    if isinstance(cell, CaseIds):
        return some_ids(cell.ids)
    return one_line(cell if isinstance(cell, str) else cell.text, 80)


def stderr_lines(stderr: Mapping[str, str]) -> Iterator[str]:
    """The ends of the first few different texts."""
    distinct = {text.strip(): id for id, text in reversed(list(stderr.items())) if text.strip()}
    for text, id in list(reversed(distinct.items()))[:3]:
        yield f"The agent's stderr for {one_line(id, 80)}:"
        for line in printable(text).splitlines()[-_MOST_STDERR_LINES:]:
            yield f"  | {line[:300]}"


def gap_line(gap: Gap) -> str:
    cases = f" ({some_ids(gap.cases)})" if gap.cases else ""
    return f"Warning: {one_line(gap.problem, 600)}{cases} {gap.remedy}"


def _scores(run: Run) -> Iterator[str]:
    pairs = score_pairs(run.cases)
    for name, metric in run.metrics.items():
        line = f"{one_line(name, 80)}: mean {tables.fixed(metric.mean)}"
        if metric.stdev is not None:
            line += f", standard deviation {tables.fixed(metric.stdev, 4)}"
        line += f", {metric.unscored:,} unscored" if metric.unscored else ""
        shift = run.comparison.scores.get(name) if run.comparison else None
        yield line + (f" (base {tables.fixed(shift.base)})" if shift else "")
        sign = 1 if metric.higher_is_better else -1
        moved = [(case, base, here) for case, base, here in pairs.get(name, []) if here != base]
        for case, base, here in sorted(moved, key=lambda pair: sign * (pair[2] - pair[1]))[:5]:
            yield f"    {figure(base)} → {figure(here)}  {one_line(case.id, 80)}"


def _context(run: Run) -> Iterator[str]:
    if len({totals.pass_rate for totals in run.tags.values()}) > 1:
        rates = [f"{one_line(str(tag), 40)} {passed}" for tag, passed, *_ in tables.tags(run).rows]
        yield f"Passed by tag: {some_ids(rates, _MOST_TAGS)}"
    for *_, precision, recall, fpr in tables.routes(run).rows[:1]:
        yield f"Routing: precision {precision}, recall {recall}, false-positive rate {fpr}"
    if run.no_baseline:
        yield f"No baseline. {one_line(run.no_baseline, 600)}"


def some_ids(ids: Sequence[str], most: int = 3) -> str:
    names = ", ".join(one_line(id, 80) for id in ids[:most])
    return names + (f" and {len(ids) - most:,} more" if len(ids) > most else "")
