"""Recognises a file's format by its content, and hands it to that format's reader."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from hillgate.datasets import adk, agents_cli, spelling
from hillgate.datasets.adk_criteria import criteria_beside
from hillgate.datasets.drafts import CaseDraft, DatasetFile, Fault, snake_case
from hillgate.datasets.native import read_native
from hillgate.datasets.openai_evals import read_sample
from hillgate.datasets.rows import PROMPT_NAMES, column_name, read_row
from hillgate.datasets.skills import TRIGGER_KEYS, read_skill_eval
from hillgate.documents import parse_yaml, read_text
from hillgate.documents.json_syntax import parse_json
from hillgate.documents.tree import Document
from hillgate.errors import HillgateError
from hillgate.options import OPTIONS
from hillgate.plumbing.text import printable

Reader = Callable[[dict[str, Any]], CaseDraft]

_LIST_KEYS = ("cases", "eval_cases", "evalCases", "evals")
_EVERYDAY_LIST_KEYS = ("tests", "test_cases", "testCases", "examples")
_COMPANION_NAME = re.compile(r"(config|settings|schema)\.\w+$", re.IGNORECASE)
_STARTS_AS_JSON = re.compile(r"\s*[\[{]")
_STARTS_AS_YAML = re.compile(r"(\s|#[^\n]*\n)*(---|- |\w+:\s)")
_CONFIG_KEYS = {*map(snake_case, OPTIONS), "metrics_to_run", "custom_metrics"}
# A native case may have a field of its own that another format also uses.
_ONLY_NATIVE = {"assertions", "expected_route", "messages", "turns"}
_LEGACY_ADK = "ADK legacy list"
_ROWS = "rows"


class NotADataset(HillgateError):
    """A file that belongs beside datasets, such as a config. A folder or glob passes over it."""


def read_file(path: Path, prompt_template: str | None) -> DatasetFile:
    text, name = read_text(path), printable(str(path))
    syntax = _syntax(path.suffix.lower(), text)
    if not text.strip():
        raise _no_cases(name)
    if syntax == "table":
        from hillgate.datasets.table import read_table

        file = read_table(text, name, prompt_template and printable(prompt_template))
    else:
        document = parse_json(text, name) if syntax == "JSON" else parse_yaml(text, name)
        is_lines = syntax == "JSON" and document.is_stream
        file = _read_document(document, path, "JSON Lines" if is_lines else syntax)
    if not file.drafts:
        raise _no_cases(name)
    return file


def _read_document(document: Document, path: Path, syntax: str) -> DatasetFile:
    name, top = printable(str(path)), document.data if isinstance(document.data, dict) else {}
    key, entries, lines = _entries(document, name)
    keys = {key for entry in entries if isinstance(entry, dict) for key in entry}
    format = _format(key, set(map(snake_case, keys)), document, name) or f"native {syntax}"
    if format == _ROWS:
        format = f"{syntax} {_ROWS}"
    file = DatasetFile(name, format, [], faults=_misplaced(top, name) if key else [])
    if format == _LEGACY_ADK:
        entries = [{"data": entries}]
    reader = _reader(file, path)
    stray = Fault("", 'a case is an object with a prompt, such as {"prompt": "Hello"}.')
    file.drafts = [
        reader(entry) if isinstance(entry, dict) else CaseDraft({}, None, [stray], is_refused=True)
        for entry in entries
    ]
    for draft, line in zip(file.drafts, lines, strict=False):
        draft.line = line
    if isinstance(version := spelling.text(top.get("version")), str):
        file.version = version
    return file


def _syntax(suffix: str, text: str) -> str:
    if suffix in (".csv", ".tsv"):
        return "table"
    if suffix in (".yaml", ".yml"):
        return "YAML"
    if suffix in (".json", ".jsonl", ".ndjson") or _STARTS_AS_JSON.match(text):
        return "JSON"
    return "YAML" if _STARTS_AS_YAML.match(text[:10_000]) else "table"


def _entries(document: Document, name: str) -> tuple[str | None, list[Any], list[int]]:
    """The key that the cases are under, the cases, and their lines."""
    data = document.data
    if isinstance(data, list):
        return None, data, document.lines(None)
    if not isinstance(data, dict):
        raise _no_cases(name)
    listed = [key for key in _LIST_KEYS if key in data]
    if not (listed or data.keys() & {*PROMPT_NAMES, "messages", "turns"}):
        listed = [key for key in _EVERYDAY_LIST_KEYS if isinstance(data.get(key), list)]
    if len(listed) > 1:
        raise HillgateError(f"{name} has both {' and '.join(listed)}. Keep the cases under one.")
    _refuse_companion(data, name, has_cases=bool(listed))
    if listed and isinstance(data[listed[0]], list):
        return listed[0], data[listed[0]], document.lines(listed[0])
    if data.keys() & {*PROMPT_NAMES, "messages", "turns"}:
        return None, [data], [1]
    raise _no_cases(name)


def _refuse_companion(top: dict[str, Any], name: str, *, has_cases: bool) -> None:
    keys = set(map(snake_case, top))
    if keys >= {"format", "verdict"} or "eval_case_results" in keys:
        raise NotADataset(f"{name} holds results, not a dataset. Give it as the baseline instead.")
    if keys >= {"prompts", "providers"}:
        raise HillgateError(
            f"{name} is a promptfoo config, and only promptfoo's CSV tests are read. Give those."
        )
    if has_cases or keys & _ONLY_NATIVE:
        return
    if "criteria" in keys and "prompt" not in keys:
        raise NotADataset(f"{name} is an ADK config, not a dataset. Give the evalset beside it.")
    if keys & _CONFIG_KEYS and (keys <= _CONFIG_KEYS or "metrics_to_run" in keys):
        raise NotADataset(f"{name} is a config, not a dataset. Give it with --config instead.")
    if _COMPANION_NAME.search(name):
        raise NotADataset(f"{name} is a config or schema, not a dataset. Give a file with cases.")


def _format(key: str | None, fields: set[str], document: Document, name: str) -> str | None:
    """None for the native format. `fields` are those that any entry has."""
    if key in ("eval_cases", "evalCases"):
        is_adk = fields & {"eval_id", "conversation", "conversation_scenario"}
        return "ADK evalset" if is_adk else "Agents CLI"
    is_asked_our_way = fields & {"prompt", "messages", "turns"}
    if key != "evals" and fields & _ONLY_NATIVE and is_asked_our_way:
        return None
    if key == "evals" or "expectations" in fields:
        return "Agent Skills evals"
    if fields.intersection(TRIGGER_KEYS):
        return "Agent Skills triggers"
    if is_asked_our_way:
        return None
    row_names = {"question", "query", "expected", "expected_route"}
    if "input" in fields and ("ideal" in fields or row_names.isdisjoint(map(column_name, fields))):
        return "OpenAI evals"
    is_one_list = isinstance(document.data, list) and not document.is_stream
    if is_one_list and (format := _legacy_adk_format(fields, name)):
        return format
    return _ROWS if fields.intersection(PROMPT_NAMES) else None


def _legacy_adk_format(fields: set[str], name: str) -> str | None:
    if fields >= {"name", "data"}:
        return "ADK legacy evalset"
    # ADK's turns have no ids or checks of ours, so rows that do are separate cases.
    has_turns = "expected_tool_use" in fields or (
        ("reference" in fields or name.endswith(".test.json"))
        and not fields & {"id", "expected", *_ONLY_NATIVE}
    )
    return _LEGACY_ADK if "query" in fields and has_turns else None


def _reader(file: DatasetFile, path: Path) -> Reader:
    if file.format.startswith("ADK"):
        criteria = criteria_beside(path)
        file.faults += criteria.faults
        is_legacy = "legacy" in file.format
        return partial(adk.read_legacy_case if is_legacy else adk.read_eval_case, criteria=criteria)
    if file.format.startswith("Agent Skills"):
        return read_skill_eval
    if file.format.endswith(_ROWS):
        return read_row
    others = {"Agents CLI": agents_cli.read_eval_case, "OpenAI evals": read_sample}
    return others.get(file.format, read_native)


def _misplaced(top: dict[str, Any], name: str) -> list[str]:
    return [
        f"{name}: {key} at the top of the file applies to no case. Put it on each case."
        for key in ("assertions", "critical", "side_effect_risk")
        if key in top
    ]


def _no_cases(name: str) -> HillgateError:
    return HillgateError(
        f"{name} has no cases. List them under the key 'cases', or as rows below a table's "
        "header. If the file is not a dataset, name the others with a glob."
    )
