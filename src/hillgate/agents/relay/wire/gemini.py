"""Gemini's generateContent, whose requests may spell a key in camel case or in snake case."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from hillgate.agents.relay.wire.base import (
    Asked,
    DeclaredTool,
    Json,
    Mention,
    Said,
    Slot,
    Tokens,
    Wire,
    text_slots,
)


class GenerateContent(Wire):
    path = re.compile(r"[^/]+(?=(:|%3A)(generateContent|streamGenerateContent)$)")
    conversation = "contents"
    instructions = ("systemInstruction", "system_instruction")

    def model(self, path: str, body: Json) -> str:
        return next(self.path.finditer(path))[0]

    def swap_model(self, path: str, body: Json, model: str) -> str:
        return self.path.sub(quote(model.removeprefix("models/"), safe="@"), path)

    def system(self, body: Json) -> Iterator[Slot]:
        instruction: Json = next(filter(None, map(body.get, self.instructions)), {})
        parts = instruction.get("parts")
        if isinstance(parts, dict):
            return text_slots(parts, "text")
        return text_slots(instruction, "parts")

    def tools(self, body: Json) -> Iterator[DeclaredTool]:
        groups = body.get("tools") or []
        for group in groups if isinstance(groups, list) else [groups]:
            functions = group.get("functionDeclarations") or group.get("function_declarations")
            if functions:
                yield from (DeclaredTool(tool["name"], tool, functions) for tool in functions)
            elif any(value != [] for value in group.values()):
                yield DeclaredTool(next(iter(group)), group, groups)

    def mentions(self, body: Json) -> Iterator[Mention]:
        for message in self.messages(body):
            for part in parts if isinstance(parts := message.get("parts"), list) else ():
                if call := part.get("functionCall") or part.get("function_call"):
                    yield Mention(Slot(call, "id"), call["name"])
                if answer := part.get("functionResponse") or part.get("function_response"):
                    yield Mention(Slot(answer, "id"), answer["name"], Slot(answer, "response"))

    def read(self, events: Sequence[Json]) -> Said | None:
        said = Said()
        for event in events:
            if event.get("error"):
                return None
            said.model = event.get("modelVersion") or said.model
            said.tokens = _tokens(event.get("usageMetadata") or {}) or said.tokens
            blocked = (event.get("promptFeedback") or {}).get("blockReason")
            said.stop_reason = blocked or said.stop_reason
            for candidate in event.get("candidates") or []:
                said.stop_reason = candidate.get("finishReason") or said.stop_reason
                for part in (candidate.get("content") or {}).get("parts") or []:
                    _add(said, part)
        return said if said.stop_reason else None


def _add(said: Said, part: Json) -> None:
    if call := part.get("functionCall"):
        said.calls.append(Asked(call.get("id"), call["name"], call.get("args") or {}))
    elif part.get("thought"):
        said.aside += part.get("text", "")
    else:
        said.text += part.get("text", "")


def _tokens(usage: Json) -> Tokens | None:
    if "promptTokenCount" not in usage:
        return None
    return Tokens(
        usage["promptTokenCount"] + usage.get("toolUsePromptTokenCount", 0),
        usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0),
        usage.get("cachedContentTokenCount", 0),
    )
