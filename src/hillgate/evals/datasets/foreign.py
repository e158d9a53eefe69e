"""Takes apart other tools' files, in which a key is snake_case or camelCase and null is unset."""

import json
from collections.abc import Callable, Collection
from typing import Any

from hillgate.evals.datasets.drafts import CaseDraft, FieldError, snake_case
from hillgate.system.documents import spelling
from hillgate.system.documents.tree import settle


class Node:
    """An object in such a file. A field of the wrong kind raises a FieldError that names it."""

    def __init__(self, fields: Any, place: str = "") -> None:
        if not isinstance(fields, dict):
            raise FieldError(place, "this must be an object with named fields. Check its brackets.")
        self.fields: dict[str, Any] = fields
        self.place = place

    def get(self, name: str) -> Any:
        if name in self.fields:
            return self.fields[name]
        return next((v for key, v in self.fields.items() if snake_case(key) == name), None)

    def has(self, *names: str) -> bool:
        return any(self.get(name) is not None for name in names)

    def text(self, name: str) -> str | None:
        value = spelling.text(self.get(name))
        if value is None or isinstance(value, str):
            return value
        raise self.error(name, "this must be text. Put it in quotes.")

    def items(self, name: str) -> list[Any]:
        if isinstance(value := self.get(name), list | None):
            return value or []
        raise self.error(name, "this must be a list. Put it in square brackets.")

    def child(self, name: str) -> "Node":
        """The object under a key, which is empty if the key is unset."""
        return Node(self.get(name) if self.has(name) else {}, self._place_of(name))

    def children(self, name: str) -> list["Node"]:
        place = self._place_of(name)
        return [Node(item, f"{place}[{n}]") for n, item in enumerate(self.items(name))]

    def error(self, name: str, problem: str) -> FieldError:
        return FieldError(self._place_of(name), problem)

    def _place_of(self, name: str) -> str:
        return f"{self.place}.{name}".strip(".")


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    text = spelling.text(value)
    return text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)


# Fills in the native fields of one entry.
Translator = Callable[[Node, dict[str, Any]], None]


def translate(
    entry: dict[str, Any], translator: Translator, *, id_key: str, known: Collection[str] = ()
) -> CaseDraft:
    """Fields other than the id and the `known` ones are kept as the user's own."""
    node = Node(entry)
    extra = {k: settle(v) for k, v in entry.items() if snake_case(k) not in (id_key, *known)}
    draft = CaseDraft({"id": node.get(id_key), **_our_marks(node)}, extra)
    try:
        translator(node, draft.fields)
    except FieldError as error:
        draft.faults.append(error.fault)
        draft.is_refused = True
    if "assertions" not in known and _are_our_assertions(added := node.get("assertions")):
        draft.fields["assertions"] = [*draft.fields.get("assertions", ()), *added]
    return draft


def _are_our_assertions(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(a, dict) and "type" in a for a in value)


def _our_marks(entry: Node) -> dict[str, Any]:
    """hillgate's marks work in any format. Tags of another shape are the user's own."""
    marks = {
        name: entry.get(name)
        for name in (
            "critical",
            "side_effect_risk",
            "actual",
            "known_failure",
            "repeats",
            "min_passes",
            "stubs",
        )
    }
    tags = entry.get("tags")
    listed = tags if isinstance(tags, list) else [tags]
    if all(isinstance(tag, str) and tag.strip() for tag in listed):
        marks["tags"] = tags
    return marks
