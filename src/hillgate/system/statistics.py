"""Means and intervals."""

import math
from collections.abc import Sequence

_Z = 1.96
# Student's t for a 95% interval, by degrees of freedom; a series covers the rest.
_T = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776}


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
