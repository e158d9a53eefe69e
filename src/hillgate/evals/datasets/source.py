"""A dataset file taken apart, and what a format declares in order to recognise and read one."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from hillgate.evals.datasets.drafts import CaseDraft, DatasetFile, Fault, snake_case
from hillgate.evals.grading.scripts import Scripts
from hillgate.system.documents import parse_yaml, read_text, spelling
from hillgate.system.documents.json_syntax import parse_json
from hillgate.system.documents.tree import Document
from hillgate.system.errors import HillgateError
from hillgate.system.text import printable

PROMPT_NAMES = ("prompt", "input", "question", "query")
# A native case may have a field of its own that another format also uses.
ONLY_NATIVE = {"assertions", "expected_route", "messages", "turns"}
GOOGLE_KEYS = ("eval_cases", "evalCases")
_EVERYDAY_LIST_KEYS = ("tests", "test_cases", "testCases", "examples")
_OTHER_PROMPT_NAMES = {"user_input", "inputs", "vars"}
_NEVER_CASES = {"evaluators", "default_assertions", "assertions", "providers", "tags"}
_COMPANION_NAME = re.compile(r"(config|settings|schema)\.\w+$", re.IGNORECASE)
_STARTS_AS_JSON = re.compile(r"\s*[\[{]")
_STARTS_AS_YAML = re.compile(r"(\s|#[^\n]*\n)*(---|- |\w+:\s)")
# A config that does anything says what to run or how to grade it.
# A prompt on a line of a .txt may start as JSON or YAML does, as in "Translate: hello".
_STARTS_AS_DATA = re.compile(r'[\s\[]*\{\s*"|(.*\n){0,9}?(cases: *\n|- (id|prompt): )')
_CONFIG_KEYS = {"dataset", "command", "agent_url", "agent_function", "defaults", "judge_url"}
_METRIC_KEYS = {"metrics", "metrics_to_run", "custom_metrics"}
_STRAY = Fault("", 'a case is an object with a prompt, such as {"prompt": "Hello"}.')


class NotADataset(HillgateError):
    """A file that belongs beside datasets, such as a config. A folder or glob passes over it."""


class NoHeader(HillgateError):
    """A table in which no row names a prompt column."""


class OpenedFile(Struct, dict=True):
    path: Path
    name: str
    text: str
    # JSON, JSON Lines, YAML or table. A table has no entries until its format reads it.
    syntax: str
    # The prompt-template option as it was given, which may name a file.
    template_option: str | None
    top: dict[str, Any] = {}
    # The key of `top` that the entries are under.
    key: str | None = None
    entries: list[Any] = []
    lines: list[int] = []
    # The whole file is one list, rather than an object or a stream of values.
    is_one_list: bool = False
    # Why there are no entries. A format may still find cases, as in other files.
    refusal: HillgateError | None = None
    # Runs promptfoo's prompt functions. Without it, a description stands in for each prompt.
    scripts: Scripts | None = None

    @cached_property
    def prompt_template(self) -> str | None:
        if not (option := self.template_option) or "{{" in option:
            return option
        name = option.removeprefix("file://")
        # os.path answers False where Path raises, as for a name that is too long.
        return read_text(Path(name)).strip() if os.path.isfile(name) else option  # noqa: PTH113

    @cached_property
    def fields(self) -> set[str]:
        """The names of all the entries' fields, in snake case."""
        keys = {key for entry in self.entries if isinstance(entry, dict) for key in entry}
        return set(map(snake_case, keys))

    @property
    def around(self) -> dict[str, Any]:
        """The top-level keys beside the cases. A file that is one case has none."""
        is_one_case = self.key is None and bool(self.entries)
        return {} if is_one_case else {k: v for k, v in self.top.items() if k != self.key}

    @property
    def is_plain_list(self) -> bool:
        """False under a key that only Agent Skills or Google's tools use."""
        return self.key not in ("evals", *GOOGLE_KEYS)

    @property
    def asks_natively(self) -> bool:
        return bool(self.fields & {"prompt", "messages", "turns"})

    @property
    def has_everyday_prompt(self) -> bool:
        """Whether the prompt has a common name. Other fields then identify no tool's format."""
        is_googles = self.key in GOOGLE_KEYS or self.fields >= {"name", "data"}
        return is_googles or self.asks_natively or not self.fields.isdisjoint(PROMPT_NAMES)

    def read_each(self, format: str, read: Callable[[dict[str, Any]], CaseDraft]) -> DatasetFile:
        drafts = [
            read(entry) if isinstance(entry, dict) else CaseDraft({}, None, [_STRAY], True)
            for entry in self.entries
        ]
        for draft, line in zip(drafts, self.lines, strict=False):
            draft.line = line
        file = DatasetFile(self.name, format, drafts)
        if isinstance(version := spelling.text(self.top.get("version")), str):
            file.version = version
        return file


class Format(Struct, frozen=True):
    # Of the formats that recognise a file, the one with the lowest rank reads it.
    rank: int
    recognises: Callable[[OpenedFile], bool]
    read: Callable[[OpenedFile], DatasetFile]
    # Its row of the reference table, in Markdown.
    title: str
    recognised_by: str
    # Top-level keys that always hold the cases.
    list_keys: tuple[str, ...] = ()


def take_apart(
    path: Path, text: str, list_keys: Sequence[str], prompt_template: str | None
) -> OpenedFile:
    name = printable(str(path))
    syntax = _syntax(path.suffix.lower(), text)
    source = OpenedFile(path, name, text, syntax, prompt_template and printable(prompt_template))
    if not text.strip():
        source.refusal = no_cases(name)
    elif syntax != "table":
        document = parse_json(text, name) if syntax == "JSON" else parse_yaml(text, name)
        source.syntax = "JSON Lines" if syntax == "JSON" and document.is_stream else syntax
        source.top = document.data if isinstance(document.data, dict) else {}
        source.is_one_list = isinstance(document.data, list) and not document.is_stream
        try:
            source.key, source.entries, source.lines = _entries(document, list_keys, name)
        except HillgateError as error:
            source.refusal = error
    return source


def _syntax(suffix: str, text: str) -> str:
    if suffix in (".csv", ".tsv", ".xlsx") or (
        suffix == ".txt" and not _STARTS_AS_DATA.match(text)
    ):
        return "table"
    if suffix in (".yaml", ".yml"):
        return "YAML"
    if suffix in (".json", ".jsonl", ".ndjson") or _STARTS_AS_JSON.match(text):
        return "JSON"
    return "YAML" if _STARTS_AS_YAML.match(text[:10_000]) else "table"


def _entries(
    document: Document, list_keys: Sequence[str], name: str
) -> tuple[str | None, list[Any], list[int]]:
    """The key that the cases are under, the cases, and their lines."""
    data = document.data
    if isinstance(data, list):
        return None, data, document.lines(None)
    if not isinstance(data, dict):
        raise no_cases(name)
    is_one_case = bool(data.keys() & {*PROMPT_NAMES, "messages", "turns"})
    listed = [key for key in list_keys if key in data]
    if not (listed or is_one_case):
        listed = [key for key in _EVERYDAY_LIST_KEYS if isinstance(data.get(key), list)]
    _refuse_companion(data, name, has_cases=bool(listed))
    if not (listed or is_one_case):
        # It may be a JSON Lines file with one line, whose prompt has another tool's name.
        is_one_case = bool(data.keys() & _OTHER_PROMPT_NAMES)
        listed = [] if is_one_case else _other_lists(data)
    if len(listed) > 1:
        raise HillgateError(f"{name} has both {' and '.join(listed)}. Keep the cases under one.")
    if listed and isinstance(data[listed[0]], list):
        return listed[0], data[listed[0]], document.lines(listed[0])
    if is_one_case:
        return None, [data], [1]
    if listed and data[listed[0]] is None:
        return listed[0], [], []
    raise no_cases(name)


def _other_lists(top: dict[str, Any]) -> list[str]:
    """The keys of the lists that hold something to ask, or else of a sole list."""
    lists = {
        key: value
        for key, value in top.items()
        if isinstance(value, list) and value and snake_case(key) not in _NEVER_CASES
    }
    likely = [key for key, value in lists.items() if looks_like_a_case(value[0])]
    return likely or list(lists) * (len(lists) == 1)


def looks_like_a_case(item: Any) -> bool:
    asking = {*PROMPT_NAMES, *_OTHER_PROMPT_NAMES, "messages", "turns"}
    return isinstance(item, dict) and not asking.isdisjoint(map(snake_case, item))


def _refuse_companion(top: dict[str, Any], name: str, *, has_cases: bool) -> None:
    keys = set(map(snake_case, top))
    if keys >= {"format", "verdict"} or "eval_case_results" in keys:
        raise NotADataset(f"{name} holds results, not a dataset. Give it as the baseline instead.")
    if has_cases or keys & ONLY_NATIVE:
        return
    if "criteria" in keys and "prompt" not in keys:
        raise NotADataset(f"{name} is an ADK config, not a dataset. Give the evalset beside it.")
    if "metrics_to_run" in keys or (keys & (_CONFIG_KEYS | _METRIC_KEYS) and not _may_ask(top)):
        raise NotADataset(f"{name} is a config, not a dataset. Give it with --config instead.")
    if _COMPANION_NAME.search(name):
        raise NotADataset(f"{name} is a config or schema, not a dataset. Give a file with cases.")


def _may_ask(top: dict[str, Any]) -> bool:
    """Whether a file is a case, or has a list that may be of cases."""
    lists = [v for k, v in top.items() if isinstance(v, list) and snake_case(k) not in _METRIC_KEYS]
    has_objects = any(isinstance(item, dict) for items in lists for item in items)
    return has_objects or looks_like_a_case(top) or isinstance(top.get("dataset"), list)


def no_cases(name: str) -> HillgateError:
    return HillgateError(
        f"{name} has no cases. List them under the key 'cases', or as rows below a table's "
        "header. If the file is not a dataset, name the others with a glob."
    )
