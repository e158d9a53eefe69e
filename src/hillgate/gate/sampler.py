"""The one sampler. It makes each try once, whichever questions want it, from one budget."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence

from hillgate.gate import numbers
from hillgate.gate.draft import Try
from hillgate.gate.rulings import Ruling


class Budget:
    """The re-runs that a run may make, on all sides together. Any thread may pay."""

    def __init__(self, tries: int) -> None:
        self.size = self.left = tries
        # Some question about a fall went without its tries.
        self.ran_out = False
        self._lock = threading.Lock()

    def pay(self, tries: int, keeping: float = 0) -> bool:
        """All of them or none, since a look has no use for a part of its tries."""
        with self._lock:
            if tries and tries > self.left - keeping:
                self.ran_out |= not keeping
                return False
            self.left -= tries
            return True

    def refund(self, tries: int) -> None:
        """For a round that could not be run."""
        with self._lock:
            self.left = min(self.left + tries, self.size)


def default_budget(case_count: int) -> int:
    return max(numbers.LEAST_BUDGET, numbers.BUDGET_PER_CASE * case_count)


def next_round(rulings: Iterable[Ruling], budget: Budget, free: Sequence[Try] = ()) -> list[Try]:
    """What the open questions want and the budget allows, with the `free` tries. Empty at the end.

    Falls come before habits and those before rises, and cheap questions before dear ones, since
    noise clears cheaply.
    """
    planned = Counter(free)
    asking = sorted((r for r in rulings if r.wanted), key=lambda r: (_rank(r), len(r.wanted[0])))
    for ruling in asking:
        is_minor = ruling.question.is_rise or _rank(ruling) > _rank(asking[0])
        keeping = is_minor * numbers.KEPT_FOR_FALLS * budget.size
        for tries in ruling.wanted:
            more = {one: n - planned[one] for one, n in Counter(tries).items() if n > planned[one]}
            if budget.pay(sum(more.values()), keeping):
                planned.update(more)
                break
    # Every case gets one try before any gets two, which also keeps a pair's tries together.
    turns = range(max(planned.values(), default=0))
    return [one for turn in turns for one, count in planned.items() if turn < count]


def _rank(ruling: Ruling) -> tuple[bool, bool]:
    return ruling.question.is_rise, ruling.question.stages is not numbers.FALL
