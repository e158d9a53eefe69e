"""Gives values their plain form: 42 is text where text is meant, and yes is true."""

import json
import re
from collections.abc import Callable
from typing import Any

from hillgate.system import values
from hillgate.system.documents.tree import settle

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


def name(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else text(value)


def keyword(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else text(value)


def route(value: Any) -> Any:
    return _TRIGGERED.get(value.lower(), value) if isinstance(value := name(value), str) else value


def unpacked(value: Any) -> Any:
    """The JSON that a text holds, as a table's cell or a call's arguments may."""
    try:
        return json.loads(value, parse_constant=str)
    except (TypeError, ValueError, RecursionError):
        return value


def each(spell: Speller, otherwise: Speller = settle) -> Speller:
    return lambda value: list(map(spell, value)) if type(value) is list else otherwise(value)


def fields(otherwise: Speller = settle, /, **spellers: Speller) -> Speller:
    """Spells an object's fields and drops its nulls. Other values go to `otherwise`."""

    def spell(value: Any) -> Any:
        if type(value) is not dict:
            return otherwise(value)
        return {k: spellers.get(k, settle)(v) for k, v in value.items() if v is not None}

    return spell
