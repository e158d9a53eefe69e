"""Calls a user's Python function: an agent, or the code of a check or metric.

As a script, it answers each JSON line on stdin with one on stdout. It then runs in the user's
Python, where only the standard library is sure to be. Its argument names an agent's function.
Without one, each request carries a check's source.
"""

from __future__ import annotations

import dataclasses
import functools
import importlib.util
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
BY_NAME = ("prompt", "messages", "state", "session_id", "turn", "workspace")
# What else a function may call a parameter that it requires.
ALSO_CALLED = {
    **dict.fromkeys(["thread_id", "conversation_id"], "session_id"),
    **dict.fromkeys(["history", "chat_history"], "earlier"),
}
_CHECK_MODULE = "custom_metric"
_PAUSES = (0.5, 1.0)
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504, 529)


def is_agent(agent: Any) -> bool:
    return callable(agent) or bool(_frameworks().adapter_for(agent))


def conversation(agent: Any) -> Callable[[dict[str, Any]], Any]:
    """What answers the requests of one session, be the agent a function or a framework's object."""
    adapter, answer = _frameworks().adapter_for(agent), None

    def ask(request: dict[str, Any]) -> Any:
        nonlocal answer
        if "workspace" in request:
            raise TypeError("the case has a workspace. Name a function with such a parameter")
        answer = answer or adapter(agent, request["messages"][:-1], request.get("state") or {})
        return answer(request["prompt"])

    return ask if adapter else functools.partial(_call, agent)


@functools.lru_cache(maxsize=1)
def _frameworks() -> Any:
    """Loaded by its path, because the user's Python has no hillgate."""
    path = Path(__file__).with_name("frameworks") / "__init__.py"
    spec: Any = importlib.util.spec_from_file_location("hillgate_frameworks", path)
    # Its relative imports look it up by name.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _call(function: Callable[..., Any], request: dict[str, Any]) -> Any:
    """Passes the prompt, and those parts of a worker's request that the function has names for."""
    try:
        parameters = dict(inspect.signature(function).parameters)
    except ValueError:
        parameters = {}
    named = {
        name: request.get(name)
        for name, parameter in parameters.items()
        if name in BY_NAME
        and parameter.kind is not parameter.POSITIONAL_ONLY
        and (name in request or parameter.default is parameter.empty)
    }
    for name, parameter in list(parameters.items())[1:]:
        if name in ALSO_CALLED and parameter.default is parameter.empty:
            named[name] = {**request, "earlier": request["messages"][:-1]}[ALSO_CALLED[name]]
    if "workspace" in request and "workspace" not in named:
        raise TypeError("the case has a workspace. Give the function a parameter of that name")
    if next(iter(parameters), None) in named:
        return function(**named)
    return function(request["prompt"], **named)


def as_reply(result: Any) -> dict[str, Any]:
    """What the function returned, as a worker's reply."""
    if isinstance(result, str):
        return {"output": result}
    result = {"output": result} if _is_own_record(result) else result
    if isinstance(result, dict) and ("output" in result or result.get("error")):
        return dict(json.loads(json.dumps(result, default=_as_json)))
    kind = "a dict without 'output'" if isinstance(result, dict) else type(result).__name__
    raise TypeError(f"the function returned {kind}. Return text, or a dict with an 'output'")


def _is_own_record(value: Any) -> bool:
    """A library's result object is no answer: it also holds the prompt, for checks to match."""
    is_record = hasattr(value, "model_dump") or dataclasses.is_dataclass(type(value))
    file = getattr(sys.modules.get(type(value).__module__), "__file__", None)
    return bool(is_record and file and "-packages" not in file)


def _as_json(value: Any) -> Any:
    """Pydantic's models, dataclasses, NumPy's values and decimals are not JSON as they stand."""
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "tolist"):
        return value.tolist()
    return float(value) if hasattr(value, "__float__") else str(value)


class _AgentFunction:
    """The name's parts from its first () onward are evaluated again for each session."""

    def __init__(self, name: str) -> None:
        module, _, self._path = name.rpartition(":")
        self._failure: dict[str, Any] | None = None
        self._session = None
        # A module may ask for the current event loop as it is imported.
        _loop()
        try:
            self._module = _imported(module)
            self._find(self._path.partition("(")[0])
        except (Exception, SystemExit) as error:
            self._failure = {"error": self.describe(error), NOT_LOADED: True}

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        if self._failure:
            return self._failure
        if self._session != request["session_id"]:
            self._ask = conversation(self._find(self._path))
            self._session = request["session_id"]
        return as_reply(_awaited(self._ask(request)))

    def describe(self, error: BaseException) -> str:
        traceback.print_exc()
        return f"{type(error).__name__}: {error}"

    def _find(self, path: str) -> Any:
        found = self._module
        for part in path.split("."):
            found = getattr(found, part.rstrip("()"))
            found = _awaited(found()) if part.endswith("()") else found
        if not is_agent(found):
            kind = type(found).__name__
            raise TypeError(f"{path} is a {kind}, not a function or a known framework's agent")
        return found


def _imported(module: str) -> Any:
    """A file in a package is imported as a part of it, so that its relative imports work."""
    folders = [Path.cwd()]
    if module.endswith(".py"):
        file = Path(module).resolve(strict=True)
        root = file.parent
        while (root / "__init__.py").is_file() and root.name.isidentifier():
            root = root.parent
        parts = file.relative_to(root).with_suffix("").parts
        module, folders = ".".join(part for part in parts if part != "__init__"), [root, *folders]
        sys.path.append(str(file.parent))
    sys.path[:0], sys.argv[:] = map(str, folders), [module]
    return importlib.import_module(module)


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
