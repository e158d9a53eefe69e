"""Turns what an agent sent into replies that can be graded and stored."""

import contextlib
import json
import math
import re
from typing import Any

from hillgate.agents.stops import stop_reason_in
from hillgate.results.model import Reply, ToolCall, Usage
from hillgate.system import limits
from hillgate.system.errors import AgentError
from hillgate.system.net.usage import read_tokens
from hillgate.system.text import strip_colour

_SURROGATE = re.compile("[\ud800-\udfff]")
_NAMES = ("name", "toolName")
_RESULTS = ("result", "output")
_ARGUMENTS = ("args", "arguments", "input")
_LARGEST_AMOUNT = 10**12


def cannot_carry(protocol: str, what: str, cure: str) -> AgentError:
    return AgentError(f"{protocol} cannot carry this case's {what}. {cure}", retryable=False)


def cannot_carry_state(protocol: str) -> AgentError:
    return cannot_carry(protocol, "session state", "Use 'protocol: jsonl' or an ADK agent.")


def reported(error: Any, stderr: str = "") -> AgentError:
    reason = f"The agent reported an error: {as_text(error)}"
    return AgentError(reason, stderr=stderr, kind="reported")


def too_long(stderr: str = "") -> AgentError:
    limit = limits.ANSWER_BYTES // limits.MIB
    reason = f"The agent's answer is larger than the limit of {limit} MiB."
    return AgentError(reason, stderr=stderr, retryable=False)


def malformed(what: str) -> AgentError:
    return AgentError(f"The agent's reply is malformed: {what}.")


def answer_text(text: str) -> str:
    if len(text.encode()) > limits.ANSWER_BYTES:
        raise too_long()
    return strip_colour(text)


def parse_json(text: str) -> Any:
    """Raises ValueError for text that is not JSON."""
    try:
        return storable(json.loads(text))
    except RecursionError:
        raise _too_deep() from None


def storable(value: Any, depth: int = 1) -> Any:
    """The same JSON value with null for NaN and infinity, and U+FFFD for lone surrogates."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | dict) and depth > limits.NESTING_DEPTH:
        raise _too_deep()
    if isinstance(value, list):
        return [storable(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {storable(key): storable(item, depth + 1) for key, item in value.items()}
    return value


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def content_text(content: Any) -> str:
    """The text of a chat message's content, which may be a list of typed parts."""
    if not isinstance(content, list):
        return "" if content is None else as_text(content)
    texts = (part.get("text") if isinstance(part, dict) else part for part in content)
    return "".join(text for text in texts if isinstance(text, str))


def read_worker_reply(message: dict[str, Any], seconds: float, stderr: str = "") -> Reply:
    message = storable(message)
    if error := message.get("error"):
        raise reported(error, stderr)
    if message["output"] is None and stop_reason_in(message):
        message["output"] = ""
    if message["output"] is None:
        raise malformed("'output' is null. Send \"\" for an empty answer, or send an 'error'")
    route, calls = message.get("route"), _first(message, ("tool_calls", "toolCalls"))
    cost = message.get("cost_usd")
    if not isinstance(route, str | bool | None):
        raise malformed("'route' must be true, false or a route's name")
    return Reply(
        output=answer_text(as_text(message["output"])),
        tool_calls=None if calls is None else read_tool_calls(calls, message.get("toolResults")),
        route=route,
        usage=read_usage(message.get("usage")),
        latency_seconds=round(seconds, 4),
        calls_omitted=calls is None,
        state=message.get("state"),
        metadata=message.get("metadata"),
        cost_usd=cost if _is_amount(cost) else None,
        stop_reason=stop_reason_in(message),
    )


def read_tool_calls(calls: Any, results: Any = None) -> list[ToolCall]:
    """The Vercel AI SDK lists results apart, or among the calls. They join their calls by id."""
    if not isinstance(calls, list):
        raise malformed("'tool_calls' must be a list")
    joined: dict[object, dict[str, Any]] = {}
    for position, call in enumerate(calls):
        fields = _call_fields(call)
        id = str(fields.get("toolCallId"))
        if fields.get("type") == "tool-result" and id in joined:
            joined[id]["result"] = _first(fields, _RESULTS)
        else:
            # Some providers give several calls the same id.
            joined[position if id in joined else id] = fields
    for result in results if isinstance(results, list) else ():
        if isinstance(result, dict) and (id := str(result.get("toolCallId", ""))) in joined:
            joined[id]["result"] = _first(result, _RESULTS)
    return [_read_tool_call(fields) for fields in joined.values()]


def read_usage(usage: Any) -> Usage | None:
    tokens = read_tokens(usage)
    return Usage(tokens.input, tokens.output) if tokens else None


def _call_fields(call: Any) -> dict[str, Any]:
    fields = dict(call) if isinstance(call, dict) else {}
    # OpenAI nests the name and the arguments.
    if isinstance(fields.get("function"), dict):
        fields |= fields["function"]
    name = _first(fields, _NAMES)
    if not (name and isinstance(name, str)):
        raise malformed('each tool call must look like {"name": "search", "args": {}}')
    return fields


def _read_tool_call(fields: dict[str, Any]) -> ToolCall:
    args = _first(fields, _ARGUMENTS)
    if isinstance(args, str):
        # Arguments that are not JSON stay text: that is the agent's mistake, for a check to find.
        with contextlib.suppress(ValueError):
            args = parse_json(args or "{}")
    return ToolCall(_first(fields, _NAMES), {} if args is None else args, _first(fields, _RESULTS))


def _first(fields: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((fields[name] for name in names if name in fields), None)


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < _LARGEST_AMOUNT


def _too_deep() -> AgentError:
    return malformed(f"it nests deeper than the limit of {limits.NESTING_DEPTH} levels")
