"""From an assertion that the schema accepts to the one that a case holds."""

import os
from pathlib import Path
from typing import Any

from hillgate.evals.grading.checks import CHECK_TYPES, spell_assertion
from hillgate.evals.grading.declaration import Written
from hillgate.evals.grading.sources import source_faults
from hillgate.results.model import Case


def assertion_faults(written: Written, turn: Written, case: Case) -> list[tuple[str, str]]:
    """Each field that is wrong in a way that the schema cannot find. `case` has no turns yet."""
    kind = CHECK_TYPES[written["type"]]
    faults = [*kind.faults(written, turn)]
    if "of" in written:
        faults += source_faults(written["of"], case)
    if written.get("not"):
        problem = "an inverted score is no metric. Remove this, or not."
        faults += [(key, problem) for key in ("average", "name") if key in written]
    if kind.is_group:
        for n, member in enumerate(written["value"]):
            found = assertion_faults(member, turn, case)
            faults += [(f"value[{n}].{field}", problem) for field, problem in found]
    try:
        kind.pin(written, case)
    except ValueError as error:
        faults.append(("value", str(error)))
    return faults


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
