"""A case's recent tries on the base branch, and what is remembered of older ones."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillgate.model import Trial
from hillgate.regression.evidence import samples
from hillgate.results import History

LENGTH = 20
FIRST_HISTORY = 5


def extended(history: History | None, trials: Sequence[Trial]) -> History:
    tries, history = samples(trials), history or History()
    # A metric that erred without failing the try must not cost the case its history.
    tries = [t for t in tries if not (history.scores and _metric_erred(t))]
    if not tries:
        return history
    outcomes = "".join(["P" if trial.status == "pass" else "F" for trial in tries])
    scores = {
        metric: [trial.scores[metric] for trial in tries]
        for metric in tries[0].scores
        if all(metric in trial.scores for trial in tries)
    }
    anchor = {}
    if history.outcomes and history.scores.keys() == scores.keys():
        scores = {metric: history.scores[metric] + values for metric, values in scores.items()}
        outcomes = history.outcomes + outcomes
        anchor = {metric: anchor_of(history, metric) for metric in scores}
    outcomes, scores = outcomes[-LENGTH:], {metric: s[-LENGTH:] for metric, s in scores.items()}
    once_passed = "P" not in outcomes and has_passed(history)
    return History(outcomes, scores, anchor, once_passed)


def _metric_erred(trial: Trial) -> bool:
    return any(check.metric and check.status == "error" for check in trial.checks)


def restarted(history: History, trials: Sequence[Trial], *, in_doubt: bool) -> History:
    fresh = extended(History(once_passed=has_passed(history)), trials)
    return replace(fresh, doubted=history) if in_doubt else fresh


def anchor_of(history: History, metric: str) -> list[float]:
    """The scores that a slow slide is measured from."""
    return history.anchor.get(metric) or history.scores.get(metric, [])[:FIRST_HISTORY]


def has_passed(history: History) -> bool:
    return history.once_passed or "P" in history.outcomes
