"""OpenAI's chat completions."""

import re
from collections.abc import Iterator, Sequence

from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.steps import DeclaredTool, Slot, Step
from hillgate.system.net.chat_completions import calls_in, function_in, read_completion
from hillgate.system.net.model_replies import Json, ModelReply

# The parameters and the models with which providers search, or run other tools.
_TOOL_PARAMETERS = ("web_search_options", "search_parameters", "data_sources", "enable_search")
_TOOL_MODELS = re.compile(r":online$|-search-(preview|api)|(^|/)(sonar|compound)")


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
