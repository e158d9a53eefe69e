"""Holding the mean over a conversation's turns to a limit, in place of each turn."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hillgate.evals.grading.findings import shown
from hillgate.results.model import Check


def held_to_their_means(checks: Sequence[Check], averaged: Iterable[int]) -> list[Check]:
    """Weak turns pass if the mean reaches the limit. Otherwise they fail, and say why."""
    series: dict[object, list[int]] = defaultdict(list)
    seen: Counter[object] = Counter()
    for place in averaged:
        check = checks[place]
        # Two like assertions on one turn are averaged apart, so that neither hides the other.
        kind = (check.type, check.metric, check.severity, check.threshold)
        series[kind, seen[kind, check.turn]].append(place)
        seen[kind, check.turn] += 1
    turns = {place: [checks[n] for n in places] for places in series.values() for place in places}
    return [_held(check, turns[n]) if n in turns else check for n, check in enumerate(checks)]


def _held(check: Check, turns: list[Check]) -> Check:
    limit = check.threshold
    if check.status != "fail" or limit is None:
        return check
    # Rounded, so that the mean of 0.7 and 0.1 reaches 0.4.
    mean = round(sum(turn.score or 0 for turn in turns) / len(turns), 12)
    summary = f"the mean of {len(turns)} turns is {shown(mean, limit)}"
    if mean >= limit:
        return replace(check, status="pass", reason=f"{summary}, which is enough", detail=None)
    reason = f"{summary}, needs at least {limit:g}; this turn: {check.reason}"
    return replace(check, reason=reason) if len(turns) > 1 else check
