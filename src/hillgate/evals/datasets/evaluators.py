"""The evaluators of pydantic-evals as our assertions."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import msgspec

from hillgate.evals.datasets.drafts import FieldError, Json
from hillgate.evals.datasets.foreign import Node
from hillgate.evals.datasets.references import equality_check
from hillgate.system.documents import spelling


def translate_evaluators(owner: Node, expected: Any) -> list[Json]:
    """`expected` is the expected_output of the case that they are for."""
    checks = []
    for n, written in enumerate(owner.items("evaluators")):
        place = f"{owner.place}.evaluators[{n}]".lstrip(".")
        name, given = _split(written)
        if name == "EqualsExpected":
            checks += [] if expected is None else [equality_check(expected)]
        elif name in _EVALUATORS:
            first, translate = _EVALUATORS[name]
            checks += translate(Node(given if isinstance(given, dict) else {first: given}, place))
        else:
            known = ", ".join(sorted([*_EVALUATORS, "EqualsExpected"]))
            problem = f"the evaluator {name or 'here'} is not supported"
            raise FieldError(place, f"{problem}. Use one of {known}, or a python check.")
    return checks


def names_an_evaluator(listed: Any) -> bool:
    names = [_split(written)[0] for written in listed] if isinstance(listed, list) else []
    return any(name == "EqualsExpected" or name in _EVALUATORS for name in names)


def _split(written: Any) -> tuple[str, Any]:
    """An evaluator is a name, or one name with its first argument or its named arguments."""
    if isinstance(written, dict) and len(written) == 1:
        return next(iter(written.items()))
    return written if isinstance(written, str) else "", None


def _equals(given: Node) -> list[Json]:
    if not given.has("value"):
        raise given.error("value", "missing. Give what the answer must equal.")
    return [equality_check(given.get("value")) | {"value": given.get("value")}]


def _contains(given: Node) -> list[Json]:
    if isinstance(given.get("value"), dict):
        return [{"type": "contains_json", "value": given.get("value")}]
    ignores_case = spelling.boolean(given.get("case_sensitive")) is False
    return [{"type": "icontains" if ignores_case else "contains", "value": given.text("value")}]


def _is_instance(given: Node) -> list[Json]:
    # An answer is always text.
    if given.text("type_name") == "str":
        return []
    raise given.error("type_name", "IsInstance can only be str here. Use a json_schema check.")


def _max_duration(given: Node) -> list[Json]:
    seconds = spelling.number(given.get("seconds"))
    try:
        if isinstance(seconds, str):
            seconds = msgspec.convert(seconds, timedelta).total_seconds()
    except msgspec.ValidationError:
        raise given.error("seconds", "this will not do. Give a number.") from None
    return [{"type": "max_latency_seconds", "value": seconds}]


def _tool_correctness(given: Node) -> list[Json]:
    names = given.items("expected_tools")
    called = {"type": "tool_trajectory", "value": names, "order": "any_order", "args": "ignore"}
    if spelling.boolean(given.get("allow_extra")) is True:
        return [called] if names else []
    return [called] * bool(names) + [{"type": "max_tool_calls", "value": len(names)}]


def _argument_correctness(given: Node) -> list[Json]:
    if given.text("match_mode") == "exact":
        raise given.error("match_mode", "only subset is supported. Remove this.")
    arguments = given.child("expected_arguments").fields
    return [{"type": "tool_called", "value": given.text("tool_name"), "arguments": arguments}]


def _plain(first: str, kind: str) -> tuple[str, Callable[[Node], list[Json]]]:
    return first, lambda given: [{"type": kind, "value": given.get(first)}]


# Each with the name of its first argument.
_EVALUATORS = {
    "Equals": ("value", _equals),
    "Contains": ("value", _contains),
    "IsInstance": ("type_name", _is_instance),
    "MaxDuration": ("seconds", _max_duration),
    "LLMJudge": _plain("rubric", "rubric"),
    "GEval": _plain("criteria", "rubric"),
    "MaxToolCalls": _plain("max_calls", "max_tool_calls"),
    "ToolCorrectness": ("expected_tools", _tool_correctness),
    "ArgumentCorrectness": ("tool_name", _argument_correctness),
}
