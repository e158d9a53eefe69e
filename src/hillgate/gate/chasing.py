"""How many more tries a case needs before its history can decide on it."""

from collections.abc import Callable, Iterable
from functools import partial

from hillgate.gate.changes import seldom_passed
from hillgate.gate.draft import Draft
from hillgate.gate.evidence import (
    MOST_TRIES,
    PASSING,
    Policy,
    Weight,
    comparable_history,
    shortfalls,
    weigh_drop,
    weigh_rise,
)
from hillgate.gate.rounds import Round, answers, beyond, in_turn, sweep_depth
from hillgate.gate.score_drops import inquiries
from hillgate.gate.statistics import Tally
from hillgate.results import CaseResult

# How many more tries every scored case gets when a mean may have dropped.
SCORE_SWEEP = 2


def tries_to_decide(counts: Tally, weigh: Callable[[Tally], Weight], rounds_left: int) -> int:
    """As few as could decide it, so that none is wasted; in the last round, as many as must."""
    if weigh(counts) != "open":
        return 0
    left = MOST_TRIES - counts.tries
    if rounds_left == 1:
        return left

    def until_decided(after: Callable[[int], Tally]) -> int:
        return next((n for n in range(1, left) if weigh(after(n)) != "open"), left)

    failing, passing = until_decided(counts.after_failing), until_decided(counts.after_passing)
    if counts.good:
        return min(failing, passing)
    # After a row of failures the next tries are all but certain to be needed, so they run at once.
    is_sure = rounds_left == 2 and counts.tries > 1
    return failing if is_sure else min(failing, max(passing, counts.tries))


def tries_to_prove_rise(counts: Tally, rounds_left: int) -> int:
    """For a rise that is still open. One miss ends it, so the tries double."""
    left = MOST_TRIES - counts.tries
    proofs = (n for n in range(1, left) if weigh_rise(counts.after_passing(n)) != "open")
    needed = next(proofs, left)
    return needed if rounds_left == 1 else min(needed, counts.tries * (1 if rounds_left > 2 else 2))


def notable(draft: Draft) -> set[str]:
    """The cases whose first tries could make a suspect or a fix. No round need look at others."""

    def is_notable(case: CaseResult) -> bool:
        if (history := comparable_history(case)) is None or history.doubted:
            return True
        policy = draft.policy
        return bool(shortfalls(case, history.scores, policy)) or seldom_passed(history, policy)

    return {case.id for case in draft.cases if is_notable(case)}


def for_suspect(case: CaseResult, policy: Policy, rounds_left: int) -> int:
    history = comparable_history(case)
    if history is None or not (short := shortfalls(case, history.scores, policy)):
        return 0
    weigh = partial(weigh_drop, alpha=policy.alpha)
    wanted = (tries_to_decide(a.tally(history, case.trials), weigh, rounds_left) for a in short)
    return max(wanted, default=0)


def for_fix(case: CaseResult, policy: Policy, rounds_left: int) -> int:
    history = comparable_history(case)
    if history is None or case.status != "pass" or not seldom_passed(history, policy):
        return 0
    counts = PASSING.tally(history, case.trials)
    return tries_to_prove_rise(counts, rounds_left) if weigh_rise(counts) == "open" else 0


def wishes(cases: Iterable[CaseResult], wanted: Callable[[CaseResult], int]) -> dict[str, int]:
    return {case.id: tries for case in cases if (tries := wanted(case)) > 0 and answers(case)}


def for_means(draft: Draft, planned: Round, budget: int) -> Round:
    """Repeats every case of a metric whose mean may have dropped, as often as the budget allows."""
    unsettled = [inquiry for inquiry in inquiries(draft.cases, draft) if inquiry.is_unsettled]
    deepest = max((sweep_depth(len(i.known), SCORE_SWEEP) for i in unsettled), default=0)
    for more in range(deepest, 0, -1):
        wanted = {
            case.id: inquiry.depth + more - len(case.trials)
            for inquiry in sorted(unsettled, key=lambda inquiry: inquiry.depth)
            for case, _ in inquiry.known
        }
        # A test of the whole suite has no use for a part of it.
        if len(tries := in_turn(beyond(wanted, planned))) <= budget:
            return tries
    return []
