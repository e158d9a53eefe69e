"""What a run could not have seen."""

import math
from collections import Counter
from functools import cache

from msgspec.structs import replace

from hillgate.gate import numbers
from hillgate.gate.aspects import PASSING, Prior
from hillgate.gate.questions import Inquiry
from hillgate.gate.rulings import Question, Subject
from hillgate.results import Sight
from hillgate.results.model import Trace, Trial
from hillgate.results.tries import is_live

_MISSES = [Trial("fail", Trace(), paired=True)] * numbers.PAIRS[-1].tries
_PASSES = [Trial("pass", Trace())] * numbers.PAIRS[-1].tries


def sensitivity(inquiry: Inquiry) -> Sight | None:
    draft, histories = inquiry.draft, inquiry.histories
    if not (cases := [case for case in draft.cases if case.id in histories and is_live(case)]):
        return None
    counts = [(h.outcomes.count("P"), len(h.outcomes)) for h in (histories[c.id] for c in cases)]
    broken = replace(cases[0], trials=_MISSES, control=_PASSES, repeats=1)

    @cache
    def is_guarded(good: int, tries: int) -> bool:
        """The gate itself is asked about a complete break."""
        subject = Subject(broken, past=[1] * good + [0] * (tries - good))
        return inquiry.ruling(
            Question(PASSING, [subject], inquiry.prior, scale=inquiry.scale)
        ).stands

    unguarded = tuple(
        case.id
        for case, (good, tries) in zip(cases, counts, strict=True)
        if good and not is_guarded(good, tries) and not case.case.is_critical
    )
    return Sight(unguarded, _smallest_drop(Counter(counts), inquiry.prior, draft.sampling.repeats))


def _smallest_drop(counts: Counter[tuple[int, int]], prior: Prior, repeats: int) -> float | None:
    """By a normal curve, for a drop that takes the same share from every case's chance."""
    chances = [((prior[0] + good) / (sum(prior) + n), n, k) for (good, n), k in counts.items()]
    for percent in range(1, 101):
        loss = by_chance = if_fallen = 0.0
        for chance, tries, cases in chances:
            fallen = chance * (1 - percent / 100)
            pooled = (tries * chance + repeats * fallen) / (tries + repeats)
            loss += cases * (chance - fallen)
            by_chance += cases * pooled * (1 - pooled) * (1 / repeats + 1 / tries)
            if_fallen += cases * fallen * (1 - fallen) / repeats
        if loss >= numbers.LEVEL_Z * math.sqrt(by_chance) + numbers.POWER_Z * math.sqrt(if_fallen):
            return loss / counts.total()
    return None
