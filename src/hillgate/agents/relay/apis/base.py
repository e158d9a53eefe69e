"""What the relay needs to know of a model API."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar
from urllib.parse import quote

from hillgate.agents.relay.steps import DeclaredTool, Slot, Step, StepKind, text_slots
from hillgate.system.net.model_replies import Json, ModelReply

_KINDS: dict[str, StepKind] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "model": "assistant",
}


class ModelApi(ABC):
    """Any method may raise one of SHAPE_ERRORS."""

    # With a group `model`, if the path names the model and the body does not.
    path: ClassVar[re.Pattern[str]]
    # The body's key for the conversation.
    conversation: ClassVar[str]
    # False for an API whose replies are no turn of a conversation.
    converses: ClassVar[bool] = True
    # The body's keys for the system prompt.
    instructions: ClassVar[tuple[str, ...]] = ()

    @property
    def outlined(self) -> set[str]:
        """The body's keys that are not parameters."""
        return {"model", "tools", self.conversation, *self.instructions}

    @abstractmethod
    def read(self, events: Sequence[Json]) -> ModelReply | None:
        """None unless the reply is whole. One that was not streamed is a single event."""

    def model(self, path: str, body: Json) -> str:
        return named["model"] if (named := self._naming(path)) else str(body.get("model", ""))

    def swap_model(self, path: str, body: Json, model: str) -> str:
        """Returns the path to use."""
        if named := self._naming(path):
            name = quote(model.removeprefix("models/"), safe="@")
            return path[: named.start("model")] + name + path[named.end("model") :]
        body["model"] = model
        return path

    def _naming(self, path: str) -> re.Match[str] | None:
        found = self.path.search(path)
        return found if found and found.groupdict().get("model") else None

    def messages(self, body: Json) -> list[Any]:
        messages = body.get(self.conversation, [])
        return messages if isinstance(messages, list) else [messages]

    def steps(self, body: Json) -> list[Step]:
        """The system prompt and the conversation, in order."""
        steps = [Step("system", slot) for slot in self.instruction_texts(body)]
        for message in self.messages(body):
            steps += self.steps_in(message) if isinstance(message, dict) else ()
        return steps

    def texts(self, body: Json, kind: StepKind) -> list[Slot]:
        return [step.content for step in self.steps(body) if step.kind == kind]

    def instruction_texts(self, body: Json) -> Iterator[Slot]:
        for key in self.instructions:
            yield from text_slots(body, key)

    def steps_in(self, message: Json) -> Iterator[Step]:
        if kind := _KINDS.get(message.get("role", "user")):
            for slot in (*text_slots(message, "content"), *text_slots(message, "parts")):
                yield Step(kind, slot)
        yield from self.tool_steps(message)

    def tool_steps(self, message: Json) -> Iterator[Step]:
        return iter(())

    def tools(self, body: Json) -> Iterator[DeclaredTool]:
        for tool in (tools := body.get("tools") or []):
            described = tool.get(tool.get("type"), tool)
            name = str(described.get("name") or tool["type"])
            yield DeclaredTool(name, tool, tools, self.provider_runs(tool))

    def provider_runs(self, tool: Json) -> bool:
        return tool.get("type", "function") not in ("function", "custom")

    def silent_tools(self, body: Json) -> Iterator[str]:
        """The tools that the provider may run without a sign that `read` understands."""
        return iter(())

    def is_self_contained(self, body: Json) -> bool:
        """False if the reply depends on, or changes, something that the provider keeps changing."""
        return True

    def cites_earlier_replies(self, body: Json) -> bool:
        """Whether it names, by id, replies that the provider must still have."""
        return False
