"""The native format's fields. dataset.schema.json is generated from these and the check types."""

from typing import Any

from hillgate.evals.grading.checks import ASSERTION_SCHEMA, spell_assertion
from hillgate.evals.grading.checks.routes import ROUTE
from hillgate.evals.grading.checks.tools import TOOL_NAME
from hillgate.system import values
from hillgate.system.documents import fields, spelling
from hillgate.system.documents.fields import Field


def _content(value: Any) -> Any:
    """A chat message's content may be a list of parts, which is text if each part is."""
    if type(value) is list and all(type(p) is dict and type(p.get("text")) is str for p in value):
        return "".join(part["text"] for part in value)
    return spelling.text(value)


def _message(value: Any) -> Any:
    message = _MESSAGE.spell(value)
    return {"content": ""} | message if type(value) is dict and "tool_calls" in value else message


def _tags(value: Any) -> Any:
    return list(values.words(value)) if isinstance(value, str) else _TAGS.spell(value)


_TAGS = fields.list_of("A list of labels.", fields.name("A label, as text."))
_EARLIER_CALL = {
    "id": fields.typed("string", "The call's id, as text."),
    "function": fields.typed("object", "An object with name and arguments."),
}
_MESSAGE = fields.record(
    "An object with a role and content.",
    {
        "role": fields.keyword("system", "developer", "user", "assistant", "tool"),
        "content": fields.text("The message's text.", shortest=0)._replace(spell=_content),
        "tool_call_id": fields.typed("string", "The id of the call that this answers, as text."),
        "tool_calls": fields.list_of(
            "A list of the assistant's calls.",
            Field(fields.record("A call, as an object.", _EARLIER_CALL, is_open=True).schema),
        ),
    },
    "role",
    "content",
    is_open=True,
)
_CALL = {"name": TOOL_NAME, **dict.fromkeys(("args", "result", "id"), Field({}))}
_TOKENS = dict.fromkeys(
    ("input_tokens", "output_tokens", "total_tokens"), fields.count("A whole number of tokens.")
)
_OUTPUT = fields.text("The answer's text.", shortest=0)
_ACTUAL = {
    "output": _OUTPUT,
    "tool_calls": fields.list_of(
        "A list of the calls that were made.",
        fields.record("An object with name and args.", _CALL, "name"),
    ),
    "route": ROUTE,
    "usage": fields.record("An object with input_tokens and output_tokens.", _TOKENS),
    "latency_seconds": fields.number("A number of seconds, 0 or more.", minimum=0),
    "state": Field({}),
    "metadata": Field({}),
    "cost_usd": fields.number("A number of dollars, 0 or more.", minimum=0),
}
_TURN = {
    "prompt": fields.text("What the user says, as text."),
    "expected": fields.text("The reference answer, as text.", shortest=0),
    "expected_route": ROUTE,
    "assertions": fields.list_of(
        "A list of assertions, each with a type.",
        Field({"$ref": "#/$defs/assertion"}, spell_assertion),
    ),
    "actual": fields.record(
        "A precomputed answer: text, or an object with output.", _ACTUAL, "output", short=_OUTPUT
    ),
}
_REASON = fields.name("The reason, as text.")
_STUB = {
    "tool": TOOL_NAME,
    "when": fields.typed("object", "Some of the call's arguments, as an object."),
    "result": fields.anything("What the model gets in place of the tool's result."),
    "error": fields.text("What the model gets as the tool's error, as text."),
    "append": fields.text("What is added to the real tool's result, as text."),
}
# What `defaults` may set beside assertions. A case's own value comes first.
DEFAULT_FIELDS = {
    "state": fields.typed("object", "The session's starting state, as an object."),
    "workspace": fields.name("A folder, as its path from the dataset's folder."),
    "stubs": fields.list_of(
        "A list of stubs, each with a tool.",
        fields.record("An object with a tool, and a result, an error or append.", _STUB, "tool"),
    ),
}
_CASE = {
    "id": fields.name("A name that is unique in the dataset."),
    **_TURN,
    "messages": fields.list_of(
        "A list of chat messages, each with a role and content.", _MESSAGE._replace(spell=_message)
    ),
    "turns": fields.list_of(
        "A list of the user's turns, each with a prompt.",
        fields.record("An object with a prompt and assertions.", _TURN, "prompt"),
        minItems=1,
    ),
    "simulated_user": fields.record(
        "An object with the user's goal.",
        {
            "goal": fields.text("What the user wants, as text."),
            "persona": fields.text("Who the user is, as text.", shortest=0),
            "max_turns": fields.typed(
                "integer", "A whole number from 1 to 100.", spelling.number, minimum=1, maximum=100
            ),
        },
        "goal",
    ),
    **DEFAULT_FIELDS,
    "critical": fields.switch("whether a failure always fails the gate."),
    **{
        name: fields.typed("integer", "A whole number, 1 or more.", spelling.number, minimum=1)
        for name in ("repeats", "min_passes")
    },
    "tags": _TAGS._replace(spell=_tags),
    "side_effect_risk": fields.keyword("none", "low", "high"),
    "known_failure": fields.record(
        "The reason why its failures do not block: text, or an object with reason and until.",
        {"reason": _REASON, "until": fields.name("The last day, such as 2027-01-31.")},
        "reason",
        short=_REASON,
    ),
}
_case_schema, spell_case = fields.record(
    "An object with an id, a prompt and assertions.", _CASE, is_open=True
)
_ASKS = [{"required": [key]} for key in ("prompt", "messages", "turns")]

TURN_FIELDS = frozenset(_TURN)
CASE_FIELDS = frozenset(_CASE)
DATASET_SCHEMA: dict[str, Any] = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "title": "hillgate dataset",
    "type": "object",
    "required": ["cases"],
    "properties": {
        "version": fields.text("Your own label for this revision.", shortest=0).schema,
        "defaults": fields.record(
            "What every case gets.", {"assertions": _TURN["assertions"], **DEFAULT_FIELDS}
        ).schema,
        "cases": fields.list_of("The cases.", Field({"$ref": "#/$defs/case"}), minItems=1).schema,
    },
    "$defs": {"case": _case_schema | {"anyOf": _ASKS}, "assertion": ASSERTION_SCHEMA},
}
