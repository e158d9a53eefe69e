"""What the relay needs to know of a model API."""

import codecs
import contextlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import msgspec

Json = dict[str, Any]
# What reading a body of an unexpected shape can raise.
MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, RecursionError)

_EVENT_END = re.compile(rb"\r?\n\r?\n")


class Slot(NamedTuple):
    """A place in a request's body, which can be read and written."""

    holder: Json
    key: str

    def get(self) -> Any:
        return self.holder.get(self.key)

    def put(self, value: Any) -> None:
        self.holder[self.key] = value


class Mention(NamedTuple):
    """A tool call in a request's conversation or, with a `result`, the answer to one."""

    id: Slot
    name: str | None = None
    result: Slot | None = None


class DeclaredTool(NamedTuple):
    name: str
    declaration: Json
    # The list in the body that holds it.
    among: list[Json]


class Asked(NamedTuple):
    """A tool call that the model asked for."""

    id: str | None
    name: str
    args: Any


@dataclass
class Tokens:
    """`input` includes the tokens read from a cache and written to one."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0

    def __post_init__(self) -> None:
        if not all(type(count) is int and 0 <= count < 10**12 for count in vars(self).values()):
            raise ValueError("not a count of tokens")


@dataclass
class Said:
    """A model's whole reply."""

    text: str = ""
    # Reasoning and refusals, which are not the answer but may hold a secret.
    aside: str = ""
    calls: list[Asked] = field(default_factory=list)
    tokens: Tokens | None = None
    model: str | None = None
    stop_reason: str | None = None


class Wire(ABC):
    """Any method may raise one of MISSHAPEN."""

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
    def read(self, events: Sequence[Json]) -> Said | None:
        """None unless the reply is whole. One that was not streamed is a single event."""

    def model(self, path: str, body: Json) -> str:
        return str(body.get("model", ""))

    def swap_model(self, path: str, body: Json, model: str) -> str:
        """Returns the path to use."""
        body["model"] = model
        return path

    def messages(self, body: Json) -> list[Any]:
        messages = body.get(self.conversation, [])
        return messages if isinstance(messages, list) else [messages]

    def system(self, body: Json) -> Iterator[Slot]:
        """The texts of the system prompt."""
        for key in self.instructions:
            yield from text_slots(body, key)
        for message in self.messages(body):
            if isinstance(message, dict) and message.get("role") in ("system", "developer"):
                yield from text_slots(message, "content")

    def user_text(self, body: Json) -> str:
        """The text of the user's messages."""
        return "\n".join(
            slot.get()
            for message in self.messages(body)
            if isinstance(message, dict) and message.get("role", "user") == "user"
            for slot in (*text_slots(message, "content"), *text_slots(message, "parts"))
        )

    def tools(self, body: Json) -> Iterator[DeclaredTool]:
        for tool in (tools := body.get("tools") or []):
            described = tool.get(tool.get("type"), tool)
            yield DeclaredTool(str(described.get("name") or tool["type"]), tool, tools)

    def mentions(self, body: Json) -> Iterator[Mention]:
        return iter(())

    def is_self_contained(self, body: Json) -> bool:
        """False if the reply depends on, or changes, something that the provider keeps changing."""
        return True

    def cites_earlier_replies(self, body: Json) -> bool:
        """Whether it names, by id, replies that the provider must still have."""
        return False


def text_slots(holder: Json, key: str) -> Iterator[Slot]:
    """Content is a text, or a list of parts of which some have a text."""
    content = holder.get(key)
    if isinstance(content, str):
        yield Slot(holder, key)
    elif isinstance(content, list):
        texts = (part for part in content if isinstance(part, dict))
        yield from (Slot(part, "text") for part in texts if isinstance(part.get("text"), str))


def arguments(given: Any) -> Any:
    """Arguments that are not JSON stay text: that is the model's mistake, for a check to find."""
    if isinstance(given, str):
        with contextlib.suppress(ValueError):
            return msgspec.json.decode(given or "{}")
    return {} if given is None else given


def events_in(body: bytes) -> list[Json]:
    """Goes by the body, since SDKs read a stream whatever its content type says."""
    body = body.removeprefix(codecs.BOM_UTF8).lstrip()
    if body.startswith((b"{", b"[")):
        parsed = msgspec.json.decode(body)
        return parsed if isinstance(parsed, list) else [parsed]
    payloads = (
        b"\n".join(line[5:] for line in event.splitlines() if line.startswith(b"data:")).strip()
        for event in _EVENT_END.split(body)
    )
    return [msgspec.json.decode(data) for data in payloads if data not in (b"", b"[DONE]")]
