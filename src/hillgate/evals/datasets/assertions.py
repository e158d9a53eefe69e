"""From an assertion that the schema accepts to the one that a case holds."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hillgate.evals.datasets.drafts import Fault
from hillgate.evals.grading.checks import CHECK_TYPES, spell_assertion
from hillgate.evals.grading.declaration import Written
from hillgate.evals.grading.sources import source_faults
from hillgate.results.model import Case


def assertion_faults(written: Written, turn: Written, case: Case, place: str) -> Iterator[Fault]:
    """Faults that the schema cannot find. `case` has no turns yet."""
    kind = CHECK_TYPES[written["type"]]
    of_source = source_faults(written["of"], case) if "of" in written else ()
    for field, problem in (*kind.faults(written, turn), *of_source):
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


def for_conversations(default: Any, *, is_inverted: bool = False) -> Any:
    """Makes a default that forbids something cover every turn, unless it has its own scope."""
    spelled = spell_assertion(default)
    kind, is_inverted = CHECK_TYPES[spelled["type"]], is_inverted != bool(spelled.get("not"))
    if "scope" in spelled:
        return default
    if kind.is_group:
        members = [for_conversations(each, is_inverted=is_inverted) for each in default["value"]]
        return default | {"value": members}
    forbids = kind.looks_for == ("presence" if is_inverted else "absence")
    return default | {"scope": "conversation"} if forbids else default


def from_folder(written: Any, folder: Path) -> Any:
    """Rewrites an assertion's file paths to start at the working directory, not `folder`."""
    kind = CHECK_TYPES.get(str(written.get("type"))) if isinstance(written, dict) else None
    value = written.get("value") if kind else None
    if kind and kind.is_group and isinstance(value, list):
        return written | {"value": [from_folder(member, folder) for member in value]}
    if kind and kind.names_file and (folder / str(value).rpartition(":")[0]).is_file():
        return written | {"value": os.path.relpath(folder / str(value))}
    return written


def pinned(written: Written, case: Case) -> Written:
    kind = CHECK_TYPES[written["type"]]
    if kind.is_group:
        written = written | {"value": [pinned(member, case) for member in written["value"]]}
    return kind.pin(written, case)
