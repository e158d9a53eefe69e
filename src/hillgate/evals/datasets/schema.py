"""Holds a case to the published schema, and words what is wrong."""

import difflib
import json
import re
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from hillgate.evals.datasets.case_fields import DATASET_SCHEMA
from hillgate.evals.datasets.drafts import Fault

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator, ValidationError

_DEFINITIONS = DATASET_SCHEMA["$defs"]
# Other tools' names for our types. Guessing by spelling would suggest the wrong type.
_OTHER_NAMES = {"equals": "exact_match"}
_DENIALS = {"not", "no", "never", "non", "does", "doesnt"}


def _objects_in(schema: Any) -> Iterator[dict[str, Any]]:
    if isinstance(schema, dict):
        yield schema
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from _objects_in(part)


_PARTS = list(_objects_in(_DEFINITIONS))
_FIELDS = [field for part in _PARTS for field in part.get("properties", {}).items()]
# Of any other text, the schema asks only whether it is empty.
_KEYWORD_FIELDS = {name for name, rules in _FIELDS if rules.keys() & {"enum", "pattern"}}
_RECORDS = {"", *(name for name, rules in _FIELDS if "properties" in rules)}
_BOUND_RULES = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
_BOUNDS = sorted({part[rule] for part in _PARTS for rule in _BOUND_RULES & part.keys()})


class SchemaCheck:
    """jsonschema takes a millisecond a case, so it sees only one valid case of each shape."""

    def __init__(self) -> None:
        self._valid_shapes: set[Hashable] = set()

    def faults(self, case: dict[str, Any]) -> list[Fault]:
        case_shape = shape(case)
        if case_shape in self._valid_shapes:
            return []
        faults = [fault for error in _validator().iter_errors(case) for fault in _explain(error)]
        if not faults:
            self._valid_shapes.add(case_shape)
        return list(dict.fromkeys(faults))


def shape(value: Any, field: str = "") -> Hashable:
    """A cache key: values with equal shapes are all valid, or all invalid, under the schema."""
    kind: Any = type(value)
    if kind is str:
        return value if field in _KEYWORD_FIELDS else not value
    if kind is dict:
        return (*value, *map(shape, value.values(), value)) if field in _RECORDS else dict
    if kind is list:
        return frozenset(map(shape, value))
    if kind in (int, float):
        return kind, bisect_left(_BOUNDS, value), value in _BOUNDS, value % 1 == 0
    return kind, value


@cache
def _validator() -> "Draft202012Validator":
    from jsonschema import Draft202012Validator

    return Draft202012Validator({"$defs": _DEFINITIONS, "$ref": "#/$defs/case"})


def _explain(error: "ValidationError") -> Iterator[Fault]:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.absolute_path)
    place = "".join(steps)
    for key, problem in _problems(error):
        yield Fault(f"{place}.{key}".strip("."), problem)


def _problems(error: "ValidationError") -> list[tuple[str, str]]:
    """Each with the key that it is about, or "" for the value itself."""
    schema: Any = error.schema
    given: Any = error.instance
    known = schema.get("properties", {})
    if error.validator == "required":
        is_for_type = list(error.schema_path)[-2:-1] == ["then"]
        missing = f"missing, but {given['type']} needs one" if is_for_type else "missing"
        keys = (key for key in schema["required"] if key not in given)
        return [(key, f"{missing}. Give {_wanted(known[key])}") for key in keys]
    if error.validator == "additionalProperties":
        keys = (key for key in given if key not in known)
        return [(key, f"no such field here. {_choices(key, known)}") for key in keys]
    if error.validator == "anyOf":
        return [("prompt", "missing. Give the case a prompt, messages or turns.")]
    if error.validator == "enum" and (inverted := _inverted(given, schema["enum"])):
        return [("", f"{_describe(given)} is not known. Use type: {inverted} with not: true.")]
    if error.validator == "enum":
        return [("", f"{_describe(given)} is not known. {_choices(str(given), schema['enum'])}")]
    if list(error.path)[-1:] == ["content"] and isinstance(given, list):
        return [("", "images, audio and files are not supported. Keep only the text.")]
    return [("", f"{_describe(given)} will not do. Give {_wanted(schema)}")]


def _wanted(schema: Any) -> str:
    if "$ref" in schema:
        schema = _DEFINITIONS[schema["$ref"].rpartition("/")[2]]
    if "enum" in schema:
        return f"one of {', '.join(schema['enum'])}."
    return f"{schema['description'][0].lower()}{schema['description'][1:]}"


def _inverted(given: Any, known: list[str]) -> str | None:
    """For a name such as not_regex, gives `regex`, which must be suggested with `not: true`."""
    words = re.split(r"[-_ ]", str(given)[:100])
    rest = [word for word in words if word not in _DENIALS]
    if rest == words:
        return None
    positive = [name for name in known if _DENIALS.isdisjoint(name.split("_"))]
    return _closest("_".join(rest), positive)


def _closest(given: str, known: list[str]) -> str | None:
    if _OTHER_NAMES.get(given) in known:
        return _OTHER_NAMES[given]
    return next(iter(difflib.get_close_matches(given[:100], known, n=1, cutoff=0.7)), None)


def _choices(given: str, known: Iterable[str]) -> str:
    close = _closest(given, list(known))
    return f"Did you mean '{close}'?" if close else f"Use one of {', '.join(known)}."


def _describe(value: Any) -> str:
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list):
        return "a list" if value else "an empty list"
    if isinstance(value, str):
        return f"'{value}'" if value else "empty text"
    return json.dumps(value)
