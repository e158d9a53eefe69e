"""The JSON Schemas that users hold answers to."""

import json
import os
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from hillgate.evals.grading.findings import Service
from hillgate.evals.grading.functions import Code, Function
from hillgate.evals.options import EvalSettings
from hillgate.system import limits
from hillgate.system.errors import CheckError
from hillgate.system.resources import Resources

# A long answer gets the time limit once more for each piece of this size.
_CHARS_FOR_MORE_TIME = 250_000
# The worker keeps its own time. This is for one that has stopped altogether.
_STUCK_SECONDS = 300


class SchemaChecker(Service):
    def __init__(self, _: EvalSettings, resources: Resources) -> None:
        file = Path(__file__).with_name("schema_function.py")
        code = Code(file.read_text(encoding="utf-8"), str(file), sys.path)
        python = [sys.executable]
        self._function = Function(
            "json_schema", code, python, os.environ, resources.in_tree(None, str)
        )

    def misfit(self, schema: Any, answer: str) -> str | None:
        seconds = limits.REGEX_SECONDS * (1 + len(answer) // _CHARS_FOR_MORE_TIME)
        instance = {"schema": schema, "answer": answer, "seconds": seconds}
        result: dict[str, str] = self._function.call([instance], _STUCK_SECONDS)
        if "error" in result:
            raise CheckError(result["error"])
        return result["fault"]

    def close(self) -> None:
        self._function.close()


@lru_cache(maxsize=1024)
def schema_fault(encoded: str) -> str | None:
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
        return f"not a valid JSON Schema ({problem}). Correct that keyword."
    except Exception as error:
        problem = getattr(error, "message", str(error))
        return f"not a valid JSON Schema ({problem}). Check $schema and $id."
    if dangling:
        problem = f"$ref '{dangling}' is not in this schema, and remote ones are never fetched"
        return f"{problem}. Copy its target into $defs."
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
