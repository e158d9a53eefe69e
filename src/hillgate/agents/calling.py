"""How a Python function serves as an agent."""

import inspect
import json
from collections.abc import Callable
from typing import Any

_BY_NAME = ("messages", "state", "session_id", "turn")


def call(function: Callable[..., Any], request: dict[str, Any]) -> Any:
    """Passes the prompt, and those parts of a worker's request that the function has names for."""
    try:
        parameters = dict(inspect.signature(function).parameters)
    except ValueError:
        parameters = {}
    named = {
        name: request.get(name)
        for name, parameter in parameters.items()
        if name in _BY_NAME and (name in request or parameter.default is parameter.empty)
    }
    if next(iter(parameters), None) == "messages":
        return function(
            **named, **({"prompt": request["prompt"]} if "prompt" in parameters else {})
        )
    named.pop(next(iter(parameters), ""), None)
    return function(request["prompt"], **named)


def as_reply(result: Any) -> dict[str, Any]:
    """What the function returned, as a worker's reply."""
    if isinstance(result, str):
        return {"output": result}
    if isinstance(result, dict) and ("output" in result or result.get("error")):
        return dict(json.loads(json.dumps(result, default=str)))
    kind = "a dict without 'output'" if isinstance(result, dict) else type(result).__name__
    raise TypeError(f"the function returned {kind}. Return text, or a dict with an 'output'")
