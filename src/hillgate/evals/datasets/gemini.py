"""The Content and event objects that Google's ADK and Agents CLI share."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any

from hillgate.agents.adk import FRAMEWORK_CALLS
from hillgate.evals.datasets.drafts import Json
from hillgate.evals.datasets.foreign import Node
from hillgate.system.documents.tree import settle

# ADK's own limit, which counts the starting prompt too.
_MOST_SIMULATED_TURNS = 20
# ADK's ready-made personas, in short.
_PERSONAS = {
    "EXPERT": "An expert who gives precise orders, corrects mistakes and wants no small talk.",
    "NOVICE": "A patient beginner who needs the agent to guide them, and cannot spot its mistakes.",
    "EVALUATOR": "A tester who follows the plan in detail, and does not help the agent to recover.",
}


def text_of(owner: Node, name: str, *, separator: str = "") -> str:
    """The text of a Content, without the model's thoughts. Plain text is taken as it is."""
    if isinstance(owner.get(name), str):
        return owner.text(name) or ""
    content = owner.child(name)
    texts = []
    for part in content.children("parts"):
        for key in ("inline_data", "file_data"):
            if part.has(key):
                problem = "images, audio and files are not supported. Remove the part or the case."
                raise part.error(key, problem)
        if not part.get("thought"):
            texts.append(part.text("text"))
    # ADK's ports to other languages write `content` in place of parts.
    return separator.join(filter(None, texts)) or content.text("content") or ""


def simulated_fields(scenario: Node) -> Json:
    for name in ("starting_prompt", "conversation_plan"):
        if not scenario.text(name):
            raise scenario.error(name, "missing. A simulated user needs it.")
    user: Json = {"goal": scenario.text("conversation_plan"), "persona": _persona(scenario)}
    user["max_turns"] = _MOST_SIMULATED_TURNS
    return {"prompt": scenario.text("starting_prompt"), "simulated_user": user}


def _persona(scenario: Node) -> str:
    if isinstance(named := scenario.get("user_persona"), str):
        return _PERSONAS.get(named, named)
    persona = scenario.child("user_persona")
    lines = [persona.text("description")]
    for behavior in persona.children("behaviors"):
        lines += [behavior.text("description"), *map(str, behavior.items("behavior_instructions"))]
    return "\n".join(filter(None, lines))


def is_from_user(event: Node) -> bool:
    """ADK files a tool's result under the user, too."""
    return event.text("author") == "user" and not _parts(event, "function_response")


def calls_in(events: Iterable[Node]) -> list[Json]:
    """The events' tool calls, each with its result if one was recorded."""
    calls = []
    unanswered: dict[Any, deque[Json]] = defaultdict(deque)
    for event in events:
        for call in _parts(event, "function_call"):
            calls.append({"name": call.text("name"), "args": call.child("args").fields})
            unanswered[call.text("name"), call.text("id")].append(calls[-1])
        for result in _parts(event, "function_response"):
            if waiting := unanswered[result.text("name"), result.text("id")]:
                waiting.popleft()["result"] = result.get("response")
    return own_calls(calls)


def own_calls(calls: Iterable[Json]) -> list[Json]:
    return [call for call in calls if call["name"] not in FRAMEWORK_CALLS]


def as_messages(events: Iterable[Node]) -> list[Json]:
    """Earlier events as chat messages, with tool calls in the form of OpenAI's API."""
    messages: list[Json] = []
    unanswered: dict[Any, deque[str]] = defaultdict(deque)
    for event in events:
        role = "user" if event.text("author") == "user" else "assistant"
        message: Json = {"role": role, "content": text_of(event, "content")}
        for n, call in enumerate(_parts(event, "function_call")):
            id, name = f"call_{len(messages)}_{n}", call.text("name") or ""
            unanswered[name].append(id)
            function = {"name": name, "arguments": _as_json(call.get("args"))}
            message.setdefault("tool_calls", []).append(
                {"id": id, "type": "function", "function": function}
            )
        if message["content"] or "tool_calls" in message:
            messages.append(message)
        for result in _parts(event, "function_response"):
            name = result.text("name") or ""
            id = unanswered[name].popleft() if unanswered[name] else ""
            content = _as_json(result.get("response"))
            messages.append({"role": "tool", "name": name, "tool_call_id": id, "content": content})
    return messages


def _parts(event: Node, kind: str) -> list[Node]:
    is_plain_text = isinstance(event.get("content"), str)
    parts = [] if is_plain_text else event.child("content").children("parts")
    return [part.child(kind) for part in parts if part.has(kind)]


def _as_json(value: Any) -> str:
    return json.dumps({} if value is None else settle(value), ensure_ascii=False, sort_keys=True)
