"""A request to a model, in a form that is the same for every provider.

Each part points into the provider's own JSON, so an edit leaves the rest of the request as it was.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from hillgate.system.net.model_replies import Json

StepKind = Literal["system", "user", "assistant", "tool_call", "tool_result"]


class Slot(NamedTuple):
    """A place in a request's body, which can be read and written."""

    holder: Json
    key: str

    def get(self) -> Any:
        return self.holder.get(self.key)

    def put(self, value: Any) -> None:
        self.holder[self.key] = value


class Step(NamedTuple):
    kind: StepKind
    # The text, a call's arguments, or a tool's result.
    content: Slot
    # Of a tool call, or of the call that a result answers. Not every API gives both.
    id: Slot | None = None
    name: str | None = None

    @property
    def call_id(self) -> Any:
        return self.id.get() if self.id else None


class DeclaredTool(NamedTuple):
    name: str
    declaration: Json
    # The list in the body that holds it.
    among: list[Json]
    by_provider: bool = False


def text_slots(holder: Json, key: str) -> Iterator[Slot]:
    """Content is a text, or a list of parts of which some have a text."""
    content = holder.get(key)
    if isinstance(content, str):
        yield Slot(holder, key)
    elif isinstance(content, list):
        texts = (part for part in content if isinstance(part, dict))
        yield from (Slot(part, "text") for part in texts if isinstance(part.get("text"), str))
