"""OpenAI's Responses API."""

import re
from collections.abc import Collection, Iterator, Sequence

from hillgate.agents.relay.apis.base import ModelApi, without_indexes
from hillgate.agents.relay.steps import DeclaredTool, Slot, Step, text_slots
from hillgate.results.model import Stub
from hillgate.system.net.model_replies import Json, ModelReply, ModelToolCall, arguments
from hillgate.system.net.usage import read_tokens

# The types of tool that the agent runs, with which the types of their calls begin.
_AGENT_TOOLS = ("function", "custom", "computer", "local_shell", "shell", "apply_patch")
_ENCRYPTED = "encrypted_content"


class Responses(ModelApi):
    path = re.compile(r"/responses/?$")
    conversation = "input"
    instructions = ("instructions",)
    text_part = "input_text"

    def messages(self, body: Json) -> list[Json]:
        messages = super().messages(body)
        return [{"role": "user", "content": m} if isinstance(m, str) else m for m in messages]

    def tool_steps(self, message: Json) -> Iterator[Step]:
        kind, id = message.get("type") or "", Slot(message, "call_id")
        if kind.endswith("_call"):
            yield Step("tool_call", Slot(message, "arguments"), id, _name(message))
        elif kind.endswith("_call_output"):
            yield Step("tool_result", Slot(message, "output"), id)

    def tools(self, body: Json) -> Iterator[DeclaredTool]:
        for tool in super().tools(body):
            is_group = tool.declaration.get("type") == "namespace"
            yield from self.tools(tool.declaration) if is_group else [tool]

    def provider_runs(self, tool: Json) -> bool:
        return not tool.get("type", "function").startswith(_AGENT_TOOLS)

    def is_self_contained(self, body: Json) -> bool:
        return not (body.get("conversation") or body.get("background"))

    def cites_earlier_replies(self, body: Json) -> bool:
        return bool(body.get("previous_response_id")) or any("id" in m for m in self.messages(body))

    def read(self, events: Sequence[Json]) -> ModelReply | None:
        if not (response := _response(events)):
            return None
        cut_by = (response.get("incomplete_details") or {}).get("reason")
        reply = ModelReply(id=response.get("id"), model=response.get("model"))
        reply.stop_reason = cut_by or response.get("status")
        for item in response["output"]:
            slots = (*text_slots(item, "content"), *text_slots(item, "summary"))
            text = "".join(slot.get() for slot in slots)
            if item["type"].endswith("_call"):
                given = item.get("arguments", item.get("input", item.get("action")))
                has_run = not item["type"].startswith(_AGENT_TOOLS)
                call = ModelToolCall(item.get("call_id"), _name(item), arguments(given), has_run)
                reply.calls.append(call)
            elif item["type"] == "message":
                reply.text += text
            else:
                reply.other_text += text
        reply.tokens = read_tokens(response.get("usage"))
        return reply

    def is_models(self, message: Json) -> bool:
        kind = message.get("type") or ""
        return super().is_models(message) or kind.endswith(("_call", "reasoning", "item_reference"))

    def model_turn(self, events: Sequence[Json], body: Json) -> list[Json]:
        items: list[Json] = (_response(events) or {})["output"]
        if body.get("store") is not False:
            return list(items)
        # The provider kept nothing, so it knows reasoning only by its encrypted form.
        return [item for item in items if item["type"] != "reasoning" or item.get(_ENCRYPTED)]

    def result_item(self, call: Step, stub: Stub) -> Json:
        if (kind := call.content.holder["type"]) not in ("function_call", "custom_tool_call"):
            raise ValueError("this tool's result is no text")
        return {"type": f"{kind}_output", "call_id": call.call_id, "output": stub.text}

    def without_calls(self, events: list[Json], positions: Collection[int]) -> list[Json]:
        items = (_response(events) or {})["output"]
        calls = [n for n, item in enumerate(items) if item["type"].startswith(_AGENT_TOOLS)]
        dropped = {calls[position] for position in positions}
        for response in (event.get("response", event) for event in events):
            if listed := response.get("output"):
                response["output"] = [item for n, item in enumerate(listed) if n not in dropped]
        return without_indexes(events, "output_index", dropped)

    def continue_with(self, body: Json, messages: Sequence[Json], reply: ModelReply) -> None:
        if body.get("conversation"):
            # The provider has added the request and its reply to the conversation.
            body["input"] = [message for message in messages if not self.is_models(message)]
        else:
            super().continue_with(body, messages, reply)


def _response(events: Sequence[Json]) -> Json | None:
    """As it would be if it were not streamed."""
    response: Json = next((e["response"] for e in reversed(events) if "response" in e), events[-1])
    if response.get("error") or response.get("status") not in ("completed", "incomplete", None):
        return None
    # Some servers leave the items out of a stream's last event.
    streamed = [e["item"] for e in events if e.get("type") == "response.output_item.done"]
    return response | {"output": response["output"] or streamed}


def _name(call: Json) -> str:
    """The provider's own tools, such as web_search, are named by their type."""
    return str(call.get("name") or call["type"].removesuffix("_call"))
