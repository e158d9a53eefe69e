"""All that a draft's tries show so far, and the tries that would show more."""

from collections.abc import Callable, Iterable
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from hillgate.gate.acceptances import Allowance
from hillgate.gate.changes import with_change
from hillgate.gate.differences import differences_of, shifts
from hillgate.gate.draft import Draft, Try
from hillgate.gate.habit_questions import HabitInquiry
from hillgate.gate.questions import Inquiry, Memo
from hillgate.gate.rulings import Ruling
from hillgate.gate.sampler import Budget, next_round
from hillgate.gate.traits import observed
from hillgate.gate.upkeep import Upkeep
from hillgate.results import CaseResult
from hillgate.results.habits import Difference


class Assessment(Struct, frozen=True, dict=True):
    """It depends on the draft alone, so merged shards are ruled on as one live run is."""

    draft: Draft
    memo: Memo = {}

    @cached_property
    def inquiry(self) -> Inquiry:
        return Inquiry.of(self.draft, self.memo)

    @cached_property
    def habits(self) -> HabitInquiry:
        return HabitInquiry.of(self.inquiry)

    @cached_property
    def allowance(self) -> Allowance:
        return Allowance(self.draft)

    @cached_property
    def cases(self) -> list[CaseResult]:
        """With their changes, and marked if they are excused."""
        return self.allowance.excused([with_change(c, self.inquiry) for c in self.draft.cases])

    @cached_property
    def wide(self) -> list[Ruling]:
        # Naming every change is slow, and only an acceptance needs it to excuse a case.
        cases = self.cases if self.allowance.files else self.allowance.counted
        return self.inquiry.wide([case for case in cases if not case.excused])

    def with_differences(self) -> tuple[list[CaseResult], tuple[Difference, ...]]:
        """The cases with their differences, and the shifts of the whole suite."""
        cases = [
            replace(case, differences=tuple(found))
            if (found := differences_of(case, self.habits)) or case.differences
            else case
            for case in self.cases
        ]
        shifted = self._marked(shifts(self.habits.shifts, cases))
        return [
            replace(c, differences=self._marked(c.differences)) if c.differences else c
            for c in cases
        ], shifted

    def _marked(self, found: Iterable[Difference]) -> tuple[Difference, ...]:
        is_confidential = self.draft.confidential or self.draft.source.confidential
        shown = (one.withheld() if is_confidential else one for one in found)
        covering = self.allowance.file_for_difference
        return tuple(replace(one, accepted=bool(covering(one))) for one in shown)

    @cached_property
    def upkeep(self) -> Upkeep:
        return Upkeep.of(self.draft, self.allowance.restarting(), self.memo)

    def next_round(self, budget: Budget) -> list[Try]:
        """Empty once nothing more is wanted or can be paid for."""
        rulings = [*self.inquiry.of_cases, *self.wide, *self.allowance.rulings(self.wide)]
        rulings += self.habits.rulings
        if not self.draft.source.on_base_branch:
            return next_round(rulings, budget)
        rulings += self.upkeep.rulings + self.upkeep.habits.rulings
        return next_round(rulings, budget, free=self.upkeep.top_ups())


def sampled(draft: Draft, run_round: Callable[[Draft, list[Try]], Draft], budget: Budget) -> Draft:
    """The draft with every try that its questions wanted, and that the budget paid for."""
    memo: Memo = {}
    while budget.size and not draft.stopped:
        draft = observed(draft)
        if not (tries := Assessment(draft, memo).next_round(budget)):
            break
        draft = run_round(draft, tries)
    exhausted = bool(budget.size) and budget.ran_out
    return replace(draft, sampling=replace(draft.sampling, exhausted=exhausted))
