"""The confusion matrix of a run's routes."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from hillgate.results import Confusion, Routing
from hillgate.results.model import Route
from hillgate.results.routes import route_key

# The row of the true-or-false cases, in a dataset that also names routes.
_TRIGGER_ROW = "(true or false)"


def confusion(pairs: Iterable[tuple[Route, Route]]) -> Routing:
    """The matrix of (expected, taken) pairs. docs/checks.md explains how named routes count."""
    triggers: Counter[tuple[bool, bool]] = Counter()
    named: Counter[tuple[str, str]] = Counter()
    names: dict[str, str] = {}
    for expected, taken in pairs:
        if isinstance(expected, bool):
            triggers[expected, taken is True] += 1
        else:
            names.setdefault(route_key(expected), expected)
            named[route_key(expected), route_key(str(taken))] += 1
    trigger_row = _matrix(
        triggers[True, True], triggers[False, True], triggers[False, False], triggers[True, False]
    )
    rows = {names[name]: _one_against_the_rest(name, named) for name in sorted(names)}
    # A case is one chance of a wrong route. Summing the rows' true negatives would give it one
    # for each other route, and the rate would shrink with every route added.
    chances = named.total() if len(rows) > 1 else 0
    wrong = sum(row.fp for row in rows.values())
    overall = _matrix(
        tp=trigger_row.tp + sum(row.tp for row in rows.values()),
        fp=trigger_row.fp + wrong,
        tn=trigger_row.tn + chances - wrong,
        fn=trigger_row.fn + sum(row.fn for row in rows.values()),
    )
    if rows and triggers:
        rows[_TRIGGER_ROW] = trigger_row
    return Routing(**msgspec.structs.asdict(overall), routes=rows)


def _one_against_the_rest(name: str, named: Counter[tuple[str, str]]) -> Confusion:
    tp = named[name, name]
    fn = sum(count for (expected, _), count in named.items() if expected == name) - tp
    fp = sum(count for (_, taken), count in named.items() if taken == name) - tp
    return _matrix(tp, fp, named.total() - tp - fp - fn, fn)


def _matrix(tp: int, fp: int, tn: int, fn: int) -> Confusion:
    return Confusion(
        tp, fp, tn, fn, precision=_share(tp, fp), recall=_share(tp, fn), fpr=_share(fp, tn)
    )


def _share(part: int, rest: int) -> float | None:
    return part / (part + rest) if part + rest else None
