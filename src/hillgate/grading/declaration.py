"""What hillgate knows about a type of check. The types themselves are in `checks`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from hillgate.documents import fields
from hillgate.documents.fields import Field
from hillgate.grading.findings import Exchange, Finding, Service
from hillgate.model import Assertion

Checker = Callable[[Assertion, Exchange], Finding]
Written = dict[str, Any]
# Each is a field of the assertion, and what is wrong with it.
Faults = Iterable[tuple[str, str]]
# What a failure is about. Themes and reports treat the types of one subject alike.
Subject = Literal[
    "other", "wanted_text", "banned_text", "overlap", "json", "latency", "route",
    "wanted_tool", "banned_tool", "trajectory",
]  # fmt: skip

SEVERITY = fields.keyword("critical", "normal", "review")
METRIC_NAME = fields.name("The name of the metric that the score is reported under.")
AVERAGE = fields.switch("whether the mean over the turns is held to the limit.")


@dataclass(frozen=True)
class Scale:
    """Makes a check's score a metric."""

    description: str
    range: tuple[float, float] | None = (0, 1)


@dataclass(frozen=True)
class CheckType:
    name: str
    check: Checker
    # For the reference table, in Markdown.
    passes_when: str
    value: Field | None = None
    needs_value: bool = True
    options: Mapping[str, Field] = field(default_factory=dict)
    # What the schema cannot say, given the assertion and its turn as they were written.
    faults: Callable[[Written, Written], Faults] = lambda *_: ()
    remedy: str = "Fix the agent, or the check if the answer is right."
    subject: Subject = "other"
    scale: Scale | None = None
    service: type[Service] | None = None

    @property
    def fields(self) -> dict[str, Field]:
        """All that an assertion of this type may have, apart from its type."""
        value = {"value": self.value} if self.value else {}
        named = {"name": METRIC_NAME} if self.scale else {}
        return {"severity": SEVERITY, **value, **named, **self.options}


def declare(passes_when: str, name: str = "", **about: Any) -> Callable[[Checker], CheckType]:
    """Makes a function the check type of its own name."""
    return lambda check: CheckType(name or check.__name__, check, passes_when, **about)
