"""A run in the making. Each stage takes a draft and returns a new one."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from hillgate.results import (
    AcceptanceFile,
    CaseResult,
    Comparison,
    Control,
    Cost,
    Gap,
    Gate,
    History,
    Sampling,
    Source,
    Stopped,
    TrendPoint,
)
from hillgate.results.model import MetricDefinition, Side, Trial

_PLAIN_METRIC = MetricDefinition("")


class Try(Struct, frozen=True, gc=False):
    id: str
    side: Side = "here"
    # It runs beside one of the control's.
    paired: bool = False


class Draft(Struct, frozen=True):
    source: Source
    cases: list[CaseResult]
    gate: Gate = field(default_factory=Gate)
    sampling: Sampling = field(default_factory=Sampling)
    judge: dict[str, Any] = {}
    definitions: Mapping[str, MetricDefinition] = {}
    comparison: Comparison | None = None
    no_baseline: str | None = None
    lookup_failed: bool = False
    stopped: Stopped | None = None
    gaps: list[Gap] = []
    # The base-branch runs before this one.
    trend: list[TrendPoint] = []
    # By case id, the history that a base-branch run continues.
    inherited: Mapping[str, History] = {}
    bill: Cost = field(default_factory=Cost)
    control: Control | None = None
    # The cases that a filtered base-branch run leaves out, and hands on.
    carried: list[CaseResult] = []
    acceptances: tuple[AcceptanceFile, ...] = ()
    # Its prompts and answers will be withheld.
    confidential: bool = False

    def definition(self, metric: str) -> MetricDefinition:
        return self.definitions.get(metric, _PLAIN_METRIC)

    @property
    def has_control(self) -> bool:
        can_start = self.control is not None and "cannot start" not in self.control.flaws
        return can_start and self.sampling.rerun_budget > 0

    def control_may_clear(self, case: CaseResult) -> bool:
        """It must be isolated, and either vouched for or proved on this case."""
        control = self.control
        return bool(control and not control.flaws and (control.trusted or not case.unproved))

    def with_trials(self, trials: Iterable[tuple[Try, Trial]]) -> "Draft":
        cases = {case.id: case for case in self.cases}
        for one, trial in trials:
            case = cases[one.id]
            if one.side == "control":
                cases[one.id] = replace(case, control=[*case.control, trial])
            else:
                trial = replace(trial, paired=True) if one.paired else trial
                cases[one.id] = replace(case, trials=[*case.trials, trial])
        return replace(self, cases=list(cases.values()))
