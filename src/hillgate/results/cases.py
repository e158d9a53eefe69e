"""One case in results.json: its tries, its history, and how it changed."""

from typing import Literal

import msgspec

from hillgate.results.habits import Difference, Habits
from hillgate.results.model import (
    Case,
    Record,
    Replies,
    RequestChange,
    Spending,
    Status,
    Trace,
    Trial,
    Unrecorded,
)

Change = Literal["regressed", "fixed", "flaky", "unchanged", "new", "changed", "drifted"]
Unconfirmed = Literal["no re-runs", "out of re-runs"]
Edit = Literal["input", "checks", "critical", "graders", "tries"]
# Why the control's bad tries of a case are not shown to be the model's doing.
Unproved = Literal[
    "calls not seen", "nothing to compare", "not the model", "replies vary", "fails on replay"
]


class History(Record):
    """A case's latest tries, oldest first. Errors are not tries."""

    # One letter a try: P for a pass, F for a failure.
    outcomes: str = ""
    # By metric, the latest scores. A try need not have given every one.
    scores: dict[str, list[float]] = {}
    # Older scores, kept fixed so that many small losses add up against them.
    anchor: dict[str, list[float]] = {}
    # It passed on the base branch, though not within `outcomes`.
    once_passed: bool = False
    # The history before a fall, which may have been an outage, and the base runs since.
    doubted: "History | None" = None
    doubt_runs: int = 0
    # The outcomes of each of several checks, once the case has failed.
    checks: dict[str, str] = {}
    anchor_outcomes: str = ""
    # A watched case has these alone.
    habits: Habits | None = None

    def __post_init__(self) -> None:
        if self.outcomes.strip("PF"):
            raise ValueError("a history's outcomes must be P or F")
        if self.scores and not (self.outcomes and all(self.scores.values())):
            raise ValueError("a history needs some tries, and some scores for each metric")

    @property
    def has_passed(self) -> bool:
        return self.once_passed or "P" in self.outcomes

    @property
    def has_tries(self) -> bool:
        return bool(self.outcomes or self.habits)

    def of_check(self, name: str) -> str:
        """Every check held in the tries since the case last failed."""
        return self.checks.get(name) or self.outcomes.rpartition("F")[2]


class Fingerprint(Record):
    """Hashes of the unredacted case, which say whether two runs measured the same thing."""

    input: str
    checks: str
    # Empty when no judge, embedding model or configured metric touches the case.
    graders: str = ""


class BaseSide(Record):
    """What the baseline knows of a case."""

    status: Status
    history: History
    scores: dict[str, float] = {}
    # A typical answer on the base, kept when it differs from this run's.
    replies: Replies | None = None
    edits: tuple[Edit, ...] = ()
    # The base's traces were graded again, with this run's checks and judge.
    regraded: bool = False
    # Why the two sides cannot be compared, if so.
    incomparable: str | None = None
    # The mean tokens, dollars and tool calls of a try, as far as they were reported.
    used: dict[str, float] = {}
    # When the base's `known_failure` mark ends, if it has one: a date, or "never".
    known_until: str | None = None


class Evidence(Record):
    """The passes behind a change: in the base's history, and here."""

    base_good: int
    base_tries: int
    good: int
    tries: int
    # Why a regression or fix stands without proof, if it does.
    unconfirmed: Unconfirmed | None = None
    # The usual value on the base of each score that collapsed.
    dropped: dict[str, float] = {}
    # Only in format 2: why the case may have regressed, though that was not proved.
    doubt: str | None = None
    # Those of several checks that fell by themselves.
    checks: tuple[str, ...] = ()
    # The control's tries decided, and not history.
    by_control: bool = False


class Replay(Record):
    """What came of a case's stored paths."""

    # `same` and `differs` needed no model, and only `differs` changed an answer or a tool call.
    # `broke` keeps failing on one path, which all its tries then follow. `live` used the model.
    finding: Literal["same", "differs", "broke", "live"]
    paths: int = 0
    # Only in format 2, which did not put the failures on a broken path to the gate.
    failures: int = 0
    unconfirmed: bool = False
    # What the base did on the broken path, unless its whole history stands for that.
    reference: History | None = None
    # The first difference from the base's requests or, in a base run, between two tries'.
    miss: RequestChange | None = None
    unrecorded: Unrecorded | None = None
    # Only in format 2: the calls of the tries that the case does not keep.
    sent: Spending = msgspec.field(default_factory=Spending)
    replayed: Spending = msgspec.field(default_factory=Spending)
    # What changed though the model said the same.
    differences: tuple[Difference, ...] = ()


class CaseResult(Record):
    id: str
    # Status and scores come from the first `repeats` trials. Later ones are evidence only.
    status: Status
    change: Change | None
    scores: dict[str, float]
    case: Case
    fingerprint: Fingerprint
    trials: list[Trial]
    # What a later run continues from. A shard hands on the history that it inherited.
    history: History | None = None
    base: BaseSide | None = None
    evidence: Evidence | None = None
    # Metrics that apply to the case but gave no score.
    unscored: tuple[str, ...] = ()
    skipped: Literal["not sandboxed", "no checks"] | None = None
    # The case's place among all shards' cases, so that merged shards keep its order.
    position: int = 0
    # The tries of the base's agent, made side by side with the last of `trials`.
    control: list[Trial] = []
    replay: Replay | None = None
    # Tries of earlier base runs, kept only to be replayed.
    paths: list[Trial] = []
    # Why the gate ignores this case's failures, if it does.
    excused: Literal["accepted", "known failure"] | None = None
    # Its first tries, and how many of them must pass.
    repeats: int = 1
    min_passes: int = 1
    unproved: Unproved | None = None
    differences: tuple[Difference, ...] = ()

    @property
    def shown_trial(self) -> Trial:
        """The try that best shows what is wrong with the case, or else its first."""
        wanted = "error" if self.status == "error" else "fail"
        for trial in self.trials:
            if trial.status == wanted:
                return trial
        return self.trials[0] if self.trials else Trial("skip", Trace())
