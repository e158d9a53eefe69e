"""OpenAI's chat completions."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from hillgate.agents.relay.wire.base import (
    Asked,
    Json,
    Mention,
    Said,
    Slot,
    Tokens,
    Wire,
    arguments,
    text_slots,
)

_ASIDES = ("refusal", "reasoning", "reasoning_content")


class ChatCompletions(Wire):
    path = re.compile(r"/chat/completions/?$")
    conversation = "messages"

    def mentions(self, body: Json) -> Iterator[Mention]:
        for message in self.messages(body):
            for call in _calls(message):
                yield Mention(Slot(call, "id"), _function(call)["name"])
            if message.get("role") in ("tool", "function"):
                id, result = Slot(message, "tool_call_id"), Slot(message, "content")
                yield Mention(id, message.get("name"), result)

    def read(self, events: Sequence[Json]) -> Said | None:
        said, whole = Said(), False
        pieces: list[list[Json]] = []
        latest: dict[Any, list[Json]] = {}
        for event in events:
            if event.get("error"):
                return None
            said.model = event.get("model") or said.model
            said.tokens = _tokens(event.get("usage")) or said.tokens
            for choice in event.get("choices") or []:
                said.stop_reason = choice.get("finish_reason") or said.stop_reason
                whole = whole or "message" in choice or bool(said.stop_reason)
                message = choice.get("message") or choice.get("delta") or {}
                said.text += "".join(slot.get() for slot in text_slots(message, "content"))
                said.aside += "".join(str(message.get(key) or "") for key in _ASIDES)
                for position, call in enumerate(_calls(message)):
                    place = choice.get("index"), call.get("index", position)
                    # Some servers stream every call under one index, and only the id tells.
                    if place not in latest or _is_another(call, latest[place][0]):
                        latest[place] = []
                        pieces.append(latest[place])
                    latest[place].append(call)
        said.calls = [_joined(call) for call in pieces]
        return said if whole else None


def _calls(message: Json) -> list[Json]:
    """With the single call of the older function API."""
    older = message.get("function_call")
    return message.get("tool_calls") or ([{"function": older}] if older else [])


def _function(call: Json) -> Json:
    return call.get("function") or call.get("custom") or {}


def _is_another(call: Json, first: Json) -> bool:
    return bool(call.get("id") and _function(call).get("name")) and call["id"] != first.get("id")


def _joined(pieces: Sequence[Json]) -> Asked:
    functions = [_function(piece) for piece in pieces]
    name = [function["name"] for function in functions if function.get("name")][0]  # noqa: RUF015
    given = [function.get("arguments") or function.get("input") or "" for function in functions]
    return Asked(pieces[0].get("id"), name, arguments("".join(given) if given[1:] else given[0]))


def _tokens(usage: Json | None) -> Tokens | None:
    if not usage or "prompt_tokens" not in usage:
        return None
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    return Tokens(usage["prompt_tokens"], usage.get("completion_tokens") or 0, cached)
