"""How a Python function serves as an agent.

As a script, this is the worker for `agent-function`. It then runs in the user's Python, where only
the standard library is sure to be.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import json
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

NOT_LOADED = "not_loaded"
_BY_NAME = ("prompt", "messages", "state", "session_id", "turn")


def call(function: Callable[..., Any], request: dict[str, Any]) -> Any:
    """Passes the prompt, and those parts of a worker's request that the function has names for."""
    try:
        parameters = dict(inspect.signature(function).parameters)
    except ValueError:
        parameters = {}
    named = {
        name: request.get(name)
        for name, parameter in parameters.items()
        if name in _BY_NAME
        and parameter.kind is not parameter.POSITIONAL_ONLY
        and (name in request or parameter.default is parameter.empty)
    }
    if next(iter(parameters), None) in named:
        return function(**named)
    return function(request["prompt"], **named)


def as_reply(result: Any) -> dict[str, Any]:
    """What the function returned, as a worker's reply."""
    if isinstance(result, str):
        return {"output": result}
    if isinstance(result, dict) and ("output" in result or result.get("error")):
        return dict(json.loads(json.dumps(result, default=_as_json)))
    kind = "a dict without 'output'" if isinstance(result, dict) else type(result).__name__
    raise TypeError(f"the function returned {kind}. Return text, or a dict with an 'output'")


def _as_json(value: Any) -> Any:
    """Frameworks give their tool calls and usage as pydantic models."""
    return value.model_dump() if hasattr(value, "model_dump") else str(value)


def _serve(name: str) -> None:
    import asyncio

    # The function may print and read as it likes: the conversation moves to private descriptors.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # One loop for all calls, because an async client is bound to the first that it meets.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    try:
        function, failure = _load(name), None
    except (Exception, SystemExit) as error:
        failure = {"error": _describe(error), NOT_LOADED: True}
    for line in requests:
        request = json.loads(line)
        reply = failure or _answer(function, request, loop)
        print(json.dumps({**reply, "id": request["id"]}), file=replies, flush=True)


def _load(name: str) -> Any:
    module, _, attributes = name.rpartition(":")
    folders = [Path.cwd()]
    if module.endswith(".py"):
        file = Path(module).resolve(strict=True)
        module, folders = file.stem, [file.parent, *folders]
    # This script's neighbours, such as openai.py, must not shadow the user's packages.
    others = [path for path in sys.path if Path(path) != Path(__file__).resolve().parent]
    sys.path[:], sys.argv[:] = [*map(str, folders), *others], [module]
    function = functools.reduce(getattr, attributes.split("."), importlib.import_module(module))
    if not callable(function):
        raise TypeError(f"{attributes} is not a function")
    return function


def _answer(function: Any, request: dict[str, Any], loop: Any) -> dict[str, Any]:
    try:
        result = call(function, request)
        return as_reply(loop.run_until_complete(result) if inspect.isawaitable(result) else result)
    except (Exception, SystemExit) as error:
        return {"error": _describe(error)}


def _describe(error: BaseException) -> str:
    traceback.print_exc()
    return f"{type(error).__name__}: {error}"


if __name__ == "__main__":
    _serve(sys.argv[1])
