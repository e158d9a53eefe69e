"""The ways in which a try can be good. Each is guarded by itself, so that none hides another."""

import math
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from hillgate.gate import numbers
from hillgate.gate.sequential import Observation
from hillgate.results import History
from hillgate.results.habits import Traits
from hillgate.results.model import MetricDefinition, Trial
from hillgate.results.tries import missed_checks
from hillgate.system.statistics import mean

Values = Sequence[float]
# Imagined good and bad tries that are added to a history: a beta distribution's parameters.
Prior = tuple[float, float]


class Aspect(Struct, frozen=True, kw_only=True):
    """Passing. Like each subclass but `Score`, it gives a try 1 if it was good, and else 0."""

    # Makes a higher value the better one.
    sign: int = 1

    def value(self, trial: Trial) -> float | None:
        return trial.status == "pass"

    def past(self, history: History) -> Values:
        return _as_values(history.outcomes)

    def values(self, trials: Iterable[Trial]) -> Values:
        return [value for value in map(self.value, trials) if value is not None]

    def after(self, past: Values, now: Values, prior: Prior) -> Iterator[Observation]:
        """Each try against the history and the tries before it."""
        good, tries = sum(past) + prior[0], len(past) + sum(prior)
        for value in now:
            yield Observation(value, good / tries, good / tries)
            good, tries = good + value, tries + 1

    def beside(self, twins: Values, now: Values, usual: float) -> Iterator[Observation]:
        """If the sides are alike, either is as likely to have made a pair's only good try."""
        for twin, value in zip(twins, now, strict=False):
            yield Observation(value, (twin + value) / 2, usual)


PASSING = Aspect()


class HeldCheck(Aspect, frozen=True):
    name: str

    def value(self, trial: Trial) -> float:
        return trial.status == "pass" or self.name not in missed_checks(trial)

    def past(self, history: History) -> Values:
        return _as_values(history.of_check(self.name))


class Habit(Aspect, frozen=True):
    """A try has a mark that all the base's tries had, or lacks one that none had."""

    mark: str
    is_avoided: bool = False

    def value(self, trial: Trial) -> float | None:
        return self.is_kept(trial.traits) if trial.traits else None

    def is_kept(self, traits: Traits) -> bool:
        if self.mark in traits.marks or self.is_avoided:
            return (self.mark in traits.marks) != self.is_avoided
        kind, name, *_ = self.mark.split("\t")
        # A call that is not made has no wrong argument, and "42" is in no other language.
        part = {"argument": f"tool\t{name}\t", "form": f"form\t{name}\t"}.get(kind)
        return bool(part) and not any(f"{mark}\t".startswith(part or "") for mark in traits.marks)


class UsualScore(Aspect, frozen=True):
    """One case's score has not collapsed."""

    metric: str
    usual: float
    # The metric's own sign.
    direction: int
    margin: float

    @classmethod
    def of(cls, metric: str, scores: Values, definition: MetricDefinition) -> "UsualScore":
        """The usual score is the median; of two middle values, the worse."""
        sign, span = definition.sign, definition.span
        usual = sorted(scores, reverse=sign < 0)[(len(scores) - 1) // 2]
        if span is None:
            return cls(metric, usual, sign, numbers.COLLAPSE * abs(usual))
        of_itself = max(numbers.COLLAPSE_OF_ITSELF * abs(usual), numbers.COLLAPSE / 2 * span)
        return cls(metric, usual, sign, min(numbers.COLLAPSE * span, of_itself))

    def holds(self, score: float) -> bool:
        loss = self.direction * (self.usual - score)
        return loss <= 0 or loss < self.margin - numbers.TOLERANCE

    def value(self, trial: Trial) -> float | None:
        return self.holds(trial.scores[self.metric]) if self.metric in trial.scores else None

    def past(self, history: History) -> Values:
        return [*map(self.holds, history.scores.get(self.metric, ()))]


class Score(Aspect, frozen=True):
    """A metric's scores as they are, for a question about their mean."""

    metric: str
    # The smallest loss of the mean that matters.
    least: float

    @classmethod
    def of(cls, metric: str, level: float, definition: MetricDefinition) -> "Score":
        span = definition.span
        least = numbers.LEAST_OF_RANGE * span if span else numbers.LEAST_OF_MEAN * abs(level)
        return cls(metric, least, sign=definition.sign)

    def value(self, trial: Trial) -> float | None:
        return trial.scores.get(self.metric)

    def past(self, history: History) -> Values:
        return history.scores.get(self.metric, ())

    def after(self, past: Values, now: Values, prior: Prior) -> Iterator[Observation]:
        earlier = list(past)
        for score in now:
            yield self._against(earlier, score)
            earlier.append(score)

    def beside(self, twins: Values, now: Values, usual: float) -> Iterator[Observation]:
        for twin, score in zip(twins, now, strict=False):
            yield self._against([twin], score)

    def _against(self, others: Values, score: float) -> Observation:
        """If nothing changed, a score is as likely to beat another by so much as to trail it."""
        unit = self.least or numbers.TOLERANCE
        leads = [max(-1, min(1, self.sign * (score - other) / unit)) for other in others]
        return Observation((1 + sum(leads) / len(leads)) / 2, 0.5, 0.5)


class Measure(Score, frozen=True):
    """One of a try's measures. Neither way is better, so `sign` only says which is asked about."""

    @classmethod
    def named(cls, name: str, sign: int) -> "Measure":
        return cls(name, numbers.SHIFT_OF_ITSELF.get(name, numbers.SHIFT_OF_TRIES), sign=sign)

    @staticmethod
    def scaled(name: str, amount: int) -> float:
        """Logarithms let a short answer count for as much as a long one."""
        return math.log1p(amount) if name in numbers.SHIFT_OF_ITSELF else amount

    def value(self, trial: Trial) -> float | None:
        name, traits = self.metric, trial.traits
        return self.scaled(name, traits.measures.get(name, 0)) if traits else None


def means(sides: Iterable[tuple[Values, Values]]) -> tuple[float, float]:
    """The mean of each side, over the cases that have both. Every case weighs the same."""
    both = [(mean(before), mean(now)) for before, now in sides if before and now] or [(0, 0)]
    return float(mean([before for before, _ in both])), float(mean([now for _, now in both]))


def _as_values(outcomes: str) -> Values:
    return [letter == "P" for letter in outcomes]
