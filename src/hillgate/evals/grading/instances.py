"""A graded conversation in the shape that Google's Agents CLI hands to custom metrics."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from hillgate.evals.grading.replies import last_state
from hillgate.results.model import Case, Reply, ToolCall
from hillgate.system.documents.spelling import unpacked

Json = dict[str, Any]

# Stands for the reference field, whatever it is called, when a grader is asked what it reads.
THE_REFERENCE = "<reference>"
# In an Agents CLI case, these describe a run of the agent and not the case.
_TRACE_FIELDS = ("responses", "intermediate_events", "agent_data")


def own_fields(case: Case) -> Json:
    return {key: value for key, value in (case.extra or {}).items() if key not in _TRACE_FIELDS}


def reference_of(case: Case, index: int) -> str | None:
    """A turn's `expected`. For the last turn, a field such as ground_truth can stand in."""
    expected, is_last = case.turns[index].expected, index == len(case.turns) - 1
    own = (case.extra or {}).get(case.reference_field or "") if is_last else None
    if expected is not None or own is None:
        return expected
    return "\n".join(map(as_text, own)) if isinstance(own, list) else as_text(own)


def instance_of(case: Case, replies: Sequence[Reply]) -> Json:
    own = own_fields(case)
    last = case.turns[-1]
    if (reference := reference_of(case, len(case.turns) - 1)) is not None:
        own.setdefault("reference", {"response": _content("model", text=reference)})
    seeded = (case.extra or {}).get("agent_data")
    turns = _turns(_events(case, replies))
    return own | {
        "eval_case_id": case.id,
        "prompt": _content("user", text=last.prompt),
        "response": _content("model", text=replies[-1].output),
        "agent_data": (seeded if isinstance(seeded, dict) else {}) | {"turns": turns},
    }


def calls_of(reply: Reply) -> list[Json] | None:
    calls = reply.tool_calls
    # A stub's marks are there only where they apply.
    plain = ({"args": {}, "result": None} | msgspec.to_builtins(call) for call in calls or ())
    return None if calls is None else list(plain)


def plain_reply(reply: Reply, so_far: Sequence[Reply]) -> Json:
    """A reply as a python or command check gets it."""
    facts = reported(reply, so_far)
    told = {key: facts[key] for key in ("usage", "state", "metadata")}
    return {"output": reply.output, "tool_calls": calls_of(reply), **told}


def reported(reply: Reply, replies: Sequence[Reply]) -> Json:
    """What the agent told of a reply beside its text, or None where it did not."""
    return {
        "usage": reply.usage and msgspec.structs.asdict(reply.usage),
        "latency_seconds": reply.latency_seconds,
        "cost_usd": reply.cost_usd,
        "state": last_state(replies),
        "metadata": reply.metadata,
    }


def as_text(field: Any) -> str:
    """A field of an instance, as it fills a placeholder."""
    match field:
        case str():
            return field
        case {"response": {"parts": _} as content}:
            return as_text(content)
        case {"parts": [*parts]} if all(isinstance(p, dict) and "text" in p for p in parts):
            return "".join(str(part["text"]) for part in parts)
    return json.dumps(field, ensure_ascii=False)


def _turns(events: Iterator[Json]) -> list[Json]:
    turns: list[Json] = []
    for event in events:
        if not turns or event["author"] == "user":
            turns.append({"turn_index": len(turns), "turn_id": f"turn_{len(turns)}", "events": []})
        turns[-1]["events"].append(event)
    return turns


def _events(case: Case, replies: Sequence[Reply]) -> Iterator[Json]:
    yield from _earlier_events(case.earlier)
    for turn, reply in zip(case.turns, replies, strict=True):
        yield _event("user", text=turn.prompt)
        for call in reply.tool_calls or ():
            yield _event("agent", function_call={"name": call.name, "args": call.args})
            if call.result is not None:
                yield _tool_event(call.name, call.result)
        yield _event("agent", text=reply.output)


def _earlier_events(messages: Sequence[Json]) -> Iterator[Json]:
    names: dict[str, str] = {}
    for message in messages:
        role, content = message["role"], message["content"]
        if role == "tool":
            name = message.get("name") or names.get(message.get("tool_call_id", ""), "")
            yield _tool_event(name, unpacked(content))
        elif role in ("user", "assistant") and content:
            yield _event("user" if role == "user" else "agent", text=content)
        for written in message.get("tool_calls") or ():
            call = _read_call(written)
            names[written.get("id", "")] = call.name
            yield _event("agent", function_call={"name": call.name, "args": call.args})


def _read_call(written: Json) -> ToolCall:
    call = written.get("function", written)
    return ToolCall(call.get("name", ""), unpacked(call.get("args", call.get("arguments", {}))))


def _tool_event(name: str, result: Any) -> Json:
    response = result if isinstance(result, dict) else {"result": result}
    return _event("tool", function_response={"name": name, "response": response})


def _event(author: str, **part: Any) -> Json:
    return {"author": author, "content": _content("model" if author == "agent" else "user", **part)}


def _content(role: str, **part: Any) -> Json:
    return {"role": role, "parts": [part]}
