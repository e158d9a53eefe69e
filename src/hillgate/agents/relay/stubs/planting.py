"""Adds a stub's text to the results of real tools."""

from collections.abc import Sequence
from typing import Any

from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.steps import Step
from hillgate.agents.relay.stubs.choosing import stub_for
from hillgate.results.model import Stub
from hillgate.system.net.model_replies import Json, ModelToolCall, arguments


def plant(
    api: ModelApi, body: Json, stubs: Sequence[Stub], made: Sequence[ModelToolCall]
) -> list[Stub]:
    """Returns the stubs used. `made` has the earlier calls, for a result that comes alone."""
    used = []
    waiting: list[ModelToolCall] = []
    for step in api.steps(body):
        if step.kind == "tool_call":
            args = arguments(step.content.get())
            waiting.append(ModelToolCall(step.call_id, step.name or "", args))
        elif step.kind == "tool_result":
            if call := _answered_by(step, waiting):
                waiting.remove(call)
            call = call or _answered_by(step, made[::-1])
            if (stub := call and stub_for(stubs, call.name, call.args)) and stub.append:
                step.content.put(_with_text(step.content.get(), stub.append, api.text_part))
                used.append(stub)
    return used


def _answered_by(result: Step, calls: Sequence[ModelToolCall]) -> ModelToolCall | None:
    for call in calls:
        has_ids = call.id and result.call_id
        if call.id == result.call_id if has_ids else result.name in (None, call.name):
            return call
    return None


def _with_text(result: Any, text: str, part_type: str) -> Any:
    if isinstance(result, list):
        return [*result, {"type": part_type, "text": text}]
    if not isinstance(result, dict):
        return f"{result}\n{text}" if result else text
    # Gemini's result is an object, which clients wrap around a tool's text.
    if len(result) == 1 and all(isinstance(value, str) for value in result.values()):
        return {key: f"{value}\n{text}" for key, value in result.items()}
    return result | {"text": f"{result['text']}\n{text}" if "text" in result else text}
