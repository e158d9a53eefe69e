"""Assertions on JSON: in an answer, or in the state that an agent reports."""

import contextlib
import functools
import json
from collections.abc import Callable
from typing import Any

from hillgate.evals.grading.answer_schemas import SchemaChecker, schema_fault
from hillgate.evals.grading.declaration import Checker, Faults, Written, declare, has_value
from hillgate.evals.grading.findings import Exchange, Finding, quoted
from hillgate.evals.grading.replies import last_state
from hillgate.results.model import Assertion
from hillgate.system import json_paths
from hillgate.system.documents import fields
from hillgate.system.errors import CheckError
from hillgate.system.json_values import (
    NotJsonError,
    embedded,
    first_difference,
    parsed,
    same,
)

_REMEDY = "Make the prompt or the output parser insist on the format."
_SCHEMA = fields.typed("object", "A JSON Schema, as an object.")


def _of_the_document(check: Callable[[Assertion, Exchange, Any], Finding]) -> Checker:
    """Hands the check the parsed answer, and fails an answer that is not JSON."""

    @functools.wraps(check)
    def checked(assertion: Assertion, exchange: Exchange) -> Finding:
        try:
            document = parsed(exchange.reply.output)
        except NotJsonError as error:
            return Finding(False, str(error), "JSON")
        return check(assertion, exchange, document)

    return checked


def _unquoted(value: Any) -> Any:
    """An object or list that had to be written as text, as in a table's cell."""
    with contextlib.suppress(NotJsonError):
        if isinstance(value, str) and isinstance(document := parsed(value), dict | list):
            return document
    return value


def _bad_schema(key: str) -> Callable[[Written, Written], Faults]:
    def faults(assertion: Written, _: Written) -> Faults:
        if key in assertion and (problem := schema_fault(json.dumps(assertion[key]))):
            yield key, problem

    return faults


def _nothing_to_equal(assertion: Written, turn: Written) -> Faults:
    try:
        if "value" not in assertion:
            parsed(str(turn.get("expected", "")))
    except (NotJsonError, CheckError):
        yield "value", "json_equals has no JSON to compare with. Give a value, or JSON in expected."


def _bad_path(assertion: Written, _: Written) -> Faults:
    if "path" not in assertion:
        yield "path", "missing, but json_path needs one. Give a JSONPath, such as $.status."
    elif problem := json_paths.fault(assertion["path"]):
        yield "path", problem


@declare(
    "The whole answer is one JSON value. Prose around it, a Markdown fence and `NaN` all fail.",
    remedy=_REMEDY,
    subject="json",
    reads_text=True,
)
@_of_the_document
def is_json(*_: Any) -> Finding:
    return Finding(True, "valid JSON", "JSON")


@declare(
    "The answer is JSON that fits the schema.",
    value=_SCHEMA,
    faults=_bad_schema("value"),
    remedy=_REMEDY,
    subject="json",
    service=SchemaChecker,
    reads_text=True,
)
@_of_the_document
def json_schema(assertion: Assertion, exchange: Exchange, _: Any) -> Finding:
    fault = exchange.service(SchemaChecker).misfit(assertion.value, exchange.reply.output)
    return Finding(fault is None, fault or "fits the schema", "JSON that fits the schema")


@declare(
    "The answer is the same JSON as `value`, or else as `expected`.",
    value=fields.anything("Any JSON value."),
    needs_value=False,
    faults=_nothing_to_equal,
    reads_text=True,
)
@_of_the_document
def json_equals(assertion: Assertion, exchange: Exchange, document: Any) -> Finding:
    wanted = _unquoted(assertion.value) if has_value(assertion) else parsed(exchange.reference)
    why = first_difference(wanted, document)
    if why and not exchange.may_quote_from(exchange.reply.output):
        why = "is other JSON"
    return Finding(why is None, why or "is the same JSON", quoted(wanted))


@declare(
    "The answer is JSON that has `path`, with `value` there if one is given.",
    value=fields.anything("Any JSON value."),
    needs_value=False,
    options={"path": fields.name("A JSONPath, such as $.items[0].name.")},
    faults=_bad_path,
    reads_text=True,
)
@_of_the_document
def json_path(assertion: Assertion, exchange: Exchange, document: Any) -> Finding:
    path, wanted = assertion.options["path"], assertion.value
    found = json_paths.find(path, document)
    expected = f"{path} is {quoted(wanted)}" if has_value(assertion) else f"{path} is there"
    if not found:
        return Finding(False, f"has nothing at {path}", expected)
    is_their_list = same(wanted, found) and not json_paths.finds_one_at_most(path)
    if not has_value(assertion) or is_their_list or all(same(wanted, v) for v in found):
        return Finding(True, expected, expected)
    if not exchange.may_quote_from(exchange.reply.output):
        return Finding(False, f"{path} is not {quoted(wanted)}", expected)
    actual = quoted(found if len(found) > 1 else found[0])
    return Finding(False, f"{path} is {actual}, not {quoted(wanted)}", expected, actual)


@declare(
    "Somewhere in the answer is JSON, which has `value` as a subset and fits `schema`, if given.",
    value=fields.anything("Any JSON value."),
    needs_value=False,
    options={"schema": _SCHEMA},
    faults=_bad_schema("schema"),
    looks_for="presence",
    remedy=_REMEDY,
    subject="json",
    service=SchemaChecker,
    reads_text=True,
)
def contains_json(assertion: Assertion, exchange: Exchange) -> Finding:
    wanted, schema = _unquoted(assertion.value), assertion.options.get("schema")
    expected = "JSON" + f" with {quoted(wanted)}" * has_value(assertion)
    expected += " that fits the schema" * (schema is not None)
    checker = exchange.service(SchemaChecker)

    def fits(value: Any) -> bool:
        if has_value(assertion) and not same(wanted, value, extra_keys=True):
            return False
        return schema is None or not checker.misfit(schema, json.dumps(value))

    texts = exchange.searched(is_wanted=True)
    found = any(fits(value) for text in texts for value in embedded(text))
    return Finding(found, f"contains {'' if found else 'no '}{expected}", expected)


@declare(
    "`value` is a subset of the `state` that the agent reported last.",
    value=fields.typed("object", "The part of the state to expect, as an object."),
    faults=lambda written, _: [] if written["value"] else [("value", "empty. Name some state.")],
    remedy="Find the tool call that should have changed the state, or the one that should not.",
)
def end_state(assertion: Assertion, exchange: Exchange) -> Finding:
    state = last_state(exchange.so_far)
    if state is None:
        raise CheckError(
            'the agent does not report its state; use protocol jsonl and reply with "state"'
        )
    why = first_difference(assertion.value, state, extra_keys=True, place="state")
    why = why or _not_emptied(assertion.value, state, "state")
    if why and not exchange.may_quote_from(quoted(state)):
        why = "ends in another state"
    return Finding(why is None, why or "ends in this state", quoted(assertion.value))


def _not_emptied(wanted: Any, state: Any, place: str) -> str | None:
    """`{refunds: {}}` must mean "no refunds", though as a subset it would match any."""
    if not isinstance(wanted, dict):
        return None
    if state and not wanted:
        return f"{place} is {quoted(state)}, not empty"
    inside = (_not_emptied(item, state[key], f"{place}.{key}") for key, item in wanted.items())
    return next(filter(None, inside), None)
