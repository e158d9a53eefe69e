"""Puts a question to the test: against history, against the control, or both.

This is the only place that rules that a case, or the suite, got worse by more than chance.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import starmap
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from hillgate.gate import numbers
from hillgate.gate.aspects import Aspect, Prior, Score, Values, means
from hillgate.gate.draft import Try
from hillgate.gate.numbers import Look
from hillgate.gate.sequential import Decision, Evidence, Observation, compare, decide
from hillgate.results import CaseResult
from hillgate.results.model import Trial
from hillgate.results.tries import counted


class Subject(NamedTuple):
    """A case that a question is about, with the values that it had on the base."""

    case: CaseResult
    past: Values = ()
    # Better values that it is screened against, such as those before a fall that is in doubt.
    doubted: Values = ()
    # For a mean: the scores from which small losses add up.
    anchor: Values = ()


class Question(Struct, frozen=True):
    """Did these cases get worse in this aspect? With `is_rise`: did they get better?"""

    aspect: Aspect
    subjects: Sequence[Subject]
    prior: Prior = numbers.DEFAULT_PRIOR
    # It is about the suite, and no one case answers for it.
    is_wide: bool = False
    is_rise: bool = False
    # Its subjects' `past` is their anchor.
    is_slide: bool = False
    # Multiplies the proof that it needs, where many such questions are asked.
    scale: float = 1
    # A loss of the mean that the maintainers forbid, whether or not chance could explain it.
    limit: float | None = None
    # The smallest loss of the mean that counts, if not the usual one.
    least: float | None = None
    stages: numbers.Stages = numbers.FALL


class Ruling(NamedTuple):
    """What stands if no more tries are made. `open` does not pass."""

    question: Question
    # `drifted` fell against history, and the control cleared it. `unknown` has no history, and
    # the control could neither convict nor clear.
    outcome: Literal["fell", "open", "held", "drifted", "unknown"]
    by_control: bool = False
    # The tries that would take it further, best first. Any one of these rounds will do.
    wanted: Sequence[Sequence[Try]] = ()
    # The reference's values and this side's, as far as they were looked at.
    sides: Sequence[tuple[Values, Values]] = ()

    @property
    def stands(self) -> bool:
        return self.outcome in ("fell", "open")


def by_history(question: Question, looks: Sequence[Look] = ()) -> Ruling:
    """The ruling where there is no control, or where it has no say."""
    if not any(subject.past for subject in question.subjects):
        return Ruling(question, "unknown")
    usual = numbers.RISE if question.is_rise else question.stages.history
    return _against_history(question, looks or usual)[0]


def by_pairs(question: Question, looks: Sequence[Look] = ()) -> Ruling:
    """The ruling on the tries that the two sides made at the same time."""
    aspect, looks = question.aspect, looks or question.stages.pairs
    twins = [aspect.values(counted(s.case, s.case.control)) for s in question.subjects]
    here = [
        aspect.values(trial for trial in counted(s.case, s.case.trials) if trial.paired)
        for s in question.subjects
    ]

    def observe(subject: Subject, twins: Values, now: Values) -> Iterator[Observation]:
        past, (good, bad) = subject.doubted or subject.past, question.prior
        return aspect.beside(twins, now, (sum(past) + good) / (len(past) + good + bad))

    def at(look: int) -> tuple[list[tuple[Values, Values]], list[Try]]:
        depth, sides, lacking = _depth(question, looks, look), [], []
        for (case, *_), theirs, ours in zip(question.subjects, twins, here, strict=True):
            made = min(len(theirs), len(ours), depth)
            sides.append((theirs[:made], ours[:made]))
            # Each try next to its twin, so that both meet the provider in the same state.
            for turn in range(made, depth):
                lacking += [Try(case.id, paired=True)] * (turn >= len(ours))
                lacking += [Try(case.id, "control")] * (turn >= len(theirs))
        return sides, lacking

    def is_total(twins: Values, now: Values) -> bool:
        return not question.is_wide and any(twins) and not any(now)

    ruling, _ = _test(question, looks, at, observe, is_total)
    return ruling._replace(by_control=True)


def with_control(question: Question, may_clear: Callable[[CaseResult], bool]) -> Ruling:
    """History finds the suspects, and the control convicts them or, if it may, clears them."""
    screened = _screened(question)
    if screened and not screened.stands:
        return screened._replace(question=question)
    # Some may lack pairs for good, as when shards are merged. The others' pairs still count.
    tried = [s for s in question.subjects if any(trial.paired for trial in s.case.trials)]
    paired = by_pairs(replace(question, subjects=tried)) if tried else Ruling(question, "unknown")
    is_whole = len(tried) == len(question.subjects)
    if paired.outcome == "fell" and is_whole:
        return paired
    cleared = {case.id for case in _alike(tried, paired) if may_clear(case)}
    uncleared = [subject for subject in question.subjects if subject.case.id not in cleared]
    ruling = by_history(replace(question, subjects=uncleared))
    if screened and screened.outcome == "open":
        wanted = screened.wanted
    else:
        wanted = [*(paired if is_whole else by_pairs(question)).wanted, *ruling.wanted]
    if paired.outcome == "fell":
        ruling = paired
    elif cleared and not ruling.stands:
        ruling = paired._replace(outcome="drifted" if _has_fallen(question) else "held")
    return ruling._replace(question=question, wanted=wanted)


def _screened(question: Question) -> Ruling | None:
    """Whether history makes this worth asking the control. None if history has nothing to say."""
    # A case with no history is taken to have done well once.
    unknown = () if question.is_wide else (1,)
    hopeful = [s._replace(past=s.doubted or s.past or unknown) for s in question.subjects]
    if not any(subject.past for subject in hopeful):
        return None
    return _against_history(replace(question, subjects=hopeful, scale=1), question.stages.screen)[0]


def _alike(tried: Sequence[Subject], paired: Ruling) -> list[CaseResult]:
    """The cases whose pairs are complete, and show this side to be no worse than the control."""
    if paired.stands or paired.wanted:
        return []
    return [subject.case for subject, (twins, _) in zip(tried, paired.sides, strict=True) if twins]


def _has_fallen(question: Question) -> bool:
    """On all its tries together. This only names a change that the control has cleared."""
    looks = [Look(numbers.PAIRS[-1].tries, math.inf, math.inf)]
    _, decision = _against_history(question, looks)
    return decision.evidence.odds >= numbers.SUSPECT_ODDS


def _against_history(question: Question, looks: Sequence[Look]) -> tuple[Ruling, Decision]:
    known = replace(question, subjects=[subject for subject in question.subjects if subject.past])
    here = [question.aspect.values(counted(s.case, s.case.trials)) for s in known.subjects]

    def observe(_: Subject, past: Values, now: Values) -> Iterator[Observation]:
        return question.aspect.after(past, now, question.prior)

    def at(look: int) -> tuple[list[tuple[Values, Values]], list[Try]]:
        depth, sides, lacking = _depth(known, looks, look), [], []
        for subject, ours in zip(known.subjects, here, strict=True):
            sides.append((subject.past, ours[: max(depth, subject.case.repeats)]))
            lacking += [Try(subject.case.id)] * (depth - len(ours))
        return sides, lacking

    def is_total(past: Values, now: Values) -> bool:
        """Every try is worse than every one in the history."""
        sign = -question.aspect.sign if question.is_rise else question.aspect.sign
        return all(sign * (then - value) > 0 for then in set(past) for value in set(now))

    ruling, decision = _test(known, looks, at, observe, is_total)
    # However short its history, what always held and now never does has fallen.
    if decision.outcome == "held" and decision.evidence.is_total:
        ruling = ruling._replace(outcome="fell")
    return ruling._replace(question=question), decision


def _test(
    question: Question,
    looks: Sequence[Look],
    at: Callable[[int], tuple[list[tuple[Values, Values]], list[Try]]],
    observe: Callable[[Subject, Values, Values], Iterator[Observation]],
    is_total: Callable[[Values, Values], bool],
) -> tuple[Ruling, Decision]:
    """`at` gives both sides' values at a look, and the tries that it lacks."""
    sides: list[tuple[Values, Values]] = []
    wanted: list[Try] = []

    def weigh(look: int) -> Evidence:
        sides[:], lacking = at(look)
        given_up = _given_up(question, lacking)
        wanted[:] = [one for one in lacking if one.id not in given_up]
        each = zip(question.subjects, sides, strict=True)
        seen = (one for subject, side in each for one in observe(subject, *side))
        odds = _if_large(
            question, sides, compare(map(Observation.mirrored, seen) if question.is_rise else seen)
        )
        # A suite goes on without the cases that were given up.
        is_short = bool(wanted if question.is_wide else lacking)
        return Evidence(odds, odds > 0 and all(starmap(is_total, sides)), is_short)

    decision = decide(looks, weigh, question.scale)
    rounds = [wanted] if wanted and decision.outcome == "open" else []
    outcome = decision.outcome
    # Each case of the suite was measured, so only a real suspicion stands without its tries.
    is_faint = question.is_wide and decision.evidence.odds < numbers.SUSPECT_ODDS
    if outcome == "open" and is_faint:
        outcome = "held"
    return Ruling(question, outcome, wanted=rounds, sides=sides), decision


def _if_large(question: Question, sides: Sequence[tuple[Values, Values]], odds: float) -> float:
    """A mean has fallen only if it lost enough to matter, in this step or since its anchor."""
    score = question.aspect
    if not isinstance(score, Score):
        return odds
    sign = -score.sign if question.is_rise else score.sign
    anchored = ((s.anchor, now) for s, (_, now) in zip(question.subjects, sides, strict=True))
    loss = max(sign * (before - now) for before, now in (means(sides), means(anchored)))
    if question.limit is not None:
        return math.inf if loss > question.limit + numbers.TOLERANCE else 0
    least = score.least if question.least is None else question.least
    return odds if loss >= least - numbers.TOLERANCE else 0


def _depth(question: Question, looks: Sequence[Look], look: int) -> int:
    """Tries of each case at a look. Many cases need fewer each, but every look adds one."""
    return max(look + 1, math.ceil(looks[look].tries / math.sqrt(len(question.subjects) or 1)))


def _given_up(question: Question, lacking: Sequence[Try]) -> set[str]:
    """The cases of which more tries would only be wasted too."""

    def is_wasteful(case: CaseResult, trials: Sequence[Trial]) -> bool:
        return len(trials) - len(counted(case, trials)) >= numbers.MOST_WASTED_TRIES

    asked = set(lacking)
    return {
        case.id
        for case, *_ in (question.subjects if asked else ())
        if is_wasteful(case, case.trials)
        or (Try(case.id, "control") in asked and is_wasteful(case, case.control))
    }
