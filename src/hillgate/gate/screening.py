"""Finds the suspects that are worth a control's time. It convicts nobody."""

import math
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from hillgate.gate.evidence import Aspect, Policy, comparable_history, is_measured, shortfalls
from hillgate.gate.history import extended
from hillgate.gate.statistics import Tally
from hillgate.results import CaseResult, History
from hillgate.results.model import Trial

# Passes and failures that are added to a history: a beta distribution's two parameters.
Prior = tuple[float, float]

# For a score, and for a case with no history: it is probably good, but that is easily outweighed.
HOPEFUL: Prior = (1, 0.25)
# A case can be a suspect if its chance of a good try was better than even.
LEAST_CHANCE = 0.53
# What a case that is only partly broken is taken to pass.
FALLEN_CHANCE = 0.3
# A suspect is cleared under these odds of a break, and under the later ones after so many tries.
CLEARING_ODDS, LATER_CLEARING_ODDS, LATER_TRIES = 2, 20, 6


class Suspicion(NamedTuple):
    aspect: Aspect
    # Its history, against its tries before any were paired.
    counts: Tally
    prior: Prior

    @property
    def chance(self) -> float:
        return expected_chance(self.counts.base_good, self.counts.base_tries, self.prior)

    @property
    def odds(self) -> float:
        """The Bayes factor of "broken, or down to 30%" against "as it was"."""
        base_good, base_tries, good, tries = self.counts
        passes, misses = self.prior[0] + base_good, self.prior[1] + base_tries - base_good
        as_it_was = _log_beta(passes + good, misses + tries - good) - _log_beta(passes, misses)
        fallen = FALLEN_CHANCE**good * (1 - FALLEN_CHANCE) ** (tries - good)
        return ((good == 0) + fallen) / 2 * math.exp(min(-as_it_was, 700))

    @property
    def stands(self) -> bool:
        least = LATER_CLEARING_ODDS if self.counts.tries >= LATER_TRIES else CLEARING_ODDS
        return self.chance >= LEAST_CHANCE and (not self.counts.good or self.odds >= least)

    @property
    def passes_to_clear(self) -> int:
        later = (self._replace(counts=self.counts.after_passing(n)) for n in count())
        return next(n for n, suspicion in enumerate(later) if not suspicion.stands)


def fit_prior(histories: Iterable[History]) -> Prior:
    """Fitted to the suite by moments. The less its cases waver, the more one history is trusted."""
    counts = [(h.outcomes.count("P"), len(h.outcomes)) for h in histories if h.outcomes]
    mean = (sum(good / tries for good, tries in counts) + 0.5) / (len(counts) + 1)
    # The chance that of two tries of one case, the first passes and the second fails.
    splits = [good * (tries - good) / tries / (tries - 1) for good, tries in counts if tries > 1]
    within = min(sum(splits) / len(splits) / (mean * (1 - mean)), 0.8) if splits else 0.5
    strength = max(within / (1 - within), 0.1)
    return mean * strength, (1 - mean) * strength


def expected_chance(good: int, tries: int, prior: Prior) -> float:
    return (prior[0] + good) / (sum(prior) + tries)


def trusted_history(case: CaseResult) -> History:
    """While a fall is in doubt, what came before it. Empty if there is nothing to compare with."""
    history = comparable_history(case) or History()
    return history.doubted or history


def split_tries(case: CaseResult, policy: Policy) -> tuple[Sequence[Trial], Sequence[Trial]]:
    """This side's trials before the control joined in, and those that ran beside the control's."""
    start = max(policy.sampling.repeats, len(case.trials) - len(case.control))
    return case.trials[:start], case.trials[start:]


def suspicions(case: CaseResult, policy: Policy) -> list[Suspicion]:
    """The aspects in which the case fell short, and that its own re-runs have not cleared."""
    if not is_measured(case):
        return []
    history = trusted_history(case)
    usual = history.scores if history.outcomes else extended(None, case.control).scores
    if not (short := shortfalls(case, usual, policy)):
        return []
    alone, _ = split_tries(case, policy)
    found = (Suspicion(a, a.tally(history, alone), _prior_for(a, history, policy)) for a in short)
    return [suspicion for suspicion in found if suspicion.stands]


def _prior_for(aspect: Aspect, history: History, policy: Policy) -> Prior:
    return policy.prior if policy.prior and history.outcomes and not aspect.metric else HOPEFUL


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
