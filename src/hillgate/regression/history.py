"""Keeps each case's recent outcomes on the base branch true to how the agent behaves now."""

from collections.abc import Mapping, Sequence

from hillgate.model import Trial
from hillgate.regression.changes import first_tries
from hillgate.regression.evidence import (
    CHANGE_ALPHA,
    Finding,
    Policy,
    samples,
    tally,
    usual_scores,
    weigh_drop,
    weigh_rise,
)
from hillgate.regression.statistics import Tally, broad_drop_p
from hillgate.results import CaseResult, History

LENGTH = 20
SUITE_ALPHA = 0.005
# A break that the base misses is blamed on the next pull request, so it clears more slowly.
BASE_CLEARING_LEAD = 2


def extended(history: History | None, trials: Sequence[Trial]) -> History:
    tries = samples(trials)
    if not tries:
        return history or History()
    outcomes = "".join(["P" if trial.status == "pass" else "F" for trial in tries])
    scores = {
        metric: [trial.scores[metric] for trial in tries]
        for metric in tries[0].scores
        if all(metric in trial.scores for trial in tries)
    }
    if history and history.outcomes and history.scores.keys() == scores.keys():
        outcomes = history.outcomes + outcomes
        scores = {metric: history.scores[metric] + values for metric, values in scores.items()}
    return History(outcomes[-LENGTH:], {metric: s[-LENGTH:] for metric, s in scores.items()})


def surprise(case: CaseResult, history: History | None, policy: Policy) -> Finding:
    """Whether this run's tries contradict the history that the case brought, either way."""
    if not history:
        return "cleared"
    findings = {
        weigh_drop(tally(history, case.trials, policy), CHANGE_ALPHA, BASE_CLEARING_LEAD),
        weigh_rise(_tally_at_best(history, case.trials, policy)),
    }
    return "proven" if "proven" in findings else "open" if "open" in findings else "cleared"


def _tally_at_best(history: History, trials: Sequence[Trial], policy: Policy) -> Tally:
    """Holds both sides to the better side's usual scores, so that a risen score shows."""
    if not history.scores:
        return tally(history, trials, policy)
    before = usual_scores(history.scores, policy)
    now = usual_scores(extended(None, trials).scores, policy)
    best = {m: now[m] if policy.merit(m, now.get(m, s) - s) > 0 else s for m, s in before.items()}
    return tally(history, trials, policy, best)


def outdated(
    cases: Sequence[CaseResult], inherited: Mapping[str, History], policy: Policy
) -> set[str]:
    """The ids of the cases whose history no longer describes them."""
    known = [(c, inherited[c.id]) for c in cases if c.id in inherited and samples(c.trials)]
    changed = {case.id for case, history in known if _has_changed(case, history, policy)}
    others = (first_tries(c, history, policy) for c, history in known if c.id not in changed)
    if broad_drop_p(others) <= SUITE_ALPHA:
        return {case.id for case, _ in known}
    return changed


def _has_changed(case: CaseResult, history: History, policy: Policy) -> bool:
    finding = surprise(case, history, policy)
    if finding != "open":
        return finding == "proven"
    # Re-runs ran out or cannot be had. A clean flip stands, as it does in the gate.
    counts = _tally_at_best(history, case.trials, policy)
    uniform = counts.base_good in (0, counts.base_tries)
    flipped = counts.good == (0 if counts.base_good * 2 > counts.base_tries else counts.tries)
    return flipped and (uniform or counts.tries > 2)


def carried_forward(
    cases: Sequence[CaseResult], inherited: Mapping[str, History], policy: Policy
) -> list[History]:
    """Each case's history after this base-branch run."""
    restarting = outdated(cases, inherited, policy)
    return [extended(None if c.id in restarting else inherited.get(c.id), c.trials) for c in cases]
