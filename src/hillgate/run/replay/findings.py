"""What a case's replayed tries show. Nothing here does I/O, and nothing here convicts.

A case is settled if it did all that the base did. If it keeps failing on one path, the gate's
tries follow that path. In any other event it runs live.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from hillgate.gate.draft import Draft
from hillgate.gate.history import extended
from hillgate.gate.trials import critical_misses
from hillgate.results import CaseResult, History, Replay
from hillgate.results.model import Capture, Trace, Trial
from hillgate.results.tries import crashed_on_replay, missed_checks
from hillgate.run.control.proof import scored_worse
from hillgate.run.paths import gists, recording_of, stored_paths

_CRASH = "(crash)"


class Followed(NamedTuple):
    """One of the base's tries, and the tries that followed its path here."""

    path: Trial
    trials: list[Trial]

    @property
    def lost(self) -> set[str]:
        """The checks that held on the base, and that every try here missed."""
        measured = (t for t in self.trials if t.status != "error" or crashed_on_replay(t))
        misses = [missed_checks(t) if t.status != "error" else {_CRASH} for t in measured]
        return set.intersection(*misses) - missed_checks(self.path) if misses else set()

    @property
    def error(self) -> Trial | None:
        """Its first try ended in an error, or every repeat of it did."""
        first, *repeats = self.trials
        if first.status == "error":
            return first
        return repeats[0] if {trial.status for trial in repeats} == {"error"} else None


def is_whole(trial: Trial) -> bool:
    """Every model call of the try was answered from a recording."""
    return bool(_capture(trial).served) and not _capture(trial).went_live


def is_sample(trial: Trial) -> bool:
    """The try replayed nothing, or else the model took over from the recording."""
    capture = _capture(trial)
    return not capture.served or (capture.went_live and capture.sent.calls > 0)


def is_same(trace: Trace, path: Trial) -> bool:
    """It made the very requests, tool calls and answers of the base's try."""
    capture = trace.capture or Capture()
    return (
        not (capture.went_live or trace.error)
        and sorted(capture.served) == sorted(gists(path)) != []
        and capture.outcome == _capture(path).outcome
    )


def is_graded_alike(trial: Trial, path: Trial) -> bool:
    """Every check sees in it what it sees in the base's try, also beside the answer."""
    ours, theirs = (
        [
            (reply.metadata, reply.usage, reply.cost_usd, reply.readings)
            for reply in each.trace.replies
        ]
        for each in (trial, path)
    )
    return is_same(trial.trace, path) and ours == theirs


def usable_paths(case: CaseResult, old: CaseResult) -> list[Trial | None]:
    """The base's tries, in order. None stands for one that cannot be followed.

    A critical failure blocks on any try, so one that the base had is not repeated.
    """
    return [
        path if recording_of(path) and not critical_misses(case.case, path) else None
        for path in stored_paths(old)
    ]


def is_untried(path: Trial, followed: Sequence[Followed]) -> bool:
    """A path that begins as one that went live would only go live there too."""
    left = (_capture(one.trials[0]).served for one in followed if not is_whole(one.trials[0]))
    return all(sorted(served) != sorted(gists(path)[: len(served)]) for served in left)


def may_be_broken(one: Followed, followed: Sequence[Followed], old: CaseResult) -> bool:
    """It lost a check on a path that live tries might never take."""
    first = one.trials[0]
    # After an error on the base, nothing says that its code still gets through this path.
    if one.error and (old.status == "error" or not crashed_on_replay(one.error)):
        return False
    # Replay only estimates how long an answer would have taken.
    if not (one.lost - {"max_latency_seconds"} and _capture(first).served):
        return False
    served = [sorted(_capture(each.trials[0]).served) for each in (one, *followed)]
    return is_whole(first) or any(other != served[0] for other in served)


def pinned_path(one: Followed) -> Trial:
    """The path as far as it was served, so that the control too goes live from there."""
    capture, left = _capture(one.path), Counter(_capture(one.trials[0]).served)
    if is_whole(one.trials[0]) or not capture.recording:
        return one.path
    calls = []
    for call in capture.recording.calls:
        left[call.gist or ""] -= 1
        calls += [call] * (not call.gist or left[call.gist] >= 0)
    capture = replace(capture, recording=replace(capture.recording, calls=tuple(calls)))
    return replace(one.path, trace=replace(one.path.trace, capture=capture))


def as_pinned(case: CaseResult, old: CaseResult, one: Followed, paths: int) -> CaseResult:
    history = old.history or History()
    # Only a history without a failure says how well this one path does.
    stands = (
        history.outcomes and "F" not in history.outcomes and old.fingerprint == case.fingerprint
    )
    of_path = extended(None, [replace(one.path, replayed=False)])
    reference = replace(history, habits=None) if stands else of_path
    replay = Replay("broke", paths, miss=_capture(one.trials[0]).miss, reference=reference)
    return replace(case, trials=as_replayed(one.trials), replay=replay, repeats=1, min_passes=1)


def needs_live_tries(old: CaseResult, followed: Sequence[Followed], draft: Draft) -> bool:
    """Something is worse, or the replays could not have shown it, so the statistics must decide."""
    history = old.history or History()
    tried = [(path, trial) for path, trials in followed for trial in trials]
    changed = [(path, trial) for path, trial in tried if not is_same(trial.trace, path)]
    if any(missed_checks(t) - missed_checks(path) for path, t in tried):
        return True
    if any(scored_worse(trial, path, draft) for path, trial in changed):
        return True
    # The stored replies may be from the provider's bad hour.
    if history.doubted and tried[0][1].status == "fail":
        return True
    all_fail = all(trial.status == "fail" for _, trial in tried)
    return bool(changed) and all_fail and "P" in history.outcomes


def as_replayed(trials: Sequence[Trial]) -> list[Trial]:
    return [replace(trial, replayed=True) for trial in trials]


def _capture(trial: Trial) -> Capture:
    return trial.trace.capture or Capture()
