"""OpenAI's Responses API."""

import re
from collections.abc import Iterator, Sequence

from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.steps import Slot, Step, text_slots
from hillgate.system.net.model_replies import Json, ModelReply, ModelToolCall, Tokens, arguments


class Responses(ModelApi):
    path = re.compile(r"/responses/?$")
    conversation = "input"
    instructions = ("instructions",)

    def messages(self, body: Json) -> list[Json]:
        messages = super().messages(body)
        return [{"role": "user", "content": m} if isinstance(m, str) else m for m in messages]

    def tool_steps(self, message: Json) -> Iterator[Step]:
        kind, id = message.get("type") or "", Slot(message, "call_id")
        if kind.endswith("_call"):
            yield Step("tool_call", Slot(message, "arguments"), id, _name(message))
        elif kind.endswith("_call_output"):
            yield Step("tool_result", Slot(message, "output"), id)

    def is_self_contained(self, body: Json) -> bool:
        return not (body.get("conversation") or body.get("background"))

    def cites_earlier_replies(self, body: Json) -> bool:
        return bool(body.get("previous_response_id")) or any("id" in m for m in self.messages(body))

    def read(self, events: Sequence[Json]) -> ModelReply | None:
        response = events[-1].get("response", events[-1])
        if response.get("error") or response.get("status") not in ("completed", "incomplete", None):
            return None
        # Some servers leave the items out of a stream's last event.
        streamed = [e["item"] for e in events if e.get("type") == "response.output_item.done"]
        items = response["output"] or streamed
        cut_by = (response.get("incomplete_details") or {}).get("reason")
        reply = ModelReply(id=response.get("id"), model=response.get("model"))
        reply.stop_reason = cut_by or response.get("status")
        for item in items:
            slots = (*text_slots(item, "content"), *text_slots(item, "summary"))
            text = "".join(slot.get() for slot in slots)
            if item["type"].endswith("_call"):
                given = item.get("arguments", item.get("input", item.get("action")))
                reply.calls.append(
                    ModelToolCall(item.get("call_id"), _name(item), arguments(given))
                )
            elif item["type"] == "message":
                reply.text += text
            else:
                reply.other_text += text
        if usage := response.get("usage"):
            cached = (usage.get("input_tokens_details") or {}).get("cached_tokens") or 0
            reply.tokens = Tokens(usage["input_tokens"], usage["output_tokens"], cached)
        return reply


def _name(call: Json) -> str:
    """The provider's own tools, such as web_search, are named by their type."""
    return str(call.get("name") or call["type"].removesuffix("_call"))
