"""What a log holds as a call's input or output, as messages in the shape of OpenAI's chat API."""

from collections.abc import Iterator
from typing import Any

from hillgate.agents.relay.apis.anthropic import AnthropicMessages
from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.apis.chat import ChatCompletions
from hillgate.agents.relay.apis.gemini import GenerateContent
from hillgate.agents.relay.apis.responses import Responses
from hillgate.agents.relay.steps import Step
from hillgate.evals.datasets.drafts import FieldError, Json
from hillgate.evals.datasets.foreign import as_text
from hillgate.evals.datasets.inputs import as_chat
from hillgate.evals.grading.declaration import listed
from hillgate.system.documents.spelling import unpacked
from hillgate.system.net.events import json_events
from hillgate.system.net.model_replies import arguments

_ROLES = {"system": "system", "developer": "developer", "user": "user", "human": "user"}
_ROLES |= {"assistant": "assistant", "ai": "assistant", "model": "assistant"}
_ROLES |= {"tool": "tool", "function": "tool"}
# Where an object keeps what was said, by who said it. The likeliest come first.
_SAID = {
    "user": ("messages", "contents", "input", "new_message", "prompt", "question", "query"),
    "assistant": ("messages", "output", "completion"),
}
_ALONE = {"answer", "response", "result", "reply"}
_EITHERS = ("message", "content", "text")
_INSTRUCTIONS = ("system", "instructions", "system_instruction", "systemInstruction")
_DECLARES = ("function", "parameters", "input_schema")
_ATTACHED = {
    *("image", "image_url", "input_image", "audio", "input_audio", "video", "document"),
    *("file", "input_file", "blob", "uri", "inline_data", "inlineData", "file_data", "fileData"),
}


def first_of(value: Any, *keys: str) -> Any:
    """The first of these fields that is set, if the value is an object."""
    found = map(value.get, keys) if isinstance(value, dict) else ()
    return next((field for field in found if field not in (None, "", [], {})), None)


def messages_in(value: Any, role: str) -> list[Json]:
    """`role` is the speaker of plain text. Raises one of SHAPE_ERRORS, or a FieldError."""
    if isinstance(value, str):
        if value.startswith(("data:", "event:")) and role == "assistant":
            return messages_in(json_events(value), role)
        held = unpacked(value)
        if isinstance(held, str) and held != value:
            return messages_in(held, role)
        found = messages_in(held, role) if isinstance(held, dict | list) else []
        return found or [{"role": role, "content": value}] * bool(value.strip())
    items = [item for item in listed(value) if isinstance(item, dict | list)]
    if not items:
        return []
    if api := _api_of_reply(items[0]):
        return _reply(api, items)
    if any(map(_is_message, items)):
        return [message for item in items for message in _messages(item)]
    if isinstance(value, list):
        return [message for item in items for message in messages_in(item, role)]
    return _messages_inside(value, role)


def _messages_inside(holder: Json, role: str) -> list[Json]:
    if holder.keys() == {"args", "kwargs"}:
        # A decorator has logged a function's arguments.
        given = [*holder["args"], *holder["kwargs"].values()]
        return messages_in(given[0] if len(given) == 1 else holder["kwargs"], role)
    # Beside other fields, `answer` is part of a structured answer, which stays whole.
    keys = holder if len(holder) == 1 and role == "assistant" else ()
    said = messages_in(first_of(holder, *_SAID[role], *_EITHERS, *_ALONE.intersection(keys)), role)
    given = first_of(holder, *_INSTRUCTIONS) or first_of(holder.get("config"), *_INSTRUCTIONS)
    return instructions_in(given) + said if said and role == "user" else said


def instructions_in(given: Any) -> list[Json]:
    text = _text(first_of(given, "parts") or given)
    return [{"role": "system", "content": text}] * bool(text)


def _api_of_reply(first: Any) -> ModelApi | None:
    """By a whole reply, or by the first event of a streamed one."""
    if not isinstance(first, dict):
        return None
    if "choices" in first:
        return ChatCompletions()
    if "candidates" in first:
        return GenerateContent()
    if first.get("type") == "message_start":
        return AnthropicMessages()
    return Responses() if first.get("type") == "response.created" else None


def _reply(api: ModelApi, events: list[Any]) -> list[Json]:
    if not (reply := api.read(events)):
        return []
    calls = [tool_call(call.id, call.name, call.args) for call in reply.calls]
    return [_assistant(reply.text or reply.refusal, calls)]


def _is_message(item: Any) -> bool:
    kind = str(first_of(item, "type"))
    is_own = isinstance(item, dict) and ("role" in item or kind.endswith(("_call", "_call_output")))
    return is_own or (kind != "text" and bool(as_chat([item], "")))


def _messages(item: Any) -> Iterator[Json]:
    """One message of any API. It may hold tool results, which are messages of their own here."""
    if isinstance(item, list) or ("role" not in item and "call_id" not in item):
        if str(first_of(item, "type")).endswith(("reasoning", "_call")):
            return
        # LangChain's, in one of its several forms.
        [item] = as_chat([item], "") or [{}]
    role = _ROLES.get(str(item.get("role", "assistant")).strip().lower())
    if role is None or not item:
        raise FieldError("role", f"this will not do. Give one of {', '.join(_ROLES)}.")
    parts = first_of(item, "parts", "content", "refusal")
    if role == "tool" and "tool_call_id" not in item and first_of(parts, *_DECLARES):
        # Langfuse lists the tools on offer as such messages.
        return
    steps = list(_tool_steps(item, parts))
    for step in steps:
        if step.kind == "tool_result":
            result = step.content.get()
            content = (_text(result) if isinstance(result, list) else "") or as_text(result or "")
            yield {"role": "tool", "tool_call_id": step.call_id or step.name, "content": content}
    calls = [tool_call(s.call_id, s.name, s.content.get()) for s in steps if s.kind == "tool_call"]
    text = "" if role == "tool" else _text(parts)
    if role == "assistant":
        yield from [_assistant(text, calls)] * bool(text or calls)
    elif role != "tool" and (text or not steps):
        kinds = {kind for p in listed(parts) if isinstance(p, dict) for kind in _kinds(p)}
        message = {"role": role, "content": text} | {k: item[k] for k in ["name"] if item.get(k)}
        yield message | ({"attached": True} if kinds & _ATTACHED else {})


def _kinds(part: Json) -> list[str]:
    return [str(part["type"])] if "type" in part else [key for key in part if part[key]]


def _tool_steps(item: Json, parts: Any) -> Iterator[Step]:
    yield from Responses().tool_steps(item)
    yield from GenerateContent().tool_steps(item)
    blocks = [_as_block(part) for part in listed(parts) if first_of(part, "type")]
    steps = list(AnthropicMessages().tool_steps({"content": blocks}))
    if not steps and "parts" not in item:
        # LangChain's calls have args in place of arguments.
        calls = [{"arguments": call.get("args")} | call for call in item.get("tool_calls") or ()]
        steps = list(ChatCompletions().tool_steps(item | {"tool_calls": calls}))
    yield from steps


def _as_block(part: Json) -> Json:
    """OpenTelemetry's parts, as Anthropic's blocks."""
    if part["type"] == "tool_call":
        return part | {"type": "tool_use", "input": first_of(part, "arguments", "args")}
    if part["type"] == "tool_call_response":
        result = first_of(part, "response", "result")
        return {"type": "tool_result", "tool_use_id": part.get("id"), "content": result}
    return part


def _text(content: Any) -> str:
    """Without reasoning, which is no part of an answer."""
    if isinstance(content, list):
        return "".join(map(_text, content))
    if not isinstance(content, dict):
        return "" if content is None else as_text(content)
    kind = str(content.get("type", "text"))
    is_said = kind.endswith(("text", "refusal")) and not content.get("thought")
    return as_text(first_of(content, "text", "refusal", "content") or "") if is_said else ""


def _assistant(text: str, calls: list[Json]) -> Json:
    return {"role": "assistant", "content": text} | ({"tool_calls": calls} if calls else {})


def tool_call(id: Any, name: str | None, given: Any) -> Json:
    """Gemini gives a call no id, and its result names the tool."""
    function = {"name": as_text(name or ""), "arguments": as_text(arguments(given))}
    return {"id": id or name, "type": "function", "function": function}
