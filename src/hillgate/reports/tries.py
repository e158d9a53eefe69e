"""How a case's tries went on each side, which is the evidence for its change."""

from collections.abc import Sequence

from hillgate.gate.evidence import PASSING
from hillgate.gate.means import scores_of
from hillgate.gate.replays import has_broken_path
from hillgate.results import CaseResult
from hillgate.system.text import figure, plural

BASE, HERE, TODAY = SIDES = ("on the base", "here", "on the base today")


def counts(case: CaseResult) -> str:
    """As in "passed 14 of 20 tries on the base, 3 of 5 here". Empty for a lone try."""
    sides = by_side(case)
    if case.replay and has_broken_path(case):
        way = "after the same first" if case.replay.miss else "on the same"
        text = f"worked on the base, but failed {plural(case.replay.failures, 'time')} in a row"
        text += f" here {way} model replies"
    elif list(sides) == [HERE]:
        text = sides[HERE]
    else:
        text = ", ".join(
            f"{tally} {side}" + " before" * (side == BASE and TODAY in sides)
            for side, tally in sides.items()
        )
    return text + ", unconfirmed" * is_unconfirmed(case)


def is_unconfirmed(case: CaseResult) -> bool:
    return bool(case.evidence and case.evidence.unconfirmed)


def by_side(case: CaseResult) -> dict[str, str]:
    """A tally for each of the `SIDES` that has one. The first says what is counted."""
    seen = case.evidence
    if not (seen or len(case.trials) > 1):
        return {}
    # Where a score is what got worse, a count of passes would show nothing wrong.
    metric = next(iter(seen.dropped), None) if seen and 2 * seen.good > seen.tries else None
    tallies = _scores(case, metric) if metric else _passes(case)
    sides: dict[str, str] = {}
    for side, (outcome, tries) in zip(SIDES, tallies, strict=True):
        if tries and sides:
            sides[side] = f"{outcome} {tries}"
        elif tries:
            verb, noun = "scored" if metric else "passed", "try" if tries == 1 else "tries"
            sides[side] = f"{verb} {outcome} {tries} {noun}"
    if errors := sum(trial.status == "error" for trial in case.control):
        sides[TODAY] = " and ".join(filter(None, [sides.get(TODAY), plural(errors, "error")]))
    return sides


def _passes(case: CaseResult) -> list[tuple[str, int]]:
    seen = case.evidence
    base = (seen.base_good, seen.base_tries) if seen else (0, 0)
    # Replayed tries count only where they showed the break.
    here = (seen.good, seen.tries) if seen and has_broken_path(case) else None
    pairs = base, here or PASSING.counts(case.trials), PASSING.counts(case.control)
    return [(f"{good} of", tries) for good, tries in pairs]


def _scores(case: CaseResult, metric: str) -> list[tuple[str, int]]:
    is_compared = case.evidence and case.evidence.base_tries
    past = case.base.history.scores.get(metric, []) if case.base and is_compared else []
    sides = past, scores_of(case.trials, metric), scores_of(case.control, metric)
    return [(f"{span(scores)} in", len(scores)) for scores in sides]


def span(scores: Sequence[float]) -> str:
    ends = (min(scores), max(scores)) if scores else (None,)
    return " to ".join(dict.fromkeys(map(figure, ends)))
