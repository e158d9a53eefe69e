"""`accept --all`: how well the accepted run did, and whether a later run still does as well."""

import math
from collections.abc import Sequence

from hillgate.gate import measures
from hillgate.gate.evidence import TOLERANCE, Policy, comparable_history, was_steady
from hillgate.gate.replays import has_broken_path
from hillgate.results import CaseResult, Level, MeanChange

ALPHA = 0.004
# Turns a 95% margin into one that chance exceeds, on one side, as seldom as ALPHA.
_MARGIN_AT_ALPHA = 2.652 / 1.96


def level_of(cases: Sequence[CaseResult]) -> Level:
    scores = {}
    for name, shift in measures.score_shifts(cases).items():
        low, high = shift.interval or (0, 0)
        scores[name] = MeanChange(_rounded(shift.here - shift.base), _rounded((high - low) / 2))
    return Level(tuple(case.id for case in cases if case.status == "fail"), scores)


def holds(level: Level, cases: Sequence[CaseResult], policy: Policy) -> bool:
    now = level_of(cases)
    return _passes_as_often(level, cases) and all(
        _scores_as_well(level.scores.get(name, MeanChange(0, 0)), change, policy.sign(name))
        for name, change in now.scores.items()
    )


def is_newly_broken(case: CaseResult, level: Level) -> bool:
    """It is steady and passed in the accepted run, and misses every try here."""
    never_passes = case.status == "fail" and all(t.status != "pass" for t in case.trials)
    return (
        (never_passes or has_broken_path(case)) and case.id not in level.missed and _is_steady(case)
    )


def _is_steady(case: CaseResult) -> bool:
    history = comparable_history(case)
    # With no history, nothing says that its misses are chance.
    if history is None:
        return True
    outcomes = (history.doubted or history).outcomes
    return was_steady(outcomes.count("P"), len(outcomes))


def _passes_as_often(level: Level, cases: Sequence[CaseResult]) -> bool:
    """McNemar's exact test: by chance, as many cases would flip one way as the other."""
    missed = set(level.missed)
    lost = sum(case.status == "fail" and case.id not in missed for case in cases)
    gained = sum(case.status == "pass" and case.id in missed for case in cases)
    flips = lost + gained
    return sum(math.comb(flips, n) for n in range(gained + 1)) / (1 << flips) > ALPHA


def _scores_as_well(then: MeanChange, now: MeanChange, sign: int) -> bool:
    allowed = _MARGIN_AT_ALPHA * math.hypot(then.margin, now.margin)
    return sign * (then.change - now.change) <= allowed + TOLERANCE


def _rounded(number: float) -> float:
    return float(f"{number:.4g}")
