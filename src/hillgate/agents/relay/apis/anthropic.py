"""Anthropic's messages."""

import re
from collections.abc import Iterator, Sequence

from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.steps import Slot, Step
from hillgate.system.net.model_replies import Json, ModelReply, ModelToolCall, Tokens, arguments


class AnthropicMessages(ModelApi):
    # OpenAI's threads have messages too.
    path = re.compile(r"^(?!.*/threads/).*/messages/?$")
    conversation = "messages"
    instructions = ("system",)

    def tool_steps(self, message: Json) -> Iterator[Step]:
        for block in message["content"] if isinstance(message["content"], list) else ():
            if block["type"] == "tool_use":
                yield Step("tool_call", Slot(block, "input"), Slot(block, "id"), block["name"])
            elif block["type"] == "tool_result":
                yield Step("tool_result", Slot(block, "content"), Slot(block, "tool_use_id"))

    def read(self, events: Sequence[Json]) -> ModelReply | None:
        message = events[0] if "content" in events[0] else _assembled(events)
        if message is None:
            return None
        reply = ModelReply(id=message.get("id"), model=message.get("model"))
        reply.stop_reason = message.get("stop_reason")
        for block in message["content"]:
            reply.text += block.get("text", "")
            reply.other_text += block.get("thinking", "")
            if block["type"].endswith("tool_use"):
                given = block.get("partial_json") or block.get("input")
                reply.calls.append(ModelToolCall(block.get("id"), block["name"], arguments(given)))
        if usage := message.get("usage"):
            read = usage.get("cache_read_input_tokens") or 0
            written = usage.get("cache_creation_input_tokens") or 0
            fresh = usage["input_tokens"]
            reply.tokens = Tokens(fresh + read + written, usage["output_tokens"], read, written)
        return reply


def _assembled(events: Sequence[Json]) -> Json | None:
    message: Json = {}
    blocks: dict[int, Json] = {}
    for event in events:
        if event["type"] == "message_start":
            message = event["message"]
        elif event["type"] == "content_block_start":
            blocks[event["index"]] = event["content_block"]
        elif event["type"] == "content_block_delta":
            block = blocks[event["index"]]
            for key in event["delta"].keys() & {"text", "thinking", "partial_json"}:
                block[key] = block.get(key, "") + event["delta"][key]
        elif event["type"] == "message_delta":
            counts = {k: n for k, n in (event.get("usage") or {}).items() if n is not None}
            message |= event["delta"] | {"usage": (message.get("usage") or {}) | counts}
        elif event["type"] == "message_stop":
            return message | {"content": list(blocks.values())}
    return None
