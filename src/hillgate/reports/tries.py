"""How a case's tries went on each side, which is the evidence for its change."""

from collections.abc import Sequence

from hillgate.results import CaseResult
from hillgate.results.model import Trial
from hillgate.results.tries import counted, is_pinned, missed_checks
from hillgate.system.text import figure, plural

BASE, HERE, TODAY = SIDES = ("on the base", "here", "on the base today")


def counts(case: CaseResult) -> str:
    """As in "passed 14 of 20 tries on the base, 3 of 5 here". Empty for a lone try."""
    if not (sides := by_side(case)) and not case.evidence:
        return ""
    if case.replay and is_pinned(case) and case.evidence and not case.evidence.good:
        way = "after the same first" if case.replay.miss else "on the same"
        text = f"worked on the base, but failed {plural(case.evidence.tries, 'time')} in a row"
        text += f" here {way} model replies"
    elif sides.keys() <= {HERE}:
        text = sides.get(HERE, "")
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
    check = fallen_check(case)
    for side, (outcome, tries) in zip(SIDES, tallies, strict=True):
        if tries and sides:
            sides[side] = f"{outcome} {tries}"
        elif tries:
            verb = "scored" if metric else f"met {check} in" if check else "passed"
            noun = "try" if tries == 1 else "tries"
            sides[side] = f"{verb} {outcome} {tries} {noun}"
    if errors := sum(trial.status == "error" for trial in case.control):
        sides[TODAY] = " and ".join(filter(None, [sides.get(TODAY), plural(errors, "error")]))
    return sides


def _passes(case: CaseResult) -> list[tuple[str, int]]:
    seen, check = case.evidence, fallen_check(case)
    base = (seen.base_good, seen.base_tries) if seen else (0, 0)
    if check and case.base:
        outcomes = case.base.history.of_check(check)
        base = outcomes.count("P"), len(outcomes)

    def tally(trials: Sequence[Trial]) -> tuple[int, int]:
        tries = counted(case, trials)
        good = (check not in missed_checks(t) if check else t.status == "pass" for t in tries)
        return sum(good), len(tries)

    return [
        (f"{good} of", tries) for good, tries in (base, tally(case.trials), tally(case.control))
    ]


def fallen_check(case: CaseResult) -> str | None:
    """The check that got worse in a case that never passed, where passes would show nothing."""
    seen = case.evidence
    return seen.checks[0] if seen and seen.checks and not seen.base_good else None


def _scores(case: CaseResult, metric: str) -> list[tuple[str, int]]:
    is_compared = case.evidence and case.evidence.base_tries
    past = case.base.history.scores.get(metric, []) if case.base and is_compared else []
    here, control = (
        [trial.scores[metric] for trial in counted(case, trials) if metric in trial.scores]
        for trials in (case.trials, case.control)
    )
    return [(f"{span(scores)} in", len(scores)) for scores in (past, here, control)]


def span(scores: Sequence[float]) -> str:
    ends = (min(scores), max(scores)) if scores else (None,)
    return " to ".join(dict.fromkeys(map(figure, ends)))
