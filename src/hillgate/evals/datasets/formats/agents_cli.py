"""Google Agents CLI's `eval_cases`. Its traces are the same cases with the answers added."""

from typing import Any

from hillgate.evals.datasets.drafts import CaseDraft, Json
from hillgate.evals.datasets.foreign import Node, translate
from hillgate.evals.datasets.gemini import (
    as_messages,
    calls_in,
    is_from_user,
    simulated_fields,
    text_of,
)
from hillgate.evals.datasets.source import GOOGLE_KEYS, Format


def read_eval_case(entry: Json) -> CaseDraft:
    return translate(entry, _translate, id_key="eval_case_id")


def _translate(case: Node, fields: Json) -> None:
    turns = case.child("agent_data").children("turns")
    events = [event for turn in turns for event in turn.children("events")]
    asked = max((n for n, event in enumerate(events) if is_from_user(event)), default=-1)
    if asked >= 0:
        fields["prompt"] = text_of(events[asked], "content")
        fields["messages"] = as_messages(events[:asked])
        fields["state"] = _state_after(events[: asked + 1])
    elif case.has("prompt"):
        fields["prompt"] = text_of(case, "prompt")
    elif case.has("user_scenario"):
        fields |= simulated_fields(case.child("user_scenario"))
    else:
        raise case.error("prompt", "missing. Give a prompt, or a user event in agent_data.")
    if case.has("reference"):
        fields["expected"] = _reference(case) or None
    fields["assertions"] = _rubrics(case.child("rubric_groups"))
    fields["actual"] = _answer(case, events[asked + 1 :])


def _state_after(events: list[Node]) -> Json:
    deltas = (event.child("state_delta").fields for event in events)
    return {key: value for delta in deltas for key, value in delta.items()}


def _reference(case: Node) -> str:
    is_wrapped = isinstance(case.get("reference"), dict) and case.child("reference").has("response")
    return (
        text_of(case.child("reference"), "response") if is_wrapped else text_of(case, "reference")
    )


def _rubrics(groups: Node) -> list[Json]:
    assertions = []
    for name in groups.fields:
        for rubric in groups.child(name).children("rubrics"):
            criterion = rubric.child("content").child("property")
            if not criterion.text("description"):
                raise criterion.error("description", "missing. Say what the answer must do.")
            assertions.append({"type": "rubric", "value": criterion.text("description")})
    return assertions


def _answer(case: Node, events: list[Node]) -> Any:
    responses = case.children("responses")
    if len(responses) > 1 and not events:
        raise case.error("responses", "several candidates are not supported. Keep one.")
    # Each run appends its response, so the last one goes with the events.
    texts = [text_of(event, "content") for event in events]
    texts += [text_of(candidate, "response") for candidate in responses[-1:]]
    if not texts:
        return None
    output = next(filter(None, reversed(texts)), "")
    traced = events or case.children("intermediate_events")
    return {"output": output, "tool_calls": calls_in(traced) if traced else None}


AGENTS_CLI = Format(
    rank=30,
    list_keys=GOOGLE_KEYS,
    recognises=lambda source: source.key in GOOGLE_KEYS,
    read=lambda source: source.read_each("Agents CLI", read_eval_case),
    title="[Google Agents CLI](#google-agents-cli)",
    recognised_by="`eval_cases` with `prompt` or `agent_data`",
)
