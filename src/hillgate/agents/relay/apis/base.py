"""What the relay needs to know of a model API."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar
from urllib.parse import quote

from hillgate.agents.relay.steps import DeclaredTool, Slot, Step, StepKind, text_slots
from hillgate.results.model import Stub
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
    # If a turn's results share one message, that message's key for them.
    results_in: ClassVar[str | None] = None
    # The type of a text among the parts of a tool's result.
    text_part: ClassVar[str] = "text"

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

    def text(self, body: Json, kind: StepKind) -> str:
        return "\n".join(slot.get() for slot in self.texts(body, kind))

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

    def is_models(self, message: Json) -> bool:
        """Whether a message in a request is a part of one of the model's earlier replies."""
        return message.get("role") in ("assistant", "model")

    def model_turn(self, events: Sequence[Json], body: Json) -> list[Json]:
        """A reply to `body`, as the messages that the provider needs back in the next request."""
        raise ValueError("this API has no tools")

    def result_item(self, call: Step, stub: Stub) -> Json:
        """The stub's answer to a call of `model_turn`."""
        raise ValueError("this API has no tools")

    def without_calls(self, events: list[Json], positions: Collection[int]) -> list[Json]:
        """The reply without these of the calls that are for the agent to run."""
        raise ValueError("this API has no tools")

    def add_results(self, messages: list[Json], at: int, results: Mapping[int, Json]) -> None:
        """`at` is the end of a model's turn. Each result goes in the position of its call."""
        if results and self.results_in:
            following = self.tool_steps(messages[at]) if messages[at:] else ()
            if not any(step.kind == "tool_result" for step in following):
                messages.insert(at, {"role": "user", self.results_in: []})
            messages, at = messages[at][self.results_in], 0
        for position, result in sorted(results.items()):
            messages.insert(at + position, result)

    def continue_with(self, body: Json, messages: Sequence[Json], reply: ModelReply) -> None:
        """Makes `body` the request that follows a reply. `messages` are its turn and results."""
        body[self.conversation] = [*self.messages(body), *messages]


def without_indexes(events: Sequence[Json], key: str, dropped: Collection[int]) -> list[Json]:
    """A stream without the events of some of its items, and with no gap among the others."""
    return [
        event | {key: event[key] - sum(n < event[key] for n in dropped)} if key in event else event
        for event in events
        if event.get(key) not in dropped
    ]
