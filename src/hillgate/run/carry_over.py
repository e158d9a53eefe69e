"""What one base-branch run hands to the next, also when a filter left cases out."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from hillgate.gate.draft import Draft
from hillgate.results import Alert, CaseResult, Run, Source
from hillgate.results.storable import Recorder
from hillgate.results.tries import known_tries
from hillgate.run.paths import recording_of, without_recording

# Of a carried case's tries, as many as could be graded again are kept.
MOST_REGRADED = 5


def known_cases(run: Run) -> Iterator[CaseResult]:
    """Every case that the run knows of. One is still `regressed` only if nobody accepted that."""
    for case in run.cases:
        is_alert = run.source.role == "drift" and case.change == "regressed" and not case.excused
        yield case if is_alert or case.change != "regressed" else replace(case, change=None)
    yield from run.carried


def inherit_history(draft: Draft, newest: Run, selected: Collection[str] | None = None) -> Draft:
    """Hands a base-branch run what it carries forward. Other runs take only the trend.

    `selected` are the ids in all shards.
    """
    source = draft.source
    if not source.on_base_branch:
        return replace(draft, trend=newest.trend, inherited={})
    fingerprints = {case.id: case.fingerprint for case in draft.cases}
    earlier = [old for old in known_cases(newest) if old.history and old.history.has_tries]
    inherited = {
        old.id: old.history
        for old in earlier
        if old.history and old.fingerprint == fingerprints.get(old.id)
    }
    gone = {*(selected or fingerprints), *(draft.comparison.removed if draft.comparison else ())}
    # One shard is enough to bring them to the merge.
    carries = source.selection and (source.shard is None or source.shard[0] == 1)
    carried = [_carried(old) for old in earlier if carries and old.id not in gone]
    return replace(draft, trend=newest.trend, inherited=inherited, carried=carried)


def _carried(case: CaseResult) -> CaseResult:
    paths = [*filter(recording_of, case.trials[MOST_REGRADED:]), *case.paths]
    kept = replace(case, trials=case.trials[:MOST_REGRADED], paths=paths)
    if case.change == "regressed" and case.base:
        return replace(kept, base=replace(case.base, replies=None))
    return replace(kept, change=None, base=None, evidence=None)


def with_last_tries(draft: Draft, earlier: Mapping[str, CaseResult], recorder: Recorder) -> Draft:
    """A case that a base run could not measure keeps its last tries, for the control's proof."""

    def kept(case: CaseResult) -> CaseResult:
        old = earlier.get(case.id) if case.status == "error" and not case.paths else None
        if not (old and old.fingerprint == case.fingerprint):
            return case
        tries = known_tries(old)[:MOST_REGRADED]
        return replace(case, paths=[recorder.trial(without_recording(trial)) for trial in tries])

    return replace(draft, cases=[*map(kept, draft.cases)])


def as_accepted(accepted: Run, newest: Run | None, selected: Collection[str]) -> Run:
    """What a scheduled run answers to.

    A case that the accepted run never measured can still drift from the newest, and an alert on a
    case that no accepted run has tried since stays open.
    """
    cases = {case.id: case for case in known_cases(newest or accepted) if case.id in selected}
    for case in known_cases(accepted):
        if case.id not in cases or (case.history and case.history.has_tries):
            cases[case.id] = case
    return replace(accepted, cases=[_before_alert(case) for case in cases.values()], carried=[])


def _before_alert(case: CaseResult) -> CaseResult:
    base = case.base
    if base is None or case.change != "regressed":
        return case
    return replace(case, status=base.status, scores=base.scores, history=base.history, trials=[])


def alert_of(base: Run, source: Source, selected: Collection[str]) -> Alert | None:
    """The drift alert that a run of these cases ends, if it becomes the accepted result."""
    if source.role != "baseline":
        return None
    ids = (c.id for c in known_cases(base) if c.change == "regressed" and c.id in selected)
    dropped = any(drop.outcome == "dropped" for drop in base.drops) or any(
        rule.name == "broad-drop" and rule.outcome == "not met" for rule in base.rules
    )
    return Alert(tuple(ids), is_wide=dropped and base.source.role == "drift")


def still_open(alert: Alert | None, cases: Sequence[CaseResult]) -> Alert | None:
    """The alert without the cases that have recovered."""
    if alert is None:
        return None
    here = {case.id: case for case in cases}
    ids = tuple(id for id in alert.cases if id not in here or not _has_recovered(here[id]))
    return replace(alert, cases=ids) if ids or (alert.is_wide and not alert.cases) else None


def _has_recovered(case: CaseResult) -> bool:
    if case.status != "pass" or case.base is None:
        return False
    before = case.base.history.doubted
    # A case that passed all along was red for a score, which has to have come back.
    return case.base.status != "pass" or bool(
        before and all(case.scores.get(m) in scores for m, scores in before.scores.items())
    )
