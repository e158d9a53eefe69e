"""The gap between a metric's mean here and on the base, and whether chance explains it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from hillgate.gate import statistics
from hillgate.gate.evidence import TOLERANCE, Policy, samples
from hillgate.results.model import Trial

# A mean must lose this share of its metric's range to count, or of itself if there is none.
RANGE_SHARE, MEAN_SHARE = 0.05, 0.1
# Shared among the metrics. The test's bound is cautious, so chance reaches it far more seldom.
MEAN_ALPHA = 0.004

# One case's scores on the base, and here.
Sides = tuple[Sequence[float], Sequence[float]]


@dataclass(frozen=True)
class MeanGap:
    metric: str
    cases: list[Sides]
    policy: Policy

    @classmethod
    def of(cls, metric: str, cases: Iterable[Sides], policy: Policy) -> "MeanGap":
        return cls(metric, [(base, here) for base, here in cases if base and here], policy)

    @cached_property
    def base(self) -> float:
        return _mean_of_means(base for base, _ in self.cases)

    @cached_property
    def here(self) -> float:
        return _mean_of_means(here for _, here in self.cases)

    @property
    def loss(self) -> float:
        return self.policy.sign(self.metric) * (self.base - self.here)

    @property
    def least(self) -> float:
        """The smallest loss that matters."""
        span = self.policy.span(self.metric)
        return RANGE_SHARE * span if span else MEAN_SHARE * abs(self.base)

    @cached_property
    def p(self) -> float:
        if self.loss <= 0:
            return 1
        sign = self.policy.sign(self.metric)
        return statistics.mean_drop_p(
            ([sign * s for s in base], [sign * s for s in here]) for base, here in self.cases
        )

    @property
    def is_beyond_chance(self) -> bool:
        return self.p <= MEAN_ALPHA / max(len(self.policy.definitions), 1)

    def is_large(self, share: float = 1) -> bool:
        return self.loss > 0 and self.loss >= share * self.least - TOLERANCE

    @property
    def is_drop(self) -> bool:
        return self.is_large() and self.is_beyond_chance

    def mirrored(self) -> "MeanGap":
        """The sides swapped, so that a test for a drop finds a rise."""
        return MeanGap(self.metric, [(here, base) for base, here in self.cases], self.policy)


def scores_of(trials: Iterable[Trial], metric: str) -> list[float]:
    return [trial.scores[metric] for trial in samples(trials) if metric in trial.scores]


def common_depth(trials: Iterable[Sequence[Trial]]) -> int:
    """The tries that every case had. Later ones went to suspects alone, and would skew a mean."""
    return min(map(len, trials), default=0)


def _mean_of_means(cases: Iterable[Sequence[float]]) -> float:
    return statistics.mean([statistics.mean(scores) for scores in cases] or [0])
