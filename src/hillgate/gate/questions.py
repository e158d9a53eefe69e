"""The questions that a run asks: of each case, check and score, and of the whole suite."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from hillgate.gate import numbers
from hillgate.gate.aspects import PASSING, Aspect, HeldCheck, Prior, Score, UsualScore, means
from hillgate.gate.draft import Draft
from hillgate.gate.history import anchor_of, extended, in_force
from hillgate.gate.rulings import Question, Ruling, Subject, by_history, with_control
from hillgate.results import CaseResult, History
from hillgate.results.model import MetricDefinition
from hillgate.results.tries import check_names, comparable_history, counted, is_live, is_pinned
from hillgate.system.statistics import mean

_NO_HISTORY = History()
_ALWAYS = [1] * numbers.FIRST_HISTORY
# Rulings on single cases, with what they were made from. It only spares a later round the work.
Memo = dict[tuple[str, int], tuple[tuple[object, ...], list[Ruling]]]


class Inquiry(Struct, frozen=True, dict=True):
    """Every ruling on a draft's cases, against one set of histories."""

    draft: Draft
    histories: Mapping[str, History]
    memo: Memo

    @classmethod
    def of(cls, draft: Draft, memo: Memo) -> "Inquiry":
        """Against the baseline."""
        known = {case.id: h for case in draft.cases if (h := comparable_history(case))}
        return cls(draft, in_force(known, draft), memo)

    @cached_property
    def _by_case(self) -> dict[str, list[Ruling]]:
        def rulings(case: CaseResult) -> list[Ruling]:
            given = case, self._history(case), self.draft.control
            known, found = self.memo.get(key := (case.id, id(given[1])), ((), []))
            if not (known and all(map(operator.is_, known, given))):
                found = [*map(self.ruling, self._falls_of(case)), *self._rise_of(case)]
                self.memo[key] = given, found
            return found

        cases = self.draft.cases if self._can_compare else ()
        return {case.id: found for case in cases if (found := rulings(case))}

    @property
    def of_cases(self) -> list[Ruling]:
        return [ruling for rulings in self._by_case.values() for ruling in rulings]

    def falls(self, case: CaseResult) -> list[Ruling]:
        """A ruling on each aspect in which the case's first tries fell short."""
        return [r for r in self._by_case.get(case.id, ()) if not r.question.is_rise]

    def rise(self, case: CaseResult) -> Ruling | None:
        return next((r for r in self._by_case.get(case.id, ()) if r.question.is_rise), None)

    def wide(self, cases: Sequence[CaseResult]) -> list[Ruling]:
        """On the pass rate and each mean of these cases. A base run also looks for a slow slide."""
        questions = list(self.wide_questions(cases))
        rulings = [*map(self.ruling, questions)]
        if self.draft.source.on_base_branch:
            slides = (self.since_anchor(q, n) for q in questions for n in numbers.ANCHOR_LENGTHS)
            rulings += map(by_history, filter(None, slides))
        return rulings

    def wide_questions(self, cases: Sequence[CaseResult]) -> Iterator[Question]:
        live = [case for case in cases if is_live(case)] if self._can_compare else []
        # A case that regressed is named on its own, and proves nothing of the rest.
        named = ("fell",) if self.draft.sampling.rerun_budget else ("fell", "open")
        rest = [c for c in live if all(r.outcome not in named for r in self.falls(c))]
        subjects = [self._subject(case, PASSING) for case in rest]
        able = [subject for subject in subjects if any(subject.doubted or subject.past)]
        if self.draft.has_control and not able:
            # With no history, only the control can show a drop.
            able = [Subject(s.case, doubted=_ALWAYS) for s in subjects if not s.past]
        if able:
            yield Question(PASSING, able, self.prior, is_wide=True)
        limits = self.draft.gate.max_score_drop
        for metric in sorted({metric for case in live for metric in case.scores}):
            limit = limits.get(metric, limits.get("*"))
            scored = [case for case in (rest if limit is None else live) if metric in case.scores]
            if question := self._mean(metric, scored, limit):
                yield question

    def since_anchor(self, question: Question, length: int) -> Question | None:
        """The same question, against the tries with which each history began."""
        histories = (self._history(subject.case) for subject in question.subjects)
        anchors = [question.aspect.past(anchor_of(history, length)) for history in histories]
        each = list(zip(question.subjects, anchors, strict=True))
        if question.limit is not None or all(anchor == s.past for s, anchor in each):
            return None
        subjects = [Subject(subject.case, anchor) for subject, anchor in each]
        return replace(question, subjects=subjects, is_slide=True, scale=numbers.SLIDE_SCALE)

    @cached_property
    def prior(self) -> Prior:
        comparison = self.draft.comparison
        return (comparison and comparison.prior) or numbers.DEFAULT_PRIOR

    @property
    def scale(self) -> float:
        return max(1, self.draft.source.case_count / numbers.CASES_AT_PLAIN_PROOF)

    @property
    def _can_compare(self) -> bool:
        return bool(self.histories) or self.draft.has_control

    def ruling(self, question: Question) -> Ruling:
        if self.draft.has_control:
            return with_control(question, self.draft.control_may_clear)
        return by_history(question)

    def _history(self, case: CaseResult) -> History:
        return self.histories.get(case.id, _NO_HISTORY)

    def _subject(self, case: CaseResult, aspect: Aspect) -> Subject:
        history = self._history(case)
        past, doubted = aspect.past(history), aspect.past(history.doubted or _NO_HISTORY)
        # A case that fell in one aspect may have risen in another.
        has_fallen = doubted and not (past and aspect.sign * (mean(past) - mean(doubted)) > 0)
        return Subject(case, past, doubted if has_fallen else ())

    def _falls_of(self, case: CaseResult) -> Iterator[Question]:
        if (case.status == "pass" and not case.scores) or not (is_live(case) or is_pinned(case)):
            return
        for aspect in missed_aspects(case, self._history(case), self.draft):
            subject = self._subject(case, aspect)
            is_fitted = subject.past and not isinstance(aspect, UsualScore)
            prior = self.prior if is_fitted else numbers.DEFAULT_PRIOR
            yield Question(aspect, [subject], prior, scale=self.scale)

    def _rise_of(self, case: CaseResult) -> Iterator[Ruling]:
        outcomes = self._history(case).outcomes
        # One pass is no news of a case that passes more often than it fails.
        is_news = outcomes.count("F") * case.repeats > outcomes.count("P")
        if case.status == "pass" and is_live(case) and is_news:
            subject = self._subject(case, PASSING)
            yield by_history(Question(PASSING, [subject], self.prior, is_rise=True))

    def _mean(self, metric: str, cases: list[CaseResult], limit: float | None) -> Question | None:
        known = [case for case in cases if metric in self._history(case).scores]
        # With no baseline at all, only the control can show a drop.
        if not (cases := known if self.draft.comparison or known else cases):
            return None
        earlier = (self._history(c).scores.get(metric, [c.scores[metric]]) for c in cases)
        level, _ = means((scores, scores) for scores in earlier)
        score = Score.of(metric, level, self.draft.definition(metric))

        def subject(case: CaseResult) -> Subject:
            # A limit holds the figures that reports show, which are the last base run's.
            if limit is not None and case.base and metric in case.base.scores:
                return Subject(case, [case.base.scores[metric]])
            anchor = score.past(anchor_of(self._history(case), numbers.FIRST_HISTORY))
            return self._subject(case, score)._replace(anchor=anchor)

        return Question(score, [*map(subject, cases)], is_wide=True, limit=limit)


def missed_aspects(case: CaseResult, history: History, draft: Draft) -> Iterator[Aspect]:
    """Those in which the case's first tries fell short."""
    firsts = counted(case, case.trials[: case.repeats])
    for aspect in aspects_of(case, history, draft.definition):
        values = aspect.values(firsts)
        # A try that is no evidence is no pass either.
        if not all(values) and sum(values) < case.min_passes:
            yield aspect


def aspects_of(
    case: CaseResult, history: History, definition: Callable[[str], MetricDefinition]
) -> Iterator[Aspect]:
    """The ways in which the case could get worse than this history."""
    yield PASSING
    names = check_names(case.trials[: case.repeats])
    yield from map(HeldCheck, names if len(names) > 1 else ())
    usual = history if history.outcomes else extended(None, case.control)
    earlier = (usual.doubted or _NO_HISTORY).scores
    for metric in usual.scores | earlier:
        known = filter(None, (earlier.get(metric), usual.scores.get(metric)))
        both = (UsualScore.of(metric, scores, definition(metric)) for scores in known)
        yield max(both, key=lambda score: score.direction * score.usual)
