"""Types of field. A description also words the cure for a wrong value: "Give <description>"."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hillgate.system.documents import spelling
from hillgate.system.documents.spelling import Speller
from hillgate.system.documents.tree import settle


class Field(NamedTuple):
    schema: dict[str, Any]
    spell: Speller = settle


def typed(types: str | list[str], description: str, spell: Speller = settle, **rules: Any) -> Field:
    return Field({"description": description, "type": types, **rules}, spell)


def text(description: str, shortest: int = 1) -> Field:
    return typed(["string", "number"], description, spelling.text, minLength=shortest)


def name(description: str) -> Field:
    return text(description)._replace(spell=spelling.name)


def number(description: str, **bounds: float) -> Field:
    return Field({"description": description, "type": "number", **bounds}, spelling.number)


def count(description: str) -> Field:
    return typed("integer", description, spelling.number, minimum=0)


def switch(description: str) -> Field:
    return typed("boolean", f"True or false: {description}", spelling.boolean)


def keyword(*choices: str) -> Field:
    return Field({"enum": list(choices)}, spelling.keyword)


def anything(description: str) -> Field:
    """Any JSON value. In other fields, null means that the field is not there."""
    return Field({"description": description})


def list_of(description: str, item: Field, **rules: Any) -> Field:
    return typed("array", description, spelling.each(item.spell), items=item.schema, **rules)


def one_or_more(description: str, item: Field) -> Field:
    schema = list_of(description, item, minItems=1).schema
    schema = item.schema | schema | {"type": [*item.schema["type"], "array"]}
    return Field(schema, spelling.each(item.spell, otherwise=item.spell))


def record(
    description: str,
    fields: Mapping[str, Field],
    *required: str,
    is_open: bool = False,
    short: Field | None = None,
) -> Field:
    """An object, or in its place a `short` form such as a bare name."""
    schema: dict[str, Any] = {"description": description, "type": "object"}
    if short:
        types = short.schema["type"]
        types = [types] if isinstance(types, str) else types
        schema = short.schema | schema | {"type": [*types, "object"]}
    if required:
        schema["required"] = list(required)
    schema["properties"] = {key: field.schema for key, field in fields.items()}
    if not is_open:
        schema["additionalProperties"] = False
    spellers = {key: field.spell for key, field in fields.items()}
    return Field(schema, spelling.fields(short.spell if short else settle, **spellers))
