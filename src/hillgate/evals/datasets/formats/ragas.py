"""The samples of Ragas: `user_input`, `reference` and `response`."""

import ast
import contextlib
import re
from typing import Any

import msgspec
from msgspec.structs import replace

from hillgate.evals.datasets.drafts import CaseDraft, DatasetFile, Json
from hillgate.evals.datasets.foreign import Node, translate
from hillgate.evals.datasets.formats.table import as_entries
from hillgate.evals.datasets.references import imply_equality
from hillgate.evals.datasets.source import Format, OpenedFile

_KNOWN = ("user_input", "reference", "response", "rubrics", "reference_tool_calls")
_LISTS_IN_CELLS = re.compile(r"user_input|rubrics|reference_tool_calls|\w+_contexts")
_SCORE_DESCRIPTION = re.compile(r"score([0-9]{1,3})_description")


def _samples(source: OpenedFile) -> OpenedFile:
    # A prompt template reads any table's columns by their own names.
    if source.syntax != "table" or source.prompt_template:
        return source
    rows = as_entries(source, lambda columns: "user_input" in columns)
    entries = [
        {name: cell and _value(name, cell) for name, cell in row.items()} for row in rows.entries
    ]
    return replace(rows, entries=entries)


def _value(column: str, cell: str) -> Any:
    """Ragas writes a list or an object into a cell as Python prints it."""
    is_question = column == "user_input" and not cell.startswith("[{'content'")
    if _LISTS_IN_CELLS.fullmatch(column) and cell.startswith(("[", "{")) and not is_question:
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return msgspec.json.decode(msgspec.json.encode(ast.literal_eval(cell)))
    return cell


def _recognises(source: OpenedFile) -> bool:
    samples = _samples(source)
    return "user_input" in samples.fields and not samples.has_everyday_prompt


def _read(source: OpenedFile) -> DatasetFile:
    return _samples(source).read_each("Ragas", _sample)


def _sample(entry: Json) -> CaseDraft:
    draft = translate(entry, _translate, id_key="id", known=_KNOWN)
    own = Node(draft.extra)
    if context := own.get("reference_contexts") or own.get("retrieved_contexts"):
        own.fields.setdefault("context", context)
    imply_equality(draft, draft.fields.get("expected"))
    return draft


def _translate(sample: Node, fields: Json) -> None:
    if not sample.get("user_input"):
        raise sample.error("user_input", "missing. Give the question, or a list of messages.")
    if isinstance(sample.get("user_input"), list):
        fields["turns"] = _turns(sample)
    else:
        fields["prompt"] = sample.text("user_input")
        fields["actual"] = sample.text("response") if sample.has("response") else fields["actual"]
    fields["expected"] = sample.text("reference") or None
    fields["assertions"] = [{"type": "rubric", "value": text} for text in _criteria(sample)]
    if sample.has("reference_tool_calls"):
        calls = _calls(sample, "reference_tool_calls")
        scope = "conversation" if "turns" in fields else None
        fields["assertions"].append({"type": "tool_trajectory", "value": calls, "scope": scope})


def _turns(sample: Node) -> list[Json]:
    """Each human message is a turn, and what follows it is the stored answer."""
    turns: list[Json] = []
    for message in sample.children("user_input"):
        if message.text("type") == "human":
            turns.append({"prompt": message.text("content")})
        elif not turns or message.text("type") not in ("ai", "tool"):
            raise message.error("type", "start with a human message. Others are ai or tool.")
        elif message.text("type") == "ai":
            answer = turns[-1].setdefault("actual", {"output": "", "tool_calls": []})
            answer["output"] = message.text("content") or answer["output"]
            answer["tool_calls"] += _calls(message, "tool_calls")
    return turns


def _calls(owner: Node, name: str) -> list[Json]:
    return [{"name": c.text("name"), "args": c.child("args").fields} for c in owner.children(name)]


def _criteria(sample: Node) -> list[Any]:
    """The rubrics' texts. If they describe a scale of scores, only the top one is used."""
    rubrics = sample.child("rubrics").fields
    scale = {int(m[1]): key for key in rubrics if (m := _SCORE_DESCRIPTION.fullmatch(key))}
    return [rubrics[scale[max(scale)]]] if scale else list(rubrics.values())


RAGAS = Format(
    rank=3,
    recognises=_recognises,
    read=_read,
    title="[Ragas](#ragas)",
    recognised_by="`user_input`",
)
