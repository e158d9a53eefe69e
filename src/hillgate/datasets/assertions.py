"""From an assertion that the schema accepts to the one that a case holds."""

from collections.abc import Iterator

from hillgate.datasets.drafts import Fault
from hillgate.grading.checks import CHECK_TYPES
from hillgate.grading.declaration import Written
from hillgate.model import Case


def assertion_faults(written: Written, turn: Written, case: Case, place: str) -> Iterator[Fault]:
    """`case` has only its file and its own fields yet."""
    kind = CHECK_TYPES[written["type"]]
    for field, problem in kind.faults(written, turn):
        yield Fault(f"{place}.{field}", problem)
    for key in sorted(written.keys() & {"name", "average"}) if written.get("not") else ():
        yield Fault(f"{place}.{key}", "an inverted score is no metric. Remove this, or not.")
    if kind.is_group:
        for n, member in enumerate(written["value"]):
            yield from assertion_faults(member, turn, case, f"{place}.value[{n}]")
    try:
        kind.pin(written, case)
    except ValueError as problem:
        yield Fault(f"{place}.value", str(problem))


def pinned(written: Written, case: Case) -> Written:
    kind = CHECK_TYPES[written["type"]]
    if kind.is_group:
        return written | {"value": [pinned(member, case) for member in written["value"]]}
    return kind.pin(written, case)
