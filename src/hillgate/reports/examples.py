"""A case as an example: what went wrong, and what each side did at that turn."""

from collections.abc import Iterator, Sequence

from hillgate.evals.grading.checks import subject_of
from hillgate.reports import tries, wording
from hillgate.reports.blocks import Code, Contrast, Example, Verbatim
from hillgate.reports.tables import side_names
from hillgate.reports.themes.failures import base_replies, changed_results
from hillgate.results import CaseResult, Run
from hillgate.results.model import Reply
from hillgate.system.text import figure

_MOST_SCORES = 4
_OUTPUT_CHARS, _OUTPUT_LINES = 800, 20


def example(case: CaseResult, run: Run) -> Example:
    trial = case.shown_trial
    turns, missed = case.case.played(trial.trace.replies).turns, wording.faults(trial)
    turn = min(missed[0].turn, len(turns) - 1) if missed else len(turns) - 1
    base, here = (
        replies[min(turn, len(replies) - 1)] if replies else None
        for replies in (shown_base(case, run), trial.trace.replies)
    )
    facts = {
        "Prompt": turns[turn].prompt,
        "Stopped early": next((r.stop_reason for r in trial.trace.replies if r.stop_reason), ""),
        "Files": wording.changed_files(trial),
    }
    is_open = not run.source.confidential
    diffs = [c.detail for c in missed if c.detail and subject_of(c.type) == "trajectory"]
    logs = [_end_of(c.detail) for c in missed if c.detail and c.type == "command"]
    is_regraded = bool(case.base and case.base.regraded)
    there, ours = side_names(run)
    sides = there + ", before" * wording.is_unexplained(case), ours
    return Example(
        case.id,
        wording.classification(case),
        tries.counts(case) + ", with the base's answer graded again" * is_regraded,
        wording.problems(case),
        wording.problem(case),
        {name: text for name, text in facts.items() if text and is_open},
        sides[not (case.base or base_replies(case)) :],
        [*(_replies(base, here, run) if here and is_open else ()), *_scores(case)],
        [*(Code(diff, "diff") for diff in diffs[:1]), *map(Code, logs[:1])],
    )


def shown_base(case: CaseResult, run: Run) -> Sequence[Reply]:
    """Nothing, where either side withheld its answers."""
    if not (replies := base_replies(case)):
        return ()
    is_stored = not (case.evidence and case.evidence.by_control)
    is_withheld = is_stored and run.comparison and run.comparison.source.confidential
    return () if is_withheld or run.source.confidential else replies


def _end_of(output: str) -> str:
    return "\n".join(output[-_OUTPUT_CHARS:].splitlines()[-_OUTPUT_LINES:])


def _replies(base: Reply | None, here: Reply, run: Run) -> Iterator[Contrast]:
    missing = "withheld" if run.comparison and run.comparison.source.confidential else "no answer"
    yield Contrast("Answer", Verbatim(base.output) if base else missing, Verbatim(here.output))
    if here.tool_calls or (base and base.tool_calls):
        yield Contrast("Tool calls", _calls(base), _calls(here))
    for old, new in list(changed_results(base, here))[:1] if base else ():
        results = (Verbatim(wording.as_text(call.result)) for call in (old, new))
        yield Contrast(f"Result of {new.name}", *results)
    if here.route is not None:
        before = Verbatim(str(base.route)) if base and base.route is not None else "n/a"
        yield Contrast("Route", before, Verbatim(str(here.route)))


def _calls(reply: Reply | None) -> str | Verbatim:
    calls = wording.tool_calls(reply) if reply else None
    return "n/a" if calls is None else Verbatim(", ".join(calls)) if calls else "none"


def _scores(case: CaseResult) -> Iterator[Contrast]:
    at_fault = {check.metric for check in wording.faults(case.shown_trial)}
    at_fault.update(wording.score_moves(case))
    for metric in [name for name in case.scores if name in at_fault][:_MOST_SCORES]:
        before = case.base.scores.get(metric) if case.base else None
        yield Contrast(metric, Verbatim(figure(before)), Verbatim(figure(case.scores[metric])))
