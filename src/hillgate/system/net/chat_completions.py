"""Reads a chat completion, whole or streamed: a judge's, an agent's, or one that is relayed."""

import json
from collections.abc import Sequence
from typing import Any

from hillgate.system.net.model_replies import Json, ModelReply, ModelToolCall, arguments
from hillgate.system.net.usage import read_tokens


def read_completion(events: Sequence[Json]) -> ModelReply | None:
    """None unless it is whole and holds no error. Raises one of SHAPE_ERRORS."""
    reply, is_whole = ModelReply(), False
    for event in events:
        if event.get("error"):
            return None
        reply.id, reply.model = event.get("id") or reply.id, event.get("model") or reply.model
        usage = event.get("usage") or (event.get("x_groq") or {}).get("usage")
        reply.tokens = read_tokens(usage) or reply.tokens
        for position, choice in enumerate(event.get("choices") or []):
            if choice.get("error"):
                return None
            is_whole = is_whole or bool("message" in choice or choice.get("finish_reason"))
            _add_choice(
                reply, choice, is_first=not position and choice.get("index") in (None, 0, "0")
            )
    reply.calls = [_joined(pieces) for pieces in call_pieces(events)]
    return reply if is_whole else None


def message_in(choice: Json) -> Json:
    message: Json = choice["message"] if "message" in choice else choice.get("delta") or {}
    return message


def calls_in(message: Json) -> list[Json]:
    """With the single call of the older function API."""
    older = message.get("function_call")
    return message.get("tool_calls") or ([{"function": older}] if older else [])


def function_in(call: Json) -> Json:
    return call.get("function") or call.get("custom") or call


def call_pieces(events: Sequence[Json]) -> list[list[Json]]:
    """For each tool call, the pieces in which it came."""
    calls: list[list[Json]] = []
    latest: dict[Any, list[Json]] = {}
    for choice in (choice for event in events for choice in event.get("choices") or []):
        for position, piece in enumerate(calls_in(message_in(choice))):
            place = choice.get("index"), piece.get("index", position)
            if place not in latest or "message" in choice or _is_another(piece, latest[place]):
                # A call whose name came too early to tell it from the last is of the same tool.
                earlier = _name(latest.get(place, []))
                if earlier and not _name([piece]):
                    function_in(piece)["name"] = earlier
                latest[place] = []
                calls.append(latest[place])
            latest[place].append(piece)
    return calls


def _add_choice(reply: ModelReply, choice: Json, is_first: bool) -> None:
    message = message_in(choice)
    content = message.get("content")
    for given in content if isinstance(content, list) else [{"text": content}]:
        part = given if isinstance(given, dict) else {"text": given}
        if is_first and part.get("type", "text") in ("text", "output_text"):
            reply.text += _as_text(part.get("text"))
        else:
            reply.other_text += _as_text(part.get("text"))
    reply.other_text += _as_text(message.get("reasoning") or message.get("reasoning_content"))
    if is_first:
        reply.refusal += _as_text(message.get("refusal"))
        reply.stop_reason = choice.get("finish_reason") or reply.stop_reason


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _is_another(piece: Json, call: Sequence[Json]) -> bool:
    """Some servers give every call one index and one id, and some repeat a name in each piece."""
    name, id = _name([piece]), piece.get("id")
    if name and _name(call) not in (None, name):
        return True
    if name and id and call[0].get("id") and id != call[0]["id"]:
        return True
    starts_object = joined_arguments([piece]).lstrip().startswith("{")
    return starts_object and isinstance(arguments(joined_arguments(call) or "none yet"), dict)


def _name(pieces: Sequence[Json]) -> str | None:
    return next(filter(None, (function_in(piece).get("name") for piece in pieces)), None)


def joined_arguments(pieces: Sequence[Json]) -> str:
    given = (
        f.get("arguments") or f.get("input") or f.get("args") for f in map(function_in, pieces)
    )
    return "".join(map(_as_text, given))


def _joined(pieces: Sequence[Json]) -> ModelToolCall:
    if not (name := _name(pieces)):
        raise ValueError("a tool call has no name")
    id = next(filter(None, (piece.get("id") for piece in pieces)), None)
    return ModelToolCall(id, name, arguments(joined_arguments(pieces)))
