"""Decides what a case's replayed tries show, and which more of them to make.

A case ends in one of two ways. Either its replays settle it, and no statistic hears of it, or
its first tries are ones that the model answered, and the ordinary gate takes over.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec.structs import replace

from hillgate.gate.critical import breaks_critical
from hillgate.gate.evidence import SUSPECT_SHARE, Policy
from hillgate.gate.paths import gists, reaches_other_tools, recording_of, stored_paths
from hillgate.gate.rounds import MOST_ERRORS
from hillgate.results import CaseResult, Evidence, Replay, Unconfirmed
from hillgate.results.model import Capture, Trace, Trial

# Repeats of a replay that failed. They cost no model call, and rule out a flaky tool or judge.
CONFIRMATIONS = 4
# The failures in a row that convict a path whose end the model has to answer anew.
PATH_TRIES = 14


class Errand(NamedTuple):
    """Run the agent along the path of one of the base's trials, or grade that trial's answer."""

    what: Literal["replay", "regrade"]
    path: Trial


Errands = Generator[list[Errand], list[Trial], "Finding"]
Finding = Literal["fine", "broke", "doubtful"]


@dataclass
class PathBudget:
    """The re-runs that all cases together may spend on paths that call the model."""

    left: int

    def take(self, wanted: int) -> int:
        taken = min(wanted, self.left)
        self.left -= taken
        return taken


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


@dataclass
class Walk:
    """One case's way through its stored paths. `case` holds its first tries."""

    case: CaseResult
    old: CaseResult
    policy: Policy
    budget: PathBudget
    # Each path that was tried, and its first try.
    tried: list[tuple[Trial, Trial]] = field(default_factory=list)
    # The error that ended the repeats of a path, if one did.
    gave_up: Trial | None = None

    def run(self) -> Generator[list[Errand], list[Trial], CaseResult]:
        """Returns the case, without those of its first tries that must be made again, live."""
        firsts, paths = self.case.trials, stored_paths(self.old)
        self.tried = [(p, t) for p, t in zip(paths, firsts, strict=False) if recording_of(p)]
        if not any(_capture(trial).served for trial in firsts):
            return self._ended("live", firsts)
        others = [path for path in paths[len(firsts) :] if recording_of(path)]
        # One at a time, since a path that goes live spares all that begin as it does.
        for path in filter(self._is_untried, others):
            [trial] = yield [Errand("replay", path)]
            self.tried.append((path, trial))
        doubtful = self._shows_nothing()
        for path, trial in self.tried:
            failures = [trial]
            finding = yield from self._examine(path, failures)
            if finding == "broke":
                return self._broken(failures)
            doubtful |= finding == "doubtful"
        # What could not be measured on any one path is not measured.
        if error := next((t for _, t in self.tried if t.status == "error"), self.gave_up):
            trials = firsts if _is_among(error, firsts) else [error, *firsts[1:]]
            return self._ended("live", [replace(t, replayed=not is_sample(t)) for t in trials])
        if doubtful or not all(map(is_whole, firsts)) or any(map(self._must_be_live, firsts)):
            return self._ended("live", [trial for trial in firsts if self._stands(trial)])
        same = all(is_same(trial.trace, path) for path, trial in self.tried)
        trials = [replace(trial, replayed=True) for trial in firsts]
        return self._ended("same" if same else "differs", trials)

    @property
    def _edited(self) -> bool:
        return self.old.fingerprint != self.case.fingerprint

    @property
    def _outcomes(self) -> str:
        history = self.old.history
        return (history.doubted or history).outcomes if history else ""

    def _is_untried(self, path: Trial) -> bool:
        left = [_capture(trial) for _, trial in self.tried if not is_whole(trial)]
        if any(sorted(c.served) == sorted(gists(path)[: len(c.served)]) for c in left):
            return False
        # An edited prompt sends every path live, so pay only for those that reach an untried tool.
        edited = any(c.miss and c.miss.part not in ("message", "request") for c in left)
        return not edited or reaches_other_tools(path, (tried for tried, _ in self.tried))

    def _shows_nothing(self) -> bool:
        """The case can pass, but every stored path fails, so none could show a new fault."""
        changed = any(
            trial.status == "fail" and not is_same(trial.trace, p) for p, trial in self.tried
        )
        return changed and "P" in self._outcomes and all(t.status != "pass" for _, t in self.tried)

    def _examine(self, path: Trial, failures: list[Trial]) -> Errands:
        trial = failures[0]
        # After an error on the base, nothing says that its code still gets through this path.
        if is_whole(trial) and _crashed(trial) and self.old.status != "error":
            return (yield from self._confirm(path, failures))
        if self._edited and is_same(trial.trace, path) and _extras(trial) == _extras(path):
            return "fine"
        if trial.status != "fail" or (path.status != "pass" and not self._edited):
            return "doubtful" if self._scored_worse(path, trial) else "fine"
        if not is_whole(trial):
            return (yield from self._chase(path, failures))
        # Replay only estimates how long an answer would have taken.
        if _missed(trial, "fail") == {"max_latency_seconds"}:
            return "doubtful"
        return (yield from self._confirm(path, failures))

    def _scored_worse(self, path: Trial, trial: Trial) -> bool:
        """Whether a lower score is noise is for the statistics, which need a live try."""
        if is_same(trial.trace, path):
            return False
        gains = (self.policy.sign(m) * (s - path.scores.get(m, s)) for m, s in trial.scores.items())
        return any(gain < 0 for gain in gains) or (self._edited and bool(trial.scores))

    def _confirm(self, path: Trial, failures: list[Trial]) -> Errands:
        # A judge may have passed the base's answer by luck, so that answer is graded again too.
        crashed = _crashed(failures[0])
        regrades = 0 if crashed or path.trace.altered else CONFIRMATIONS
        done = yield [Errand("replay", path)] * CONFIRMATIONS + [Errand("regrade", path)] * regrades
        failures += done[:CONFIRMATIONS]
        if not all(is_whole(t) and (t.status == "fail" or _crashed(t)) for t in failures):
            return "doubtful"
        if not regrades:
            return "broke" if crashed or not self._edited else "doubtful"
        # Each type of check stands apart, so that a wavering judge cannot excuse another's failure.
        always = set.intersection(*(_missed(t, "fail") for t in failures if t.checks))
        on_base = (_missed(trial, "fail", "error") for trial in done[CONFIRMATIONS:])
        return "broke" if always.difference(*on_base) else "doubtful"

    def _chase(self, path: Trial, failures: list[Trial]) -> Errands:
        """A try that went live part-way and failed, on a path that live re-runs might avoid."""
        served = sorted(_capture(failures[0]).served)
        avoidable = any(sorted(_capture(trial).served) != served for _, trial in self.tried)
        steady = self._outcomes.count("P") >= SUSPECT_SHARE * len(self._outcomes) > 0
        if not (served and avoidable and steady):
            return "doubtful"
        if self._edited:
            [regraded] = [path] if path.trace.altered else (yield [Errand("regrade", path)])
            if path.trace.altered or regraded.status != "pass":
                return "doubtful"
        errors: list[Trial] = []
        while count := self.budget.take(min(len(failures), PATH_TRIES - len(failures))):
            for trial in (yield [Errand("replay", path)] * count):
                (errors if trial.status == "error" else failures).append(trial)
            if any(trial.status == "pass" for trial in failures):
                return "fine"
            if len(errors) >= max(MOST_ERRORS, len(failures)):
                self.gave_up = errors[0]
                return "doubtful"
        # Out of re-runs, a few failures convict only a case that has never failed.
        return "broke" if len(failures) > CONFIRMATIONS or "F" not in self._outcomes else "doubtful"

    def _must_be_live(self, trial: Trial) -> bool:
        """A failure is critical, or comes of replies that may be from the provider's bad hour."""
        in_doubt = bool(self.old.history and self.old.history.doubted)
        alone = replace(self.case, status="fail", trials=[trial])
        return trial.status == "fail" and (in_doubt or breaks_critical(alone))

    def _stands(self, first: Trial) -> bool:
        """Whether a first try can serve as a live one."""
        if first.status == "error" or not _capture(first).served:
            return True
        inherited = any(trial is first and path.status != "pass" for path, trial in self.tried)
        return is_sample(first) and not (inherited and self._must_be_live(first))

    def _broken(self, failures: Sequence[Trial]) -> CaseResult:
        firsts = self.case.trials
        later = [trial for trial in failures if not _is_among(trial, firsts)]
        trials = [replace(trial, replayed=True) for trial in (*firsts, *later)]
        unconfirmed = not is_whole(failures[0]) and len(failures) < PATH_TRIES
        miss = _capture(failures[0]).miss
        replay = Replay("broke", len(self.tried), len(failures), unconfirmed, miss)
        return replace(self.case, trials=trials, replay=replay)

    def _ended(
        self, finding: Literal["same", "differs", "live"], trials: list[Trial]
    ) -> CaseResult:
        miss = next(filter(None, (_capture(trial).miss for _, trial in self.tried)), None)
        unrecorded = self.old.replay.unrecorded if self.old.replay else None
        replay = Replay(finding, len(self.tried), miss=miss, unrecorded=unrecorded)
        return replace(self.case, trials=trials, replay=replay)


def _capture(trial: Trial) -> Capture:
    return trial.trace.capture or Capture()


def _is_among(trial: Trial, trials: Sequence[Trial]) -> bool:
    return any(trial is other for other in trials)


def _crashed(trial: Trial) -> bool:
    return bool(trial.trace.error) and trial.trace.error_kind != "simulator"


def _extras(trial: Trial) -> list[object]:
    """What checks can see beside the answer. It may vary, so `is_same` leaves it out."""
    return [(r.metadata, r.usage, r.cost_usd, r.readings) for r in trial.trace.replies]


def _missed(trial: Trial, *statuses: str) -> set[str]:
    return {c.type for c in trial.checks if c.status in statuses and c.severity != "review"}


def has_broken_path(case: CaseResult) -> bool:
    return case.replay is not None and case.replay.finding == "broke"


def ruled(case: CaseResult) -> CaseResult:
    """The change of a case that its replays settled."""
    replay, outcomes = case.replay, case.base.history.outcomes if case.base else ""
    if replay and replay.finding == "broke":
        unconfirmed: Unconfirmed | None = "out of re-runs" if replay.unconfirmed else None
        counts = outcomes.count("P"), len(outcomes), 0, replay.failures
        return replace(case, change="regressed", evidence=Evidence(*counts, unconfirmed))
    edits = case.base.edits if case.base else ()
    differs = replay and replay.finding == "differs" and not edits
    is_fixed = differs and case.status == "pass" and outcomes and "P" not in outcomes
    return replace(case, change="fixed" if is_fixed else "unchanged", evidence=None)
