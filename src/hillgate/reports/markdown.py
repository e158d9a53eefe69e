"""report.md: the whole run, for someone who wants more than the comment."""

import re
from collections.abc import Iterator, Mapping, Sequence

from hillgate.evals.grading.checks import types_in
from hillgate.reports import blame, notices, overview, tables, tries, wording
from hillgate.reports.blocks import Bullets, CaseIds, Notice, Table
from hillgate.reports.comment import MARKS
from hillgate.reports.description import Description
from hillgate.reports.inert import block, code, id_list, joined, prose, table
from hillgate.reports.links import Links
from hillgate.reports.markup import Room, baseline_line, case_table, commit, left_out, markdown
from hillgate.reports.remedies import remedy
from hillgate.results import CaseResult, Run
from hillgate.system.text import percent, percent_range, plural

# Past these, a Markdown file stops being readable; JUnit and the HTML report hold every case.
_MOST_STDERRS = 50
_MOST_ROWS = 1000
_ROOM = Room(_MOST_ROWS, width=1000, ids=50)
_BARS = "▁▂▃▄▅▆▇█"
_TREND_ROWS = 8
_STDERR = re.compile(r"(?m)^The agent's stderr for (.*):\n\n(`{3,})text\n((?s:.*?))\n\2$")


def render_report(described: Description, stderr: Mapping[str, str] | None = None) -> str:
    """With `stderr`, the report is for this machine only."""
    run, links = described.run, described.links
    parts = ["# hillgate report", f"{MARKS[run.verdict]} **{prose(described.heading, 600)}**"]
    parts.append(markdown([described.totals, *described.news], _ROOM))
    for section in described.sections:
        parts += [f"### {section.title}", markdown(section.blocks, _ROOM)]
    if described.other_steps:
        parts += ["### Other steps", markdown(described.other_steps, _ROOM)]
    for heading, body in {
        "Run": [_facts(run, links), markdown([*described.remarks, *notices.routine(run)], _ROOM)],
        "Release gate": [markdown([tables.rules(run)], _ROOM)],
        "Changes against the base": _changes(run, links),
        "Results": _results(run, links),
        "Failures and errors": _failures(run, stderr or {}),
        "Coverage gaps": [_gaps(run)],
    }.items():
        parts += [f"## {heading}", joined(body) or "None."]
    return joined(parts) + "\n"


def _facts(run: Run, links: Links) -> str:
    source, sampling = run.source, run.sampling
    version = f", version {code(source.dataset_version)}" if source.dataset_version else ""
    budget = sampling.rerun_budget
    facts = {
        "Dataset": f"{code(source.dataset)}{version}, hash {code(source.dataset_hash[:12])}",
        "Selection": source.selection and code(source.selection),
        "Shard": source.shard and "{} of {}".format(*source.shard),
        "Agent": code(source.agent) if source.agent else "none: the answers were precomputed",
        "Judge": id_list(overview.judge_models(run.judge), 5),
        "Tries": f"{sampling.repeats} a case, of which {sampling.min_passes} must pass; "
        + (f"a budget of {plural(budget, 're-run')}" if budget else "no re-runs"),
        "Commit": source.commit and commit(source.commit, links),
        "Started": _started(run),
        "hillgate": code(source.tool_version),
        "Reproduce": source.reproduce and code(source.reproduce, 2000),
    }
    return "\n".join(f"- {name}: {fact}" for name, fact in facts.items() if fact)


def _started(run: Run) -> str:
    return code(run.source.created_at[:19].replace("T", " ") + " UTC")


def _changes(run: Run, links: Links) -> Iterator[str]:
    yield baseline_line(run, links)
    by_change: dict[str | None, list[CaseResult]] = {}
    for case in run.cases:
        by_change.setdefault(wording.change(case), []).append(case)
    for change in sorted(filter(None, by_change), key=lambda change: change != "regressed"):
        if change != "unchanged":
            cases = wording.worst_first(by_change[change])
            yield f"### {change.capitalize()} ({len(cases):,})"
            yield case_table(cases, run, _ROOM._replace(width=120))
    unlike = [
        Notice(f"{c.id} is not comparable: {c.base.incomparable}")
        for c in run.cases
        if c.base and c.base.incomparable
    ]
    yield markdown([Bullets(unlike)], _ROOM)
    if removed := run.comparison and run.comparison.removed:
        yield f"### Removed ({len(removed):,})"
        yield id_list(removed, _MOST_ROWS)
    if scores := markdown(tables.score_changes(run, run.metrics, _MOST_ROWS), _ROOM):
        yield f"### Scores, worst change first\n\n{scores}"


def _results(run: Run, links: Links) -> Iterator[str]:
    totals = run.totals
    counts = totals.total, totals.passed, totals.failed, totals.errors, totals.skipped
    yield table(["Cases", "Passed", "Failed", "Errors", "Skipped"], [[f"{n:,}" for n in counts]])
    yield _pass_rate(run) + " It is passes over passes, failures and errors."
    if ids := [case.id for case in run.cases if wording.is_only_scored(case)]:
        yield f"Scored with no threshold, so passed once scored: {id_list(ids, 50)}."
    if any(kind.subject == "overlap" for kind in types_in(case.case for case in run.cases)):
        yield (
            "Token overlap is a lexical proxy: twice the words that the answer and the reference "
            "share, over the words of both. It needs a person's look."
        )
    if by_tag := markdown([tables.tags(run)], _ROOM):
        yield f"### By tag\n\n{by_tag}"
    if run.metrics:
        yield f"### Metrics\n\n{markdown([tables.metrics(run)], _ROOM)}"
        yield "\n".join(
            f"- {code(name)}: {prose(metric.description)} "
            f"{'Higher' if metric.higher_is_better else 'Lower'} is better."
            for name, metric in run.metrics.items()
        )
    if matrix := markdown([tables.routes(run)], _ROOM):
        yield f"### Routing confusion matrix\n\n{matrix}"
        yield (
            "Precision is TP / (TP + FP), recall is TP / (TP + FN), and the false-positive rate "
            "is FP / (FP + TN). Errors stay out of the matrix."
        )
    if cost := markdown([tables.costs(run)], _ROOM):
        yield f"### Latency and usage\n\n{cost}"
    if trend := _trend(run, links):
        yield f"### Trend\n\n{trend}"


def _pass_rate(run: Run) -> str:
    totals, shift = run.totals, run.comparison and run.comparison.pass_rate
    text = f"The pass rate is {percent(totals.pass_rate)}"
    if totals.pass_rate_interval:
        text += f" (95% interval {percent_range(totals.pass_rate_interval)})"
    if shift:
        points = tables.gap(shift, lambda share: f"{100 * share:+.1f}", " points")
        moved = f"went from {percent(shift.base)} to {percent(shift.here)}"
        text += f". On the {plural(shift.cases, 'case')} that both sides measured, it " + (
            f"{moved}: {points}" if shift.base != shift.here else f"stayed at {percent(shift.here)}"
        )
    return text + "."


def _trend(run: Run, links: Links) -> str:
    points = overview.trend(run)
    rates = [point.pass_rate for point in points[-40:] if point.pass_rate is not None]
    if len(rates) < 2:
        return ""
    # At least ten points of range, so that a flat line looks flat.
    top = max(rates)
    span = max(top - min(rates), 0.1)
    bars = "".join(_BARS[round((1 - (top - rate) / span) * (len(_BARS) - 1))] for rate in rates)
    names = list(points[-1].scores)[:4]
    rows = (
        [
            prose(point.created_at[:10]),
            commit(point.commit, links) if point.commit else "n/a",
            percent(point.pass_rate),
        ]
        + [tables.fixed(point.scores.get(name)) for name in names]
        for point in reversed(points[-_TREND_ROWS:])
    )
    return joined(
        [
            f"Pass rate over the last {len(rates)} base-branch runs: "
            f"{percent(rates[0])} `{bars}` {percent(rates[-1])}",
            table(["Date", "Commit", "Pass rate", *(prose(name, 60) for name in names)], rows),
        ]
    )


def _gaps(run: Run) -> str:
    return "\n".join(
        f"- {prose(gap.problem)} {prose(gap.remedy)} {id_list(gap.cases, _ROOM.ids)}".rstrip()
        for gap in run.gaps[:20]
    )


def _failures(run: Run, stderr: Mapping[str, str]) -> Iterator[str]:
    cases = wording.worst_first(filter(wording.has_fault, run.cases))
    if not cases:
        return
    if sum(len(theme.cases) for theme in run.themes) > 1:
        themes = [(CaseIds(theme.cases), theme.name, theme.remedy) for theme in run.themes]
        yield markdown([Table(["Cases", "Theme", "Next step"], themes)], Room(20, width=200))
    rows = (
        [code(case.id, 120), _classified(case), _assertions(case, run), _remedy(case, run)]
        for case in cases[:_MOST_ROWS]
    )
    yield table(["Case", "Classification", "Assertion", "Remedy"], rows)
    yield left_out(len(cases) - _MOST_ROWS, "case")
    yield from _stderr(cases, stderr)


def _remedy(case: CaseResult, run: Run) -> str:
    return prose(" ".join(blame.notes(case, run))) or remedy(case)


def _classified(case: CaseResult) -> str:
    counts = tries.counts(case)
    return wording.classification(case) + (f" ({counts})" if counts else "")


def _assertions(case: CaseResult, run: Run) -> str:
    lines = [prose(line, 500) for line in wording.problems(case)[:5]]
    trial = case.shown_trial
    if trial.trace.replies and not run.source.confidential and (missed := wording.faults(trial)):
        reply = trial.trace.replies[min(missed[0].turn, len(trial.trace.replies) - 1)]
        lines.append(f"Answer: {code(reply.output, 200)}")
    return "<br>".join(lines)


def _stderr(cases: Sequence[CaseResult], stderr: Mapping[str, str]) -> Iterator[str]:
    writers: dict[str, list[str]] = {}
    for case in cases:
        if text := stderr.get(case.id, "").strip():
            writers.setdefault(text, []).append(case.id)
    for text, ids in list(writers.items())[:_MOST_STDERRS]:
        yield f"The agent's stderr for {id_list(ids, _ROOM.ids)}:"
        yield block(text[-4000:])


def stderr_in(report: str, run: Run, id: str) -> str | None:
    """Reads back what `_stderr` wrote. No other file may hold it, since others get published."""
    shown = code(id, 80)
    # Runs may share one report-out, and long ids may be cut to the same text.
    if _started(run) not in report or sum(code(case.id, 80) == shown for case in run.cases) > 1:
        return None
    return next((text for ids, _, text in _STDERR.findall(report) if shown in ids), None)
