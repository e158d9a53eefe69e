"""Gemini's generateContent, whose requests may spell a key in camel case or in snake case."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.steps import DeclaredTool, Slot, Step, text_slots
from hillgate.system.net.model_replies import Json, ModelReply, ModelToolCall, Tokens


class GenerateContent(ModelApi):
    path = re.compile(r"[^/]+(?=(:|%3A)(generateContent|streamGenerateContent)$)")
    conversation = "contents"
    instructions = ("systemInstruction", "system_instruction")

    def model(self, path: str, body: Json) -> str:
        return next(self.path.finditer(path))[0]

    def swap_model(self, path: str, body: Json, model: str) -> str:
        return self.path.sub(quote(model.removeprefix("models/"), safe="@"), path)

    def instruction_texts(self, body: Json) -> Iterator[Slot]:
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

    def tool_steps(self, message: Json) -> Iterator[Step]:
        for part in parts if isinstance(parts := message.get("parts"), list) else ():
            if call := part.get("functionCall") or part.get("function_call"):
                yield Step("tool_call", Slot(call, "args"), Slot(call, "id"), call["name"])
            if answer := part.get("functionResponse") or part.get("function_response"):
                result = Slot(answer, "response")
                yield Step("tool_result", result, Slot(answer, "id"), answer["name"])

    def read(self, events: Sequence[Json]) -> ModelReply | None:
        reply = ModelReply()
        for event in events:
            if event.get("error"):
                return None
            reply.id = event.get("responseId") or reply.id
            reply.model = event.get("modelVersion") or reply.model
            reply.tokens = _tokens(event.get("usageMetadata") or {}) or reply.tokens
            blocked = (event.get("promptFeedback") or {}).get("blockReason")
            reply.stop_reason = blocked or reply.stop_reason
            for candidate in event.get("candidates") or []:
                reply.stop_reason = candidate.get("finishReason") or reply.stop_reason
                for part in (candidate.get("content") or {}).get("parts") or []:
                    _add(reply, part)
        return reply if reply.stop_reason else None


def _add(reply: ModelReply, part: Json) -> None:
    if call := part.get("functionCall"):
        reply.calls.append(ModelToolCall(call.get("id"), call["name"], call.get("args") or {}))
    elif part.get("thought"):
        reply.other_text += part.get("text", "")
    else:
        reply.text += part.get("text", "")


def _tokens(usage: Json) -> Tokens | None:
    if "promptTokenCount" not in usage:
        return None
    return Tokens(
        usage["promptTokenCount"] + usage.get("toolUsePromptTokenCount", 0),
        usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0),
        usage.get("cachedContentTokenCount", 0),
    )
