"""Weighs one case's tries against its history. docs/noise.md explains the method."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from hillgate.gate.statistics import Tally, drop_p
from hillgate.results import CaseResult, History, Sampling
from hillgate.results.model import MetricDefinition, Trial

MOST_TRIES = 14
SUSPECT_SHARE = 0.75
# A score has collapsed once it loses this share of its range, or of itself if it has none.
COLLAPSE = 0.3
# Where scores use only a part of their range, half as much will do, if it is this share of them.
COLLAPSE_OF_ITSELF = 0.55
# The level at which a case has changed for its history, or is fixed.
CHANGE_ALPHA = 0.001
# A suspect is cleared once its good tries lead its bad ones by this many.
CLEARING_LEAD = 1
# Lets 0.7 count as 0.3 below 1.0, whatever floating point makes of it.
TOLERANCE = 1e-9

Weight = Literal["proven", "cleared", "open"]


@dataclass(frozen=True)
class Policy:
    sampling: Sampling
    # The cases in all shards together.
    case_count: int
    definitions: Mapping[str, MetricDefinition]
    # Fitted to the baseline, if there is one.
    prior: tuple[float, float] | None = None

    @property
    def alpha(self) -> float:
        """The level for one regression. It shrinks as more cases can raise a false alarm."""
        return 2e-4 * min(1, 100 / max(self.case_count, 1))

    def sign(self, metric: str) -> int:
        """Makes a higher score the better one."""
        definition = self.definitions.get(metric)
        return -1 if definition and not definition.higher_is_better else 1

    def span(self, metric: str) -> float | None:
        bounds = self.definitions[metric].range if metric in self.definitions else None
        return bounds[1] - bounds[0] if bounds else None


class Aspect(NamedTuple):
    """One way in which a try can be good: it passes, or it holds one metric's usual score.

    Each is weighed apart, so that a wavering score cannot hide a failure, nor stand for one.
    """

    metric: str | None = None
    usual: float = 0
    sign: int = 1
    margin: float = 0

    def holds(self, score: float) -> bool:
        loss = self.sign * (self.usual - score)
        return loss <= 0 or loss < self.margin - TOLERANCE

    def counts(self, trials: Iterable[Trial]) -> tuple[int, int]:
        """Good tries, and tries."""
        tries = samples(trials)
        if self.metric is None:
            return [trial.status for trial in tries].count("pass"), len(tries)
        scores = [trial.scores[self.metric] for trial in tries if self.metric in trial.scores]
        return sum(map(self.holds, scores)), len(scores)

    def tally(self, history: History, trials: Iterable[Trial]) -> Tally:
        if self.metric is None:
            return Tally(history.outcomes.count("P"), len(history.outcomes), *self.counts(trials))
        scores = history.scores.get(self.metric, ())
        return Tally(sum(map(self.holds, scores)), len(scores), *self.counts(trials))


PASSING = Aspect()


def default_rerun_budget(case_count: int, *, controlled: bool = False) -> int:
    """Only a suite that fails widely comes near the larger one, and then both sides are run."""
    return max(400, 12 * case_count) if controlled else max(42, int(0.6 * case_count))


def samples(trials: Iterable[Trial]) -> list[Trial]:
    """The trials that are evidence. No other reaches a history or a test."""
    return [trial for trial in trials if trial.status in ("pass", "fail") and not trial.replayed]


def is_settled(case: CaseResult) -> bool:
    """Its replays decided it, so that no test of chance may."""
    return case.replay is not None and case.replay.finding != "live"


def is_measured(case: CaseResult) -> bool:
    return case.status in ("pass", "fail") and not is_settled(case)


def comparable_history(case: CaseResult) -> History | None:
    """The base's history, if both sides measured the same thing."""
    base = case.base
    if base is None or base.incomparable or "input" in base.edits or not base.history.outcomes:
        return None
    return base.history if is_measured(case) else None


def aspects(scores: Mapping[str, Sequence[float]], policy: Policy) -> list[Aspect]:
    """Passing, and each of these metrics."""
    return [PASSING, *(score_aspect(metric, s, policy) for metric, s in scores.items() if s)]


def score_aspect(metric: str, scores: Sequence[float], policy: Policy) -> Aspect:
    """The usual score is the median; of two middle values, the worse."""
    sign = policy.sign(metric)
    usual = sorted(scores, reverse=sign < 0)[(len(scores) - 1) // 2]
    if (span := policy.span(metric)) is None:
        return Aspect(metric, usual, sign, COLLAPSE * abs(usual))
    of_itself = max(COLLAPSE_OF_ITSELF * abs(usual), COLLAPSE / 2 * span)
    return Aspect(metric, usual, sign, min(COLLAPSE * span, of_itself))


def shortfalls(
    case: CaseResult, scores: Mapping[str, Sequence[float]], policy: Policy
) -> list[Aspect]:
    """The aspects in which more of its first tries were bad than `min-passes` allows."""
    if case.status != "fail" and not scores:
        return []
    repeats, least = policy.sampling.repeats, policy.sampling.min_passes
    counts = ((aspect, *aspect.counts(case.trials[:repeats])) for aspect in aspects(scores, policy))
    return [aspect for aspect, good, tries in counts if tries - good > repeats - least]


def was_steady(good: int, tries: int) -> bool:
    return good >= SUSPECT_SHARE * tries


def is_proven(counts: Tally, alpha: float) -> bool:
    always_good_before = 0 < counts.base_good == counts.base_tries
    never_good_now = counts.good == 0 and counts.tries >= MOST_TRIES
    return (always_good_before and never_good_now) or drop_p(counts) <= alpha


@cache
def weigh_drop(counts: Tally, alpha: float, lead: int = CLEARING_LEAD) -> Weight:
    """Whether the case got worse. `open` means that more tries could still prove it."""
    bad = counts.tries - counts.good
    if not bad or not counts.base_good:
        return "cleared"
    if is_proven(counts, alpha):
        return "proven"
    if counts.tries >= MOST_TRIES or counts.good - bad >= lead:
        return "cleared"
    # A history may be too thin for any proof. A case that never passes is still worth knowing of.
    provable = is_proven(counts.after_failing(MOST_TRIES - counts.tries), alpha)
    is_suspect = was_steady(counts.base_good, counts.base_tries)
    return "open" if is_suspect and (provable or not counts.good) else "cleared"


@cache
def weigh_rise(counts: Tally) -> Weight:
    """Whether the case got better. One bad try shows that it is not fixed."""
    if counts.good < counts.tries:
        return "cleared"
    return weigh_drop(counts.mirrored(), CHANGE_ALPHA)
