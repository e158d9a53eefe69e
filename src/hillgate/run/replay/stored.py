"""What `grade`, `compare` and `merge`, which cannot try again, make of a run's replayed tries."""

from collections.abc import Iterable

from msgspec.structs import replace

from hillgate.results import CaseResult, Source
from hillgate.results.model import Trial
from hillgate.run.replay.findings import is_sample
from hillgate.system.errors import HillgateError


def require_live_base(source: Source, trials: Iterable[Trial]) -> None:
    """A history would otherwise count the base's own replies a second time."""
    if source.on_base_branch and any(t.replayed or not is_sample(t) for t in trials):
        raise HillgateError(
            "These tries replayed an earlier baseline's replies, so they cannot make a new one. "
            "Run the agent again with as-baseline."
        )


def most_telling_first(journaled: Iterable[Trial]) -> list[Trial]:
    """Those that showed a break, then live ones, and last the replays that these superseded."""
    return sorted(journaled, key=lambda trial: (not trial.replayed, not is_sample(trial)))


def as_sampled(case: CaseResult) -> CaseResult:
    """Against another baseline, a replayed first try is one like any other, made a while ago."""
    if not case.replay or case.replay.finding not in ("same", "differs"):
        return case
    trials = [replace(trial, replayed=False) for trial in case.trials]
    return replace(case, trials=trials, replay=replace(case.replay, finding="live"))
