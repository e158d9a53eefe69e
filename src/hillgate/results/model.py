"""What is asked of an agent, what it answered, and how that was judged."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from hillgate.results.captures import Capture as Capture
from hillgate.results.captures import Recording as Recording
from hillgate.results.captures import RequestChange as RequestChange
from hillgate.results.captures import RequestSetup as RequestSetup
from hillgate.results.captures import Spending as Spending
from hillgate.results.captures import StoredCall as StoredCall
from hillgate.results.captures import Unrecorded as Unrecorded
from hillgate.results.habits import Traits
from hillgate.results.record import Record as Record
from hillgate.system.errors import ErrorKind

Status = Literal["pass", "fail", "error", "skip", "watched"]
Severity = Literal["critical", "normal", "review"]
Route = str | bool
Scope = Literal["turn", "conversation"]

# Whose agent makes a try: this run's, or the base's.
Side = Literal["here", "control"]


class ToolCall(Record):
    name: str
    args: Any = {}
    result: Any = None
    # A stub gave the result, and the tool did not run. Or a stub added text to the real result.
    stubbed: bool = False
    planted: bool = False


# As a stub's tool: every one that the agent declares, except hand-offs and final answers.
EVERY_TOOL = "*"


class Stub(Record):
    """What the model gets from a tool: a `result`, an `error`, or the real result with `append`."""

    tool: str
    # A subset of the call's arguments.
    when: dict[str, Any] = {}
    result: Any = None
    error: str | None = None
    append: str | None = None

    @property
    def answers(self) -> bool:
        return self.append is None

    @property
    def text(self) -> str:
        given = self.error or self.result
        return given if isinstance(given, str) else msgspec.json.encode(given).decode()


class Usage(Record):
    input_tokens: int = 0
    output_tokens: int = 0


class Reading(Record):
    """What a check's file held, or how its command ended, when a turn was over."""

    # The file's text, or the end of the command's output.
    text: str = ""
    # Why a check of it fails, or why it cannot be judged.
    failure: str | None = None
    error: str | None = None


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
    # What the agent's world looks like after this turn, and anything else that it tells checks.
    state: Any = None
    metadata: Any = None
    cost_usd: float | None = None
    # Set only when the model was cut off or filtered, in the provider's word for that.
    stop_reason: str | None = None
    # By "file:PATH" or "command:HASH", for those that the case's checks asked for.
    readings: dict[str, Reading] = {}
    # How the workspace differs from its source, as in "added notes.md".
    changed_files: tuple[str, ...] = ()
    # Why `tool_calls` may lack some calls, which capture could not see.
    calls_unseen: str | None = None


# They are read as a tuple, but a baseline's may then be moved to a file.
if TYPE_CHECKING:
    Replies = Sequence[Reply]
else:
    Replies = tuple[Reply, ...]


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
    negated: bool = msgspec.field(default=False, name="not")
    # None leaves it to the type.
    scope: Scope | None = None
    # The fields that are the type's own, such as a tolerance.
    options: dict[str, Any] = {}


class Turn(Record):
    """One user message and what the answer to it must satisfy."""

    prompt: str
    assertions: tuple[Assertion, ...] = ()
    expected: str | None = None
    expected_route: Route | None = None
    actual: Reply | None = None


class SimulatedUser(Record):
    """The part that a model plays after the first prompt, which counts as one of the turns."""

    goal: str
    persona: str = ""
    max_turns: int = 10


class KnownFailure(Record):
    reason: str
    # The last day, in ISO 8601 form.
    until: str | None = None


class Workspace(Record):
    # From the folder of the case's file.
    path: str
    # Of its contents.
    digest: str = ""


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
    # Whose session it is, for an agent that keeps state for each user.
    user_id: str | None = None
    simulated_user: SimulatedUser | None = None
    # The key of `extra` that the judge is shown as the reference, for want of `expected`.
    reference_field: str | None = None
    known_failure: KnownFailure | None = None
    workspace: Workspace | None = None
    stubs: tuple[Stub, ...] = ()
    # These take the place of the options of the same name.
    repeats: int | None = None
    min_passes: int | None = None

    @property
    def is_critical(self) -> bool:
        """The case or one of its assertions is."""
        severities = [assertion.severity for turn in self.turns for assertion in turn.assertions]
        return self.critical or "critical" in severities

    @property
    def seal(self) -> str:
        """The key with which a confidential run hashes the case's habits."""
        return "\n".join(turn.prompt for turn in self.turns)

    @property
    def workspace_folder(self) -> Path | None:
        return Path(self.file).parent / self.workspace.path if self.workspace else None

    @property
    def most_turns(self) -> int:
        return self.simulated_user.max_turns if self.simulated_user else len(self.turns)

    def played(self, replies: Sequence[Reply]) -> "Case":
        """The case with the turns that a simulated user added. Its checks go to the last."""
        if not (self.simulated_user and len(replies) > 1):
            return self
        *earlier, last = (reply.prompt or "" for reply in replies)
        turns = (*map(Turn, earlier), msgspec.structs.replace(self.turns[-1], prompt=last))
        return msgspec.structs.replace(self, turns=turns)


class Gap(Record):
    """Something that the run does not measure."""

    problem: str
    remedy: str
    cases: tuple[str, ...] = ()
    # The dataset does not do what it seems to say, so even the shortest summary shows this.
    is_warning: bool = False


class Dataset(Record):
    path: str
    format: str
    hash: str
    cases: list[Case]
    version: str | None = None
    # What only the files can tell. Their texts and ids are not redacted.
    warnings: tuple[Gap, ...] = ()


class Borrowed(Record):
    """In a results file only: the parts of a try's replies that an earlier try holds."""

    # Each is (turn, field, index of the earlier try). The control's tries follow the case's.
    parts: tuple[tuple[int, str, int], ...]
    # The trace's own `altered`.
    altered: bool = False


class Trace(Record):
    """One pass through a case: a reply for each turn, or the error that ended it."""

    replies: Replies = ()
    error: str | None = None
    # Errors of earlier attempts, which were retried.
    retried: tuple[str, ...] = ()
    # The stored text was cut or redacted, so grading it again could give another result.
    altered: bool = False
    error_kind: ErrorKind | None = None
    capture: Capture | None = None
    # A passing top-up keeps no replies or checks. With "same", it answered as the first try did.
    omitted: Literal["same", "passed"] | None = None
    borrowed: Borrowed | None = None


# Unlike a dataclass, a struct may be frozen though its base is not.
class Check(Record, frozen=True, cache_hash=True):  # type: ignore[misc]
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
    negated: bool = False
    # It read a file or a tool's result, and not the answer.
    reads_elsewhere: bool = False


class Trial(Record):
    """One try of a case, graded."""

    status: Status
    trace: Trace
    checks: tuple[Check, ...] = ()
    scores: dict[str, float] = {}
    # It followed a recording, so it says nothing about how often the model does well.
    replayed: bool = False
    # Its answer came from a cache, so it is a copy of another try.
    cached: bool = False
    # It ran beside one of the control's.
    paired: bool = False
    # Stored only where they cannot be read from its replies.
    traits: Traits | None = None


class Recorded(Record):
    """A case that another tool ran. `checks` is None if that tool did not score it."""

    case: Case
    trace: Trace
    checks: tuple[Check, ...] | None = None


class MetricDefinition(Record):
    description: str
    higher_is_better: bool = True
    range: tuple[float, float] | None = None

    @property
    def sign(self) -> int:
        """Makes a higher score the better one."""
        return 1 if self.higher_is_better else -1

    @property
    def span(self) -> float | None:
        return self.range[1] - self.range[0] if self.range else None
