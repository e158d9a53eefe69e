"""deepeval's goldens: rows with `input`, and conversations with a `scenario`."""

from typing import Any

from hillgate.evals.datasets.drafts import CaseDraft, DatasetFile, FieldError, Json, snake_case
from hillgate.evals.datasets.foreign import Node, translate
from hillgate.evals.datasets.formats.rows import read_row
from hillgate.evals.datasets.formats.table import TABLE, as_entries
from hillgate.evals.datasets.source import Format, OpenedFile
from hillgate.system.documents import spelling

_MARKS = {"actual_output", "retrieval_context", "tools_called", "expected_tools", "source_file"}


def _is_golden(fields: set[str]) -> bool:
    return "input" in fields and bool(fields & _MARKS) and "ideal" not in fields


def _goldens(source: OpenedFile) -> OpenedFile:
    return as_entries(source, lambda columns: _is_golden(set(columns)) or _is_chat(set(columns)))


def _is_chat(fields: set[str]) -> bool:
    return fields >= {"scenario", "expected_outcome"} and not fields & {"input", "prompt"}


def _recognises(source: OpenedFile) -> bool:
    goldens = _goldens(source)
    if source.syntax == "table":
        return bool(goldens.entries)
    entries = (Node(entry) for entry in source.entries if isinstance(entry, dict))
    if _is_chat(source.fields):
        return not any("prompt" in str(_keys(entry.get("turns"))) for entry in entries)
    is_likely = _is_golden(source.fields) and source.is_plain_list and not source.asks_natively
    return is_likely and not any(isinstance(entry.get("input"), list) for entry in entries)


def _keys(turns: Any) -> list[str]:
    listed = turns if isinstance(turns, list) else []
    return [key for turn in listed if isinstance(turn, dict) for key in turn]


def _read(source: OpenedFile) -> DatasetFile:
    goldens = _goldens(source)
    if _is_chat(goldens.fields):
        return goldens.read_each("deepeval conversations", _conversation)
    file = TABLE.read(source) if source.syntax == "table" else source.read_each("", read_row)
    file.format = "deepeval goldens"
    for draft in file.drafts:
        try:
            _add_golden_fields(draft)
        except FieldError as error:
            draft.faults.append(error.fault)
    return file


def _add_golden_fields(draft: CaseDraft) -> None:
    golden = _unpacked(draft.extra or {})
    if golden.has("actual_output") and "actual" not in draft.fields:
        calls = _stored_calls(golden) if golden.has("tools_called") else None
        draft.fields["actual"] = {"output": golden.text("actual_output"), "tool_calls": calls}
    draft.add_assertions(_expectations(golden))
    if draft.extra and isinstance(golden.get("expectations"), dict):
        draft.extra = {k: v for k, v in draft.extra.items() if snake_case(k) != "expectations"}


def _conversation(entry: Json) -> CaseDraft:
    known = ("turns", "expected_outcome", "expected_tools", "expectations")
    return translate(_unpacked(entry).fields, _translate_conversation, id_key="id", known=known)


def _translate_conversation(golden: Node, fields: Json) -> None:
    said = [turn.text("content") for turn in golden.children("turns") if turn.get("role") == "user"]
    if not said:
        raise golden.error("turns", "the user says nothing. Add their first message.")
    fields["turns"] = [{"prompt": text} for text in said]
    outcome = golden.text("expected_outcome")
    checks = _expectations(golden) + [{"type": "rubric", "value": outcome}] * bool(outcome)
    fields["assertions"] = [check | {"scope": "conversation"} for check in checks]


def _unpacked(fields: Json) -> Node:
    """In CSV and JSON Lines, deepeval writes a list or an object as text."""
    packed = ("turns", "tools_called", "expected_tools", "expectations")
    return Node(
        fields | {k: spelling.unpacked(v) for k, v in fields.items() if snake_case(k) in packed}
    )


def _stored_calls(golden: Node) -> list[Json]:
    return [
        {"name": c.text("name"), "args": c.get("input_parameters"), "result": c.get("output")}
        for c in golden.children("tools_called")
    ]


def _expectations(golden: Node) -> list[Json]:
    """As in deepeval by default, an expected tool is matched by its name alone."""
    tools = golden.get("expected_tools")
    is_theirs = isinstance(tools, list) and all(isinstance(tool, dict) for tool in tools)
    names = [tool.text("name") for tool in golden.children("expected_tools")] if is_theirs else []
    stated = (
        golden.child("expectations") if isinstance(golden.get("expectations"), dict) else Node({})
    )
    criteria = [
        *(f"The agent must do this: {text}" for text in stated.items("must")),
        *(f"The agent must not do this: {text}" for text in stated.items("must_not")),
    ]
    return [
        *({"type": "tool_called", "value": name} for name in dict.fromkeys(names)),
        *({"type": "rubric", "value": criterion} for criterion in criteria),
    ]


DEEPEVAL = Format(
    rank=6,
    recognises=_recognises,
    read=_read,
    title="[deepeval](#deepeval)",
    recognised_by="`input` with `actual_output` or `expected_tools`, or `scenario`",
)
