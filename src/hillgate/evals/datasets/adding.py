"""Appends cases to a native dataset, and changes nothing that it holds."""

import codecs
import json
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from msgspec import Struct

from hillgate.evals.datasets.assemble import assemble
from hillgate.evals.datasets.cases import make_case
from hillgate.evals.datasets.drafts import CONFIG_DEFAULTS, CaseDraft, FieldError, Json
from hillgate.evals.datasets.formats import open_file, read_opened
from hillgate.evals.datasets.logs.conversations import Conversation, as_case, longest
from hillgate.evals.datasets.schema import SchemaCheck
from hillgate.evals.datasets.source import OpenedFile
from hillgate.results.model import Case
from hillgate.results.storable import Recorder, digest
from hillgate.system.documents import appending, parse_yaml, read_text
from hillgate.system.documents.tree import settle
from hillgate.system.errors import HillgateError
from hillgate.system.files import write_atomically

_EMPTY = {".json": '{"cases": []}\n', ".yaml": "cases: []\n", ".yml": "cases: []\n"}
_LINES = (".jsonl", ".ndjson")


class Addition(Struct):
    added: list[str] = []
    # The ids of the added cases that had a secret taken out.
    redacted: list[str] = []
    # The ids of those whose log held no answer.
    unanswered: list[str] = []
    duplicates: int = 0
    # How many calls or traces are the start of a longer conversation in the log.
    continued: int = 0
    # Why each of the other conversations could not become a case.
    unusable: list[str] = []


def add_conversations(log: Sequence[Conversation], dataset: Path, recorder: Recorder) -> Addition:
    opened, present = open_for_adding(dataset)
    asked = {_asking(recorder.case(case)) for case in present}
    ids = {case.id for case in present}
    addition, entries, schema = Addition(), [], SchemaCheck()
    addition.continued = len(log) - len(conversations := longest(log))
    # Of two that ask the same, the one with an answer is kept.
    for conversation in sorted(conversations, key=lambda each: not each.answer):
        try:
            logged = as_case(conversation)
            entry = recorder.value(logged)
            asking = _asking(_validated(entry, schema))
        except FieldError as error:
            addition.unusable.append(f"{conversation.place}: {error}")
            continue
        if asking in asked:
            addition.duplicates += 1
            continue
        id = unused_id((entry["id"] or "").strip() or f"logged-{asking[:10]}", ids)
        asked.add(asking)
        ids.add(id)
        entries.append(entry | {"id": id})
        addition.added.append(id)
        addition.redacted += [id] * (entry != logged)
        addition.unanswered += [id] * (not conversation.answer)
    if entries:
        append_entries(opened, entries)
    return addition


def append_entries(opened: OpenedFile, entries: list[Json]) -> None:
    _save(opened.path, _with_entries(opened, entries))


def as_appended(
    opened: OpenedFile, entry: Json, assertions: Sequence[Any], fields: Mapping[str, Any]
) -> Case:
    """The case that a run would read, with the file's defaults and these of the config."""
    file = read_opened(open_file(opened.path, _with_entries(opened, [entry])))
    file.fill_in(dict(fields))
    file.defaults[CONFIG_DEFAULTS] = list(assertions)
    return assemble([file])[-1]


def open_for_adding(path: Path) -> tuple[OpenedFile, list[Case]]:
    """The file, which need not exist yet, and its cases."""
    suffix = path.suffix.lower()
    if suffix not in (*_EMPTY, *_LINES) or path.is_dir():
        raise HillgateError(f"Cannot add to {path}. Give one JSON, JSON Lines or YAML file.")
    text = read_text(path) if path.exists() else ""
    if not text.strip():
        text = _EMPTY.get(suffix, "")
    elif suffix in (".yaml", ".yml") and parse_yaml(text, str(path)).data is None:
        text += "\n" * (not text.endswith("\n")) + _EMPTY[suffix]
    opened = open_file(path, text)
    if not opened.entries and (opened.key or opened.is_one_list or not text):
        return opened, []
    file = read_opened(opened)
    if not file.ids_span_files:
        raise HillgateError(
            f"{path} is not in hillgate's own format, but is read as {file.format}. Add to a new "
            "file beside it, and give their folder as the dataset."
        )
    return opened, assemble([file])


def _validated(entry: Json, schema: SchemaCheck) -> Case:
    draft = CaseDraft(entry)
    if case := make_case(draft, "", schema):
        return case
    raise FieldError(*draft.faults[0])


def _asking(case: Case) -> str:
    """A key for finding duplicates. It ignores spacing and the ids of tool calls."""
    earlier = [
        (m["role"], m["content"].split(), [c.get("function") for c in m.get("tool_calls", ())])
        for m in case.earlier
    ]
    asked = (earlier, case.state, [turn.prompt.split() for turn in case.turns])
    return digest(unicodedata.normalize("NFC", json.dumps(asked, ensure_ascii=False)))


def unused_id(id: str, ids: set[str]) -> str:
    return id if id not in ids else next(new for n in count(2) if (new := f"{id}-{n}") not in ids)


def _with_entries(opened: OpenedFile, entries: list[Json]) -> str:
    is_yaml = opened.syntax == "YAML"
    if opened.key or opened.is_one_list:
        append = appending.with_yaml_items if is_yaml else appending.with_json_items
        text = append(opened.text, opened.key, entries)
    else:
        text = (appending.with_yaml_documents if is_yaml else appending.with_json_lines)(
            opened.text, entries
        )
    if _reread(opened.path, text) != [*settle(opened.entries), *entries]:
        raise HillgateError(
            f"Cannot add to {opened.name} without changing what it holds, so it is left as it "
            "was. Add to a new file beside it, and give their folder as the dataset."
        )
    return text


def _reread(path: Path, text: str) -> Any:
    try:
        return settle(open_file(path, text).entries)
    except HillgateError:
        return None


def _save(path: Path, text: str) -> None:
    """Keeps the file's line endings and byte-order mark."""
    before = path.read_bytes() if path.exists() else b""
    mark = codecs.BOM_UTF8 * before.startswith(codecs.BOM_UTF8)
    ending = "\r\n" if b"\r\n" in before else "\n"
    write_atomically(path, mark + text.replace("\n", ending).encode(errors="replace"))
