"""Validates drafts and makes Cases of them. Every format passes through here."""

from collections.abc import Iterator, Sequence

import msgspec

from hillgate.agents.replies import read_usage
from hillgate.evals.datasets.assertions import assertion_faults, pinned
from hillgate.evals.datasets.case_fields import TURN_FIELDS, spell_case
from hillgate.evals.datasets.drafts import CaseDraft, Fault, FieldError, Json
from hillgate.evals.datasets.known_failures import read_mark
from hillgate.evals.datasets.schema import SchemaCheck
from hillgate.evals.grading.declaration import assertion_of
from hillgate.results.model import Case, Reply, SimulatedUser, Stub, ToolCall, Turn, Workspace
from hillgate.system.documents.spelling import unpacked

_ONE_FOR_A_TURN = sorted(TURN_FIELDS - {"prompt", "assertions"})


def make_case(draft: CaseDraft, file: str, schema: SchemaCheck) -> Case | None:
    """None if the draft has faults, which are then all in `draft.faults`. The id may be empty."""
    fields = draft.fields = spell_case(draft.fields)
    if draft.is_refused:
        return None
    malformed = schema.faults(fields)
    draft.faults += malformed
    workspace = Workspace(str(fields["workspace"])) if fields.get("workspace") else None
    shell = Case("", (), extra=draft.extra, file=draft.file or file, workspace=workspace)
    draft.faults += _rule_faults(fields, shell, [fault.field for fault in malformed])
    if "stubs" in fields and not any(fault.field.startswith("stubs") for fault in malformed):
        draft.faults += _stub_faults(fields["stubs"])
    if draft.faults:
        return None
    earlier, turns = fields.get("messages", ()), fields.get("turns")
    if turns:
        turns = [*turns[:-1], _last_turn(fields)]
    elif "prompt" in fields:
        turns = [fields]
    else:
        earlier, turns = earlier[:-1], [fields | {"prompt": earlier[-1]["content"]}]
    user = fields.get("user_id") or (draft.extra or {}).get("user_id")
    simulated = fields.get("simulated_user")
    case = Case(
        id=fields.get("id", ""),
        turns=tuple([_turn(turn, shell) for turn in turns]),
        earlier=tuple(earlier),
        state=fields.get("state") or None,
        critical=fields.get("critical", False),
        tags=tuple(fields.get("tags", ())),
        side_effect_risk=fields.get("side_effect_risk", "none"),
        extra=draft.extra or None,
        file=draft.file or file,
        line=draft.line,
        user_id=str(user) if isinstance(user, (str, int)) else None,
        simulated_user=simulated and msgspec.convert(simulated, SimulatedUser, strict=False),
        reference_field=draft.reference_field,
        workspace=workspace,
        repeats=fields.get("repeats"),
        min_passes=fields.get("min_passes"),
        stubs=tuple([Stub(**stub) for stub in fields.get("stubs", ())]),
    )
    try:
        case.known_failure = read_mark(fields.get("known_failure"), case)
    except FieldError as error:
        draft.faults.append(error.fault)
        return None
    return case


def _last_turn(fields: Json) -> Json:
    """The checks of a case with turns belong to its last turn."""
    last: Json = fields["turns"][-1]
    assertions = [*last.get("assertions", ()), *fields.get("assertions", ())]
    return fields | last | {"assertions": assertions}


def _rule_faults(fields: Json, shell: Case, malformed: list[str]) -> Iterator[Fault]:
    """Looks only at the parts that the schema accepted."""

    def is_sound(place: str) -> bool:
        return not any(field.startswith(place) or field == place[:-1] for field in malformed)

    owners = [("", fields, fields)]
    if "turns" in fields and not any(f.startswith("turns") and "." not in f for f in malformed):
        turns = fields["turns"]
        owners = [(f"turns[{n}].", turn, turn) for n, turn in enumerate(turns[:-1])]
        last = fields | turns[-1]
        owners += [(f"turns[{len(turns) - 1}].", turns[-1], last), ("", fields, last)]
        yield from _turn_conflicts(fields)
    elif "messages" in fields and not fields.keys() & {"prompt", "turns"} and is_sound("messages"):
        messages = fields["messages"]
        if not (messages and messages[-1]["role"] == "user" and messages[-1]["content"]):
            cure = "End with the user's text, or add a prompt. For a log, use hillgate add --from."
            yield Fault("messages", f"nothing is asked. {cure}")
    for prefix, owner, turn in owners:
        if f"{prefix}assertions" in malformed:
            continue
        for n, assertion in enumerate(owner.get("assertions", ())):
            if malformed and not is_sound(f"{prefix}assertions[{n}]."):
                continue
            for field, problem in assertion_faults(assertion, turn, shell):
                yield Fault(f"{prefix}assertions[{n}].{field}", problem)


def _stub_faults(stubs: Sequence[Json]) -> Iterator[Fault]:
    for n, stub in enumerate(stubs):
        if len(stub.keys() & {"result", "error", "append"}) != 1:
            yield Fault(f"stubs[{n}]", "give it exactly one of result, error and append.")


def _turn_conflicts(fields: Json) -> Iterator[Fault]:
    if "prompt" in fields:
        yield Fault("prompt", "the case has turns too. Make the prompt one of the turns.")
    if "simulated_user" in fields and len(fields["turns"]) > 1:
        cure = "Keep one prompt, and put what comes before it in messages."
        yield Fault("simulated_user", f"the case has written turns too. {cure}")
    for key in _ONE_FOR_A_TURN:
        if key in fields and key in fields["turns"][-1]:
            yield Fault(key, "the last turn sets it too. Keep one of the two.")


def _turn(fields: Json, shell: Case) -> Turn:
    assertions = [assertion_of(pinned(written, shell)) for written in fields.get("assertions", ())]
    return Turn(
        prompt=fields["prompt"],
        assertions=tuple(assertions),
        expected=fields.get("expected"),
        expected_route=fields.get("expected_route"),
        actual=_reply(fields.get("actual")),
    )


def _reply(actual: str | Json | None) -> Reply | None:
    if not isinstance(actual, dict):
        return None if actual is None else Reply(actual)
    reply = Reply(**actual)
    reply.usage = read_usage(actual.get("usage"))
    if "tool_calls" in actual:
        calls = actual["tool_calls"]
        reply.tool_calls = [
            ToolCall(c["name"], unpacked(c.get("args", {})), c.get("result")) for c in calls
        ]
    return reply
