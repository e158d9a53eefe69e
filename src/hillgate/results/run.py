"""A run in results.json: where it came from, its terms and its verdict."""

from collections.abc import Mapping
from typing import Any, Literal

from hillgate.results.accepting import AcceptanceFile, Concern, Seen
from hillgate.results.blame import Blamed, Revert
from hillgate.results.cases import CaseResult
from hillgate.results.figures import (
    Consumption,
    Cost,
    Drop,
    Metric,
    Routing,
    Shift,
    Sight,
    Totals,
    TrendPoint,
)
from hillgate.results.habits import Difference
from hillgate.results.model import Gap as Gap
from hillgate.results.model import Record, RequestChange

FORMAT = 3
ACCEPTED_FOLDER = ".hillgate/accepted"
# The key in a run's `judge` that names another tool, whose results were imported.
SCORED_BY = "scored_by"
Verdict = Literal["pass", "review", "fail"]
# `baseline` is an accepted base-branch run; `drift` a scheduled one that nobody accepted.
Role = Literal["local", "pull_request", "baseline", "drift"]
Stopped = Literal["interrupted", "outage", "max-calls", "max-usd"]
# Such a run may have left a change unconfirmed, so it is no baseline.
UNFINISHED = ("interrupted", "max-calls", "max-usd")
# Why a control may not clear a case.
Flaw = Literal[
    "cannot start",
    "not the base",
    "shared dependencies",
    "shared server",
    "workflow edited",
    "flags edited",
    "incomplete",
    "does not work",
    "set-up reached this side",
    # Only in format 2. Each case now says so for itself.
    "calls not seen",
    "errors",
]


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
        # With floors for tags, the field keeps only the floor for all cases.
        if isinstance(floors := given.get("min_pass_rate"), dict):
            others["min_pass_rate"], given["min_pass_rate"] = floors, floors.get("*")
        return cls(**given, others=dict(sorted(others.items())))

    def limit(self, option: str) -> Any:
        name = option.replace("-", "_")
        return self.others.get(name, getattr(self, name, None))

    @property
    def accepted_folder(self) -> str:
        return str(self.limit("accepted") or ACCEPTED_FOLDER)


class Sampling(Record):
    repeats: int = 1
    min_passes: int = 1
    # The most re-runs that the run may spend on suspects; 0 if there can be none.
    rerun_budget: int = 0
    # Only in format 2.
    controlled: bool = False
    # The budget ended before every question had its tries.
    exhausted: bool = False


class Rule(Record):
    name: str
    limit: str
    measured: str
    outcome: Literal["met", "not met", "review", "off"]
    # A phrase for the headline, when the rule is not met or asks for review.
    cause: str = ""

    @classmethod
    def held(cls, name: str, limit: str, measured: str, cause: str) -> "Rule":
        """A rule that is turned on. It is met if `cause` is empty."""
        return cls(name, limit, measured, "not met" if cause else "met", cause)


class Review(Record):
    """Something that does not fail the gate but that a person should look at."""

    reason: str
    cases: tuple[str, ...] = ()
    # What an acceptance would have to name. Empty if none can cover it.
    concerns: tuple[Concern, ...] = ()


class Theme(Record):
    """Failures that seem to share a cause."""

    name: str
    cases: tuple[str, ...]
    # The id of a case that shows the theme well.
    example: str
    remedy: str
    explanation: str = ""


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
    # The agent was an object given to the Python API, so no command repeats the run.
    agent_is_callable: bool = False
    # Prompts and answers were withheld from this file.
    confidential: bool = False
    # The tags that chose the cases, if nothing else narrowed the choice.
    tags: tuple[str, ...] = ()
    # The Action's working-directory, unless that is the workspace.
    directory: str = ""
    # The change edits the cases or the config, and there was no baseline to show how.
    edits_unseen: bool = False

    @property
    def on_base_branch(self) -> bool:
        return self.role in ("baseline", "drift")


class Alert(Record):
    """What a scheduled run was red for."""

    cases: tuple[str, ...] = ()
    # The pass rate or a mean fell across the suite.
    is_wide: bool = False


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
    # Only in formats 1 and 2: the chance of first tries this bad if nothing had changed.
    broad_drop_p: float | None = None
    # The passes and failures that are added to a history to estimate a case's chance.
    prior: tuple[float, float] | None = None
    # The drift alert that this run ends by becoming the accepted result.
    accepted_alert: Alert | None = None
    # None unless both sides' requests to the model were captured.
    requests: tuple[RequestChange, ...] | None = None
    # By measure: input_tokens, output_tokens, usd and tool_calls.
    consumption: dict[str, Consumption] = {}
    # The new value of each setting in `loosened`.
    loosened_to: dict[str, str] = {}
    # The acceptances that the baseline had seen.
    seen: tuple[Seen, ...] = ()


class Control(Record):
    """The base's agent, run now on this run's suspects."""

    # A commit, a folder or a URL.
    source: str
    # It is set up only once a suspect needs it.
    used: bool = False
    flaws: tuple[Flaw, ...] = ()
    # Why it could not start.
    detail: str = ""
    # The acceptances in the base's tree, if that was read.
    seen: tuple[Seen, ...] | None = None
    # It ran a set-up script, which could have changed something that the pull request uses too.
    set_up: bool = False
    # The maintainers vouch for it, so it may clear a case without proof.
    trusted: bool = False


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
    drops: list[Drop] = []
    sight: Sight | None = None
    # The cases that a filtered base-branch run left out, copied from their last run.
    carried: list[CaseResult] = []
    # Only in a file: the texts of its captures, each of which holds their numbers instead.
    texts: tuple[str, ...] = ()
    tags: dict[str, Totals] = {}
    acceptances: tuple[AcceptanceFile, ...] = ()
    # The acceptances that this run and its baselines have seen.
    seen: tuple[Seen, ...] = ()
    blame: list[Blamed] = []
    # Why blame did not run or left cases unexplained, and how far it got.
    blame_note: str = ""
    revert: Revert | None = None
    # The shifts of the whole suite.
    differences: tuple[Difference, ...] = ()

    @property
    def all_differences(self) -> list[Difference]:
        return [*(one for case in self.cases for one in case.differences), *self.differences]

    @property
    def on_change(self) -> str:
        """History alone cannot tell a change of the code from one of the world."""
        return self.gate.limit("on-change") or ("review" if self.control else "show")

    @property
    def has_history(self) -> bool:
        cases = self.cases + self.carried
        return any(c.status == "watched" or (c.history and c.history.has_tries) for c in cases)
