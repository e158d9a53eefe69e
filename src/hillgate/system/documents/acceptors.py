"""Tells quickly that a value fits one of our own JSON Schemas.

jsonschema is slow to import and takes a millisecond a case, so it sees only what is refused here.
A refusal may therefore be wrong, but an acceptance never may.
"""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

Acceptor = Callable[[Any], bool]
Schema = dict[str, Any]

_KEYWORDS = {
    *("description", "$ref", "anyOf", "type", "enum", "minLength", "pattern", "items", "minItems"),
    *("minimum", "exclusiveMinimum", "maximum", "properties", "required", "additionalProperties"),
}


def acceptor(schema: Schema, refs: Mapping[str, Acceptor]) -> Acceptor:
    """`refs` has one for each `$ref`."""
    if not schema.keys() <= _KEYWORDS:
        return lambda _: False
    if schema.keys() - {"description"} == {"$ref"}:
        return refs[schema["$ref"]]
    if "$ref" in schema or "anyOf" in schema:
        return _combined(schema, refs)
    named = schema.get("type", list(_TYPES))
    tests = {
        kind: _TESTS[kind](schema, refs)
        for name in ([named] if isinstance(named, str) else named)
        for kind in _TYPES[name]
        if kind is str or "enum" not in schema
    }
    return lambda value: type(value) in tests and tests[type(value)](value)


def _combined(schema: Schema, refs: Mapping[str, Acceptor]) -> Acceptor:
    key = "$ref" if "$ref" in schema else "anyOf"
    choices = [{key: schema[key]}] if key == "$ref" else schema[key]
    acceptors = [acceptor(choice, refs) for choice in choices]
    accepts_rest = acceptor({k: rule for k, rule in schema.items() if k != key}, refs)

    def accepts(value: Any) -> bool:
        for accepts_choice in acceptors:
            if accepts_choice(value):
                return accepts_rest(value)
        return False

    return accepts


def _text(schema: Schema, _: object) -> Acceptor:
    shortest, choices, pattern = schema.get("minLength", 0), *map(schema.get, ("enum", "pattern"))
    return lambda text: (
        len(text) >= shortest
        and (choices is None or text in choices)
        and (pattern is None or bool(re.search(pattern, text)))
    )


def _number(schema: Schema, _: object) -> Acceptor:
    least, below = (schema.get(rule, -math.inf) for rule in ("minimum", "exclusiveMinimum"))
    most = schema.get("maximum", math.inf)
    return lambda number: bool(least <= number <= most and number > below)


def _list(schema: Schema, refs: Mapping[str, Acceptor]) -> Acceptor:
    if not schema.keys() & {"items", "minItems"}:
        return _anything
    fewest, accepts_item = schema.get("minItems", 0), acceptor(schema.get("items", {}), refs)
    return lambda items: len(items) >= fewest and all(map(accepts_item, items))


def _object(schema: Schema, refs: Mapping[str, Acceptor]) -> Acceptor:
    required, is_open = set(schema.get("required", ())), "additionalProperties" not in schema
    fields = {key: acceptor(rules, refs) for key, rules in schema.get("properties", {}).items()}
    if is_open and not fields:
        return lambda value: bool(value.keys() >= required)

    def accepts(value: dict[str, Any]) -> bool:
        for key, item in value.items():
            if not (fields[key](item) if key in fields else is_open):
                return False
        return value.keys() >= required

    return accepts


def _anything(_: Any) -> bool:
    return True


_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}
_TESTS: dict[type, Callable[[Schema, Mapping[str, Acceptor]], Acceptor]] = {
    str: _text,
    int: _number,
    float: _number,
    list: _list,
    dict: _object,
    **dict.fromkeys((bool, type(None)), lambda *_: _anything),
}
