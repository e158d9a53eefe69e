"""What a base-branch run does to each history: it appends, or restarts one that is out of date."""

from collections.abc import Collection, Iterator
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from hillgate.gate import numbers
from hillgate.gate.aspects import Aspect, HeldCheck, Score, UsualScore
from hillgate.gate.draft import Draft, Try
from hillgate.gate.habit_questions import HabitInquiry
from hillgate.gate.habits import has_one_answer, learned, live_traits
from hillgate.gate.history import aged, anchor_of, extended, in_force, restarted
from hillgate.gate.questions import Inquiry, Memo
from hillgate.gate.rulings import Question, Ruling, Subject, by_history
from hillgate.results import CaseResult, Gate, History
from hillgate.results.habits import Habits
from hillgate.results.tries import is_live, is_observed, samples


class Upkeep(Struct, frozen=True, dict=True):
    inquiry: Inquiry

    @classmethod
    def of(cls, draft: Draft, accepted: Collection[str], memo: Memo) -> "Upkeep":
        """An accepted case starts with no past, or the next run would flag it again."""
        kept = {id: history for id, history in draft.inherited.items() if id not in accepted}
        # A history follows the agent, whatever loss the maintainers tolerate.
        return cls(Inquiry(replace(draft, gate=Gate()), in_force(kept, draft), memo))

    @cached_property
    def rulings(self) -> list[Ruling]:
        inquiry, cases = self.inquiry, self.inquiry.draft.cases
        gains = [replace(q, is_rise=True) for q in self._wide if isinstance(q.aspect, Score)]
        gains += (question for case in cases for question in self._gains(case))
        return [*inquiry.of_cases, *inquiry.wide(cases), *map(by_history, gains)]

    @cached_property
    def habits(self) -> HabitInquiry:
        return HabitInquiry(self.inquiry, self.inquiry.histories, numbers.RENEWAL)

    def top_ups(self) -> list[Try]:
        """The tries that give a new history its start, and that fill a short one."""
        histories, changed = self.inquiry.histories, self._changed(is_final=False)

        habits = self._lasting_habits(is_final=False)

        def wanted(case: CaseResult) -> int:
            if case.id in changed or case.id not in histories:
                return numbers.FIRST_HISTORY
            seen = habits[case.id].tries if case.id in habits else 0
            is_short = (len(histories[case.id].outcomes) or seen) < numbers.HISTORY_LENGTH
            for_habits = numbers.FIRST_HISTORY - seen if live_traits(case) else 0
            return max(numbers.FILLING_TRIES * is_short, for_habits)

        cases = filter(is_observed, self.inquiry.draft.cases)
        return [Try(case.id) for case in cases for _ in range(wanted(case) - len(case.trials))]

    def histories(self) -> list[History]:
        """Each case's history after this run. One that was not measured stays as it is."""
        draft = self.inquiry.draft
        if has_one_answer(draft.cases):
            return [self.inquiry.histories.get(case.id, History()) for case in draft.cases]
        changed, risen = self._changed(is_final=True), self._risen_since_anchor()

        def after(case: CaseResult) -> History:
            if case.status == "watched":
                return History()
            history = self.inquiry.histories.get(case.id)
            base = case.base
            if history is None and case.status == "error" and base and "input" not in base.edits:
                # Its checks were edited, and this is what is known of it under the new ones.
                history = base.history
            if history is None or not samples(case.trials):
                return extended(history, case.trials)
            if case.id in changed:
                return restarted(history, case.trials, fell=changed[case.id])
            longer = aged(extended(history, case.trials))
            return _anchored(longer, case, risen) if risen else longer

        lasting = self._lasting_habits(is_final=True)

        def with_habits(case: CaseResult) -> History:
            if case.status == "error":
                return after(case)
            habits = learned(lasting.get(case.id), live_traits(case))
            return replace(after(case), habits=habits)

        return [*map(with_habits, draft.cases)]

    def _lasting_habits(self, *, is_final: bool) -> dict[str, Habits]:
        """A case that differs starts again, so that what was merged is its new habit."""
        standing = (r for r in self.habits.rulings if r.stands and (is_final or not r.wanted))
        changed = {subject.case.id for ruling in standing for subject in ruling.question.subjects}
        changed.update(self._changed(is_final=is_final))
        histories = self.inquiry.histories.items()
        return {id: old.habits for id, old in histories if old.habits and id not in changed}

    @cached_property
    def _wide(self) -> list[Question]:
        return list(self.inquiry.wide_questions(self.inquiry.draft.cases))

    def _changed(self, *, is_final: bool) -> dict[str, bool]:
        """By case id, whether a history is out of date because it fell, or because it rose."""
        standing = (r for r in self.rulings if r.stands and (is_final or not r.wanted))
        return {
            subject.case.id: not ruling.question.is_rise
            for ruling in sorted(standing, key=lambda ruling: not ruling.question.is_rise)
            for subject in ruling.question.subjects
        }

    def _gains(self, case: CaseResult) -> Iterator[Question]:
        """On each check and score that holds now and never did, so that it is guarded from here."""
        if not (history := is_live(case) and self.inquiry.histories.get(case.id)):
            return
        aspects: list[Aspect] = [*map(HeldCheck, history.checks)]
        for metric in case.scores.keys() & history.scores.keys():
            definition = self.inquiry.draft.definition(metric)
            aspects.append(UsualScore.of(metric, [case.scores[metric]], definition))
        for aspect in aspects:
            firsts = aspect.values(samples(case.trials[: case.repeats]))
            if any(firsts) and not any(past := aspect.past(history)):
                yield Question(aspect, [Subject(case, past)], is_rise=True)

    def _risen_since_anchor(self) -> set[str | None]:
        """The metrics, and None for passing, that the tries at hand prove to have gained."""

        def has_risen(question: Question) -> bool:
            slide = self.inquiry.since_anchor(question, numbers.HISTORY_LENGTH) or question
            subjects = [subject._replace(anchor=()) for subject in slide.subjects]
            # Any real gain counts, so that losing it again counts in full.
            gain = replace(slide, subjects=subjects, is_rise=True, least=0, scale=1)
            return by_history(gain).outcome == "fell"

        return {getattr(q.aspect, "metric", None) for q in self._wide if has_risen(q)}


def _anchored(history: History, case: CaseResult, risen: Collection[str | None]) -> History:
    """The history with its latest tries as the anchor of what has risen."""
    anchor, latest = anchor_of(history), slice(-numbers.FIRST_HISTORY, None)
    now = extended(None, case.trials).scores
    return replace(
        history,
        anchor=anchor.scores | {metric: now[metric][latest] for metric in now if metric in risen},
        anchor_outcomes=history.outcomes[latest] if None in risen else anchor.outcomes,
    )
