"""Adds items to a list in JSON or YAML text, and leaves every other character as it is."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from hillgate.system.documents.json_syntax import list_span

# A number that PyYAML does not know for one, such as 1e3, or a rare kind of line break.
_NEEDS_QUOTES = re.compile(r"\A-?[0-9.]+[eE][-+]?[0-9]+\Z|[\x85\u2028\u2029]")


def with_json_lines(text: str, items: Sequence[Any]) -> str:
    return _ended(text) + "".join(f"{_json(item)}\n" for item in items)


def with_json_items(text: str, key: str | None, items: Sequence[Any]) -> str:
    """`key` is the top-level key of the list, or None if the document is the list."""
    opening, closing = list_span(text, key)
    inside = text[opening + 1 : closing]
    end = opening + 1 + len(inside.rstrip())
    outer = _indent_at(text, opening)
    first = re.search(r"\n([ \t]*)\S", inside)
    indent = first[1] if first else f"{outer}  "
    added = ",\n".join(_indented(_json(item, 2), indent) for item in items)
    if inside.strip():
        return f"{text[:end]},\n{added}{text[end:]}"
    return f"{text[:end]}\n{added}\n{outer}{text[closing:]}"


def with_yaml_documents(text: str, items: Sequence[Any]) -> str:
    return _ended(text) + "".join(f"---\n{_yaml(item)}" for item in items)


def with_yaml_items(text: str, key: str | None, items: Sequence[Any]) -> str:
    text = _ended(text)
    events = list(_events_of_list(text, key))
    if not events:
        return text + _yaml(items)
    first, last = events[0], events[-1]
    if len(events) <= 2:
        # An empty list is written as [] or as nothing, and neither can take a dash.
        start, end = first.start_mark.index, last.end_mark.index
        text = text[:start].rstrip(" ") + text[end:]
        at = text.index("\n", len(text[:start].rstrip(" ")) - 1 if key else 0) + 1
        return text[:at] + _indented(_yaml(items), "  " if key else "") + text[at:]
    if first.flow_style:
        end = events[-2].end_mark.index
        return text[:end] + "".join(f", {_json(item)}" for item in items) + text[end:]
    indent = _indent_at(
        text, events[1].start_mark.index if first.anchor else first.start_mark.index
    )
    # A block's end is marked at whatever comes next, which may be far below.
    end = max(e.end_mark.index for e in events if e.end_mark.index > e.start_mark.index)
    # Comments that are indented under the last item belong to it.
    rest = re.compile(rf".*\n({indent} +#.*\n)*").match(text, end - 1)
    at = rest.end() if rest else len(text)
    return text[:at] + _indented(_yaml(items), indent) + text[at:]


def _events_of_list(text: str, key: str | None) -> Iterator[Any]:
    depth, position, wanted = 0, 0, key is None
    level = 0 if key is None else 1
    for event in yaml.parse(text, Loader=yaml.SafeLoader):
        if not isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent):
            continue
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if wanted:
            yield event
            if depth == level:
                return
        elif depth == level and isinstance(
            event, yaml.ScalarEvent | yaml.CollectionEndEvent | yaml.AliasEvent
        ):
            # The top-level mapping's keys and values take turns.
            wanted = position % 2 == 0 and getattr(event, "value", None) == key
            position += 1


class _Readable(yaml.SafeDumper):
    def represent_str(self, text: str) -> yaml.ScalarNode:
        is_block = "\n" in text and not text.endswith("\n")
        style = '"' if _NEEDS_QUOTES.search(text) else "|" if is_block else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Readable.add_representer(str, _Readable.represent_str)


def _yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Readable, sort_keys=False, allow_unicode=True, width=2**31 - 1)


def _json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def _indented(text: str, indent: str) -> str:
    """textwrap would also indent after a rare line break inside a value."""
    return re.sub(r"(?m)^(?=.)", indent, text)


def _ended(text: str) -> str:
    return text if text.endswith("\n") or not text else f"{text}\n"


def _indent_at(text: str, offset: int) -> str:
    line = text[text.rfind("\n", 0, offset) + 1 : offset + 1]
    return line[: len(line) - len(line.lstrip(" \t"))]
