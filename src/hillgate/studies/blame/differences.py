"""Differences that block or ask for review, as suspects like any regression."""

from collections.abc import Iterator, Sequence
from typing import cast

from hillgate.gate import numbers
from hillgate.gate.aspects import Aspect, Habit
from hillgate.gate.assessment import Assessment
from hillgate.gate.differences import differences_of, named
from hillgate.gate.draft import Draft
from hillgate.gate.habits import live_traits
from hillgate.gate.traits import observed, traits_of
from hillgate.results import CaseResult
from hillgate.results.habits import sealed_traits
from hillgate.results.model import Trial
from hillgate.run.replay.differences import beside_recording
from hillgate.run.replay.findings import Followed
from hillgate.run.replay.step import Replaying
from hillgate.studies.blame.suspects import Suspect, suspect_of


class _KeepsHabits(Aspect, frozen=True):
    habits: tuple[Habit, ...]
    # The key with which a confidential run's habits are sealed.
    seal: str | None

    def value(self, trial: Trial) -> float | None:
        if not trial.trace.replies:
            return None
        traits = traits_of(trial.trace.replies)
        traits = traits if self.seal is None else sealed_traits(traits, self.seal)
        return all(habit.is_kept(traits) for habit in self.habits)


class _FollowsPath(Aspect, frozen=True, eq=False):
    path: Trial
    causes: frozenset[str]

    def value(self, trial: Trial) -> float | None:
        return not self.shown_by(trial) if trial.trace.replies else None

    def shown_by(self, trial: Trial) -> frozenset[str]:
        return self.causes & {one.cause for one in beside_recording(self.path, trial, None, None)}


def differing_suspects(draft: Draft, replaying: Replaying) -> Iterator[Suspect]:
    assessment = Assessment(observed(draft))
    for case in (case for case in assessment.with_differences()[0] if case.differences):
        # Those of the case may be withheld, but they say which are accepted.
        found = zip(differences_of(case, assessment.habits), case.differences, strict=True)
        if not (causes := frozenset(one.cause for one, shown in found if not shown.accepted)):
            continue
        if followed := replaying.differing.get(case.id):
            yield _on_replay(case, followed, causes)
        elif suspect := _live(case, assessment, causes):
            yield suspect


def _live(case: CaseResult, assessment: Assessment, causes: frozenset[str]) -> Suspect | None:
    questions = [r.question for r in assessment.habits.by_case.get(case.id, ()) if r.stands]
    if not questions:
        return None
    tries = live_traits(case)
    broken = (cast(Habit, question.aspect) for question in questions)
    habits = tuple(habit for habit in broken if named(habit, (), tries, (), ()).cause in causes)
    aspect = _KeepsHabits(habits, case.case.seal if tries[0].sealed else None)
    return suspect_of(case, aspect, questions[0].subjects[0].past)


def _on_replay(case: CaseResult, followed: Sequence[Followed], causes: frozenset[str]) -> Suspect:
    """Its tries follow the path that shows the most of them."""
    aspects = ((_FollowsPath(one.path, causes), one.trials[0]) for one in followed)
    aspect, _ = max(aspects, key=lambda pair: len(pair[0].shown_by(pair[1])))
    # A replay gives the same every time, so one on each side stands for a whole history.
    good, bad = ([value] * numbers.HISTORY_LENGTH for value in (1, 0))
    return Suspect(case, aspect, good, bad, path=aspect.path)
