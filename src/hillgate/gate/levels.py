"""`accept --all`: how well the accepted run did, and the questions that hold a later run to it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from hillgate.gate import concerns, numbers
from hillgate.gate.aspects import PASSING, Aspect, HeldCheck, Score, UsualScore
from hillgate.gate.draft import Draft
from hillgate.gate.questions import missed_aspects
from hillgate.gate.rulings import Question, Ruling, Subject, by_history, by_pairs
from hillgate.gate.sequential import Evidence, compare, decide
from hillgate.results import CaseResult, History, Level, MeanChange, Run, Shift, summary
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
    checks = {case.id: missed for case in cases if (missed := concerns.failure(case).checks)}
    return Level(tuple(case.id for case in cases if case.status == "fail"), scores, checks)


def passes_as_often(level: Level, cases: Sequence[CaseResult]) -> bool:
    """Each case's outcome in the accepted run is the twin of its outcome here."""
    missed, measured = set(level.missed), [c for c in cases if c.status in ("pass", "fail")]
    then, now = [c.id not in missed for c in measured], [c.status == "pass" for c in measured]
    odds = compare(PASSING.beside(then, now, usual=0.5))
    return decide(numbers.ACCEPTED, lambda _: Evidence(odds)).outcome == "held"


def newly_broken(level: Level, case: CaseResult, draft: Draft) -> Iterator[Ruling]:
    """On each aspect that held in the accepted run and missed here: does it never hold now?"""
    history = comparable_history(case) or History("P")
    for aspect in missed_aspects(case, history, draft):
        # What mostly failed on the base may have held in the accepted run by luck.
        pasts = (aspect.past(each) for each in (history, history.doubted or history))
        if _held_in(level, case.id, aspect) and any(2 * sum(past) >= len(past) for past in pasts):
            yield by_history(Question(aspect, [Subject(case, past=[1])]))


def _held_in(level: Level, id: str, aspect: Aspect) -> bool:
    if not isinstance(aspect, HeldCheck | UsualScore):
        return aspect is PASSING and id not in level.missed
    name = aspect.name if isinstance(aspect, HeldCheck) else aspect.metric
    return level.checks is not None and name not in level.checks.get(id, ())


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
