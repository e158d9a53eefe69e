"""The questions about what nobody wrote a check for: each broken habit, and the suite's shifts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from msgspec import Struct

from hillgate.gate import numbers
from hillgate.gate.aspects import Measure
from hillgate.gate.draft import Draft
from hillgate.gate.habits import broken, is_settled, live_traits
from hillgate.gate.questions import Inquiry
from hillgate.gate.rulings import Question, Ruling, Subject, by_history, with_control
from hillgate.results import CaseResult, History
from hillgate.results.habits import Habits, Traits

Compared = tuple[CaseResult, Habits, list[Traits]]


class HabitInquiry(Struct, frozen=True, dict=True):
    inquiry: Inquiry
    histories: Mapping[str, History]
    stages: numbers.Stages = numbers.HABIT

    @classmethod
    def of(cls, inquiry: Inquiry) -> "HabitInquiry":
        """Against the baseline. An edit of its checks leaves a case its habits."""
        # What was merged is the new habit, so nothing is spent on proving it different.
        cases = () if inquiry.draft.source.role == "baseline" else inquiry.draft.cases
        known = {
            case.id: inquiry.histories.get(case.id, case.base.history)
            for case in cases
            if case.base and "input" not in case.base.edits
        }
        return cls(inquiry, known)

    @property
    def rulings(self) -> list[Ruling]:
        return [*(ruling for each in self.by_case.values() for ruling in each), *self.shifts]

    @cached_property
    def by_case(self) -> dict[str, list[Ruling]]:
        def rulings(case: CaseResult, habits: Habits, tries: list[Traits]) -> Iterator[Ruling]:
            subjects, prior = [Subject(case, [1] * habits.tries)], numbers.HABIT_PRIOR
            asked = (h for h in broken(habits, tries) if h.is_avoided or not self._is_told(case))
            for habit in asked:
                scale = self.inquiry.scale
                yield self._ruling(
                    Question(habit, subjects, prior, scale=scale, stages=self.stages)
                )

        return {each[0].id: found for each in self._compared if (found := [*rulings(*each)])}

    @cached_property
    def shifts(self) -> list[Ruling]:
        compared = [each for each in self._compared if not self._is_told(each[0])]
        if len(compared) < numbers.LEAST_SUITE:
            return []
        return [*map(self._ruling, _shift_questions(compared))]

    def _is_told(self, case: CaseResult) -> bool:
        """A case that regressed or was fixed has plainly changed. Only a new tool is more news."""
        rulings = [*self.inquiry.falls(case), self.inquiry.rise(case)]
        return any(ruling and ruling.stands for ruling in rulings)

    @cached_property
    def _compared(self) -> list[Compared]:
        return [
            (case, habits, tries)
            for case in self.inquiry.draft.cases
            if (history := self.histories.get(case.id))
            and (habits := history.habits)
            and is_settled(habits)
            and (tries := live_traits(case))
        ]

    def _ruling(self, question: Question) -> Ruling:
        draft = self.inquiry.draft
        if not draft.has_control:
            return by_history(question)
        return with_control(question, lambda _: is_isolated(draft))


def _shift_questions(compared: list[Compared]) -> Iterator[Question]:
    """One is asked only if the first tries moved far enough, and only in that direction."""
    moves: defaultdict[str, float] = defaultdict(float)
    for _, habits, (first, *_) in compared:
        for name, amounts in habits.measures.items():
            moves[name] -= sum(Measure.scaled(name, amount) for amount in amounts) / habits.tries
        for name, amount in first.measures.items():
            moves[name] += Measure.scaled(name, amount)
    for name, move in sorted(moves.items()):
        aspect = Measure.named(name, sign=-1 if move > 0 else 1)
        if abs(move) / len(compared) >= aspect.least:
            pasts = ((case, old.measures.get(name, [0] * old.tries)) for case, old, _ in compared)
            subjects = [Subject(c, [Measure.scaled(name, n) for n in past]) for c, past in pasts]
            yield Question(aspect, subjects, is_wide=True, stages=numbers.SHIFT)


def is_isolated(draft: Draft) -> bool:
    """Such a control clears a habit with no further proof, since live data moves habits too."""
    return bool(draft.control and not draft.control.flaws)
