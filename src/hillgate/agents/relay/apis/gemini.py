"""Gemini's generateContent, whose requests may spell a key in camel case or in snake case."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import count

from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.steps import DeclaredTool, Slot, Step, text_slots
from hillgate.results.model import Stub
from hillgate.system.net.model_replies import Json, ModelReply, ModelToolCall
from hillgate.system.net.usage import read_tokens

_FUNCTIONS = ("functionDeclarations", "function_declarations")
# Gemini's own tools whose use a reply shows. The agent runs computer use, by function calls.
_SHOWN_TOOLS = ("googlesearch", "codeexecution", "urlcontext", "computeruse")


class GenerateContent(ModelApi):
    path = re.compile(r"(?P<model>[^/]+)(:|%3A)(generateContent|streamGenerateContent)$")
    conversation = "contents"
    instructions = ("systemInstruction", "system_instruction")
    results_in = "parts"

    def instruction_texts(self, body: Json) -> Iterator[Slot]:
        instruction: Json = next(filter(None, map(body.get, self.instructions)), {})
        parts = instruction.get("parts")
        if isinstance(parts, dict):
            return text_slots(parts, "text")
        return text_slots(instruction, "parts")

    def tools(self, body: Json) -> Iterator[DeclaredTool]:
        groups = body.get("tools") or []
        for group in groups if isinstance(groups, list) else [groups]:
            for name, value in group.items():
                if name in _FUNCTIONS:
                    yield from (DeclaredTool(tool["name"], tool, value) for tool in value or ())
                elif value not in ([], None):
                    yield DeclaredTool(name, group, groups, by_provider=True)

    def silent_tools(self, body: Json) -> Iterator[str]:
        own = (tool.name for tool in self.tools(body) if tool.by_provider)
        return (name for name in own if not name.lower().replace("_", "").startswith(_SHOWN_TOOLS))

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
            reply.tokens = read_tokens(event.get("usageMetadata")) or reply.tokens
            blocked = (event.get("promptFeedback") or {}).get("blockReason")
            reply.stop_reason = blocked or reply.stop_reason
            for candidate in event.get("candidates") or []:
                reply.stop_reason = candidate.get("finishReason") or reply.stop_reason
                for part in (candidate.get("content") or {}).get("parts") or []:
                    _add(reply, part)
                # A stream may repeat these in several events.
                reply.calls += [call for call in _groundings(candidate) if call not in reply.calls]
        return reply if reply.stop_reason else None

    def model_turn(self, events: Sequence[Json], body: Json) -> list[Json]:
        if any(len(event.get("candidates") or ()) > 1 for event in events):
            raise ValueError("several candidates")
        # Parts stay as they came, since a signature holds only on its own part.
        parts = [part for content in _contents(events) for part in content["parts"]]
        return [{"role": "model", "parts": [part for part in parts if part != {"text": ""}]}]

    def result_item(self, call: Step, stub: Stub) -> Json:
        result = stub.result if isinstance(stub.result, dict) else {"result": stub.result}
        answer = {"name": call.name, "response": {"error": stub.error} if stub.error else result}
        return {"functionResponse": answer | ({"id": call.call_id} if call.call_id else {})}

    def without_calls(self, events: list[Json], positions: Collection[int]) -> list[Json]:
        numbers = count()
        for content in _contents(events):
            parts = content["parts"]
            kept = [p for p in parts if not (p.get("functionCall") and next(numbers) in positions)]
            content["parts"] = kept or [{"text": ""}]
        return events


def _contents(events: Sequence[Json]) -> list[Json]:
    contents = (each.get("content") for event in events for each in event.get("candidates") or ())
    return [content for content in contents if content and content.get("parts")]


def _add(reply: ModelReply, part: Json) -> None:
    if call := part.get("functionCall"):
        reply.calls.append(ModelToolCall(call.get("id"), call["name"], call.get("args") or {}))
    elif code := part.get("executableCode"):
        reply.calls.append(ModelToolCall(None, "code_execution", code, by_provider=True))
    elif part.get("thought"):
        reply.other_text += part.get("text", "")
    else:
        reply.text += part.get("text", "")


def _groundings(candidate: Json) -> Iterator[ModelToolCall]:
    grounding = candidate.get("groundingMetadata") or {}
    queries = grounding.get("webSearchQueries") or grounding.get("imageSearchQueries") or []
    pages = (candidate.get("urlContextMetadata") or {}).get("urlMetadata") or []
    sources = (chunk for chunk in grounding.get("groundingChunks") or () if "web" in chunk)
    if queries or (any(sources) and not pages):
        yield ModelToolCall(None, "google_search", {"queries": queries}, by_provider=True)
    if pages:
        urls = [page.get("retrievedUrl") for page in pages]
        yield ModelToolCall(None, "url_context", {"urls": urls}, by_provider=True)
