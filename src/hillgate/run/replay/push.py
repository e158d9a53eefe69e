"""Which cases a push to the base may replay, and what it then hands on. Nothing here does I/O.

Such a case is no evidence: it keeps its history and its recordings. Any other runs live.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from hillgate.gate import habits
from hillgate.results import CaseResult, Replay
from hillgate.results.model import Trial
from hillgate.results.tries import named_checks
from hillgate.run.paths import recording_of
from hillgate.run.replay.findings import as_replayed, is_same, usable_paths

SECONDS_A_DAY = 86400


def replayable_paths(case: CaseResult, old: CaseResult, since: float) -> list[Trial]:
    """All the base's paths, or none. `since` is the earliest live call that still counts."""
    is_alike = (case.fingerprint, case.repeats, case.min_passes) == (
        (old.fingerprint, old.repeats, old.min_passes)
    )
    is_settled = old.history and habits.is_settled(old.history.habits) and not old.history.doubted
    if not (is_alike and is_settled and old.status in ("pass", "fail", "watched")):
        return []
    paths = usable_paths(case, old)
    firsts = [*filter(None, paths[: case.repeats])]
    # Later paths are renewed by replay, so only the first tries date the live run.
    is_recent = len(firsts) == case.repeats and all(_made_at(path) >= since for path in firsts)
    return [*filter(None, paths)] if is_recent else []


def is_unchanged(trial: Trial, path: Trial) -> bool:
    """A check may read more than the answer, so each must also come out as it did."""
    return is_same(trial.trace, path) and _grades(trial) == _grades(path)


def as_unchanged(case: CaseResult, made: Sequence[Trial], paths: Sequence[Trial]) -> CaseResult:
    """The recordings stay the live run's, so that they go on ageing."""

    def with_recording(trial: Trial, path: Trial) -> Trial:
        capture = trial.trace.capture and replace(trial.trace.capture, recording=recording_of(path))
        return replace(trial, trace=replace(trial.trace, capture=capture))

    trials = as_replayed([*map(with_recording, made[: case.repeats], paths)])
    replay = Replay("same", len(paths))
    return replace(case, trials=trials, paths=list(paths[case.repeats :]), replay=replay)


def _grades(trial: Trial) -> object:
    return trial.status, trial.scores, [(name, c.status) for name, c in named_checks(trial)]


def _made_at(path: Trial) -> float:
    recording = recording_of(path)
    calls = recording.calls if recording else ()
    return min((call.clock[0] if call.clock else 0 for call in calls), default=0)
