"""A script that calls a function for hillgate, one JSON line at a time.

It runs in the user's Python, where only the standard library is sure to be.
"""

from __future__ import annotations

import functools
import json
import os
import sys
import time
import traceback
import types
from pathlib import Path
from typing import Any

_PAUSES = (0.5, 1.0)
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504, 529)
_MODULE = "custom_metric"


def main() -> None:
    # The function may print and read as it likes: the conversation moves to private descriptors.
    requests = os.fdopen(os.dup(0))
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path[:] = [path for path in sys.path if Path(path) != Path(__file__).resolve().parent]
    function = None
    for line in requests:
        request = json.loads(line)
        echo = {"id": request["id"]}
        try:
            function = function or _load(request)
            result = _call(function, request["arguments"]) if "arguments" in request else None
            reply = json.dumps({**echo, "output": result}, ensure_ascii=False, default=_plain)
        except (Exception, SystemExit) as error:
            reply = json.dumps(
                {**echo, "error": _describe(error, request["file"])}, ensure_ascii=False
            )
        print(reply, file=replies, flush=True)


def _load(request: dict[str, Any]) -> Any:
    source, file, name = request["source"], request["file"], request["function"]
    sys.path[:0] = request["paths"]
    # dataclasses and pydantic look a class's module up by its name.
    module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
    module.__file__ = file
    exec(compile(source, file, "exec"), vars(module))
    if not callable(getattr(module, name, None)):
        raise NameError(f"there is no function {name}")
    return getattr(module, name)


def _call(function: Any, arguments: Any) -> Any:
    for pause in _PAUSES:
        try:
            return _awaited(function(*json.loads(json.dumps(arguments))))
        except Exception as error:
            if not _is_transient(error):
                raise
        time.sleep(pause)
    return _awaited(function(*arguments))


def _awaited(result: Any) -> Any:
    return _loop().run_until_complete(result) if isinstance(result, types.CoroutineType) else result


@functools.lru_cache(maxsize=1)
def _loop() -> Any:
    """One for all calls, because async clients stay tied to their first loop."""
    import asyncio

    return asyncio.new_event_loop()


def _is_transient(error: Exception) -> bool:
    """Whether to try again, as after a rate limit. Reads the usual client libraries' errors."""
    holders = (error, getattr(error, "response", None))
    statuses = [getattr(one, name, None) for one in holders for name in ("code", "status_code")]
    dropped = isinstance(error, ConnectionError) or isinstance(error.__context__, ConnectionError)
    return dropped or any(status in _TRANSIENT_STATUSES for status in statuses)


def _plain(value: Any) -> Any:
    """NumPy's numbers, decimals and pydantic's models are not JSON as they stand."""
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if getattr(value, "shape", None) == ():
        return value.item()
    return float(value) if hasattr(value, "__float__") else str(value)


def _describe(error: BaseException, file: str) -> str:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    return f"{type(error).__name__}{f' on line {lines[-1]}' if lines else ''}: {error}"


if __name__ == "__main__":
    main()
