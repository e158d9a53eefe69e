"""Exact tests and intervals."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache, reduce
from itertools import starmap
from typing import NamedTuple

_Z = 1.96
# Student's t for a 95% interval, by degrees of freedom; a series covers the rest.
_T = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776}
_NEGLIGIBLE = 1e-12

Distribution = dict[int, float]


class Tally(NamedTuple):
    """Good tries of one case, on the base and here. The base is its history, or the control."""

    base_good: int
    base_tries: int
    good: int
    tries: int

    def mirrored(self) -> "Tally":
        """Good and bad swapped, so that a test for a drop finds a rise."""
        bad, base_bad = self.tries - self.good, self.base_tries - self.base_good
        return Tally(base_bad, self.base_tries, bad, self.tries)

    def after_failing(self, more: int) -> "Tally":
        return self._replace(tries=self.tries + more)

    def after_passing(self, more: int) -> "Tally":
        return self._replace(good=self.good + more, tries=self.tries + more)


@cache
def drop_p(tally: Tally) -> float:
    """Fisher's one-sided test: the chance of so few good tries here, had nothing changed."""
    return sum(p for good, p in _by_chance(tally).items() if good <= tally.good)


def broad_drop_p(tallies: Iterable[Tally]) -> float:
    """The same test on a weighted sum over all cases, each shuffled only within itself."""
    return _broad_drop_p(tuple(sorted(Counter(tallies).items())))


# Planning and concluding ask the same question several times.
@lru_cache(maxsize=16)
def _broad_drop_p(kinds: Sequence[tuple[Tally, int]]) -> float:
    # Cases that differ only in where their good tries fell share one distribution.
    pools: Counter[Tally] = Counter()
    for tally, copies in kinds:
        pools[_with_good_on_base(tally)] += copies
    total = reduce(_add, starmap(_weighted_good, pools.items()), {0: 1.0})
    observed = sum(_weight(tally) * tally.good * copies for tally, copies in kinds)
    return min(1.0, sum(p for good, p in total.items() if good <= observed))


def _with_good_on_base(tally: Tally) -> Tally:
    good = tally.base_good + tally.good
    base_good = min(good, tally.base_tries)
    return tally._replace(base_good=base_good, good=good - base_good)


@lru_cache(maxsize=4096)
def _weighted_good(tally: Tally, copies: int) -> Distribution:
    if copies == 1:
        return {_weight(tally) * good: p for good, p in _by_chance(tally).items()}
    return _add(_weighted_good(tally, copies // 2), _weighted_good(tally, copies - copies // 2))


def _weight(tally: Tally) -> int:
    """A miss says more in a case that seldom misses. Shuffling cannot change this weight."""
    bad = tally.base_tries + tally.tries - tally.base_good - tally.good
    return max(1, 4 // max(bad, 1))


def _by_chance(tally: Tally) -> Distribution:
    """How many of both sides' good tries land here when the tries are dealt at random."""
    tries = tally.base_tries + tally.tries
    good = tally.base_good + tally.good
    deals = math.comb(tries, tally.tries)
    possible = range(max(0, good - tally.base_tries), min(good, tally.tries) + 1)
    return {
        here: math.comb(good, here) * math.comb(tries - good, tally.tries - here) / deals
        for here in possible
    }


def _add(first: Distribution, second: Distribution) -> Distribution:
    total: Distribution = {}
    for b, q in second.items():
        for a, p in first.items():
            total[a + b] = total.get(a + b, 0.0) + p * q
    return {value: p for value, p in total.items() if p > _NEGLIGIBLE}


def mean_drop_p(pairs: Iterable[tuple[Sequence[float], Sequence[float]]]) -> float:
    """At most the chance of a mean this low on the second side, had nothing changed.

    Each pair is one case's scores on both sides, and is shuffled only within itself. A normal
    curve would make too much of one rare low score, so this is Chernoff's bound on the exact test.
    """
    mixed = [(before, now) for before, now in pairs if len({*before, *now}) > 1]
    unit = max((abs(score) for before, now in mixed for score in (*before, *now)), default=1)
    deals: Counter[tuple[tuple[float, ...], int]] = Counter()
    observed = variance = 0.0
    for before, now in mixed:
        pool = [score / unit for score in (*before, *now)]
        # Scaled so that the second side's losses add up to the gap between the two means.
        centre, weight = mean(pool), 1 / len(before) + 1 / len(now)
        losses = [(centre - score) * weight for score in pool]
        observed += math.fsum(losses[len(before) :])
        variance += math.fsum(loss**2 for loss in losses) / (len(pool) - 1) / weight
        deals[tuple(sorted(losses)), len(now)] += 1
    if observed <= 0 or not variance:
        return 1.0
    # The best tilt for a normal curve, and some to either side of it.
    tilts = (factor * observed / variance for factor in (0.25, 0.5, 1, 2, 8))
    bounds = (
        sum(n * _log_moment(*deal, tilt) for deal, n in deals.items()) - tilt * observed
        for tilt in tilts
    )
    return math.exp(min(0, *bounds))


@lru_cache(maxsize=4096)
def _log_moment(losses: Sequence[float], drawn: int, tilt: float) -> float:
    """The log of the mean of exp(tilt * sum), over all ways to draw so many of the losses."""
    sums = [0.0] + [-math.inf] * drawn
    for seen, loss in enumerate(losses, 1):
        for size in range(min(seen, drawn), 0, -1):
            low, high = sorted((sums[size], sums[size - 1] + tilt * loss))
            sums[size] = high + math.log1p(math.exp(low - high))
    return sums[drawn] - math.log(math.comb(len(losses), drawn))


def mean(values: Sequence[float]) -> float:
    # Dividing first keeps the sum of very large scores finite.
    return values[0] if len(set(values)) == 1 else math.fsum(v / len(values) for v in values)


def stdev(values: Sequence[float]) -> float | None:
    """The sample standard deviation, which one value does not have."""
    if len(values) < 2:
        return None
    centre = mean(values)
    return math.hypot(*(value - centre for value in values)) / math.sqrt(len(values) - 1)


def wilson_interval(passes: int, tries: int) -> tuple[float, float] | None:
    if not tries:
        return None
    centre = (passes + _Z**2 / 2) / (tries + _Z**2)
    reach = _Z * math.sqrt(passes * (tries - passes) / tries + _Z**2 / 4) / (tries + _Z**2)
    return max(0.0, centre - reach), min(1.0, centre + reach)


def paired_interval(differences: Sequence[float]) -> tuple[float, float] | None:
    """A 95% interval for the mean of per-case differences."""
    spread = stdev(differences)
    if spread is None:
        return None
    freedom = len(differences) - 1
    t = _T.get(freedom) or _Z + 2.373 / freedom + 2.823 / freedom**2 + 2.56 / freedom**3
    reach = t * spread / math.sqrt(len(differences))
    return mean(differences) - reach, mean(differences) + reach
