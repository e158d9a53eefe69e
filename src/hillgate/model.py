"""What is asked of an agent, what it answered, and how that was judged."""

from typing import Any, Literal

import msgspec

from hillgate.errors import ErrorKind

Status = Literal["pass", "fail", "error", "skip"]
Severity = Literal["critical", "normal", "review"]
Route = str | bool
# Whose agent makes a try: this run's, or the base's.
Side = Literal["here", "control"]


class Record(msgspec.Struct, omit_defaults=True, gc=False):
    """Stored data. Records form trees, so the cycle collector need not track them."""


class ToolCall(Record):
    name: str
    args: Any = {}
    result: Any = None


class Usage(Record):
    input_tokens: int = 0
    output_tokens: int = 0


class Reply(Record):
    """The agent's answer to one turn. None means that the agent cannot report that part."""

    output: str
    tool_calls: list[ToolCall] | None = None
    route: Route | None = None
    usage: Usage | None = None
    latency_seconds: float | None = None
    # The agent could have reported its tool calls, and said nothing of them.
    calls_omitted: bool = False
    # The message that this answers, as the agent was sent it.
    prompt: str | None = None


class Assertion(Record):
    type: str
    value: Any = None
    severity: Severity = "normal"
    threshold: float | None = None
    # The metric that a scoring assertion reports under, when that is not its type.
    name: str | None = None
    order: Literal["exact", "in_order", "any_order"] = "exact"
    args: Literal["exact", "subset", "ignore"] = "exact"
    # Hold the mean over the conversation's turns to the threshold, not each turn.
    average: bool = False


class Turn(Record):
    """One user message and what the answer to it must satisfy."""

    prompt: str
    assertions: tuple[Assertion, ...] = ()
    expected: str | None = None
    expected_route: Route | None = None
    actual: Reply | None = None


class Case(Record):
    """A conversation with at least one turn. A plain prompt is a case with exactly one."""

    id: str
    turns: tuple[Turn, ...]
    # Chat messages before the first turn: `role`, a text `content`, and any other keys.
    earlier: tuple[dict[str, Any], ...] = ()
    # The state that an agent's session starts with.
    state: dict[str, Any] | None = None
    critical: bool = False
    tags: tuple[str, ...] = ()
    side_effect_risk: Literal["none", "low", "high"] = "none"
    # The user's own fields, which custom metrics can read.
    extra: dict[str, Any] | None = None
    file: str = ""
    line: int | None = None


class Dataset(Record):
    path: str
    format: str
    hash: str
    cases: list[Case]
    version: str | None = None


class Trace(Record):
    """One pass through a case: a reply for each turn, or the error that ended it."""

    replies: tuple[Reply, ...] = ()
    error: str | None = None
    # Errors of earlier attempts, which were retried.
    retried: tuple[str, ...] = ()
    # The stored text was cut or redacted, so grading it again could give another result.
    altered: bool = False
    error_kind: ErrorKind | None = None


class Check(Record):
    """The outcome of one assertion or metric. Its texts are whole: only redaction cuts them."""

    type: str
    status: Literal["pass", "fail", "error"]
    reason: str
    severity: Severity = "normal"
    expected: str | None = None
    # What was measured, when that is something other than the answer's text.
    actual: str | None = None
    # Set when the score belongs to a scored metric, also if scoring it failed.
    metric: str | None = None
    score: float | None = None
    threshold: float | None = None
    turn: int = 0
    # For a route check: the expected route and the one taken.
    routes: tuple[Route, Route] | None = None
    # The part of a failure's reason to quote by itself: an explanation, a diff or a banned text.
    detail: str | None = None


class Trial(Record):
    """One try of a case, graded."""

    status: Status
    trace: Trace
    checks: tuple[Check, ...] = ()
    scores: dict[str, float] = {}


class Recorded(Record):
    """A case that another tool ran. `checks` is None if that tool did not score it."""

    case: Case
    trace: Trace
    checks: tuple[Check, ...] | None = None


class MetricDefinition(Record):
    description: str
    higher_is_better: bool = True
    range: tuple[float, float] | None = None
