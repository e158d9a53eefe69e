"""Which cases a model loses or gains, by the gate's test for tries made side by side. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Literal

from hillgate.gate import history, pairs
from hillgate.gate.evidence import Policy, aspects
from hillgate.results import CaseResult, Run
from hillgate.results.model import MetricDefinition, Trial
from hillgate.system.statistics import Tally

Direction = Literal["lost", "gained"]


@dataclass(frozen=True)
class Difference:
    """A case that differed in a first look. Only fresh tries count, as that look chose it."""

    first: CaseResult
    current: list[Trial] = field(default_factory=list)
    other: list[Trial] = field(default_factory=list)

    def with_tries(self, current: Sequence[Trial], other: Sequence[Trial]) -> "Difference":
        return replace(self, current=[*self.current, *current], other=[*self.other, *other])


def differences_in(run: Run) -> dict[str, Difference]:
    return {
        case.id: Difference(case)
        for case in run.cases
        if case.base
        and {case.status, case.base.status} <= {"pass", "fail"}
        and (case.change == "regressed" or case.status != case.base.status)
    }


def failed_on_both(run: Run) -> set[str]:
    return {
        case.id for case in run.cases if case.base and case.base.status == case.status == "fail"
    }


def policy_of(base: Run) -> Policy:
    definitions = {
        name: MetricDefinition(metric.description, metric.higher_is_better, metric.range)
        for name, metric in base.metrics.items()
    }
    return Policy(base.sampling, len(base.cases), definitions)


def rounds(suspects: int) -> tuple[int, int, int]:
    """The tries on each side in each round. The first proves a clean difference."""
    sizes = count(pairs.FEWEST_PAIRS)
    first = next(n for n in sizes if pairs.convicts(Tally(n, n, 0, n), suspects))
    later = max((pairs.MOST_PAIRS - first) // 2, 1)
    return first, later, later


def ruling(
    differences: Mapping[str, Difference], id: str, policy: Policy
) -> tuple[Direction | None, bool]:
    """The direction, if any, and whether that is settled. An open one stands, as in the gate."""
    one = differences[id]
    gaps: list[tuple[Direction, Tally]] = [
        ("lost", t) for t in _falls(one.current, one.other, policy)
    ]
    gaps += [("gained", tally) for tally in _falls(one.other, one.current, policy)]
    for direction, tally in gaps:
        if pairs.convicts(tally, len(differences)):
            return direction, True
    tries = pairs.pair_count(gaps[0][1])
    if tries < pairs.FEWEST_PAIRS:
        fell = one.first.change == "regressed" or one.first.status == "fail"
        return "lost" if fell else "gained", False
    leaning = next((direction for direction, tally in gaps if not pairs.is_level(tally)), None)
    if leaning and tries < sum(rounds(len(differences))):
        return leaning, False
    return None, True


def _falls(before: Sequence[Trial], after: Sequence[Trial], policy: Policy) -> Iterator[Tally]:
    """In passing, and in each score."""
    for aspect in aspects(history.extended(None, before).scores, policy):
        yield Tally(*aspect.counts(before), *aspect.counts(after))
