"""Reads a chat completion, whole or streamed: a judge's, an agent's, or one that is relayed."""

import contextlib
import json
from collections.abc import Sequence
from typing import Any

from hillgate.system.net.model_replies import (
    SHAPE_ERRORS,
    Json,
    ModelReply,
    ModelToolCall,
    Tokens,
    arguments,
)


def read_completion(events: Sequence[Json]) -> ModelReply | None:
    """None unless it is whole and holds no error. Raises one of SHAPE_ERRORS."""
    reply, is_whole = ModelReply(), False
    for event in events:
        if event.get("error"):
            return None
        reply.id, reply.model = event.get("id") or reply.id, event.get("model") or reply.model
        with contextlib.suppress(*SHAPE_ERRORS):
            reply.tokens = _tokens(event["usage"])
        for position, choice in enumerate(event.get("choices") or []):
            if choice.get("error"):
                return None
            is_whole = is_whole or bool("message" in choice or choice.get("finish_reason"))
            _add_choice(reply, choice, is_first=not (choice.get("index") or position))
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
            # Some servers stream every call under one index, and only the id tells.
            if place not in latest or _is_another(piece, latest[place][0]):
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


def _is_another(piece: Json, first: Json) -> bool:
    return bool(piece.get("id") and function_in(piece).get("name")) and (
        piece["id"] != first.get("id")
    )


def _joined(pieces: Sequence[Json]) -> ModelToolCall:
    functions = [function_in(piece) for piece in pieces]
    names = [function["name"] for function in functions if function.get("name")]
    given = [f.get("arguments") or f.get("input") or f.get("args") or "" for f in functions]
    args = arguments("".join(given) if given[1:] else given[0])
    return ModelToolCall(pieces[0].get("id"), names[0], args)


def _tokens(usage: Json) -> Tokens:
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    return Tokens(usage["prompt_tokens"], usage.get("completion_tokens") or 0, cached)
