"""The content of results.json: a run's evidence and verdict, and the next run's baseline."""

from collections.abc import Mapping
from typing import Any, Literal

from hillgate.model import Case, Record, Reply, Status, Trace, Trial

FORMAT = 1
# The key in a run's `judge` that names another tool, whose results were imported.
SCORED_BY = "scored_by"

Verdict = Literal["pass", "review", "fail"]
Change = Literal["regressed", "fixed", "flaky", "unchanged", "new", "changed"]
Unconfirmed = Literal["no re-runs", "out of re-runs"]
Edit = Literal["input", "checks", "critical", "graders"]
# `baseline` is an accepted base-branch run; `drift` a scheduled one that nobody accepted.
Role = Literal["local", "pull_request", "baseline", "drift"]
Stopped = Literal["interrupted", "outage"]
# Why a control may not clear a case.
Flaw = Literal[
    "cannot start",
    "not the base",
    "shared dependencies",
    "shared server",
    "workflow edited",
    "calls not seen",
]


class History(Record):
    """A case's latest tries, oldest first. Errors are not tries."""

    # One letter a try: P for a pass, F for a failure.
    outcomes: str = ""
    # Each list is as long as `outcomes`.
    scores: dict[str, list[float]] = {}

    def __post_init__(self) -> None:
        if self.outcomes.strip("PF"):
            raise ValueError("a history's outcomes must be P or F")
        if self.scores and any(len(s) != len(self.outcomes) for s in self.scores.values()):
            raise ValueError("a history needs a score for each outcome")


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
    replies: tuple[Reply, ...] | None = None
    edits: tuple[Edit, ...] = ()
    # The base's traces were graded again, with this run's checks and judge.
    regraded: bool = False
    # Why the two sides cannot be compared, if so.
    incomparable: str | None = None


class Evidence(Record):
    """The counts behind a change. A good try passes and has no score a fifth below usual."""

    base_good: int
    base_tries: int
    good: int
    tries: int
    # Why a regression or fix stands without proof, if it does.
    unconfirmed: Unconfirmed | None = None
    # The usual value on the base of each score that fell.
    dropped: dict[str, float] = {}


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

    @property
    def shown_trial(self) -> Trial:
        """The try that best shows what is wrong with the case, or else its first."""
        wanted = "error" if self.status == "error" else "fail"
        first = self.trials[0] if self.trials else Trial("skip", Trace())
        return next((trial for trial in self.trials if trial.status == wanted), first)


class Totals(Record):
    total: int
    passed: int
    failed: int
    errors: int
    skipped: int
    regressions: int
    # Passes over passes, failures and errors.
    pass_rate: float | None
    pass_rate_interval: tuple[float, float] | None


class Metric(Record):
    mean: float | None
    stdev: float | None
    scored: int
    unscored: int
    description: str = ""
    higher_is_better: bool = True


class Confusion(Record):
    tp: int
    fp: int
    tn: int
    fn: int
    precision: float | None
    recall: float | None
    fpr: float | None


class Routing(Confusion):
    """In `routes`, each counts against the rest. Overall, a case with a named route counts
    once as a positive and once as a negative."""

    routes: dict[str, Confusion] = {}


class Cost(Record):
    """Latency and tokens describe first tries, so re-runs do not distort them."""

    agent_calls: int = 0
    median_latency_seconds: float | None = None
    p95_latency_seconds: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


class Gate(Record):
    """The gate's settings. A score limit is keyed by metric, with `*` for all the others."""

    max_errors: int = 0
    max_regressions: int = 0
    min_pass_rate: float | None = None
    max_route_fpr: float | None = None
    min_route_recall: float | None = None
    min_score: dict[str, float] = {}
    max_score_drop: dict[str, float] = {}
    fail_on: Literal["fail", "review", "never"] = "fail"
    # The limits that have no field above, so that a new rule needs no change here.
    others: dict[str, Any] = {}

    @classmethod
    def of(cls, limits: Mapping[str, Any]) -> "Gate":
        """From limits by option name, with None for those that are not set."""
        given = {name.replace("-", "_"): v for name, v in limits.items() if v is not None}
        others = {name: given.pop(name) for name in given.keys() - cls.__struct_fields__}
        return cls(**given, others=dict(sorted(others.items())))

    def limit(self, option: str) -> Any:
        name = option.replace("-", "_")
        return getattr(self, name) if name in self.__struct_fields__ else self.others.get(name)


class Sampling(Record):
    repeats: int = 1
    min_passes: int = 1
    # The most re-runs that the run may spend on suspects; 0 if there can be none.
    rerun_budget: int = 0


class Rule(Record):
    name: str
    limit: str
    measured: str
    outcome: Literal["met", "not met", "review", "off"]
    # A phrase for the headline, when the rule is not met or asks for review.
    cause: str = ""

    @classmethod
    def held(cls, name: str, limit: str, measured: str, cause: str) -> "Rule":
        """A rule in force, which is met unless there is a cause against it."""
        return cls(name, limit, measured, "not met" if cause else "met", cause)


class Review(Record):
    """Something that does not fail the gate but that a person should look at."""

    reason: str
    cases: tuple[str, ...] = ()


class Gap(Record):
    """Something that the run does not measure."""

    problem: str
    remedy: str
    cases: tuple[str, ...] = ()


class Theme(Record):
    """Failures that seem to share a cause."""

    name: str
    cases: tuple[str, ...]
    # The id of a case that shows the theme well.
    example: str
    remedy: str
    explanation: str = ""


class Shift(Record):
    """A mean on both sides over the cases that both measured, with a 95% interval for the gap."""

    base: float
    here: float
    cases: int
    interval: tuple[float, float] | None


class TrendPoint(Record):
    created_at: str
    commit: str | None
    pass_rate: float | None
    scores: dict[str, float] = {}


class Source(Record):
    """What produced a run."""

    tool_version: str
    # UTC, in ISO 8601 form.
    created_at: str
    dataset: str
    dataset_hash: str
    # How many cases the run covers, in all its shards together.
    case_count: int
    # The redacted command or URL; None for precomputed answers.
    agent: str | None
    role: Role = "local"
    dataset_version: str | None = None
    commit: str | None = None
    branch: str | None = None
    suite: str | None = None
    shard: tuple[int, int] | None = None
    selection: str | None = None
    # A shell command that repeats the run locally.
    reproduce: str = ""
    # Prompts and answers were withheld from this file.
    confidential: bool = False

    @property
    def on_base_branch(self) -> bool:
        return self.role in ("baseline", "drift")


class Comparison(Record):
    """The baseline that a run was held against, and what moved across the whole suite."""

    source: Source
    gate: Gate
    sampling: Sampling
    cost: Cost
    metrics: dict[str, Metric]
    # How the baseline was chosen, such as "2 commits before the base".
    note: str = ""
    removed: tuple[str, ...] = ()
    unselected: tuple[str, ...] = ()
    # The gate settings that are looser than the baseline's.
    loosened: tuple[str, ...] = ()
    pass_rate: Shift | None = None
    scores: dict[str, Shift] = {}
    # The chance of first tries this bad if nothing had changed.
    broad_drop_p: float | None = None


class Control(Record):
    """The base's agent, run now on this run's suspects."""

    # A commit, a folder or a URL.
    source: str
    # It is set up only once a suspect needs it.
    used: bool = False
    flaws: tuple[Flaw, ...] = ()
    # Why it could not start.
    detail: str = ""


class Run(Record):
    format: int
    verdict: Verdict
    source: Source
    totals: Totals
    rules: list[Rule]
    reviews: list[Review]
    metrics: dict[str, Metric]
    routing: Routing
    cost: Cost
    gate: Gate
    sampling: Sampling
    # Model, prompts, parameters and metric sources; empty if nothing but assertions graded.
    judge: dict[str, Any]
    comparison: Comparison | None
    cases: list[CaseResult]
    # Why there is no comparison, where one was looked for.
    no_baseline: str | None = None
    # Why the run ended before every case was tried.
    stopped: Stopped | None = None
    gaps: list[Gap] = []
    themes: list[Theme] = []
    # Base-branch runs, oldest first. A base-branch run includes itself.
    trend: list[TrendPoint] = []
    # The search for a baseline failed, so there may be one that was not compared with.
    lookup_failed: bool = False
    control: Control | None = None

    @property
    def has_history(self) -> bool:
        return any(case.history and case.history.outcomes for case in self.cases)
