"""Calls a user's Python function: an agent, or the code of a check or metric.

As a script, it answers each JSON line on stdin with one on stdout. It then runs in the user's
Python, where only the standard library is sure to be. Its argument names an agent's function.
Without one, each request carries a check's source.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import json
import os
import sys
import time
import traceback
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

NOT_LOADED = "not_loaded"
_BY_NAME = ("prompt", "messages", "state", "session_id", "turn", "workspace")
_CHECK_MODULE = "custom_metric"
_PAUSES = (0.5, 1.0)
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504, 529)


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
    if "workspace" in request and "workspace" not in named:
        raise TypeError("the case has a workspace. Give the function a parameter of that name")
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
    """Pydantic's models, NumPy's values and decimals are not JSON as they stand."""
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if hasattr(value, "tolist"):
        return value.tolist()
    return float(value) if hasattr(value, "__float__") else str(value)


class _AgentFunction:
    def __init__(self, name: str) -> None:
        self._failure = None
        # A module may ask for the current event loop as it is imported.
        _loop()
        try:
            self._function = self._load(name)
        except (Exception, SystemExit) as error:
            self._failure = {"error": self.describe(error), NOT_LOADED: True}

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        return self._failure or as_reply(_awaited(call(self._function, request)))

    def describe(self, error: BaseException) -> str:
        traceback.print_exc()
        return f"{type(error).__name__}: {error}"

    def _load(self, name: str) -> Any:
        module, _, attributes = name.rpartition(":")
        folders = [Path.cwd()]
        if module.endswith(".py"):
            file = Path(module).resolve(strict=True)
            module, folders = file.stem, [file.parent, *folders]
        sys.path[:0], sys.argv[:] = map(str, folders), [module]
        function = functools.reduce(getattr, attributes.split("."), importlib.import_module(module))
        if not callable(function):
            raise TypeError(f"{attributes} is not a function")
        return function


class _CheckFunction:
    def __init__(self) -> None:
        self._functions: dict[tuple[str, ...], Any] = {}
        self._file = ""

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        """A request without arguments only loads the function."""
        self._file = request["file"]
        key = (self._file, request["source"], request["function"])
        function = self._functions[key] = self._functions.get(key) or self._load(request)
        if "arguments" not in request:
            return {"output": None}
        return {"output": _retried(function, request["arguments"])}

    def describe(self, error: BaseException) -> str:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if self._file and frame.filename == self._file]
        return f"{type(error).__name__}{f' on line {lines[-1]}' if lines else ''}: {error}"

    def _load(self, request: dict[str, Any]) -> Any:
        sys.path[:0] = request["paths"]
        # dataclasses and pydantic look a class's module up by its name.
        module = sys.modules[_CHECK_MODULE] = types.ModuleType(_CHECK_MODULE)
        module.__file__ = self._file
        exec(compile(request["source"], self._file, "exec"), vars(module))
        if not callable(function := getattr(module, request["function"], None)):
            raise NameError(f"there is no function {request['function']}")
        return function


def _retried(function: Any, arguments: Any) -> Any:
    """Retries here, because only this process can see the exception."""
    for pause in _PAUSES:
        try:
            # A copy, in case the function changes its arguments.
            return _awaited(function(*json.loads(json.dumps(arguments))))
        except Exception as error:
            if not _is_transient(error):
                raise
        time.sleep(pause)
    return _awaited(function(*arguments))


def _is_transient(error: Exception) -> bool:
    """Whether to try again, as after a rate limit. Reads the usual client libraries' errors."""
    holders = (error, getattr(error, "response", None))
    statuses = [getattr(one, name, None) for one in holders for name in ("code", "status_code")]
    dropped = isinstance(error, ConnectionError) or isinstance(error.__context__, ConnectionError)
    return dropped or any(status in _TRANSIENT_STATUSES for status in statuses)


def _awaited(result: Any) -> Any:
    return _loop().run_until_complete(result) if inspect.isawaitable(result) else result


@functools.lru_cache(maxsize=1)
def _loop() -> Any:
    """One loop for all calls, because an async client is bound to the first that it meets."""
    import asyncio

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


def _serve(agent_name: str | None = None) -> None:
    # The function may use stdin and stdout, so the protocol moves to other descriptors.
    requests = os.fdopen(os.dup(0))
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # This script's neighbours, such as openai.py, must not shadow the user's packages.
    sys.path[:] = [path for path in sys.path if Path(path) != Path(__file__).resolve().parent]
    function = _AgentFunction(agent_name) if agent_name else _CheckFunction()
    encode = functools.partial(json.dumps, ensure_ascii=False, default=_as_json)
    for line in requests:
        request = json.loads(line)
        try:
            reply = encode({**function.answer(request), "id": request["id"]})
        except (Exception, SystemExit) as error:
            reply = encode({"error": function.describe(error), "id": request["id"]})
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
