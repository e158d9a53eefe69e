"""Flat rows with everyday names, such as question and expected_answer, in any syntax."""

from typing import Any

from hillgate.datasets.case_fields import CASE_FIELDS
from hillgate.datasets.drafts import CaseDraft, Fault, snake_case
from hillgate.datasets.formats.native import read_native
from hillgate.datasets.source import PROMPT_NAMES, Format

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


def implied_checks(fields: dict[str, Any]) -> list[dict[str, Any]]:
    if fields.get("expected_route") is not None:
        return [{"type": "route"}]
    return [] if fields.get("expected") in (None, "") else [{"type": "exact_match"}]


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
    draft = read_native({"assertions": implied_checks(fields)} | fields)
    draft.faults += faults
    return draft


ROWS = Format(
    rank=70,
    recognises=lambda source: bool(source.fields & {*PROMPT_NAMES}) and not source.asks_natively,
    read=lambda source: source.read_each(f"{source.syntax} rows", read_row),
    title="[Rows in JSON or YAML](#rows-in-json-or-yaml)",
    recognised_by="`input`, `question` or `query` in place of `prompt`",
    checks="`exact_match`, `route`",
)
