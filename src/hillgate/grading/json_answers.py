"""Assertions on answers that should be JSON."""

import json
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from hillgate.errors import CheckError
from hillgate.grading.findings import Exchange, Finding
from hillgate.grading.functions import Code, Function
from hillgate.model import Assertion
from hillgate.plumbing import limits
from hillgate.processes import Processes

# A long answer gets the time limit once more for each piece of this size.
_CHARS_FOR_MORE_TIME = 250_000
# The worker keeps its own time. This is for one that has stopped altogether.
_STUCK_SECONDS = 300


def is_json(_: Assertion, exchange: Exchange) -> Finding:
    fault = _fault(exchange.reply.output)
    return Finding(fault is None, fault or "valid JSON", "JSON")


class SchemaChecker:
    def __init__(self, processes: Processes) -> None:
        file = Path(__file__).with_name("schema_function.py")
        code = Code(file.read_text(encoding="utf-8"), str(file), sys.path)
        self._function = Function("json_schema", code, [sys.executable], os.environ, processes)

    def json_schema(self, assertion: Assertion, exchange: Exchange) -> Finding:
        fault = _fault(exchange.reply.output) or self._misfit(assertion, exchange.reply.output)
        return Finding(fault is None, fault or "fits the schema", "JSON that fits the schema")

    def close(self) -> None:
        self._function.close()

    def _misfit(self, assertion: Assertion, answer: str) -> str | None:
        seconds = limits.REGEX_SECONDS * (1 + len(answer) // _CHARS_FOR_MORE_TIME)
        instance = {"schema": assertion.value, "answer": answer, "seconds": seconds}
        result: dict[str, str] = self._function.call(instance, _STUCK_SECONDS)
        if "error" in result:
            raise CheckError(result["error"])
        return result["fault"]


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
