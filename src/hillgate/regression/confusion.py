"""The confusion matrix of a run's routes."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable

import msgspec

from hillgate.model import Route
from hillgate.plumbing.typography import plain
from hillgate.plumbing.words import fold
from hillgate.results import Confusion, Routing

# The row of the true-or-false cases, in a dataset that also names routes.
_TRIGGER_ROW = "(true or false)"
# At a name's end, these tell C, C# and C++ apart.
_PART_OF_A_NAME = "#+"
# These tell -1, .1 and 1 apart.
_BEFORE_DIGITS = re.compile(r"[-+]?\.?$")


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


def route_key(name: str, ending: str = _PART_OF_A_NAME) -> str:
    """What is left of a route's name without its case and the punctuation around it."""
    name = " ".join(plain(fold(name)).split())
    marks = set(filter(_is_decoration, set(name)))
    bare = name.lstrip("".join(marks))
    sign = _BEFORE_DIGITS.search(name[: len(name) - len(bare)][-2:]) if bare[:1].isdigit() else None
    return (sign[0] if sign else "") + bare.rstrip("".join(marks - set(ending))) or name


def _is_decoration(character: str) -> bool:
    """A space, punctuation, or something invisible such as a byte-order mark."""
    kind = unicodedata.category(character)
    return character in string.punctuation or kind[0] == "P" or kind in ("Zs", "Cf")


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
