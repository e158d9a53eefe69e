"""Divides the cases, and the budget of agent calls, between the search and the final comparison."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec import Struct

from hillgate.results.model import Case
from hillgate.results.storable import fingerprint
from hillgate.system.errors import HillgateError

# The search can afford to score this many prompts in full, the original included.
_FULL_SCORES = 3
_MOST_FOR_COMPARISON = 0.35
# For the gate's re-runs, and for the fresh tries that prove a gain.
_KEPT_FOR_RERUNS = 0.25

# The calls that it takes to score a prompt on some cases.
CallsFor = Callable[[Sequence[Case]], int]


class Split(Struct, frozen=True):
    search: list[Case]
    held_out: list[Case]
    # The calls that the search may spend. The comparison gets the rest.
    search_calls: int
    # Cases that the budget does not stretch to.
    unused: int


def split_cases(
    cases: Sequence[Case], share: float, max_calls: int, calls_for: CallsFor, seed: int
) -> Split:
    groups = _in_even_order(cases, random.Random(seed))
    if len(groups) < 2:
        raise HillgateError(
            "optimize needs at least two different cases that can run and be checked, one to "
            "search on and one to hold out. Add cases, or widen the selection."
        )
    wanted = min(max(1, round(share * len(groups))), len(groups) - 1)
    held_out = _affordable(groups[:wanted], max_calls * _MOST_FOR_COMPARISON / 2, calls_for)
    comparison = 2 * calls_for(held_out)
    search_calls = max_calls - comparison - int(max_calls * _KEPT_FOR_RERUNS)
    search = _affordable(groups[wanted:], search_calls / _FULL_SCORES, calls_for)
    if search_calls < 2 * calls_for(search):
        raise HillgateError(
            f"max-calls is {max_calls}, too few to try even one new prompt and check it. "
            f"About {5 * calls_for(cases):,} would suit these cases."
        )
    return Split(search, held_out, search_calls, len(cases) - len(search) - len(held_out))


def _in_even_order(cases: Sequence[Case], rng: random.Random) -> list[list[Case]]:
    """Shuffled so that every stretch has its share of each tag. Equal inputs stay together."""
    twins = defaultdict(list)
    for case in sorted(cases, key=lambda case: case.id):
        twins[fingerprint(case).input].append(case)
    by_tags = defaultdict(list)
    for group in twins.values():
        by_tags[group[0].tags].append(group)
    placed = []
    for groups in by_tags.values():
        rng.shuffle(groups)
        offset = rng.random()
        placed += [((rank + offset) / len(groups), group) for rank, group in enumerate(groups)]
    return [group for _, group in sorted(placed, key=lambda pair: pair[0])]


def _affordable(groups: Sequence[list[Case]], calls: float, calls_for: CallsFor) -> list[Case]:
    """The first cases that `calls` pays for, and at least one."""
    chosen: list[Case] = []
    for case in (case for group in groups for case in group):
        calls -= calls_for([case])
        if calls < 0 and chosen:
            break
        chosen.append(case)
    return chosen
