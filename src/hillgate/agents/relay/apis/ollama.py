"""Ollama's own API, whose streams are lines of JSON."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import count

from hillgate.agents.relay.apis.chat import ChatCompletions
from hillgate.agents.relay.steps import Slot, Step
from hillgate.results.model import Stub
from hillgate.system.net.model_replies import Json, ModelReply, ModelToolCall, arguments
from hillgate.system.net.usage import read_tokens


class OllamaChat(ChatCompletions):
    path = re.compile(r"/api/chat/?$")

    def tool_steps(self, message: Json) -> Iterator[Step]:
        for step in super().tool_steps(message):
            yield step._replace(name=step.name or message.get("tool_name"))

    def read(self, events: Sequence[Json]) -> ModelReply | None:
        last = events[-1]
        if last.get("error") or not last.get("done"):
            return None
        reply = ModelReply(model=last.get("model"), stop_reason=last.get("done_reason"))
        reply.tokens = read_tokens(last)
        for event in events:
            message = event.get("message") or event
            reply.text += message.get("content") or message.get("response") or ""
            reply.other_text += message.get("thinking") or ""
            for call in message.get("tool_calls") or ():
                name, args = call["function"]["name"], call["function"].get("arguments")
                reply.calls.append(ModelToolCall(None, name, arguments(args)))
        return reply

    def model_turn(self, events: Sequence[Json], body: Json) -> list[Json]:
        pieces = [event["message"] for event in events if "message" in event]
        texts = {key: "".join(p.get(key) or "" for p in pieces) for key in ("content", "thinking")}
        calls = [call for piece in pieces for call in piece.get("tool_calls") or ()]
        return [{"role": "assistant", **texts, "tool_calls": calls}]

    def result_item(self, call: Step, stub: Stub) -> Json:
        return {"role": "tool", "tool_name": call.name, "content": stub.text}

    def without_calls(self, events: list[Json], positions: Collection[int]) -> list[Json]:
        numbers = count()
        for message in (event.get("message") or {} for event in events):
            if calls := message.get("tool_calls"):
                message["tool_calls"] = [call for call in calls if next(numbers) not in positions]
        return events


class OllamaGenerate(OllamaChat):
    path = re.compile(r"/api/generate/?$")
    conversation = "prompt"
    instructions = ("system",)

    def steps(self, body: Json) -> list[Step]:
        return [*super().steps(body), *[Step("user", Slot(body, "prompt"))] * ("prompt" in body)]
