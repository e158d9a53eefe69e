"""YAML, built from the parser's events.

PyYAML's own loader turns No, 12:30 and dates into other things, keeps only the last of two equal
keys, and puts no bound on nesting or aliases.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from hillgate.system import limits
from hillgate.system.documents.pasting import (
    has_no_break_space,
    refuse_fence,
    refuse_no_break_space,
)
from hillgate.system.documents.tree import Bare, Document, refuse_deep_nesting, too_deep
from hillgate.system.errors import HillgateError

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = {"", "~", "null", "Null", "NULL"}
_NUMBER_OR_BOOLEAN = re.compile(
    r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?|true|True|TRUE|false|False|FALSE"
)
_STANDARD_TAG = re.compile(r"!|tag:yaml.org,2002:(str|int|float|bool|null|map|seq|timestamp)")
_HASH_BEFORE_NUMBER = re.compile(r"(?<=\S) #[0-9]")
# Long text counts as several values, or one aliased page could fill the memory.
_CHARACTERS_PER_NODE = 64


def parse_yaml(text: str, name: str) -> Document:
    builder = _Builder(text, name)
    try:
        found = [(value, line) for value, line in builder.documents() if value is not None]
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", error)
        if "nesting depth" in str(problem):  # libyaml looks ahead, and may see it first.
            raise too_deep(name) from None
        refuse_fence(text, name)
        refuse_no_break_space(text, name)
        raise HillgateError(
            f"{name}{f':{mark.line + 1}' if mark else ''}: not valid YAML ({problem}). Indent "
            "with spaces, and quote text that has ': ' in it or starts with a symbol."
        ) from None
    values = [value for value, _ in found]
    if len(found) > 1:
        refuse_deep_nesting(values, name)
        return Document(values, lambda _: [line for _, line in found], is_stream=True)
    data: Any = values[0] if values else None
    refuse_deep_nesting(data, name)
    lines = builder.item_lines
    return Document(data, lambda key: lines.get(id(data if key is None else data[key]), []))


class _Builder:
    def __init__(self, text: str, name: str) -> None:
        self.events: Iterator[Any] = yaml.parse(text, Loader=_LOADER)
        self.lines = text.split("\n")
        # Unquoted text that ends at one of these places was cut short, as "Order #12" is.
        self.cuts = {
            (number, match.start())
            for number, line in enumerate(self.lines)
            if " #" in line
            for match in _HASH_BEFORE_NUMBER.finditer(line)
        }
        self.name = name
        # The line of each item, keyed by the id() of each list near the top of the document.
        self.item_lines: dict[int, list[int]] = {}
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.nodes = 0
        self.aliased_nodes = 0

    def documents(self) -> Iterator[tuple[Any, int]]:
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                yield self.value(event, depth=0), _line(event)

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event)
        if depth > limits.NESTING_DEPTH:
            raise too_deep(self.name)
        if event.tag and not _STANDARD_TAG.fullmatch(event.tag):
            raise self.fault(event, f"the tag {event.tag} is not supported. Quote the text.")
        nodes_before = self.nodes
        self.nodes += 1
        if isinstance(event, yaml.ScalarEvent):
            value = self.scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self.sequence(depth)
        else:
            value = self.mapping(depth, in_braces=event.flow_style)
        if event.anchor:
            self.anchors[event.anchor] = value, self.nodes - nodes_before
        return value

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            problem = f"*{event.anchor} names no finished &anchor above it. Quote it if it is text."
            raise self.fault(event, problem)
        value, nodes = self.anchors[event.anchor]
        self.nodes += nodes
        self.aliased_nodes += nodes
        if self.aliased_nodes > limits.YAML_ALIAS_NODES:
            limit = f"{limits.YAML_ALIAS_NODES:,} values"
            raise self.fault(event, f"aliases expand past the limit of {limit}. Use fewer.")
        return value

    def scalar(self, event: Any) -> Any:
        text = event.value
        self.nodes += len(text) // _CHARACTERS_PER_NODE
        text.encode()  # Without libyaml, an escape can make half of a character.
        if event.style or (event.tag or "").endswith(("!", ":str")):
            return text
        if self.cuts and (event.end_mark.line, event.end_mark.column) in self.cuts:
            problem = "' #' starts a comment, which cuts this text short. Put the text in quotes."
            raise self.fault(event, problem)
        if has_no_break_space(text):
            self.refuse_broken_key(event)
        if text in _NULLS:
            return None
        return Bare(text) if _NUMBER_OR_BOOLEAN.fullmatch(text) else text

    def refuse_broken_key(self, event: Any) -> None:
        """Refuses a no-break space where a key could start. In a value it may be intended."""
        above, column = event.start_mark.line, event.start_mark.column
        line = "".join(self.lines[above : above + 1])
        if not line[:column].strip(" -") or line[:column].rstrip().endswith(("{", ",")):
            refuse_no_break_space("\n" * above + line[column:][: len(event.value) + 1], self.name)

    def sequence(self, depth: int) -> list[Any]:
        items, lines = [], []
        for event in self.until(yaml.SequenceEndEvent):
            items.append(self.value(event, depth + 1))
            lines.append(_line(event))
        if depth <= 1:
            self.item_lines[id(items)] = lines
        return items

    def mapping(self, depth: int, *, in_braces: bool) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self.until(yaml.MappingEndEvent):
            name = self.value(event, depth + 1)
            if isinstance(name, dict | list):
                raise self.fault(event, "a key must be text. Quote text that starts with {{.")
            key = str(name or getattr(event, "value", ""))
            if key in own:
                raise self.fault(event, f"the key '{key}' appears twice. Merge the two.")
            given = next(self.events)
            value = self.value(given, depth + 1)
            if in_braces and value is None and getattr(given, "value", None) == "":
                cure = "Quote text that starts with {{, or that has a comma and is between braces."
                raise self.fault(event, f"'{key}' has no value. {cure}")
            # Drop a block's last line break, or a not_contains would almost never match.
            if key == "value" and getattr(given, "style", None) in ("|", ">"):
                value = value.removesuffix("\n")
            if key != "<<":
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise self.fault(event, "<< merges mappings only. Give it an alias of one.")
                merged.update((key, source[key]) for key in source if key not in merged)
        return merged | own

    def until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self.events), end):
            yield event

    def fault(self, event: Any, problem: str) -> HillgateError:
        return HillgateError(f"{self.name}:{_line(event)}: {problem}")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
