"""What to do about a verdict."""

from collections.abc import Iterator, Sequence

from hillgate.gate.habits import was_compared
from hillgate.reports import accepting, blame, commands, control
from hillgate.reports.blocks import Step
from hillgate.reports.links import Links
from hillgate.reports.overview import fallen_metrics
from hillgate.reports.remedies import remedy
from hillgate.reports.themes.against_base import undo_advice
from hillgate.reports.themes.causes import SCORE_REMEDY
from hillgate.reports.what_broke import by_cause
from hillgate.results import CaseResult, Run

_LEARN_HABITS = (
    "Watched cases need a base run to learn their habits. Merge this change, or run the base's "
    "code with --as-baseline and give its results as --baseline."
)


def next_steps(run: Run, urgent: Sequence[CaseResult], links: Links) -> Iterator[Step]:
    """The best first. Only that one is in view in the comment."""
    if run.verdict == "pass":
        return
    if control.explains_nothing(run, urgent):
        yield from control.cure(run)
    # What a base-branch run found is in the baseline that it stores.
    accept = [] if run.source.on_base_branch else [accepting.how_to_accept(run, links)]
    fix = list(_fix(run, urgent)) if urgent or run.verdict == "fail" else []
    undo, undone = list(blame.undo(run, links)), run.revert.case_ids if run.revert else ()
    fix = undo + fix if not urgent or any(case.id in undone for case in urgent) else fix + undo
    # A review asks for a person's word, unless accepting cannot give it.
    is_for_a_person = run.verdict == "review" and any(step.command for step in accept)
    yield from accept + fix if is_for_a_person else fix + accept
    yield from control.offers(run)


def _fix(run: Run, urgent: Sequence[CaseResult]) -> Iterator[Step]:
    advice, command = _advice(run, urgent), commands.reproduce(run, urgent)
    if advice:
        yield Step(
            "Fix", advice + " To try again, run this in your checkout." * bool(command), command
        )
    elif command:
        yield Step("Reproduce", "Run this in your checkout.", command)


def _advice(run: Run, urgent: Sequence[CaseResult]) -> str:
    """Empty unless the run knows more than the sections above it say."""
    if not urgent:
        if 0 < run.totals.skipped == run.totals.total:
            return remedy(run.cases[0])
        if run.totals.watched and not (run.totals.rated or any(map(was_compared, run.cases))):
            return _LEARN_HABITS
        return SCORE_REMEDY if fallen_metrics(run) else ""
    theme, (case, *_) = by_cause(run, urgent)[0]
    if case.status == "error":
        return remedy(case)
    if control.explains_nothing(run, urgent) or any(blame.notes(case, run)):
        return ""
    requests = (run.comparison and run.comparison.requests) or ()
    return theme.remedy if theme else undo_advice(requests, case)
