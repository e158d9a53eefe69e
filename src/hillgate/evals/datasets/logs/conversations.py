"""A logged conversation, and the case that it becomes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

from msgspec import Struct

from hillgate.evals.datasets.drafts import FieldError, Json
from hillgate.evals.datasets.foreign import as_text
from hillgate.evals.datasets.logs.messages import tool_call
from hillgate.results.model import Case, Reply
from hillgate.system.documents.spelling import unpacked
from hillgate.system.net.model_replies import SHAPE_ERRORS

_NO_TEXT = (
    "the user says nothing in it. Log the messages' text: for OpenTelemetry, set "
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT."
)


class Conversation(Struct):
    # For messages: a file and a line, or a trace's id.
    place: str
    messages: list[Json] = []
    id: str | None = None
    state: Json | None = None
    # False if the log would not have shown a tool call.
    shows_calls: bool = True
    # Why it cannot be read.
    problem: str | None = None

    @property
    def asked(self) -> list[Json]:
        """Up to the user's last message."""
        users = [n for n, message in enumerate(self.messages, 1) if message["role"] == "user"]
        return self.messages[: users[-1]] if users else []

    @property
    def answered(self) -> list[Json]:
        return self.messages[len(self.asked) :]

    @property
    def answer(self) -> str:
        said = (m["content"] for m in reversed(self.answered) if m["role"] == "assistant")
        return next(filter(None, said), "")

    @property
    def marks(self) -> list[int]:
        """A hash for each step, of all that was said up to it. Clients rewrite the rest."""
        steps = []
        for message in self.messages:
            if message["role"] in ("user", "assistant") and message["content"]:
                steps.append((message["role"], " ".join(message["content"].split())))
            steps += [("call", call["function"]["name"]) for call in message.get("tool_calls", ())]
        return list(accumulate(steps, lambda mark, step: hash((mark, step)), initial=0))


@contextmanager
def attempted(place: str) -> Iterator[Conversation]:
    """A conversation for the block to fill in. A fault becomes its problem."""
    conversation = Conversation(place)
    try:
        yield conversation
    except FieldError as error:
        conversation.problem = str(error)
    except SHAPE_ERRORS as error:
        conversation.problem = f"it has a shape that is not known ({error!r})."


def longest(conversations: Sequence[Conversation]) -> list[Conversation]:
    """Without those that another one continues, as each model call does the one before."""
    continued = {mark for c in conversations if not c.problem for mark in c.marks[1:-1]}
    return [c for c in conversations if c.problem or c.marks[-1] not in continued]


def calling(name: str, given: Any, result: Any, id: str) -> list[Json]:
    """The messages of one tool call."""
    asked = {"role": "assistant", "content": "", "tool_calls": [tool_call(id, name, given)]}
    answered = {"role": "tool", "tool_call_id": id, "content": as_text(result)}
    return [asked] if result is None else [asked, answered]


def recorded(place: str, case: Case, replies: Sequence[Reply]) -> Conversation:
    """A try from a traces file. One that failed has the turn at which it stopped, and no answer."""
    made = Conversation(place, list(case.earlier), case.id, case.state)
    for n, turn in enumerate(case.played(replies).turns[: len(replies) + 1]):
        made.messages.append({"role": "user", "content": turn.prompt})
        for reply in replies[n : n + 1]:
            for m, call in enumerate(reply.tool_calls or ()):
                made.messages += calling(call.name, call.args, call.result, f"call_{n}_{m}")
            made.messages.append({"role": "assistant", "content": reply.output})
            made.shows_calls = reply.tool_calls is not None
    return made


def as_case(conversation: Conversation) -> Json:
    """It asks the user's last message again. What followed becomes the stored answer."""
    if conversation.problem:
        raise FieldError("", conversation.problem)
    if not (asked := conversation.asked):
        raise FieldError("", _NO_TEXT)
    if any(message.get("attached") for message in asked):
        raise FieldError("", "images, audio and files are not supported.")
    case: Json = {"id": conversation.id}
    case |= {"messages": asked} if len(asked) > 1 else {"prompt": asked[0]["content"]}
    if conversation.state:
        case["state"] = conversation.state
    if any(message["role"] == "assistant" for message in conversation.answered):
        case["actual"] = {"output": conversation.answer}
        if conversation.shows_calls:
            case["actual"]["tool_calls"] = _calls(conversation.answered)
    return case | {"assertions": []}


def _calls(messages: list[Json]) -> list[Json]:
    calls: list[tuple[Any, Json]] = []
    for message in messages:
        for call in message.get("tool_calls", ()):
            name, given = call["function"]["name"], call["function"]["arguments"]
            calls.append((call["id"], {"name": name, "args": unpacked(given)}))
        waiting = (c for id, c in calls if id == message.get("tool_call_id") and "result" not in c)
        if answered := next(waiting, None):
            answered["result"] = message["content"]
    return [call for _, call in calls]
