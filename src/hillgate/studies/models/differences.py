"""The questions that a study of models puts to the gate's test. Pure.

A case's `base` is the current model's first tries, and its `control` the later ones.
"""

from collections.abc import Iterator, Sequence
from math import inf
from typing import Literal

from hillgate.gate import numbers
from hillgate.gate.aspects import PASSING, means
from hillgate.gate.draft import Draft
from hillgate.gate.history import extended, fit_prior
from hillgate.gate.questions import aspects_of
from hillgate.gate.rulings import Question, Ruling, Subject, by_pairs, with_control
from hillgate.results import CaseResult, History

Direction = Literal["lost", "gained"]

# One unlucky try would hide a difference behind two failures, so such a case gets one more pair.
_AFTER_TWO_FAILURES = (numbers.PAIRS[0]._replace(tries=1, proof=inf), *numbers.PAIRS)


def of_case(case: CaseResult, draft: Draft) -> list[Ruling]:
    """Only fresh pairs count, since the first tries chose the case."""
    questions = list(_questions(case, draft))
    if any(map(_shown_at_first, questions)):
        rulings = [*map(by_pairs, questions)]
    else:
        rulings = [by_pairs(q, _AFTER_TWO_FAILURES) for q in questions if case.status == "fail"]
    # One proved loss settles the case, and its other questions need no more tries.
    return [r for r in rulings if r.outcome == "fell" and not r.question.is_rise] or rulings


def of_pass_rate(cases: Sequence[CaseResult]) -> list[Ruling]:
    """Losses too small to prove on any one case can add up."""
    known = [(case, history) for case in cases if (history := _current(case))]
    subjects = [Subject(case, PASSING.past(h)) for case, h in known if "P" in h.outcomes]
    question = Question(PASSING, subjects, fit_prior(h for _, h in known), is_wide=True)
    return [with_control(question, lambda _: True)] if subjects else []


def difference(rulings: Sequence[Ruling]) -> tuple[Direction | None, bool]:
    """The direction, if any, and whether that is settled. An open one stands, as in the gate."""
    proved = [ruling for ruling in rulings if ruling.outcome == "fell"]
    leaning = [ruling for ruling in rulings if ruling.stands and _leans(ruling)]
    for ruling in proved or leaning:
        return "gained" if ruling.question.is_rise else "lost", bool(proved)
    return None, True


def differed(rulings: Sequence[Ruling]) -> bool:
    return any(map(_leans, rulings))


def _current(case: CaseResult) -> History | None:
    """None unless both models were measured."""
    base = case.base
    return base.history if base and {case.status, base.status} <= {"pass", "fail"} else None


def _questions(case: CaseResult, draft: Draft) -> Iterator[Question]:
    """Losses first. A score is gained if the current model's is a collapse from the other's."""
    if not (current := _current(case)):
        return
    firsts = case.trials[: case.repeats]
    scale = max(1, len(draft.cases) / numbers.CASES_AT_PLAIN_PROOF)
    for is_rise, better in ((False, current), (True, extended(None, firsts))):
        for aspect in aspects_of(case, better, draft.definition):
            if (past := aspect.past(current)) and aspect.values(firsts):
                yield Question(aspect, [Subject(case, past)], is_rise=is_rise, scale=scale)


def _shown_at_first(question: Question) -> bool:
    [(case, past, *_)] = question.subjects
    before, now = means([(past, question.aspect.values(case.trials[: case.repeats]))])
    return now > before if question.is_rise else now < before


def _leans(ruling: Ruling) -> bool:
    before, now = means(ruling.sides)
    in_pairs = now > before if ruling.question.is_rise else now < before
    return in_pairs or _shown_at_first(ruling.question)
