"""Learns a case's habits from the traits of its tries, and tells which ones other tries break."""

from collections.abc import Iterable, Sequence

from hillgate.gate import numbers
from hillgate.gate.aspects import Habit
from hillgate.results import CaseResult
from hillgate.results.habits import Habits, Traits
from hillgate.results.storable import as_json
from hillgate.results.tries import counted, is_observed


def learned(habits: Habits | None, tries: Iterable[Traits]) -> Habits | None:
    """A slip ends a habit until it has left the window."""
    for traits in tries:
        old = habits or Habits(0)
        count = min(old.tries + 1, numbers.HISTORY_LENGTH)
        # Where there are too many to store, the oldest stay.
        marks = sorted(traits.marks, key=lambda mark: -old.streaks.get(mark, 0))
        streaks = {m: min(old.streaks.get(m, 0) + 1, count) for m in marks[: numbers.MOST_MARKS]}
        measures = {
            name: [*old.measures.get(name, [0] * old.tries), traits.measures.get(name, 0)][-count:]
            for name in old.measures | traits.measures
        }
        measures = {name: values for name, values in measures.items() if any(values)}
        habits = Habits(count, streaks, measures, traits.sealed)
    return habits


def broken(habits: Habits, tries: Sequence[Traits]) -> list[Habit]:
    """The habits that none of the tries keeps."""
    if not tries:
        return []
    first = set(tries[0].marks)
    always = (mark for mark, streak in habits.streaks.items() if streak == habits.tries)
    new_tools = (m for m in tries[0].measures if m in first and m not in habits.measures)
    suspects = [Habit(mark) for mark in always if mark not in first]
    suspects += (Habit(mark, is_avoided=True) for mark in new_tools)
    return [habit for habit in suspects if not any(map(habit.is_kept, tries))]


def live_traits(case: CaseResult) -> list[Traits]:
    trials = counted(case, case.trials) if is_observed(case) else ()
    return [trial.traits for trial in trials if trial.traits]


def is_settled(habits: Habits | None) -> bool:
    """A few tries agree by chance on too much."""
    return habits is not None and habits.tries >= numbers.FIRST_HISTORY


def was_compared(case: CaseResult) -> bool:
    """A case that never had checks was held against the base's habits, or its recording."""
    base = case.base
    if case.status != "watched" or not base or "input" in base.edits or base.history.outcomes:
        return False
    return not is_observed(case) or is_settled(base.history.habits)


def has_one_answer(cases: Sequence[CaseResult]) -> bool:
    """No check and no model call shows that the agent works, and it says the same whatever it is
    asked. That is how an agent looks that apologises through an outage.
    """
    if any(case.status in ("pass", "fail") for case in cases):
        return False
    watched = [case for case in cases if case.status == "watched"]
    if len({case.fingerprint.input for case in watched}) < numbers.LEAST_ALIKE:
        return False
    firsts = [case.trials[0] for case in watched]
    replies = [reply for trial in firsts for reply in trial.trace.replies]
    # Of withheld answers, only the traits are left to go by.
    measures = [trial.traits.measures for trial in firsts if trial.traits]
    has_acted = (
        any(trial.trace.capture and trial.trace.capture.seen for trial in firsts)
        or any(reply.tool_calls or reply.changed_files for reply in replies)
        or any("steps" in each for each in measures)
    )
    said = {as_json((reply.output, reply.route, reply.state)) for reply in replies}
    return not has_acted and len(said) == 1 and len({m.get("length") for m in measures}) <= 1
