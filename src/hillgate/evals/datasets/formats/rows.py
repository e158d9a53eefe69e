"""Flat rows with everyday names, such as question and expected_answer, in any syntax."""

from typing import Any

from hillgate.evals.datasets.case_fields import CASE_FIELDS
from hillgate.evals.datasets.drafts import CaseDraft, Fault, snake_case
from hillgate.evals.datasets.foreign import as_text
from hillgate.evals.datasets.formats.native import read_native
from hillgate.evals.datasets.references import equality_check, imply_check
from hillgate.evals.datasets.source import PROMPT_NAMES, Format

_ALIASES = {
    "expected_output": "expected",
    "expected_answer": "expected",
    "expected_response": "expected",
    "ideal": "expected",
    "should_trigger": "expected_route",
    "expected_trigger": "expected_route",
    "is_critical": "critical",
    "tag": "tags",
    "__provider_output": "actual",
}


def column_name(heading: str) -> str:
    return _ALIASES.get(name := snake_case(heading.rstrip("?: ")), name)


def imply_checks(draft: CaseDraft) -> None:
    """A route is always checked. A reference is, unless the row has checks of its own."""
    fields = draft.fields
    has_own = bool(fields.setdefault("assertions", []))
    if fields.get("expected_route") is not None:
        fields["assertions"].append({"type": "route"})
    if not has_own and (expected := fields.get("expected")) not in (None, ""):
        fields["expected"] = as_text(expected) if isinstance(expected, dict) else expected
        imply_check(draft, equality_check(expected if isinstance(expected, dict) else ""))


def read_row(entry: dict[str, Any]) -> CaseDraft:
    """A JSON or YAML object that means what the same row of a table would."""
    fields: dict[str, Any] = {}
    faults = []
    for key, value in entry.items():
        name = "prompt" if column_name(key) in PROMPT_NAMES else column_name(key)
        if name in fields:
            faults.append(Fault(key, f"another field means '{name}' too. Rename one."))
        elif value is not None:
            fields[name if name in CASE_FIELDS else key] = value
    draft = read_native(fields)
    if "assertions" not in fields:
        imply_checks(draft)
    draft.faults += faults
    return draft


ROWS = Format(
    rank=70,
    recognises=lambda source: bool(source.fields & {*PROMPT_NAMES}) and not source.asks_natively,
    read=lambda source: source.read_each(f"{source.syntax} rows", read_row),
    title="[Rows in JSON or YAML](#tables)",
    recognised_by="`input`, `question` or `query` in place of `prompt`",
)
