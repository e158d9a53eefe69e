"""What hillgate knows about a type of check. The types themselves are in `checks`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct

from hillgate.evals.grading.findings import Exchange, Finding, Service
from hillgate.results.model import Assertion, Case, Scope
from hillgate.system.documents import fields
from hillgate.system.documents.fields import Field
from hillgate.system.memo import once_for_each_object

Checker = Callable[[Assertion, Exchange], Finding]
Written = dict[str, Any]
# Each is a field of the assertion, and what is wrong with it.
Faults = Iterable[tuple[str, str]]
# What a failure is about. Themes and reports treat the types of one subject alike.
Subject = Literal[
    "other", "wanted_text", "banned_text", "overlap", "json", "latency", "route",
    "wanted_tool", "banned_tool", "trajectory",
]  # fmt: skip
TOOL_SUBJECTS = ("wanted_tool", "banned_tool", "trajectory")
USUAL_REMEDY = "Correct the agent, or the check if this answer is right."

# What an assertion of any type may have.
SHARED_FIELDS = {
    "severity": fields.keyword("critical", "normal", "review"),
    "not": fields.switch("whether the check is inverted."),
    "scope": fields.keyword("turn", "conversation"),
}
METRIC_NAME = fields.name("The name of the metric that the score is reported under.")
_OF = fields.typed(
    "string",
    "What the check reads: answer, file:PATH or tool:NAME.",
    lambda of: ":".join(map(str.strip, of.split(":", 1))) if isinstance(of, str) else of,
    pattern="^(answer|(file|tool):.+)$",
)
# An Assertion's attributes, by the keys that they are written as.
_ATTRIBUTES = {field.encode_name: field.name for field in msgspec.structs.fields(Assertion)}
AVERAGE = fields.switch("whether the mean over the turns is held to the limit.")


class Scale(Struct, frozen=True):
    """Makes a check's score a metric."""

    description: str
    range: tuple[float, float] | None = (0, 1)
    # Only an assertion with a name joins a metric.
    needs_name: bool = False


class CheckType(Struct, frozen=True):
    name: str
    check: Checker
    # For the reference table, in Markdown.
    passes_when: str
    value: Field | None = None
    needs_value: bool = True
    options: Mapping[str, Field] = {}
    # What the schema cannot say, given the assertion and its turn as they were written.
    faults: Callable[[Written, Written], Faults] = lambda *_: ()
    # Adds hashes of outside inputs, such as a file, so that editing one counts as an edit.
    # Raises ValueError with the cause and the cure.
    pin: Callable[[Written, Case], Written] = lambda written, _: written
    # Its value is FILE:NAME.
    names_file: bool = False
    # Its value is a list of assertions.
    is_group: bool = False
    scope: Scope | None = None
    # For a check that searches for something, wherever that may be.
    looks_for: Literal["presence", "absence"] | None = None
    # It takes `of`, and so can read a file or a tool's result in place of the answer.
    reads_text: bool = False
    remedy: str = USUAL_REMEDY
    subject: Subject = "other"
    scale: Scale | None = None
    service: type[Service] | None = None

    @property
    def fields(self) -> dict[str, Field]:
        """All that an assertion of this type may have, apart from the shared fields."""
        value = {"value": self.value} if self.value else {}
        named = {"name": METRIC_NAME} if self.scale else {}
        of = {"of": _OF} if self.reads_text else {}
        return {**value, **of, **named, **self.options}


def declare(passes_when: str, name: str = "", **about: Any) -> Callable[[Checker], CheckType]:
    """Makes a function the check type of its own name."""
    return lambda check: CheckType(name or check.__name__, check, passes_when, **about)


@once_for_each_object
def assertion_of(written: Written) -> Assertion:
    assertion = Assertion(written["type"])
    for key, value in written.items():
        if key in _ATTRIBUTES:
            setattr(assertion, _ATTRIBUTES[key], value)
        elif (key, value) != ("of", "answer"):
            assertion.options[key] = value
    # Keeps `value: null` distinct from having no value.
    if written.get("value", ...) is None:
        assertion.options["value"] = None
    return assertion


def has_value(assertion: Assertion) -> bool:
    return assertion.value is not None or "value" in assertion.options


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]
