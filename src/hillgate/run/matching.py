"""Sets each case beside the baseline's case of the same id."""

from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from hillgate.gate import history
from hillgate.gate.draft import Draft
from hillgate.gate.history import fit_prior
from hillgate.gate.trials import last_day, outcome
from hillgate.gate.verdict import loosened
from hillgate.results import (
    BaseSide,
    CaseResult,
    Comparison,
    Edit,
    Gate,
    History,
    Metric,
    Run,
    Sampling,
    Source,
)
from hillgate.results.consumption import used_by
from hillgate.results.model import Case, Reply, Trial
from hillgate.results.requests import request_changes
from hillgate.results.tries import samples
from hillgate.run.carry_over import MOST_REGRADED, alert_of, known_cases, still_open
from hillgate.run.paths import stored_paths
from hillgate.run.top_ups import said, traces_to_regrade
from hillgate.system import statistics

# Grades stored answers with a case's present checks. None stands for one that it cannot grade.
Regrade = Callable[[Sequence[tuple[CaseResult, Sequence[Reply]]]], Sequence[Trial | None]]


def match_baseline(
    draft: Draft,
    base: Run,
    regrade: Regrade,
    *,
    note: str = "",
    selected: Collection[str] | None = None,
    known: Collection[str] | None = None,
    redact: Callable[[str], str] = str,
) -> Draft:
    """`selected` are the ids in all shards, and `known` those in the whole dataset."""
    earlier = {case.id: case for case in known_cases(base)}
    pairs = [(case, earlier[case.id]) for case in draft.cases if case.id in earlier]
    sides = {case.id: _side(old, _edits(old, case)) for case, old in pairs}
    sides |= _regraded([(c, old) for c, old in pairs if _is_stale(c, sides[c.id])], regrade)
    firsts = {old.id: stored_paths(old)[: case.repeats] for case, old in pairs}
    sides = {id: replace(side, used=used_by(firsts[id])) for id, side in sides.items()}
    sides |= {c.id: _with_mark(sides[c.id], old) for c, old in pairs if old.case.known_failure}
    selected = {case.id for case in draft.cases} if selected is None else selected
    absent = [case for case in earlier.values() if case.id not in selected]
    left_out = [case for case in absent if case.id in (known or ())]
    cases = [replace(case, base=sides.get(case.id)) for case in draft.cases]
    comparison = Comparison(
        source=base.source,
        gate=base.gate,
        sampling=base.sampling,
        cost=base.cost,
        metrics=_metrics_of(base, [c for c in earlier.values() if c.id in selected], left_out),
        note=note,
        removed=tuple(case.id for case in absent if case.id not in (known or ())),
        unselected=_unexpected(left_out, draft.source, base),
        prior=fit_prior(c.history.doubted or c.history for c in earlier.values() if c.history),
        accepted_alert=still_open(alert_of(base, draft.source, selected), cases),
        requests=request_changes([p for p in pairs if "input" not in sides[p[0].id].edits], redact),
        seen=base.seen,
    )
    matched = replace(draft, cases=cases, comparison=comparison, no_baseline=None)
    return with_loosened(matched, draft.gate, draft.sampling)


def _with_mark(side: BaseSide, old: CaseResult) -> BaseSide:
    return replace(side, known_until=last_day(old))


def _unexpected(left_out: Sequence[CaseResult], source: Source, base: Run) -> tuple[str, ...]:
    """A filter needs no review where the base branch uses it too, unless a case lost its tag."""
    if source.on_base_branch:
        return ()
    tags = set(source.tags)
    is_usual = bool(tags) and any(set(point.tags) == tags for point in base.trend)
    return tuple(case.id for case in left_out if not is_usual or tags & set(case.case.tags))


def _metrics_of(
    base: Run, chosen: Sequence[CaseResult], left_out: Sequence[CaseResult]
) -> dict[str, Metric]:
    """A metric has not vanished if a filter left out all of its cases."""

    def names(cases: Sequence[CaseResult]) -> set[str]:
        return {name for case in cases for name in (*case.scores, *case.unscored)}

    filtered_out = names(left_out) - names(chosen)
    return {name: metric for name, metric in base.metrics.items() if name not in filtered_out}


def with_loosened(draft: Draft, gate: Gate, sampling: Sampling) -> Draft:
    """Notes which of these settings are looser than the baseline's."""
    if (base := draft.comparison) is None:
        return draft
    looser = loosened(base, gate, sampling)
    comparison = replace(base, loosened=tuple(looser), loosened_to=looser)
    return replace(draft, comparison=comparison)


def telling_base_answer(case: CaseResult) -> Sequence[Reply] | None:
    """The base's answer, if it says something that this run's do not."""
    replies = case.base.replies if case.base else None
    answers = (trial.trace.replies for trial in case.trials if not trial.trace.omitted)
    is_repeated = case.trials and all(said(answer) == said(replies or ()) for answer in answers)
    return None if is_repeated else replies


def _marks(case: Case) -> tuple[object, ...]:
    return case.critical, case.repeats, case.min_passes


def _edits(old: CaseResult, new: CaseResult) -> tuple[Edit, ...]:
    if old.fingerprint == new.fingerprint and _marks(old.case) == _marks(new.case):
        return ()
    is_eased = new.min_passes < old.min_passes or (
        new.repeats - new.min_passes > old.repeats - old.min_passes
    )
    before, now = old.fingerprint, new.fingerprint
    differs: dict[Edit, bool] = {
        "input": before.input != now.input,
        "checks": before.checks != now.checks,
        "critical": old.case.critical != new.case.critical,
        "tries": is_eased and _marks(old.case)[1:] != _marks(new.case)[1:],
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


def _typical(trials: Sequence[Trial]) -> Sequence[Reply] | None:
    for trial in trials:
        if trial.status == "pass":
            return trial.trace.replies
    return next((trial.trace.replies for trial in trials if not trial.trace.error), None)


def _is_stale(case: CaseResult, side: BaseSide) -> bool:
    edited = "checks" in side.edits or "graders" in side.edits
    return edited and "input" not in side.edits and case.status not in ("skip", "watched")


def _regraded(
    stale: Sequence[tuple[CaseResult, CaseResult]], regrade: Regrade
) -> dict[str, BaseSide]:
    jobs = [
        (case, trace.replies)
        for case, old in stale
        for trace in traces_to_regrade(_last_tries(old))[:MOST_REGRADED]
    ]
    graded: dict[str, list[Trial]] = {}
    for (case, _), trial in zip(jobs, regrade(jobs), strict=True):
        graded.setdefault(case.id, []).extend(samples([trial] if trial else []))
    return {case.id: _regraded_side(old, case, graded.get(case.id)) for case, old in stale}


def _last_tries(old: CaseResult) -> list[Trial]:
    """A case that the base could not measure has kept those of an earlier run."""
    return old.paths if old.status == "error" and old.paths else old.trials


def _regraded_side(old: CaseResult, case: CaseResult, trials: list[Trial] | None) -> BaseSide:
    edits, why, habits = _edits(old, case), None, old.history.habits if old.history else None
    if trials:
        status, scores = outcome(trials[:1], min_passes=1)
        past = replace(history.extended(None, trials), habits=habits)
        return BaseSide(status, past, scores, _typical(trials), edits, regraded=True)
    if trials is not None:
        why = "the base's answer could not be graded with the new checks or judge"
    elif any(trial.trace.altered and not trial.trace.error for trial in old.trials):
        why = "the base's stored answer was cut or redacted"
    elif old.history and old.history.outcomes:
        why = "the base has no stored answer to grade again"
    past = replace(_presumed(old.history or History()), habits=habits)
    return BaseSide(old.status, past, {}, _typical(old.trials), edits, incomparable=why)


def _presumed(old: History) -> History:
    """What held under the old checks is taken to hold still, or an edit could hide a break."""
    if "P" in old.outcomes:
        return History("P")
    held = {name: "P" for name, outcomes in old.checks.items() if "F" not in outcomes}
    return History("F", checks=held) if held else History()
