"""OpenAI's chat completions."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.steps import DeclaredTool, Slot, Step
from hillgate.results.model import Stub
from hillgate.system.net.chat_completions import (
    call_pieces,
    calls_in,
    function_in,
    joined_arguments,
    message_in,
    read_completion,
)
from hillgate.system.net.model_replies import Json, ModelReply

# The parameters and the models with which providers search, or run other tools.
_TOOL_PARAMETERS = ("web_search_options", "search_parameters", "data_sources", "enable_search")
_TOOL_MODELS = re.compile(r":online$|-search-(preview|api)|(^|/)(sonar|compound)")
# What DeepSeek, OpenRouter, LiteLLM and Gemini need back of a model's thinking.
_THINKING = ("reasoning_content", "reasoning_details", "thinking_blocks", "extra_content")


class ChatCompletions(ModelApi):
    path = re.compile(r"/chat/completions/?$")
    conversation = "messages"

    def tools(self, body: Json) -> Iterator[DeclaredTool]:
        yield from super().tools(body)
        # The older function API.
        for function in (functions := body.get("functions") or []):
            yield DeclaredTool(function["name"], function, functions)

    def tool_steps(self, message: Json) -> Iterator[Step]:
        for call in calls_in(message):
            function = function_in(call)
            yield Step("tool_call", Slot(function, "arguments"), Slot(call, "id"), function["name"])
        if message.get("role") in ("tool", "function"):
            result, id = Slot(message, "content"), Slot(message, "tool_call_id")
            yield Step("tool_result", result, id, message.get("name"))

    def silent_tools(self, body: Json) -> Iterator[str]:
        yield from (tool.name for tool in self.tools(body) if tool.by_provider)
        yield from (name for name in _TOOL_PARAMETERS if body.get(name) not in (None, False))
        has_plugin = any(plugin.get("id") == "web" for plugin in body.get("plugins") or ())
        if has_plugin or _TOOL_MODELS.search(str(body.get("model"))):
            yield "a web search"

    def read(self, events: Sequence[Json]) -> ModelReply | None:
        return read_completion(events)

    def model_turn(self, events: Sequence[Json], body: Json) -> list[Json]:
        if (body.get("n") or 1) > 1 or "functions" in body:
            raise ValueError("several choices, or the older function API")
        message: Json = {"role": "assistant", "content": None}
        for piece in _messages_in(events):
            for key in filter(piece.get, ("content", *_THINKING)):
                message[key] = _extended(message.get(key), piece[key])
        calls = [_whole_call(pieces, n) for n, pieces in enumerate(call_pieces(events))]
        return [message | {"tool_calls": calls}]

    def result_item(self, call: Step, stub: Stub) -> Json:
        return {"role": "tool", "tool_call_id": call.call_id, "content": stub.text}

    def without_calls(self, events: list[Json], positions: Collection[int]) -> list[Json]:
        kept = [pieces for n, pieces in enumerate(call_pieces(events)) if n not in positions]
        # A client puts streamed calls in a list by their index, which must have no gap.
        indexes = {id(piece): n for n, pieces in enumerate(kept) for piece in pieces}
        for message in _messages_in(events):
            if pieces := [p for p in message.pop("tool_calls", None) or () if id(p) in indexes]:
                message["tool_calls"] = [
                    piece | {"index": indexes[id(piece)]} if "index" in piece else piece
                    for piece in pieces
                ]
        return events


def _messages_in(events: Sequence[Json]) -> list[Json]:
    return [message_in(choice) for event in events for choice in event.get("choices") or ()]


def _extended(start: Any, more: Any) -> Any:
    """Joins a stream's pieces: texts, or lists of parts whose texts are cut up too."""
    if not start or isinstance(more, dict):
        return more
    if isinstance(more, list):
        last, first = start[-1], more[0]
        is_text = "text" in last or "summary" in last or "thinking" in last
        if is_text and all(last.get(key) == first.get(key) for key in ("type", "index")):
            texts = first.keys() & {"text", "summary", "thinking", "signature"}
            joined = {key: (last.get(key) or "") + (first[key] or "") for key in texts}
            return [*start[:-1], last | joined, *more[1:]]
    return start + more


def _whole_call(pieces: Sequence[Json], position: int) -> Json:
    call = {key: value for piece in reversed(pieces) for key, value in piece.items() if value}
    kind, key = ("custom", "input") if "custom" in call else ("function", "arguments")
    name = next(filter(None, (function_in(piece).get("name") for piece in pieces)))
    call.pop("index", None)
    whole = {"name": name, key: joined_arguments(pieces) or "{}"}
    return {"id": f"call_{position}", **call, "type": kind, kind: whole}
