"""Google ADK's evalsets and test files, current and legacy."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from hillgate.evals.datasets.adk_criteria import CONFIG_NAME, Criteria, criteria_beside
from hillgate.evals.datasets.drafts import CaseDraft, DatasetFile, Json
from hillgate.evals.datasets.foreign import Node, translate
from hillgate.evals.datasets.gemini import (
    as_messages,
    calls_in,
    own_calls,
    simulated_fields,
    text_of,
)
from hillgate.evals.datasets.source import GOOGLE_KEYS, ONLY_NATIVE, Format, OpenedFile


def _read(format: str, read: Callable[..., CaseDraft], source: OpenedFile) -> DatasetFile:
    criteria = criteria_beside(source.path)
    file = source.read_each(format, partial(read, criteria=criteria))
    file.faults += criteria.faults
    return file


def _is_evalset(source: OpenedFile) -> bool:
    marks = {"eval_id", "conversation", "conversation_scenario"}
    return source.key in GOOGLE_KEYS and bool(source.fields & marks)


def _is_legacy(source: OpenedFile) -> bool:
    fields = source.fields
    is_placed = source.name.endswith(".evalset.json") or source.path.with_name(CONFIG_NAME).exists()
    is_filed_so = source.name.endswith(".test.json") or ("reference" in fields and is_placed)
    # ADK's turns have no ids or checks of ours, so rows that do are separate cases.
    has_turns = bool(fields & {"expected_tool_use", "expected_intermediate_agent_responses"}) or (
        is_filed_so and not fields & {"id", "expected", *ONLY_NATIVE}
    )
    has_shape = fields >= {"name", "data"} or ("query" in fields and has_turns)
    return source.is_one_list and not source.asks_natively and has_shape


def _read_legacy(source: OpenedFile) -> DatasetFile:
    if source.fields >= {"name", "data"}:
        return _read("ADK legacy evalset", _legacy_case, source)
    one_case = replace(source, entries=[{"data": source.entries}])
    return _read("ADK legacy list", _legacy_case, one_case)


def _eval_case(entry: Json, criteria: Criteria) -> CaseDraft:
    known: tuple[str, ...] = (
        "conversation",
        "session_input",
        "context_messages",
        "rubrics",
        "creation_timestamp",
    )
    known += ("conversation_scenario",) * Node(entry).has("conversation_scenario")
    return translate(entry, partial(_current, criteria), id_key="eval_id", known=known)


def _legacy_case(entry: Json, criteria: Criteria) -> CaseDraft:
    known = ("data", "initial_session", "initial_state")
    return translate(entry, partial(_legacy, criteria), id_key="name", known=known)


def _current(criteria: Criteria, case: Node, fields: Json) -> None:
    if case.has("conversation_scenario"):
        if case.items("conversation"):
            raise case.error("conversation_scenario", "there is a conversation too. Keep one.")
        fields |= simulated_fields(case.child("conversation_scenario"))
    else:
        fields["turns"] = [_invocation(criteria, turn) for turn in _turns(case, "conversation")]
    fields["assertions"] = _rubrics(case)
    if final_state := case.child("final_session_state").fields:
        fields["assertions"].append({"type": "end_state", "value": final_state})
    _start_session(case.child("session_input"), fields)
    fields["messages"] += case.items("context_messages")


def _legacy(criteria: Criteria, case: Node, fields: Json) -> None:
    fields["turns"] = [_legacy_turn(criteria, turn) for turn in _turns(case, "data")]
    if case.has("initial_session"):
        _start_session(case.child("initial_session"), fields)
    else:
        fields["state"] = case.child("initial_state").get("session")


def _turns(case: Node, name: str) -> list[Node]:
    if not case.items(name):
        raise case.error(name, "there are no turns. Add one, or remove the case.")
    return case.children(name)


def _start_session(session: Node, fields: Json) -> None:
    fields["state"] = session.child("state").fields
    fields["user_id"] = session.get("user_id")
    fields["messages"] = as_messages(session.children("events"))


def _invocation(criteria: Criteria, turn: Node) -> Json:
    prompt = text_of(turn, "user_content", separator="\n")
    if not prompt:
        raise turn.error("user_content", "there is no text. Give the user's message.")
    expected = text_of(turn, "final_response", separator="\n") or None
    assertions = criteria.assertions(expected, _expected_calls(turn)) + _rubrics(turn)
    return {"prompt": prompt, "expected": expected, "assertions": assertions}


def _expected_calls(turn: Node) -> list[Json] | None:
    """None if the turn does not say; empty if it says that no tool is called."""
    if turn.has("intermediate_data"):
        recorded = turn.child("intermediate_data")
        in_events = calls_in(recorded.children("invocation_events"))
        uses = own_calls(_calls(recorded, "tool_uses", "name", "args"))
        return uses + [{"name": call["name"], "args": call["args"]} for call in in_events]
    # ADK's ports to other languages list the calls here.
    return _calls(turn, "tools", "name", "arguments") if turn.has("tools") else None


def _legacy_turn(criteria: Criteria, turn: Node) -> Json:
    if not turn.text("query"):
        raise turn.error("query", "missing. Give the user's message.")
    expected = turn.text("reference") or None
    calls = _calls(turn, "expected_tool_use", "tool_name", "tool_input")
    assertions = criteria.assertions(expected, calls if turn.has("expected_tool_use") else None)
    return {"prompt": turn.text("query"), "expected": expected, "assertions": assertions}


def _calls(owner: Node, listing: str, name: str, args: str) -> list[Json]:
    calls = owner.children(listing)
    return [{"name": call.text(name), "args": call.child(args).fields} for call in calls]


def _rubrics(owner: Node) -> list[Json]:
    return [
        {"type": "rubric", "value": rubric.child("rubric_content").text("text_property")}
        for rubric in owner.children("rubrics")
    ]


EVALSET = Format(
    rank=20,
    recognises=_is_evalset,
    read=partial(_read, "ADK evalset", _eval_case),
    title="[Google ADK](#google-adk)",
    recognised_by="`eval_cases` with `conversation`",
)
LEGACY = Format(
    rank=60,
    recognises=_is_legacy,
    read=_read_legacy,
    title="[Google ADK, legacy](#google-adk)",
    recognised_by="Turns with `query` and `expected_tool_use`, or cases with `name` and `data`",
)
