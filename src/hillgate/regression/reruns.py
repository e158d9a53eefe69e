"""Chooses which cases to run again.

Each planner is a generator. It yields a draft and a round of tries, is sent the draft with their
trials, and returns the last draft. Rounds do not depend on concurrency or timing.
"""

import zlib
from collections.abc import Callable, Generator, Sequence

from hillgate.regression import history
from hillgate.regression.changes import comparable_history, falls_short
from hillgate.regression.draft import Draft, Try
from hillgate.regression.evidence import (
    MOST_TRIES,
    Policy,
    is_proven,
    samples,
    tally,
    weigh_drop,
    weigh_rise,
)
from hillgate.results import CaseResult

FIRST_HISTORY = 5
# Extra tries a case, on average, while the first base runs fill the history, and ever after.
EARLY_RUNS = 9
EARLY_ALLOWANCE = 1.0
LATER_ALLOWANCE = 0.3
# Tries spent on noise count a little extra, which leaves room for the last surprise.
NOISE_MARKUP = 1.4
# Errors prove nothing, so a case whose re-runs keep ending in them is given up.
MOST_ERRORS = 3


Round = list[Try]
Planner = Generator[tuple[Draft, Round], Draft, Draft]


def follow(planner: Planner, run_round: Callable[[Draft, Round], Draft]) -> Draft:
    """Runs the rounds that a planner asks for, until it is done or the run stops."""
    try:
        draft = run_round(*next(planner))
        while not draft.stopped:
            draft = run_round(*planner.send(draft))
    except StopIteration as done:
        draft = done.value
    return draft


def extra_tries(draft: Draft) -> Planner:
    if not draft.sampling.rerun_budget:
        return draft
    draft = yield from _confirm_changes(draft)
    return (yield from _maintain_history(draft)) if draft.source.on_base_branch else draft


def _confirm_changes(draft: Draft) -> Planner:
    """Spends the budget on suspected regressions, and what is left on apparent fixes."""
    policy, most = draft.policy, _tries_in(draft) + draft.sampling.rerun_budget
    draft = yield from _chase(draft, lambda case: _tries_for_suspect(case, policy), most)
    return (yield from _chase(draft, lambda case: _may_be_fixed(case, policy), most))


def _maintain_history(draft: Draft) -> Planner:
    """A base run's extra tries: surprises first, then the thinnest histories."""
    policy, inherited, budget = draft.policy, draft.inherited, draft.sampling.rerun_budget

    def surprising(case: CaseResult) -> int:
        return history.surprise(case, inherited.get(case.id), policy) == "open"

    draft = yield from _chase(draft, surprising, _tries_in(draft) + budget)
    measured = _measured(draft)
    continuing = inherited.keys() - history.outdated(measured, inherited, policy)
    fresh = [case for case in measured if case.id not in continuing]
    draft = yield (
        draft,
        [Try(case.id) for case in fresh for _ in range(FIRST_HISTORY - len(case.trials))],
    )

    known = [case for case in measured if case.id in continuing]
    share = EARLY_ALLOWANCE if len(draft.trend) < EARLY_RUNS else LATER_ALLOWANCE
    spent = sum(len(case.trials) - policy.sampling.repeats for case in known)
    allowance = share * len(known) - NOISE_MARKUP * spent
    waiting = _top_up_order(known, draft)
    # Half at a time, because a top-up that surprises is followed up from the same allowance.
    while allowance >= 1 and waiting:
        size = max(1, int(allowance / 2))
        batch, waiting = waiting[:size], waiting[size:]
        draft = yield draft, [Try(id) for id in batch]
        before = _tries_in(draft)
        draft = yield from _chase(draft, surprising, before + budget, among=set(batch))
        allowance -= len(batch) + NOISE_MARKUP * (_tries_in(draft) - before)
    return draft


def _top_up_order(cases: Sequence[CaseResult], draft: Draft) -> list[str]:
    """Thin histories, then steady cases in turn: one try misses a partial break too often."""

    def priority(id: str) -> tuple[int, int, int]:
        outcomes = draft.inherited[id].outcomes
        turn = zlib.crc32(f"{len(draft.trend)} {id}".encode())
        return min(len(outcomes) + 1, history.LENGTH), outcomes.count("F"), turn

    return sorted((case.id for case in cases if len(case.trials) == 1), key=priority)


def _chase(
    draft: Draft, wanted: Callable[[CaseResult], int], most: int, among: set[str] | None = None
) -> Planner:
    """Gives each case the tries that it wants, until the draft holds `most`."""
    while (left := most - _tries_in(draft)) > 0:
        cases = (case for case in _measured(draft) if among is None or case.id in among)
        wishes = {case.id: tries for case in cases if (tries := wanted(case)) and _answers(case)}
        if not wishes:
            break
        # Every case gets one try before any gets two: noise clears early, so this wastes least.
        batch = [Try(id) for turn in range(MOST_TRIES) for id, n in wishes.items() if turn < n]
        draft, among = (yield draft, batch[:left]), set(wishes)
    return draft


def _measured(draft: Draft) -> list[CaseResult]:
    return [case for case in draft.cases if case.status in ("pass", "fail")]


def _tries_in(draft: Draft) -> int:
    return sum(len(case.trials) for case in draft.cases)


def _answers(case: CaseResult) -> bool:
    return len(case.trials) - len(samples(case.trials)) < MOST_ERRORS


def _tries_for_suspect(case: CaseResult, policy: Policy) -> int:
    base = comparable_history(case)
    if base is None or not falls_short(case, base, policy):
        return 0
    counts = tally(base, case.trials, policy)
    if weigh_drop(counts, policy.alpha) != "open":
        return 0
    left = MOST_TRIES - counts.tries
    needed = next(
        (n for n in range(left) if is_proven(counts.after_failing(n), policy.alpha)), left
    )
    # After a row of failures the next tries are all but certain to be needed, so they run at once.
    return 1 if counts.good else min(needed, max(1, counts.tries - 1))


def _may_be_fixed(case: CaseResult, policy: Policy) -> int:
    base = comparable_history(case)
    return base is not None and weigh_rise(tally(base, case.trials, policy)) == "open"
