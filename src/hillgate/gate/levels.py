"""`accept --all`: how well the accepted run did, and the questions that hold a later run to it."""

from collections.abc import Sequence
from dataclasses import replace

from hillgate.gate import numbers
from hillgate.gate.aspects import PASSING, Score
from hillgate.gate.rulings import Question, Ruling, Subject, by_history, by_pairs
from hillgate.gate.sequential import Evidence, compare, decide
from hillgate.results import CaseResult, Level, MeanChange, Run, Shift, summary
from hillgate.results.tries import comparable_history


def level_of(run: Run) -> Level:
    cases = [case for case in run.cases if case.excused != "known failure"]
    scores, dropped = {}, {drop.metric: drop.here - drop.base for drop in run.drops}
    shifts = summary.score_shifts(cases)
    for metric in sorted(filter(None, shifts.keys() | dropped.keys())):
        shift = shifts.get(metric, Shift(0, 0, 0, None))
        low, high = shift.interval or (0, 0)
        figures = dropped.get(metric, shift.here - shift.base), (high - low) / 2
        scores[metric] = MeanChange(*(float(f"{figure:.4g}") for figure in figures))
    return Level(tuple(case.id for case in cases if case.status == "fail"), scores)


def passes_as_often(level: Level, cases: Sequence[CaseResult]) -> bool:
    """Each case's outcome in the accepted run is the twin of its outcome here."""
    missed, measured = set(level.missed), [c for c in cases if c.status in ("pass", "fail")]
    then, now = [c.id not in missed for c in measured], [c.status == "pass" for c in measured]
    odds = compare(PASSING.beside(then, now, usual=0.5))
    return decide(numbers.ACCEPTED, lambda _: Evidence(odds)).outcome == "held"


def newly_broken(level: Level, case: CaseResult) -> Ruling | None:
    """Whether a case that passed in the accepted run now never does. None if it is not asked."""
    history = comparable_history(case)
    outcomes = (history.doubted or history).outcomes if history else "P"
    # A case that mostly failed on the base may have passed the accepted run by luck.
    if (
        case.status != "fail"
        or case.id in level.missed
        or outcomes.count("F") > outcomes.count("P")
    ):
        return None
    return by_history(Question(PASSING, [Subject(case, past=[1])]))


def beyond(level: Level, ruling: Ruling) -> Ruling | None:
    """Whether a mean fell by more than was accepted. None for the pass rate."""
    if not isinstance(score := ruling.question.aspect, Score):
        return None
    accepted = level.scores.get(score.metric, MeanChange(0, 0))
    allowed = abs(accepted.change) * numbers.ROUNDING + numbers.MARGINS * accepted.margin
    allowed += max(-score.sign * accepted.change, 0)
    limit = ruling.question.limit
    question = replace(
        ruling.question,
        subjects=[subject._replace(anchor=()) for subject in ruling.question.subjects],
        least=max(score.least, allowed),
        limit=None if limit is None else max(limit, allowed),
    )
    return by_pairs(question) if ruling.by_control else by_history(question)
