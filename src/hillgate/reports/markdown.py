"""report.md: the whole run, for someone who wants more than the comment."""

from collections.abc import Iterator, Mapping, Sequence

from hillgate.evals.grading.checks import types_in
from hillgate.reports import model_calls, notices, overview, sections, tables, tries, wording
from hillgate.reports.case_views import in_full, in_rows, left_out
from hillgate.reports.comment import MARKS
from hillgate.reports.inert import block, code, id_list, joined, prose, table
from hillgate.reports.links import NO_LINKS, Links
from hillgate.reports.next_steps import next_steps
from hillgate.reports.remedies import remedy
from hillgate.results import CaseResult, Run
from hillgate.system.text import plural

# Past these, a Markdown file stops being readable; JUnit and the HTML report hold every case.
_MOST_IN_FULL = 50
_MOST_ROWS = 1000


def render_report(
    run: Run, stderr: Mapping[str, str] | None = None, links: Links = NO_LINKS
) -> str:
    """With `stderr`, the report is for this machine only."""
    parts = [
        "# hillgate report",
        f"{MARKS[run.verdict]} **{prose(overview.headline(run), 600)}**",
        overview.totals_line(run),
        sections.notices(notices.alerts(run), 50),
    ]
    if run.themes and sum(len(theme.cases) for theme in run.themes) > 1:
        parts += ["Failures by theme:", sections.themes(run.themes, 20, 3)]
    parts.append(sections.steps(next_steps(run, wording.urgent_cases(run), links)))
    for heading, body in {
        "Run": [_facts(run, links), sections.notices(notices.remarks(run), 50)],
        "Release gate": [sections.rules(run, _MOST_ROWS), sections.reviews(notices.asks(run), 50)],
        "Changes against the base": _changes(run, links),
        "Results": _results(run, links),
        "Failures and errors": _failures(run, stderr or {}),
        "Coverage gaps": [sections.gaps(run, 50)],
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
        "Commit": source.commit and sections.commit(source.commit, links),
        "Started": code(source.created_at[:19].replace("T", " ") + " UTC"),
        "hillgate": code(source.tool_version),
        "Reproduce": source.reproduce and code(source.reproduce, 2000),
    }
    return "\n".join(f"- {name}: {fact}" for name, fact in facts.items() if fact)


def _changes(run: Run, links: Links) -> Iterator[str]:
    yield sections.baseline_line(run, links)
    if requests := model_calls.request_diff(run, _MOST_ROWS, 1000):
        yield f"### Requests to the model\n\n{requests}"
    by_change: dict[str | None, list[CaseResult]] = {}
    for case in run.cases:
        by_change.setdefault(wording.change(case), []).append(case)
    if regressed := wording.worst_first(by_change.get("regressed", [])):
        yield f"### Regressed ({len(regressed):,})"
        yield from (in_full(case, run, 1000) for case in regressed[:_MOST_IN_FULL])
        if rest := regressed[_MOST_IN_FULL:]:
            yield in_rows(rest, run, _MOST_ROWS, 120)
    for change, cases in by_change.items():
        if change and change not in ("regressed", "unchanged"):
            rows = ([code(case.id, 120), case.status, _note(case)] for case in cases[:_MOST_ROWS])
            yield f"### {change.capitalize()} ({len(cases):,})"
            yield table(["Case", "Status", "Evidence"], rows)
            yield left_out(len(cases) - _MOST_ROWS, "case")
    if removed := run.comparison and run.comparison.removed:
        yield f"### Removed ({len(removed):,})"
        yield id_list(removed, _MOST_ROWS)
    if scores := sections.score_changes(run, _MOST_ROWS, run.metrics):
        yield f"### Scores, worst change first\n\n{scores}"


def _note(case: CaseResult) -> str:
    if case.base and case.base.incomparable:
        return f"not comparable: {prose(case.base.incomparable)}"
    if case.change == "changed":
        return "its prompt or messages differ"
    return tries.counts(case) or prose(wording.problem(case))


def _results(run: Run, links: Links) -> Iterator[str]:
    totals = run.totals
    counts = totals.total, totals.passed, totals.failed, totals.errors, totals.skipped
    yield table(["Cases", "Passed", "Failed", "Errors", "Skipped"], [[f"{n:,}" for n in counts]])
    yield sections.pass_rate(run) + " It is passes over passes, failures and errors."
    if ids := [case.id for case in run.cases if wording.is_only_scored(case)]:
        yield f"Scored with no threshold, so passed once scored: {id_list(ids, 50)}."
    if any(kind.subject == "overlap" for kind in types_in(case.case for case in run.cases)):
        yield (
            "Token overlap is a lexical proxy: twice the words that the answer and the reference "
            "share, over the words of both. It needs a person's look."
        )
    if by_tag := sections.figures(tables.tags(run), _MOST_ROWS):
        yield f"### By tag\n\n{by_tag}"
    if run.metrics:
        yield f"### Metrics\n\n{sections.figures(tables.metrics(run), _MOST_ROWS)}"
        yield "\n".join(
            f"- {code(name)}: {prose(metric.description)} "
            f"{'Higher' if metric.higher_is_better else 'Lower'} is better."
            for name, metric in run.metrics.items()
        )
    if matrix := sections.figures(tables.routes(run), _MOST_ROWS):
        yield f"### Routing confusion matrix\n\n{matrix}"
        yield (
            "Precision is TP / (TP + FP), recall is TP / (TP + FN), and the false-positive rate "
            "is FP / (FP + TN). Errors stay out of the matrix."
        )
    if cost := sections.figures(tables.costs(run)):
        yield f"### Latency and usage\n\n{cost}"
    if trend := sections.trend(run, links):
        yield f"### Trend\n\n{trend}"


def _failures(run: Run, stderr: Mapping[str, str]) -> Iterator[str]:
    cases = wording.worst_first(filter(wording.has_fault, run.cases))
    if not cases:
        return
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
    for text, ids in list(writers.items())[:_MOST_IN_FULL]:
        yield f"The agent's stderr for {id_list(ids, 10)}:"
        yield block(text[-4000:])
