"""LangSmith's examples: `inputs` and `outputs`, or in a table `input_*` and `output_*` columns."""

import re
from typing import Any

from msgspec.structs import replace

from hillgate.evals.datasets.drafts import CaseDraft, DatasetFile, Json, snake_case
from hillgate.evals.datasets.foreign import Node, as_text, translate
from hillgate.evals.datasets.formats.table import as_entries
from hillgate.evals.datasets.inputs import as_chat, asked
from hillgate.evals.datasets.references import imply_equality
from hillgate.evals.datasets.source import Format, OpenedFile
from hillgate.evals.grading.declaration import listed
from hillgate.system.documents import spelling
from hillgate.system.documents.tree import settle

_COLUMN = re.compile(r"(input|output)s?[_.](.+)", re.IGNORECASE)
_ANSWER_NAMES = ("answer", "output", "response", "reference", "expected", "ground_truth", "text")


def _examples(source: OpenedFile) -> OpenedFile:
    if source.syntax != "table":
        return source
    # A prompt template reads any table's columns by their own names.
    rows = source if source.prompt_template else as_entries(source, _is_header)
    return replace(rows, entries=list(map(_nested, rows.entries)))


def _is_header(columns: list[str]) -> bool:
    sides = {match[1] for column in columns if (match := _COLUMN.fullmatch(column))}
    return sides == {"input", "output"}


def _nested(row: Json) -> Json:
    example: Json = {"inputs": {}, "outputs": {}}
    for column, cell in row.items():
        if match := _COLUMN.fullmatch(column):
            value = spelling.unpacked(cell) if match[2] == "messages" else cell
            example[f"{match[1].lower()}s"][match[2]] = value
        else:
            example[column] = cell
    return example


def _recognises(source: OpenedFile) -> bool:
    examples = _examples(source)
    return "inputs" in examples.fields and not examples.has_everyday_prompt


def _read(source: OpenedFile) -> DatasetFile:
    template = source.prompt_template
    file = _examples(source).read_each("LangSmith", lambda entry: _example(entry, template))
    file.takes_template = True
    return file


def _example(entry: Json, template: str | None) -> CaseDraft:
    outputs = Node(entry).get("outputs") or Node(entry).get("reference_outputs")
    answer, others = _reference(outputs)

    def fill_in(example: Node, fields: Json) -> None:
        nonlocal answer
        if example.get("attachments"):
            raise example.error("attachments", "files cannot be handed to the agent. Remove them.")
        fields |= asked(example.get("inputs"), template)
        if chat := as_chat(listed(answer), "outputs"):
            answer = chat[-1]["content"]
        fields["expected"] = None if answer in (None, "") else as_text(answer)

    draft = translate(entry, fill_in, id_key="id", known=("inputs", "outputs", "reference_outputs"))
    draft.extra = (draft.extra or {}) | {_as_expectation(k): settle(v) for k, v in others.items()}
    imply_equality(draft, answer)
    return draft


def _reference(outputs: Any) -> tuple[Any, Json]:
    """The right answer, and the outputs that are something else."""
    if not isinstance(outputs, dict):
        return outputs, {}
    names = {snake_case(key).removeprefix("expected_"): key for key in outputs}
    named = [names[name] for name in (*_ANSWER_NAMES, "messages") if name in names]
    if not (named or len(outputs) == 1):
        return outputs or None, {}
    chosen = (named or list(outputs))[0]
    return outputs[chosen], {key: value for key, value in outputs.items() if key != chosen}


def _as_expectation(name: str) -> str:
    """Adds the prefix `expected_`, so that the user is warned if no check reads the field."""
    return f"expected_{snake_case(name).removeprefix('expected_')}"


LANGSMITH = Format(
    rank=5,
    recognises=_recognises,
    read=_read,
    title="[LangSmith](#langsmith)",
    recognised_by="`inputs` and `outputs`, or `input_…` and `output_…` columns",
)
