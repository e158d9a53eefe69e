"""A run in the making. Each stage takes a draft and returns a new one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from hillgate.gate.evidence import Policy
from hillgate.results import (
    AcceptanceFile,
    CaseResult,
    Comparison,
    Control,
    Gap,
    Gate,
    History,
    Sampling,
    Source,
    Stopped,
    TrendPoint,
)
from hillgate.results.model import MetricDefinition, Side, Trial


class Try(NamedTuple):
    id: str
    side: Side = "here"


@dataclass(frozen=True)
class Draft:
    source: Source
    cases: list[CaseResult]
    gate: Gate = field(default_factory=Gate)
    sampling: Sampling = field(default_factory=Sampling)
    judge: dict[str, Any] = field(default_factory=dict)
    definitions: Mapping[str, MetricDefinition] = field(default_factory=dict)
    comparison: Comparison | None = None
    no_baseline: str | None = None
    lookup_failed: bool = False
    stopped: Stopped | None = None
    gaps: list[Gap] = field(default_factory=list)
    # The base-branch runs before this one.
    trend: list[TrendPoint] = field(default_factory=list)
    # By case id, the history that a base-branch run continues.
    inherited: Mapping[str, History] = field(default_factory=dict)
    agent_calls: int = 0
    control: Control | None = None
    # The cases that a filtered base-branch run leaves out, and hands on.
    carried: list[CaseResult] = field(default_factory=list)
    acceptances: tuple[AcceptanceFile, ...] = ()

    @cached_property
    def policy(self) -> Policy:
        prior = self.comparison.prior if self.comparison else None
        return Policy(self.sampling, self.source.case_count, self.definitions, prior)

    @property
    def has_control(self) -> bool:
        return self.control is not None and self.sampling.rerun_budget > 0

    @property
    def control_clears(self) -> bool:
        """A control may always convict, but it may clear only if it is isolated."""
        return self.has_control and self.control is not None and not self.control.flaws

    def with_trials(self, trials: Iterable[tuple[Try, Trial]]) -> "Draft":
        cases = {case.id: case for case in self.cases}
        for (id, side), trial in trials:
            case = cases[id]
            cases[id] = (
                msgspec.structs.replace(case, trials=[*case.trials, trial])
                if side == "here"
                else msgspec.structs.replace(case, control=[*case.control, trial])
            )
        return replace(self, cases=list(cases.values()))
