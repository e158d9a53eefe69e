"""Logged conversations, in the shape of OpenAI's chat API, as native cases."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hillgate.evals.datasets.drafts import FieldError, Json
from hillgate.evals.datasets.foreign import Node
from hillgate.system.documents import read_text, spelling
from hillgate.system.documents.json_syntax import parse_json
from hillgate.system.documents.tree import settle
from hillgate.system.errors import HillgateError

_ROLES = ("system", "developer", "user", "assistant", "tool")
_MESSAGE_KEYS = ("name", "tool_calls", "tool_call_id")


class Logged(NamedTuple):
    line: int
    conversation: Any


def read_log(path: Path) -> list[Logged]:
    document = parse_json(read_text(path), str(path))
    data = settle(document.data)
    is_one = not isinstance(data, list) or any(isinstance(m, dict) and "role" in m for m in data)
    logged = [Logged(1, data)] if is_one else list(map(Logged, document.lines(None), data))
    if not logged:
        raise HillgateError(f"{path} holds no conversation. Give JSON with a list of messages.")
    return logged


def as_case(conversation: Any) -> Json:
    """It asks the user's last message again. What followed becomes the stored answer."""
    entry = Node({"messages": conversation} if isinstance(conversation, list) else conversation)
    messages = list(_messages(entry))
    users = [n for n, message in enumerate(messages) if _role(message) == "user"]
    if not users:
        raise entry.error("messages", "the user says nothing. Log objects with role and content.")
    asked = [_plain(message) for message in messages[: users[-1] + 1]]
    case: Json = {"id": entry.text("id") or entry.text("conversation_id")}
    case |= {"messages": asked} if len(asked) > 1 else {"prompt": asked[0]["content"]}
    return case | _answer(messages[users[-1] + 1 :]) | {"assertions": []}


def _messages(entry: Node) -> Iterator[Node]:
    """A log may hold the request and the response apart, as they were sent."""
    request = entry.child("request") if entry.has("request") else entry
    yield from request.children("messages")
    response = entry.child("response") if isinstance(entry.get("response"), dict) else entry
    for choice in response.children("choices")[:1]:
        yield choice.child("message")


def _role(message: Node) -> str:
    """Refuses an unknown role, which could otherwise hide a user's message."""
    if (role := spelling.keyword(message.get("role"))) not in _ROLES:
        raise message.error("role", f"this will not do. Give one of {', '.join(_ROLES)}.")
    return str(role)


def _plain(message: Node) -> Json:
    kept = {key: message.get(key) for key in _MESSAGE_KEYS if message.get(key)}
    return {"role": _role(message), "content": _text(message)} | kept


def _text(message: Node) -> str:
    if not isinstance(message.get("content"), list):
        return message.text("content") or message.text("refusal") or ""
    parts = message.children("content")
    for part in parts:
        if not part.has("text", "refusal"):
            raise FieldError(part.place, "images, audio and files are not supported.")
    return "".join(part.text("text") or part.text("refusal") or "" for part in parts)


def _answer(messages: list[Node]) -> Json:
    said = [message for message in messages if _role(message) == "assistant"]
    results = {m.text("tool_call_id"): _text(m) for m in messages if _role(m) == "tool"}
    calls = [_call(call, results) for message in said for call in message.children("tool_calls")]
    output = next(filter(None, map(_text, reversed(said))), "")
    return {"actual": {"output": output, "tool_calls": calls}} if said else {}


def _call(call: Node, results: dict[str | None, str]) -> Json:
    function = call.child("function")
    arguments = spelling.unpacked(function.get("arguments") or {})
    result = {"result": results[call.text("id")]} if call.text("id") in results else {}
    return {"name": function.text("name"), "args": arguments, **result}
