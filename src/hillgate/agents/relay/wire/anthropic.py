"""Anthropic's messages."""

import re
from collections.abc import Iterator, Sequence

from hillgate.agents.relay.wire.base import (
    Asked,
    Json,
    Mention,
    Said,
    Slot,
    Tokens,
    Wire,
    arguments,
)


class AnthropicMessages(Wire):
    # OpenAI's threads have messages too.
    path = re.compile(r"^(?!.*/threads/).*/messages/?$")
    conversation = "messages"
    instructions = ("system",)

    def mentions(self, body: Json) -> Iterator[Mention]:
        for message in self.messages(body):
            for block in message["content"] if isinstance(message["content"], list) else ():
                if block["type"] == "tool_use":
                    yield Mention(Slot(block, "id"), block["name"])
                elif block["type"] == "tool_result":
                    yield Mention(Slot(block, "tool_use_id"), None, Slot(block, "content"))

    def read(self, events: Sequence[Json]) -> Said | None:
        message = events[0] if "content" in events[0] else _assembled(events)
        if message is None:
            return None
        said = Said(model=message.get("model"), stop_reason=message.get("stop_reason"))
        for block in message["content"]:
            said.text += block.get("text", "")
            said.aside += block.get("thinking", "")
            if block["type"].endswith("tool_use"):
                given = block.get("partial_json") or block.get("input")
                said.calls.append(Asked(block.get("id"), block["name"], arguments(given)))
        if usage := message.get("usage"):
            read = usage.get("cache_read_input_tokens") or 0
            written = usage.get("cache_creation_input_tokens") or 0
            fresh = usage["input_tokens"]
            said.tokens = Tokens(fresh + read + written, usage["output_tokens"], read, written)
        return said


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
