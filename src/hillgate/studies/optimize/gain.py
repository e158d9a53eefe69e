"""Whether a prompt's gain holds on fresh tries, by the gate's test. Pure.

The question is whether the original falls short of the new prompt, so that is the control.
"""

from collections.abc import Sequence

from hillgate.gate import numbers
from hillgate.gate.aspects import PASSING, Aspect, Score, means
from hillgate.gate.draft import Draft
from hillgate.gate.rulings import Question, Ruling, Subject, by_pairs
from hillgate.results import CaseResult

# The proof of an improvement. It is never dropped early, as the calls were set aside for it.
_LOOKS = [look._replace(floor=0) for look in numbers.RISE]


def rulings(cases: Sequence[CaseResult], draft: Draft) -> list[Ruling]:
    """On the pass rate, and then on each metric's mean."""

    def ruling(aspect: Aspect, own: Sequence[CaseResult]) -> Ruling:
        return by_pairs(Question(aspect, [*map(Subject, own)], is_wide=True), _LOOKS)

    found = [ruling(PASSING, cases)]
    for metric in sorted({metric for case in cases for metric in case.scores}):
        scored = [case for case in cases if metric in case.scores]
        # Any gain counts, however small, if it is real.
        found.append(ruling(Score(metric, least=0, sign=draft.definition(metric).sign), scored))
    return found


def holds(found: Sequence[Ruling]) -> bool:
    """A better score does not make up for fewer passes."""
    new, original = means(found[0].sides)
    return new >= original and any(ruling.outcome == "fell" for ruling in found)
