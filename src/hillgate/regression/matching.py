"""Sets each case beside the baseline's case of the same id."""

from collections.abc import Callable, Collection, Sequence

from hillgate.model import Reply, Trial
from hillgate.regression import history, statistics
from hillgate.regression.conclusion import Draft
from hillgate.regression.evidence import samples
from hillgate.regression.reviews import loosened
from hillgate.regression.trials import outcome
from hillgate.results import BaseSide, CaseResult, Comparison, Edit, History, Run

MOST_REGRADED = 5

# Grades stored answers with a case's present checks. None stands for one that it cannot grade.
Regrade = Callable[[Sequence[tuple[CaseResult, tuple[Reply, ...]]]], Sequence[Trial | None]]


def match_baseline(
    draft: Draft,
    base: Run,
    regrade: Regrade,
    *,
    note: str = "",
    selected: Collection[str] | None = None,
    known: Collection[str] | None = None,
) -> None:
    """`selected` are the ids in all shards, and `known` those in the whole dataset."""
    earlier = {case.id: case for case in base.cases}
    stale = []
    for case in draft.cases:
        old = earlier.get(case.id)
        case.base = _side(old, _edits(old, case)) if old else None
        if old and case.base and _needs_regrading(case, case.base):
            stale.append((case, old))
    _regrade(stale, regrade)
    selected = {case.id for case in draft.cases} if selected is None else selected
    absent = [case.id for case in base.cases if case.id not in selected]
    draft.comparison = Comparison(
        source=base.source,
        gate=base.gate,
        sampling=base.sampling,
        cost=base.cost,
        metrics=base.metrics,
        note=note,
        removed=tuple(id for id in absent if id not in (known or ())),
        unselected=tuple(id for id in absent if id in (known or ())),
    )
    draft.comparison.loosened = loosened(draft.comparison, draft.gate, draft.sampling)


def inherit_history(draft: Draft, newest: Run) -> None:
    """Hands a base-branch run what it carries forward. Other runs take only the trend."""
    draft.trend = newest.trend
    earlier = {case.id: case for case in newest.cases} if draft.source.on_base_branch else {}
    for case in draft.cases:
        old = earlier.get(case.id)
        same = old and old.fingerprint == case.fingerprint and old.history and old.history.outcomes
        case.history = old.history if old and same else None


def drop_repeated_answers(cases: Sequence[CaseResult]) -> None:
    """Keeps the base's answer only where it says something that this run's do not."""
    for case in cases:
        if case.base and case.base.replies and case.trials:
            said = _said(case.base.replies)
            if all(_said(trial.trace.replies) == said for trial in case.trials):
                case.base.replies = None


def _said(replies: Sequence[Reply]) -> list[object]:
    return [(reply.output, reply.tool_calls, reply.route) for reply in replies]


def _edits(old: CaseResult, new: CaseResult) -> tuple[Edit, ...]:
    if old.fingerprint == new.fingerprint and old.case.critical == new.case.critical:
        return ()
    before, now = old.fingerprint, new.fingerprint
    differs: dict[Edit, bool] = {
        "input": before.input != now.input,
        "checks": before.checks != now.checks,
        "critical": old.case.critical != new.case.critical,
        # A first rubric brings a judge with it, which is no change of judge.
        "graders": before.graders != now.graders
        and (before.checks == now.checks or bool(before.graders and now.graders)),
    }
    return tuple(part for part, edited in differs.items() if edited)


def _side(old: CaseResult, edits: tuple[Edit, ...]) -> BaseSide:
    past = old.history or History()
    # After an outage on the base, the history still knows how the case scores.
    remembered = {metric: statistics.mean(s) for metric, s in past.scores.items() if s}
    return BaseSide(old.status, past, remembered | old.scores, _typical(old.trials), edits)


def _typical(trials: Sequence[Trial]) -> tuple[Reply, ...] | None:
    for trial in trials:
        if trial.status == "pass":
            return trial.trace.replies
    return next((trial.trace.replies for trial in trials if not trial.trace.error), None)


def _needs_regrading(case: CaseResult, side: BaseSide) -> bool:
    edited = "checks" in side.edits or "graders" in side.edits
    return edited and "input" not in side.edits and not case.skipped


def _regrade(stale: Sequence[tuple[CaseResult, CaseResult]], regrade: Regrade) -> None:
    whole = [
        [t.trace.replies for t in old.trials if not (t.trace.error or t.trace.altered)]
        for _, old in stale
    ]
    jobs = [
        (case, replies)
        for (case, _), answers in zip(stale, whole, strict=True)
        for replies in answers[:MOST_REGRADED]
    ]
    graded: dict[str, list[Trial]] = {}
    for (case, _), trial in zip(jobs, regrade(jobs), strict=True):
        graded.setdefault(case.id, []).extend(samples([trial] if trial else []))
    for case, old in stale:
        side = BaseSide(old.status, History(), {}, _typical(old.trials), _edits(old, case))
        if trials := graded.get(case.id):
            side.status, side.scores = outcome(trials[:1], min_passes=1)
            side.history, side.replies = history.extended(None, trials), _typical(trials)
            side.regraded = True
        elif case.id in graded:
            side.incomparable = "the base's answer could not be graded with the new checks or judge"
        elif any(trial.trace.altered and not trial.trace.error for trial in old.trials):
            side.incomparable = "the base's stored answer was cut or redacted"
        elif old.history and old.history.outcomes:
            side.incomparable = "the base has no stored answer to grade again"
        case.base = side
