"""A case's recent tries on the base branch, and what is remembered of older ones."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillgate.gate.evidence import samples
from hillgate.results import History
from hillgate.results.model import Trial

LENGTH = 20
FIRST_HISTORY = 5


def extended(history: History | None, trials: Sequence[Trial]) -> History:
    tries, history = samples(trials), history or History()
    if not tries:
        return history
    passes = "".join(["P" if trial.status == "pass" else "F" for trial in tries])
    outcomes = (history.outcomes + passes)[-LENGTH:]
    # Each metric has a list of its own, so a try that lacks one score costs nothing else.
    scores = dict(history.scores)
    for trial in tries:
        for metric, score in trial.scores.items():
            scores[metric] = [*scores.get(metric, ()), score][-LENGTH:]
    anchor = {metric: anchor_of(history, metric) for metric in history.scores}
    return History(outcomes, scores, anchor, "P" not in outcomes and has_passed(history))


def restarted(history: History, trials: Sequence[Trial], *, in_doubt: bool) -> History:
    fresh = extended(History(once_passed=has_passed(history)), trials)
    return replace(fresh, doubted=history) if in_doubt else fresh


def anchor_of(history: History, metric: str) -> list[float]:
    """The scores that a slow slide is measured from."""
    return history.anchor.get(metric) or history.scores.get(metric, [])[:FIRST_HISTORY]


def has_passed(history: History) -> bool:
    return history.once_passed or "P" in history.outcomes
