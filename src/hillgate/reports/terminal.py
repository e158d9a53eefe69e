"""What a run prints when it ends."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from hillgate.reports import notices, overview, tables, tries, wording
from hillgate.reports.next_steps import next_steps
from hillgate.results import CaseResult, Gap, Run
from hillgate.results.summary import score_pairs
from hillgate.system.text import figure, log_safe, one_line, plural, printable

_MOST_CASES = 10
_MOST_THEMES = 5
_MOST_TAGS = 6
_MOST_STDERR_LINES = 12


def render_summary(
    run: Run, paths: Iterable[Path] = (), stderr: Mapping[str, str] | None = None
) -> str:
    """Ends with the verdict's line, then the paths, if any."""
    urgent = wording.urgent_cases(run)
    blocks = [
        list(_cases(urgent)),
        list(_causes(run, urgent)),
        list(stderr_lines(stderr or {})),
        list(_scores(run)),
        [f"! Review: {one_line(r.reason, 200)}{_listing(r.cases)}" for r in run.reviews],
        list(_steps(run, urgent)),
        [overview.totals_line(run), *_context(run)],
        [one_line(overview.headline(run), 600), *(f"  {one_line(str(p), 500)}" for p in paths)],
    ]
    return log_safe("\n\n".join("\n".join(lines) for lines in blocks if lines))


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


def _cases(urgent: Sequence[CaseResult]) -> Iterator[str]:
    for case in urgent[:_MOST_CASES]:
        label = "; ".join(filter(None, [wording.classification(case), tries.counts(case)]))
        yield f"✗ {one_line(case.id, 80)} ({label})"
        yield f"    {wording.problem(case)}"
        if files := wording.changed_files(case.shown_trial):
            yield f"    Files: {one_line(files, 300)}"
    if len(urgent) > _MOST_CASES:
        yield f"… and {plural(len(urgent) - _MOST_CASES, 'more case')}"


def _causes(run: Run, urgent: Sequence[CaseResult]) -> Iterator[str]:
    for theme in overview.themes_among(run, urgent)[:_MOST_THEMES]:
        yield f"Why, in {plural(len(theme.cases), 'case')}: {one_line(theme.name, 200)}"


def _steps(run: Run, urgent: Sequence[CaseResult]) -> Iterator[str]:
    for step in next_steps(run, urgent):
        yield f"{step.label}: {one_line(step.text, 600)}"
        if step.command:
            yield f"    {step.command}"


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
        rates = [f"{one_line(tag, 40)} {passed}" for tag, passed, *_ in tables.tags(run)[1:]]
        yield f"Passed by tag: {some_ids(rates, _MOST_TAGS)}"
    for *_, precision, recall, fpr in tables.routes(run)[1:2]:
        yield f"Routing: precision {precision}, recall {recall}, false-positive rate {fpr}"
    if run.no_baseline:
        yield f"No baseline. {one_line(run.no_baseline, 600)}"
    for notice in (*notices.remarks(run), *notices.alerts(run)):
        yield one_line(notice.text, 900) + _listing(notice.cases)


def some_ids(ids: Sequence[str], most: int = 3) -> str:
    names = ", ".join(one_line(id, 80) for id in ids[:most])
    return names + (f" and {len(ids) - most:,} more" if len(ids) > most else "")


def _listing(ids: Sequence[str]) -> str:
    return f": {some_ids(ids)}" if ids else ""
