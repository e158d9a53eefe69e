"""Agent Skills' evals.json and trigger sets."""

from typing import Any

from hillgate.evals.datasets.drafts import CaseDraft, DatasetFile, Json
from hillgate.evals.datasets.foreign import Node, translate
from hillgate.evals.datasets.source import ONLY_NATIVE, Format, OpenedFile
from hillgate.system.documents import spelling

_TRIGGER_KEYS = ("should_trigger", "expected_trigger")
_PROSE_KEYS = ("expectations", "assertions", "expected_behavior")
_LITERAL_TYPES = ("not_contains", "regex", "tool_not_called")


def _recognises(source: OpenedFile) -> bool:
    is_native = source.asks_natively and source.fields & ONLY_NATIVE
    # With a question or an input, should_trigger is a field of an ordinary row.
    has_triggers = source.fields & {*_TRIGGER_KEYS} and source.fields & {"prompt", "query"}
    has_marks = bool(has_triggers or "expectations" in source.fields)
    return source.key == "evals" or (has_marks and not is_native)


def _read(source: OpenedFile) -> DatasetFile:
    kind = "evals" if source.key == "evals" or "expectations" in source.fields else "triggers"
    return source.read_each(f"Agent Skills {kind}", _skill_eval)


def _skill_eval(entry: Json) -> CaseDraft:
    known = ("prompt", "query", "expected_output", "files", *_PROSE_KEYS, *_TRIGGER_KEYS)
    return translate(entry, _translate, id_key="id", known=known)


def _translate(case: Node, fields: Json) -> None:
    if case.get("files"):
        problem = "input files cannot be handed to the agent. Name or paste them in the prompt."
        raise case.error("files", f"{problem} Then empty this list.")
    fields["prompt"] = case.text("prompt") or case.text("query")
    fields["expected"] = case.text("expected_output") or case.text("expected") or None
    fields["expected_route"] = case.get("expected_route")
    assertions = [_assertion(item) for key in _PROSE_KEYS for item in _listed(case, key)]
    trigger = next((key for key in _TRIGGER_KEYS if case.has(key)), None)
    if trigger:
        fields["expected_route"] = spelling.boolean(case.get(trigger))
        if not isinstance(fields["expected_route"], bool):
            raise case.error(trigger, "this must be true or false.")
        assertions.append({"type": "route"})
    elif fields["expected"] and not assertions:
        assertions.append(_assertion(fields["expected"]))
    fields["assertions"] = assertions


def _listed(case: Node, key: str) -> list[Any]:
    return [case.get(key)] if isinstance(case.get(key), str) else case.items(key)


def _assertion(item: Any) -> Any:
    """Prose, bare or in an object, is a rubric. Anything else must be an assertion of ours."""
    if not isinstance(item, dict):
        return {"type": "rubric", "value": item}
    prose = item.get("text") or item.get("description")
    # A not_contains must not become a rubric, which would ask for the text that it forbids.
    if not isinstance(prose, str) or "value" in item or item.get("type") in _LITERAL_TYPES:
        return item
    is_marked = item.get("severity") == "critical"
    return {"type": "rubric", "value": prose, "severity": "critical" if is_marked else None}


SKILLS = Format(
    rank=40,
    list_keys=("evals",),
    recognises=_recognises,
    read=_read,
    title="[Agent Skills](#agent-skills)",
    recognised_by="`evals`, `should_trigger` or `expected_trigger`",
)
