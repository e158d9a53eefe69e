"""A case's recent tries on the base branch. A history is appended to, or it restarts."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from hillgate.gate import numbers
from hillgate.gate.aspects import Prior
from hillgate.gate.draft import Draft
from hillgate.gate.numbers import HISTORY_LENGTH
from hillgate.results import CaseResult, History
from hillgate.results.model import Trial
from hillgate.results.tries import check_outcomes, samples
from hillgate.system.statistics import mean


def extended(history: History | None, trials: Sequence[Trial]) -> History:
    tries, old = samples(trials), history or History()
    if not tries:
        return old
    # Each metric has a list of its own, so a try that lacks one score costs nothing else.
    outcomes, scores = old.outcomes, dict(old.scores)
    for trial in tries:
        outcomes += "P" if trial.status == "pass" else "F"
        for metric, score in trial.scores.items():
            scores[metric] = [*scores.get(metric, ()), score]
    checks = check_outcomes(tries, old) if "F" in outcomes[-HISTORY_LENGTH:] else {}
    once_passed = old.once_passed and "P" not in outcomes
    longer = replace(old, outcomes=outcomes, checks=checks, scores=scores, once_passed=once_passed)
    return _within_window(longer) if len(outcomes) > HISTORY_LENGTH else longer


def _within_window(history: History) -> History:
    """The first time that the window moves, the tries that it held become the anchor."""
    recent, scores = history.outcomes[-HISTORY_LENGTH:], history.scores
    return replace(
        history,
        outcomes=recent,
        checks={name: letters[-HISTORY_LENGTH:] for name, letters in history.checks.items()},
        scores={metric: values[-HISTORY_LENGTH:] for metric, values in scores.items()},
        anchor={metric: s[:HISTORY_LENGTH] for metric, s in scores.items()} | history.anchor,
        anchor_outcomes=history.anchor_outcomes or history.outcomes[:HISTORY_LENGTH],
        once_passed="P" not in recent and history.has_passed,
    )


def restarted(history: History, trials: Sequence[Trial], *, fell: bool) -> History:
    """After a fall, what came before it is kept for a while, since it may be an outage."""
    fresh = extended(History(once_passed=history.has_passed), trials)
    if not fell:
        return fresh
    return replace(fresh, doubted=history.doubted or history, doubt_runs=0)


def aged(history: History) -> History:
    """The history after one more base run has seen the same fall."""
    if not history.doubted:
        return history
    if history.doubt_runs + 1 < numbers.DOUBT_RUNS:
        return replace(history, doubt_runs=history.doubt_runs + 1)
    return replace(history, doubted=None, doubt_runs=0)


def anchor_of(history: History, length: int = HISTORY_LENGTH) -> History:
    """The tries with which it began, from which a slow slide is measured."""
    scores = {metric: s[:length] for metric, s in (history.scores | history.anchor).items()}
    return History((history.anchor_outcomes or history.outcomes)[:length], scores)


def in_force(histories: Mapping[str, History], draft: Draft) -> Mapping[str, History]:
    """If most of the suite fell on the base, and this run's first tries look more like the time
    before, then that was an outage, and the older histories stand.
    """
    doubted = [(c, h, h.doubted) for c in draft.cases if (h := histories.get(c.id)) and h.doubted]
    if not doubted:
        return histories
    working = sum("P" in (history.doubted or history).outcomes for history in histories.values())
    if 2 * len(doubted) <= working or sum(_recovery(*each, draft) for each in doubted) <= 0:
        return histories
    return {**histories, **{case.id: before for case, _, before in doubted}}


def _recovery(case: CaseResult, since: History, before: History, draft: Draft) -> float:
    """How much nearer the first tries are to the history before the fall than to that since."""
    now = extended(None, case.trials[: case.repeats])
    if not now.outcomes:
        return 0
    levels = [[h.outcomes.count("P") / len(h.outcomes) for h in (now, since, before)]]
    for metric in now.scores.keys() & since.scores.keys() & before.scores.keys():
        means = [mean(history.scores[metric]) for history in (now, since, before)]
        unit = draft.definition(metric).span or max(map(abs, means)) or 1
        levels.append([value / unit for value in means])
    return sum((here - new) ** 2 - (here - old) ** 2 for here, new, old in levels)


def fit_prior(histories: Iterable[History]) -> Prior:
    """Fitted to the suite by moments. The less its cases waver, the more one history is trusted."""
    counts = [(h.outcomes.count("P"), len(h.outcomes)) for h in histories if h.outcomes]
    level = (sum(good / tries for good, tries in counts) + 0.5) / (len(counts) + 1)
    # The chance that of two tries of one case, the first passes and the second fails.
    splits = [good * (tries - good) / tries / (tries - 1) for good, tries in counts if tries > 1]
    within = (mean(splits) / (level * (1 - level))) if splits else 1 / 2
    weight = min(within / (1 - within), numbers.PRIOR_MOST) if within < 1 else numbers.PRIOR_MOST
    return max(level * weight, numbers.PRIOR_LEAST), max((1 - level) * weight, numbers.PRIOR_LEAST)
