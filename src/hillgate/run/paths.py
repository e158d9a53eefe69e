"""The paths that a base run stores for replay: a path is the model's replies in one try."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hillgate.results import CaseResult, Replay
from hillgate.results.model import Recording, Trial
from hillgate.results.requests import spoiler
from hillgate.run.top_ups import as_kept

MOST_PATHS = 5


def recording_of(trial: Trial) -> Recording | None:
    capture = trial.trace.capture
    return capture.recording if capture else None


def gists(trial: Trial) -> tuple[str, ...]:
    """What the model said on the path, in the order in which it was asked."""
    recording = recording_of(trial)
    return tuple(call.gist for call in recording.calls if call.gist) if recording else ()


def stored_paths(case: CaseResult) -> list[Trial]:
    """The tries that a later run may follow, in order. One without a recording is made live."""
    return [trial for trial in case.trials + case.paths if trial.status != "error"]


def forgotten_paths(case: CaseResult, old: CaseResult) -> list[Trial]:
    """An earlier base run's passing paths that show what none of this run's does."""
    paths = passing_paths(case.trials)
    forgotten: list[Trial] = []
    for path in passing_paths(stored_paths(old)):
        if not (paths or forgotten) or reaches_other_tools(path, paths + forgotten):
            forgotten.append(path)
    return forgotten


def reaches_other_tools(path: Trial, others: Iterable[Trial]) -> bool:
    return bool(_tools_in(path).difference(*map(_tools_in, others)))


def with_distinct_paths(case: CaseResult, repeats: int) -> CaseResult:
    """Keeps the first tries' recordings, and those of other tries that went another way."""
    every = case.trials + case.paths
    captures = [trial.trace.capture for trial in every]
    if not any(capture and (capture.recording or capture.unrecorded) for capture in captures):
        return case
    # Without one of its paths, a case would pass for unchanged while a tool on that path is broken.
    why = next((c.unrecorded for c in captures if c and c.unrecorded), None)
    kept = set() if why else _distinct(every, repeats)
    trials = [t if n in kept else without_recording(t) for n, t in enumerate(case.trials)]
    paths = [path for n, path in enumerate(case.paths, len(trials)) if n in kept]
    for n in range(repeats, len(trials)):
        if not trials[n].trace.omitted:
            trials[n] = as_kept(trials[n], trials[:n])
    miss = spoiler([*filter(None, map(recording_of, case.trials))])
    replay = replace(case.replay or Replay("live"), miss=miss, unrecorded=why)
    case = replace(case, trials=trials, paths=paths)
    return replace(case, replay=None if replay == Replay("live") else replay)


def _distinct(trials: Sequence[Trial], repeats: int) -> set[int]:
    recorded = [
        n for n, trial in enumerate(trials) if recording_of(trial) and trial.status != "error"
    ]
    kept = [n for n in recorded if n < repeats]

    def novelty(n: int) -> tuple[bool, bool, bool]:
        """Only a path that passed can show a break, and only of the tools that it uses."""
        trial, covered = trials[n], passing_paths(trials[k] for k in kept)
        is_new_mix = _tools_in(trial) not in map(_tools_in, covered)
        return trial.status != "fail", reaches_other_tools(trial, covered), is_new_mix

    while len(kept) < MOST_PATHS:
        # Parallel calls start in any order.
        taken = [sorted(gists(trials[n])) for n in kept]
        if not (others := [n for n in recorded if sorted(gists(trials[n])) not in taken]):
            break
        kept.append(max(others, key=novelty))
    return set(kept)


def passing_paths(trials: Iterable[Trial]) -> list[Trial]:
    return [t for t in trials if t.status in ("pass", "watched") and recording_of(t)]


def _tools_in(trial: Trial) -> set[str]:
    return {call.name for reply in trial.trace.replies for call in reply.tool_calls or ()}


def without_recording(trial: Trial) -> Trial:
    capture = trial.trace.capture and replace(trial.trace.capture, recording=None)
    return replace(trial, trace=replace(trial.trace, capture=capture))
