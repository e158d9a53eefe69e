"""OpenAI's chat completions."""

import re
from collections.abc import Iterator, Sequence

from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.steps import Slot, Step
from hillgate.system.net.chat_completions import calls_in, function_in, read_completion
from hillgate.system.net.model_replies import Json, ModelReply


class ChatCompletions(ModelApi):
    path = re.compile(r"/chat/completions/?$")
    conversation = "messages"

    def tool_steps(self, message: Json) -> Iterator[Step]:
        for call in calls_in(message):
            function = function_in(call)
            yield Step("tool_call", Slot(function, "arguments"), Slot(call, "id"), function["name"])
        if message.get("role") in ("tool", "function"):
            result, id = Slot(message, "content"), Slot(message, "tool_call_id")
            yield Step("tool_result", result, id, message.get("name"))

    def read(self, events: Sequence[Json]) -> ModelReply | None:
        return read_completion(events)
