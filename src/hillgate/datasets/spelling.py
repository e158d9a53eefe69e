"""Gives native fields their plain form: 42 is text where text is meant, and yes is true."""

import json
import re
from collections.abc import Callable
from typing import Any

from hillgate.documents.tree import settle
from hillgate.plumbing import values

# A speller leaves what it does not understand, for the schema to refuse.
Speller = Callable[[Any], Any]

_DECIMAL = re.compile(r"[-+]?([0-9]{1,99}\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_TRIGGERED = {"true": True, "yes": True, "false": False, "no": False}


def text(value: Any) -> Any:
    if type(value) is str:
        return value
    if isinstance(value, int | float):
        return json.dumps(value)
    return str(value) if isinstance(value, str) else settle(value)


def number(value: Any) -> Any:
    if isinstance(value, str) and _DECIMAL.fullmatch(value.strip()):
        return int(value) if value.strip().isdigit() else float(value)
    return settle(value)


def boolean(value: Any) -> Any:
    try:
        return values.boolean(value)
    except ValueError:
        return settle(value)


def _name(value: Any) -> Any:
    return value.strip() if isinstance(value := text(value), str) else value


def _keyword(value: Any) -> Any:
    return value.lower() if isinstance(value := _name(value), str) else value


def _route(value: Any) -> Any:
    name = _name(value)
    return _TRIGGERED.get(name.lower(), name) if isinstance(name, str) else name


def _tags(value: Any) -> Any:
    return list(values.words(value)) if isinstance(value, str) else _each(_name)(value)


def _each(spell: Speller) -> Speller:
    return lambda value: list(map(spell, value)) if type(value) is list else settle(value)


def _fields(otherwise: Speller = settle, /, **spellers: Speller) -> Speller:
    """Spells an object's fields and drops its nulls. `otherwise` takes what is no object."""

    def spell(value: Any) -> Any:
        if type(value) is not dict:
            return otherwise(value)
        return {k: spellers.get(k, settle)(v) for k, v in value.items() if v is not None}

    return spell


def _texts(value: Any) -> Any:
    return list(map(text, value)) if type(value) is list else text(value)


_call = _fields(_name, name=_name)
_TEXT_TYPES = ("contains", "not_contains", "icontains", "regex", "rubric")
_VALUE_BY_TYPE: dict[str, Speller] = {
    "exact_match": _texts,
    "route": _route,
    "json_schema": settle,
    "tool_trajectory": _each(_call),
    **dict.fromkeys(["tool_called", "tool_not_called"], _name),
    **dict.fromkeys(_TEXT_TYPES, text),
}
# A type of assertion, the type of its value, and its number of fields.
_PLAIN = {
    *((kind, str, 2) for kind in (*_TEXT_TYPES, "exact_match")),
    *((kind, float, 2) for kind in ("min_token_overlap", "min_semantic_similarity_proxy")),
    *((kind, type(None), 1) for kind in ("exact_match", "route", "is_json")),
}
_settings = _fields(
    type=_keyword,
    value=lambda value: value,
    severity=_keyword,
    threshold=number,
    name=_name,
    order=_keyword,
    args=_keyword,
    average=boolean,
)


def _assertion(value: Any) -> Any:
    # The commonest assertions are plain already, and a large dataset has many.
    is_typed = type(value) is dict and type(value.get("type")) is str
    if is_typed and (value["type"], type(value.get("value")), len(value)) in _PLAIN:
        return value
    assertion = _settings(value)
    if type(assertion) is dict and "value" in assertion:
        spell = _VALUE_BY_TYPE.get(str(assertion.get("type")), number)
        assertion["value"] = spell(assertion["value"])
    return assertion


def _content(value: Any) -> Any:
    """A chat message's content may be a list of parts, which is text if each part is."""
    if type(value) is list and all(type(p) is dict and type(p.get("text")) is str for p in value):
        return "".join(part["text"] for part in value)
    return text(value)


_said = _fields(role=_keyword, content=_content)


def _message(value: Any) -> Any:
    message = _said(value)
    return {"content": ""} | message if type(value) is dict and "tool_calls" in value else message


_TURN: dict[str, Speller] = {
    "prompt": text,
    "expected": text,
    "expected_route": _route,
    "assertions": _each(_assertion),
    "actual": _fields(
        text,
        output=text,
        tool_calls=_each(_call),
        route=_route,
        usage=_fields(input_tokens=number, output_tokens=number, total_tokens=number),
        latency_seconds=number,
    ),
}
_CASE = _TURN | {
    "id": _name,
    "messages": _each(_message),
    "turns": _each(_fields(**_TURN)),
    "state": settle,
    "critical": boolean,
    "tags": _tags,
    "side_effect_risk": _keyword,
}
TURN_FIELDS = frozenset(_TURN)
CASE_FIELDS = frozenset(_CASE)
spell_case = _fields(**_CASE)
