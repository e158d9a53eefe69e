"""The prompts that a search tried, and which of them is best."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from hillgate.gate.trials import breaks_critical
from hillgate.results import CaseResult, Run
from hillgate.results.model import Case
from hillgate.studies.optimize.merit import merit
from hillgate.system.statistics import mean


class Candidate(Struct):
    # The original is 0.
    number: int
    prompt: str
    # Both by case id. A candidate that disappointed on a few cases is not tried on the rest.
    results: dict[str, CaseResult] = {}
    merits: dict[str, float] = {}

    def record(self, cases: Sequence[Case], run: Run) -> None:
        lower_is_better = {name for name, m in run.metrics.items() if not m.higher_is_better}
        for case, result in zip(cases, run.cases, strict=True):
            self.results[case.id] = result
            self.merits[case.id] = merit(result, lower_is_better)

    @property
    def score(self) -> float:
        return mean(list(self.merits.values()))

    def count(self, status: str) -> int:
        return sum(result.status == status for result in self.results.values())

    def answers_differently(self, other: "Candidate") -> bool:
        shared = self.results.keys() & other.results.keys()
        return any(_said(self.results[id]) != _said(other.results[id]) for id in shared)

    def sends_the_same(self, other: "Candidate") -> bool:
        """Capture saw its model calls, and each one was also among the other's."""
        shared = self.results.keys() & other.results.keys()
        pairs = [(_sent(self.results[id]), _sent(other.results[id])) for id in shared]
        return any(ours for ours, _ in pairs) and all(ours <= theirs for ours, theirs in pairs)


def best_of(candidates: Iterable[Candidate], case_count: int) -> Candidate | None:
    """Ranks those tried on every case as the gate would. A tie goes to the earlier one."""

    def rank(candidate: Candidate) -> tuple[int, int, float]:
        broken = sum(map(breaks_critical, candidate.results.values()))
        return -broken, candidate.count("pass"), candidate.score

    return max((c for c in candidates if len(c.results) == case_count), key=rank, default=None)


def _sent(result: CaseResult) -> set[str]:
    return {key for t in result.trials if t.trace.capture for key in t.trace.capture.requests}


def _said(result: CaseResult) -> list[object]:
    replies = [reply for trial in result.trials for reply in trial.trace.replies]
    return [(reply.output, reply.tool_calls, reply.route) for reply in replies]
