"""The figures of a whole run in results.json."""

from typing import Literal

from hillgate.results.captures import Spending
from hillgate.results.model import Record
from hillgate.system.net.ledger import Part

# `drifted` fell on the control too. Only results of format 2 have `doubtful` and `doubted`.
DropOutcome = Literal["held", "doubtful", "drifted", "dropped", "accepted"]
# `anchor` is where a slow slide began.
Reference = Literal["history", "anchor", "doubted", "control"]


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
    watched: int = 0

    @property
    def rated(self) -> int:
        """The cases that the pass rate is of."""
        return self.total - self.skipped - self.watched


class Metric(Record):
    mean: float | None
    stdev: float | None
    scored: int
    unscored: int
    description: str = ""
    higher_is_better: bool = True
    range: tuple[float, float] | None = None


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
    usd: float | None = None
    # With capture, over all tries: the agent's calls that went to the provider, and those
    # answered from a recording.
    model_calls: int | None = None
    replayed_calls: int | None = None
    # Of all the parts together.
    total_usd: float | None = None
    # What the first tries' replayed calls would have added. `usd` leaves them out.
    saved_calls: int = 0
    saved_usd: float | None = None
    # A call is one to a model or, where those are not seen, a message to the agent.
    parts: dict[Part, Spending] = {}


class Shift(Record):
    """A mean on both sides over the cases that both measured, with a 95% interval for the gap."""

    base: float
    here: float
    cases: int
    interval: tuple[float, float] | None


class Consumption(Record):
    """A sum on both sides over the cases that both ran, with each case's mean over its tries."""

    base: float
    here: float
    cases: int
    # Higher by more than chance explains.
    rose: bool
    # Cases that reported it on the base, and not here.
    unreported: int = 0


class Drop(Record):
    """A test of the whole suite: of its passes, or of one metric's mean."""

    outcome: DropOutcome
    against: Reference
    metric: str | None = None
    base: float = 0
    here: float = 0
    # The smallest loss that the default rule counts.
    least: float = 0


class Sight(Record):
    """What a run could not have seen."""

    # The cases that passed too seldom on the base for a complete break to fail the gate.
    unguarded: tuple[str, ...] = ()
    # The least fall in the pass rate, spread over the suite, that is caught four times in five.
    smallest_drop: float | None = None


class TrendPoint(Record):
    created_at: str
    commit: str | None
    pass_rate: float | None
    scores: dict[str, float] = {}
    tags: tuple[str, ...] = ()
