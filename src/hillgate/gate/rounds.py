"""What a planner of extra tries is.

It is a generator. It yields a draft and a round of tries, is sent the draft with their trials, and
returns the last draft. Rounds do not depend on concurrency or timing.
"""

from collections.abc import Callable, Generator, Mapping

from hillgate.gate.draft import Draft, Try
from hillgate.results import CaseResult

# With the first tries and enough concurrency, a run takes one agent latency more than its rounds.
ROUNDS, BASE_ROUNDS = 4, 3
# Errors prove nothing, so a case whose re-runs keep ending in them is given up.
MOST_ERRORS = 3
# A repeat of the whole suite has at least so many tries, or a small suite could prove nothing.
FEWEST_IN_A_SWEEP = 12


Round = list[Try]
Planner = Generator[tuple[Draft, Round], Draft, Draft]
# By case id, how many more tries it wants.
Wishes = Mapping[str, int]


def follow(planner: Planner, run_round: Callable[[Draft, Round], Draft]) -> Draft:
    """Runs the rounds that a planner asks for, until it is done or the run stops."""
    try:
        draft = run_round(*next(planner))
        while not draft.stopped:
            draft = run_round(*planner.send(draft))
    except StopIteration as done:
        draft = done.value
    return draft


def in_turn(wishes: Wishes, most: int | None = None) -> Round:
    """Every case gets one try before any gets two: noise clears early, so this wastes least."""
    turns = range(max(wishes.values(), default=0))
    tries = [Try(id) for turn in turns for id, n in wishes.items() if turn < n]
    return tries if most is None else tries[: max(most, 0)]


def beyond(wishes: Wishes, planned: Round) -> Wishes:
    """What is left of these wishes once the planned tries are counted."""
    left = dict(wishes)
    for one in planned:
        if one.side == "here" and one.id in left:
            left[one.id] -= 1
    return {id: n for id, n in left.items() if n > 0}


def sweep_depth(case_count: int, least: int) -> int:
    return max(least, -(-FEWEST_IN_A_SWEEP // max(case_count, 1)))


def answers(case: CaseResult) -> bool:
    return sum(trial.status == "error" for trial in case.trials) < MOST_ERRORS
