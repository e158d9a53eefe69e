"""The one test. Every question about chance is answered here, and nowhere else."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from hillgate.gate.numbers import FALLS, Look

Outcome = Literal["fell", "held", "open"]


class Observation(NamedTuple):
    """One try. All three lie between 0 (bad) and 1 (good)."""

    value: float
    # The mean of `value` if nothing changed, given all that came before it.
    expected: float
    # How well the case usually does. It decides only how much the try weighs.
    usual: float

    def mirrored(self) -> "Observation":
        """Good and bad exchanged, so that the test for a fall finds a rise."""
        return Observation(1 - self.value, 1 - self.expected, 1 - self.usual)


class Evidence(NamedTuple):
    odds: float
    # No try has yet been as good as the reference, so it is too early to clear the question.
    is_total: bool = False
    # The look's tries have not all been made.
    is_short: bool = False


class Decision(NamedTuple):
    outcome: Outcome
    # At the look at which it ended, or that it waits for.
    evidence: Evidence


def compare(observations: Iterable[Observation]) -> float:
    """How many times better "it fell" explains the tries than "nothing changed".

    If nothing changed, each factor has a mean of 1, and so has their product.
    """
    counted = Counter(observations)

    def odds_of(kept: float) -> float:
        total = 0.0
        for (value, expected, usual), count in counted.items():
            if_good, if_bad = kept * (1 - usual), 1 - kept * usual
            seen = value * if_good + (1 - value) * if_bad
            total += count * math.log(seen / (expected * if_good + (1 - expected) * if_bad))
        # Larger odds would overflow, and decide nothing more.
        return math.exp(min(total, 100))

    return sum(map(odds_of, FALLS)) / len(FALLS)


def decide(looks: Sequence[Look], weigh: Callable[[int], Evidence], scale: float = 1) -> Decision:
    """Takes the looks in turn. `weigh` gives the evidence at one; `scale` raises every proof."""
    for number, look in enumerate(looks):
        evidence = weigh(number)
        if evidence.is_short:
            # Tries beyond the last look's may be enough to clear it.
            is_clear = number and evidence.odds < looks[number - 1].floor and not evidence.is_total
            return Decision("held" if is_clear else "open", evidence)
        if evidence.odds >= look.proof * scale:
            return Decision("fell", evidence)
        if evidence.odds < look.floor and not evidence.is_total:
            break
    return Decision("held", evidence)
