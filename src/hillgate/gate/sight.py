"""What a run could not have seen."""

import math
from collections import Counter
from collections.abc import Sequence

from hillgate.gate.critical import is_critical
from hillgate.gate.draft import Draft
from hillgate.gate.evidence import MOST_TRIES, Policy, comparable_history, is_proven, was_steady
from hillgate.gate.screening import HOPEFUL, LEAST_CHANCE, expected_chance, trusted_history
from hillgate.gate.statistics import Tally
from hillgate.results import CaseResult, History, Sight

# In standard deviations: the level of a broad drop, and a power of four in five.
_LEVEL_Z, _POWER_Z = 2.65, 0.84


def sight(cases: Sequence[CaseResult], draft: Draft) -> Sight | None:
    policy = draft.policy
    histories = [
        (case, trusted_history(case) if draft.has_control else history)
        for case in cases
        if (history := comparable_history(case))
    ]
    if not histories:
        return None
    unguarded = tuple(
        case.id
        for case, history in histories
        if "P" in history.outcomes
        and not is_critical(case)
        and not _is_guarded(*_counts(history), policy, has_control=draft.has_control)
    )
    counts = Counter(_counts(history) for _, history in histories)
    return Sight(unguarded, _smallest_drop(counts, policy))


def _counts(history: History) -> tuple[int, int]:
    return history.outcomes.count("P"), len(history.outcomes)


def _is_guarded(good: int, tries: int, policy: Policy, *, has_control: bool) -> bool:
    if has_control:
        return expected_chance(good, tries, policy.prior or HOPEFUL) >= LEAST_CHANCE
    if not policy.sampling.rerun_budget:
        return good == tries
    return was_steady(good, tries) and is_proven(Tally(good, tries, 0, MOST_TRIES), policy.alpha)


def _smallest_drop(counts: Counter[tuple[int, int]], policy: Policy) -> float | None:
    """By a normal curve, for a drop that takes the same share from every case's chance."""
    prior, repeats = policy.prior or HOPEFUL, policy.sampling.repeats
    chances = [
        (expected_chance(good, tries, prior), tries, n) for (good, tries), n in counts.items()
    ]
    for percent in range(1, 101):
        loss = by_chance = if_fallen = 0.0
        for chance, tries, n in chances:
            fallen = chance * (1 - percent / 100)
            pooled = (tries * chance + repeats * fallen) / (tries + repeats)
            loss += n * (chance - fallen)
            by_chance += n * pooled * (1 - pooled) * (1 / repeats + 1 / tries)
            if_fallen += n * fallen * (1 - fallen) / repeats
        if loss >= _LEVEL_Z * math.sqrt(by_chance) + _POWER_Z * math.sqrt(if_fallen):
            return loss / counts.total()
    return None
