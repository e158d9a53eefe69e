"""Assertions on answers that should be JSON."""

import json
from typing import Any, NoReturn

from hillgate.documents import fields
from hillgate.errors import CheckError
from hillgate.grading.answer_schemas import SchemaChecker, schema_fault
from hillgate.grading.declaration import Faults, Written, declare
from hillgate.grading.findings import Exchange, Finding
from hillgate.model import Assertion
from hillgate.plumbing import limits

_REMEDY = "Make the prompt or the output parser insist on the format."


@declare(
    "The whole answer is one JSON value. Prose around it, a Markdown fence and `NaN` all fail.",
    remedy=_REMEDY,
    subject="json",
)
def is_json(_: Assertion, exchange: Exchange) -> Finding:
    fault = _fault(exchange.reply.output)
    return Finding(fault is None, fault or "valid JSON", "JSON")


def _bad_schema(assertion: Written, _: Written) -> Faults:
    if problem := schema_fault(json.dumps(assertion["value"])):
        yield "value", problem


@declare(
    "The answer is JSON that fits the schema.",
    value=fields.typed("object", "A JSON Schema, as an object."),
    faults=_bad_schema,
    remedy=_REMEDY,
    subject="json",
    service=SchemaChecker,
)
def json_schema(assertion: Assertion, exchange: Exchange) -> Finding:
    answer = exchange.reply.output
    fault = _fault(answer) or exchange.service(SchemaChecker).misfit(assertion.value, answer)
    return Finding(fault is None, fault or "fits the schema", "JSON that fits the schema")


def _fault(answer: str) -> str | None:
    try:
        # Only the syntax matters here, and int() refuses very long numbers.
        document = json.loads(answer, parse_int=float, parse_constant=_refuse_constant)
    except ValueError as error:
        fenced = answer.lstrip().startswith("```")
        return f"is not JSON: {'it is inside a Markdown code fence' if fenced else error}"
    except RecursionError:
        raise _too_deep() from None
    level: list[Any] = [document]
    for _ in range(limits.NESTING_DEPTH):
        level = [child for node in level for child in _children(node)]
    if any(isinstance(node, dict | list) for node in level):
        raise _too_deep()
    return None


def _children(node: Any) -> Any:
    return node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()


def _refuse_constant(_: str) -> NoReturn:
    raise ValueError("JSON has no NaN or Infinity")


def _too_deep() -> CheckError:
    return CheckError(f"the answer nests deeper than the limit of {limits.NESTING_DEPTH} levels")
