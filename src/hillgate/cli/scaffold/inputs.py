"""Reads a graph's or a crew's inputs from the place where the project itself calls it."""

import ast
import datetime
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from hillgate.agents.frameworks.shared import PLAIN_FIELDS, PROMPT_MARK, USER_FIELDS

_TEXT_FIELDS = PLAIN_FIELDS + USER_FIELDS
_CALLS = re.compile(r"(?P<agent>.+)\.(a?invoke|a?stream|(?P<of_crew>a?kickoff(_async)?))")
# CrewAI's project template passes it, and most crews keep that.
_THIS_YEAR = re.compile(r"\.(now|today)\(\)\.year")


def inputs_given_to(name: str, tree: ast.Module) -> dict[str, Any] | None:
    """The call's constants, and a mark on the prompt's input. None if there is no call."""
    assigned: dict[str, ast.expr] = {}
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.Call))
    for node in sorted(nodes, key=lambda node: node.lineno):
        if isinstance(node, ast.Assign):
            assigned[ast.unparse(node.targets[0])] = node.value
            continue
        for given in _first_arguments(name, node, assigned):
            if isinstance(given := assigned.get(ast.unparse(given), given), ast.Dict):
                pairs = zip(given.keys, given.values, strict=True)
                return _as_state({str(k.value): v for k, v in pairs if isinstance(k, ast.Constant)})
    return None


def _first_arguments(
    name: str, call: ast.Call, assigned: dict[str, ast.expr]
) -> Iterator[ast.expr]:
    parts = [call.func, *call.args, *(keyword.value for keyword in call.keywords)]
    # The method may itself be an argument, as in to_thread(graph.invoke, inputs).
    for method, given in pairwise(parts[:3]):
        if isinstance(method, ast.Attribute) and (match := _CALLS.fullmatch(ast.unparse(method))):
            agent = ast.unparse(assigned.get(match["agent"], method.value))
            if match["of_crew"] or name in (match["agent"], agent.removeprefix("await ")):
                yield given


def _as_state(given: dict[str, ast.expr]) -> dict[str, Any]:
    state: dict[str, Any] = {}
    for name, value in given.items():
        if _THIS_YEAR.search(ast.unparse(value)):
            state[name] = str(datetime.date.today().year)
        elif _is_json(value):
            state[name] = ast.literal_eval(value)
    has_messages = "messages" in given and state.pop("messages", None) != []
    texts = [name for name in given if isinstance(state.get(name, ""), str) and name != "messages"]
    if has_messages:
        texts = [name for name in texts if name in _TEXT_FIELDS]
    # A usual name comes first, and then what the project takes from its user.
    texts.sort(key=lambda name: (name not in _TEXT_FIELDS, name in state, "year" in name))
    return state | dict.fromkeys(texts[:1], PROMPT_MARK)


def _is_json(value: ast.expr) -> bool:
    match value:
        case ast.Constant(constant):
            return isinstance(constant, str | int | float | None)
        case ast.List(items):
            return all(map(_is_json, items))
        case ast.Dict(keys, values):
            return all(part is not None and _is_json(part) for part in (*keys, *values))
    return False
