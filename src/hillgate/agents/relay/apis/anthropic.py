"""Anthropic's messages."""

import re
from collections.abc import Collection, Iterator, Sequence

from hillgate.agents.relay.apis.base import ModelApi, without_indexes
from hillgate.agents.relay.steps import Slot, Step
from hillgate.results.model import Stub
from hillgate.system.net.model_replies import Json, ModelReply, ModelToolCall, arguments
from hillgate.system.net.usage import read_tokens

# The types of tool that the agent runs.
_AGENT_TOOLS = ("custom", "bash", "text_editor", "computer", "memory")


class AnthropicMessages(ModelApi):
    # OpenAI's threads have messages too. The second form is Vertex's.
    path = re.compile(
        r"^(?!.*/threads/).*/messages/?$"
        r"|/anthropic/models/(?!count-tokens)(?P<model>[^/]+):(rawPredict|streamRawPredict)$"
    )
    conversation = "messages"
    instructions = ("system",)
    results_in = "content"

    def tool_steps(self, message: Json) -> Iterator[Step]:
        for block in message["content"] if isinstance(message["content"], list) else ():
            if block["type"] == "tool_use":
                yield Step("tool_call", Slot(block, "input"), Slot(block, "id"), block["name"])
            elif block["type"] == "tool_result":
                yield Step("tool_result", Slot(block, "content"), Slot(block, "tool_use_id"))

    def cites_earlier_replies(self, body: Json) -> bool:
        return "previous_message_id" in (body.get("thread") or {})

    def provider_runs(self, tool: Json) -> bool:
        return not (tool.get("type") or "custom").startswith(_AGENT_TOOLS)

    def read(self, events: Sequence[Json]) -> ModelReply | None:
        message = _message(events)
        if message is None:
            return None
        reply = ModelReply(id=message.get("id"), model=message.get("model"))
        reply.stop_reason = message.get("stop_reason")
        for block in message["content"]:
            reply.text += block.get("text", "")
            reply.other_text += block.get("thinking", "")
            if block["type"].endswith("tool_use"):
                args, has_run = arguments(block.get("input")), block["type"] != "tool_use"
                reply.calls.append(ModelToolCall(block.get("id"), block["name"], args, has_run))
        reply.tokens = read_tokens(message.get("usage"))
        return reply

    def model_turn(self, events: Sequence[Json], body: Json) -> list[Json]:
        blocks = (_message(events) or {})["content"]
        # An empty text is refused.
        return [{"role": "assistant", "content": [b for b in blocks if b.get("text") != ""]}]

    def result_item(self, call: Step, stub: Stub) -> Json:
        result = {"type": "tool_result", "tool_use_id": call.call_id, "content": stub.text}
        return result | {"is_error": True} if stub.error else result

    def without_calls(self, events: list[Json], positions: Collection[int]) -> list[Json]:
        blocks = (_message(events) or {})["content"]
        calls = [n for n, block in enumerate(blocks) if block["type"] == "tool_use"]
        dropped = {calls[position] for position in positions}
        if "content" in events[0]:
            return [events[0] | {"content": [b for n, b in enumerate(blocks) if n not in dropped]}]
        return without_indexes(events, "index", dropped)

    def continue_with(self, body: Json, messages: Sequence[Json], reply: ModelReply) -> None:
        if not body.get("thread"):
            super().continue_with(body, messages, reply)
            return
        # The provider holds the rest, and lets each reply be continued only once.
        body["thread"] = {"type": "continue", "previous_message_id": reply.id}
        body["messages"] = [message for message in messages if not self.is_models(message)]
        for key in ("system", "tools"):
            body.pop(key, None)


def _message(events: Sequence[Json]) -> Json | None:
    """As it would be if it were not streamed."""
    if "content" in events[0]:
        return events[0]
    message: Json = {}
    blocks: dict[int, Json] = {}
    for event in events:
        # A keep-alive may be an empty object.
        kind = event.get("type")
        if kind == "message_start":
            message = dict(event["message"])
        elif kind == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        elif kind == "content_block_delta":
            block = blocks[event["index"]]
            for key in event["delta"].keys() & {"text", "thinking", "signature", "partial_json"}:
                block[key] = (block.get(key) or "") + event["delta"][key]
        elif kind == "message_delta":
            counts = {k: n for k, n in (event.get("usage") or {}).items() if n is not None}
            message |= event["delta"] | {"usage": (message.get("usage") or {}) | counts}
        elif kind == "message_stop":
            content = [*(message.get("content") or ()), *map(_finished, blocks.values())]
            return message | {"content": content}
    return None


def _finished(block: Json) -> Json:
    given = block.pop("partial_json", None)
    return block | {"input": arguments(given)} if given else block
