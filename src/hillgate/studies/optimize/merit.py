"""A graded case as one number for a search."""

from collections.abc import Collection

from hillgate.results import CaseResult
from hillgate.results.model import Check, Trial
from hillgate.system.statistics import mean


def merit(result: CaseResult, lower_is_better: Collection[str]) -> float:
    """From 0 to 1. Any pass beats any failure, and a near miss beats a far one."""
    return mean([_merit(trial, lower_is_better) for trial in result.trials[: result.repeats]])


def _merit(trial: Trial, lower_is_better: Collection[str]) -> float:
    if trial.status == "fail":
        return 0.5 * mean([_credit(c) for c in trial.checks if c.severity != "review"])
    if trial.status != "pass":
        return 0.0
    # A score without a threshold has no known best value, so more is always a little better.
    open_ended = [
        -check.score if check.metric in lower_is_better else check.score
        for check in trial.checks
        if check.metric and check.score is not None and check.threshold is None
    ]
    return mean([0.75 + 0.25 * score / (1 + abs(score)) for score in open_ended] or [1.0])


def _credit(check: Check) -> float:
    if check.status == "pass":
        return 1.0
    if check.score is None or check.threshold is None:
        return 0.0
    return 0.9 / (1 + abs(check.score - check.threshold))
