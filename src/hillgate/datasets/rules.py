"""What the schema cannot say about an assertion."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from hillgate.datasets.drafts import Fault
from hillgate.plumbing.patterns import compile_pattern, is_simple

_NEED_EXPECTED = {
    "min_token_overlap",
    "min_semantic_similarity_proxy",
    "min_semantic_similarity",
    "rouge",
    "rouge1",
    "rouge2",
    "bleu",
}


def assertion_fault(assertion: dict[str, Any], turn: dict[str, Any]) -> Fault | None:
    """For an assertion that the schema accepts."""
    kind, value = assertion["type"], assertion.get("value")
    if kind == "regex":
        return None if is_simple(assertion["value"]) else _pattern_fault(assertion["value"])
    if kind == "json_schema":
        return _schema_fault(json.dumps(value))
    if kind == "exact_match" and value is None and "expected" not in turn:
        return Fault("value", "exact_match has nothing to match. Give a value, or expected.")
    if kind == "route" and value is None and "expected_route" not in turn:
        return Fault("value", "route has nothing to match. Give a value, or expected_route.")
    if kind in _NEED_EXPECTED and "expected" not in turn:
        return Fault("type", f"{kind} compares the answer with expected. Give expected too.")
    if kind == "tool_trajectory" and "threshold" in assertion and not assertion.get("average"):
        return Fault("threshold", "one turn either matches or not. Set average: true as well.")
    return None


def _pattern_fault(pattern: str) -> Fault | None:
    try:
        compile_pattern(pattern)
    # Some malformed patterns raise KeyError or RecursionError, not regex.error.
    except Exception as error:
        cure = "Simplify it, or put a backslash before a symbol that is meant literally."
        return Fault("value", f"the pattern does not compile ({error}). {cure}")
    return None


@lru_cache(maxsize=1024)
def _schema_fault(encoded: str) -> Fault | None:
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry, Resource
    from referencing.jsonschema import DRAFT202012

    schema = json.loads(encoded)
    try:
        Draft202012Validator({"type": "string"}).validate(schema.get("$schema", ""))
        validators.validator_for(schema, Draft202012Validator).check_schema(schema)
        root = Resource.from_contents(schema, DRAFT202012)
        dangling = next(_dangling(root, Registry().resolver_with_root(root)), None)
    except SchemaError as error:
        problem = f"at {error.json_path}, {error.message}"
        return Fault("value", f"not a valid JSON Schema ({problem}). Correct that keyword.")
    except Exception as error:
        problem = getattr(error, "message", str(error))
        return Fault("value", f"not a valid JSON Schema ({problem}). Check $schema and $id.")
    if dangling:
        problem = f"$ref '{dangling}' is not in this schema, and remote ones are never fetched"
        return Fault("value", f"{problem}. Copy its target into $defs.")
    return None


def _dangling(resource: Any, resolver: Any) -> Iterator[str]:
    from referencing.exceptions import Unresolvable

    for keyword in ("$ref", "$dynamicRef") if isinstance(resource.contents, dict) else ():
        try:
            resolver.lookup(resource.contents.get(keyword, "#"))
        except Unresolvable:
            yield resource.contents[keyword]
    for inner in resource.subresources():
        yield from _dangling(inner, resolver.in_subresource(inner))
