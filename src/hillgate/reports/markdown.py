"""report.md: the whole run, for someone who wants more than the comment."""

from collections.abc import Iterator, Mapping, Sequence

from hillgate.evals.grading.checks import types_in
from hillgate.reports import markdown_figures as figures
from hillgate.reports import notices, overview, tables, tries, wording
from hillgate.reports.blocks import Bullets, Notice
from hillgate.reports.comment import MARKS
from hillgate.reports.description import describe
from hillgate.reports.inert import block, code, id_list, joined, prose, table
from hillgate.reports.links import NO_LINKS, Links
from hillgate.reports.markup import Room, case_table, left_out, markdown
from hillgate.reports.remedies import remedy
from hillgate.results import CaseResult, Run
from hillgate.system.text import plural

# Past these, a Markdown file stops being readable; JUnit and the HTML report hold every case.
_MOST_STDERRS = 50
_MOST_ROWS = 1000
_ROOM = Room(_MOST_ROWS, width=1000, ids=50)


def render_report(
    run: Run, stderr: Mapping[str, str] | None = None, links: Links = NO_LINKS
) -> str:
    """With `stderr`, the report is for this machine only."""
    described = describe(run, links)
    parts = ["# hillgate report", f"{MARKS[run.verdict]} **{prose(described.heading, 600)}**"]
    parts.append(markdown([described.totals, *described.news], _ROOM))
    for section in described.sections:
        parts += [f"### {section.title}", markdown(section.blocks, _ROOM)]
    if described.other_steps:
        parts += ["### Other steps", markdown(described.other_steps, _ROOM)]
    for heading, body in {
        "Run": [_facts(run, links), markdown([*described.remarks, *notices.routine(run)], _ROOM)],
        "Release gate": [figures.rules(run, _MOST_ROWS)],
        "Changes against the base": _changes(run, links),
        "Results": _results(run, links),
        "Failures and errors": _failures(run, stderr or {}),
        "Coverage gaps": [figures.gaps(run, 50)],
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
        "Judge": id_list(overview.judge_models(run), 5),
        "Tries": f"{sampling.repeats} a case, of which {sampling.min_passes} must pass; "
        + (f"a budget of {plural(budget, 're-run')}" if budget else "no re-runs"),
        "Commit": source.commit and figures.commit(source.commit, links),
        "Started": code(source.created_at[:19].replace("T", " ") + " UTC"),
        "hillgate": code(source.tool_version),
        "Reproduce": source.reproduce and code(source.reproduce, 2000),
    }
    return "\n".join(f"- {name}: {fact}" for name, fact in facts.items() if fact)


def _changes(run: Run, links: Links) -> Iterator[str]:
    yield figures.baseline_line(run, links)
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
    yield figures.pass_rate(run) + " It is passes over passes, failures and errors."
    if ids := [case.id for case in run.cases if wording.is_only_scored(case)]:
        yield f"Scored with no threshold, so passed once scored: {id_list(ids, 50)}."
    if any(kind.subject == "overlap" for kind in types_in(case.case for case in run.cases)):
        yield (
            "Token overlap is a lexical proxy: twice the words that the answer and the reference "
            "share, over the words of both. It needs a person's look."
        )
    if by_tag := figures.table_of(tables.tags(run), _MOST_ROWS):
        yield f"### By tag\n\n{by_tag}"
    if run.metrics:
        yield f"### Metrics\n\n{figures.table_of(tables.metrics(run), _MOST_ROWS)}"
        yield "\n".join(
            f"- {code(name)}: {prose(metric.description)} "
            f"{'Higher' if metric.higher_is_better else 'Lower'} is better."
            for name, metric in run.metrics.items()
        )
    if matrix := figures.table_of(tables.routes(run), _MOST_ROWS):
        yield f"### Routing confusion matrix\n\n{matrix}"
        yield (
            "Precision is TP / (TP + FP), recall is TP / (TP + FN), and the false-positive rate "
            "is FP / (FP + TN). Errors stay out of the matrix."
        )
    if cost := figures.table_of(tables.costs(run)):
        yield f"### Latency and usage\n\n{cost}"
    if trend := figures.trend(run, links):
        yield f"### Trend\n\n{trend}"


def _failures(run: Run, stderr: Mapping[str, str]) -> Iterator[str]:
    cases = wording.worst_first(filter(wording.has_fault, run.cases))
    if not cases:
        return
    if sum(len(theme.cases) for theme in run.themes) > 1:
        yield figures.themes(run.themes, 20, 3)
    rows = (
        [code(case.id, 120), _classified(case), _assertions(case, run), remedy(case)]
        for case in cases[:_MOST_ROWS]
    )
    yield table(["Case", "Classification", "Assertion", "Remedy"], rows)
    yield left_out(len(cases) - _MOST_ROWS, "case")
    yield from _stderr(cases, stderr)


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
        yield f"The agent's stderr for {id_list(ids, 10)}:"
        yield block(text[-4000:])
