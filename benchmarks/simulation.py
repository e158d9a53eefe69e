"""Simulated agents, judged by the product's own history, re-run and gate code."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from msgspec import structs

from hillgate.gate.assessment import sampled
from hillgate.gate.conclusion import conclude
from hillgate.gate.draft import Draft, Try
from hillgate.gate.sampler import Budget, default_budget
from hillgate.gate.trials import settled
from hillgate.results import AcceptanceFile, CaseResult, Control, Fingerprint, Run, Sampling, Source
from hillgate.results.model import Case, MetricDefinition, Trace, Trial, Turn
from hillgate.run.carry_over import inherit_history
from hillgate.run.matching import match_baseline

PASSED, FAILED = Trial("pass", Trace()), Trial("fail", Trace())
CASE = Case("", (Turn(""),))
FINGERPRINT = Fingerprint("", "")
METRIC = "quality"

# For each case: its chance of passing, or scores or tries that are all as likely.
Agent = list[float] | list[list[float]] | list[list[Trial]]


@dataclass(frozen=True)
class Repository:
    rng: random.Random
    controlled: bool = False
    base: Run | None = None
    score_range: tuple[float, float] | None = None
    acceptances: tuple[AcceptanceFile, ...] = ()
    # The extra rounds of each run so far.
    rounds: list[int] = field(default_factory=list)

    def push(self, agent: Agent, times: int = 1) -> "Repository":
        repository = self
        for _ in range(times):
            repository = replace(repository, base=repository._run(agent, None, "baseline"))
        return repository

    def pull_request(self, agent: Agent, on_base: Agent) -> Run:
        """`on_base` is how the base's code does now, which only a control can see."""
        return self._run(agent, on_base if self.controlled else None, "pull_request")

    def _run(self, agent: Agent, control: Agent | None, role: str) -> Run:
        return conclude(self.sampled(agent, control, role))

    def sampled(self, agent: Agent, control: Agent | None, role: str) -> Draft:
        size = len(agent)
        sampling = Sampling(rerun_budget=default_budget(size))
        draft = Draft(
            Source("", "", "", "", size, "simulated", role),
            [CaseResult(str(n), "skip", None, {}, CASE, FINGERPRINT, []) for n in range(size)],
            sampling=sampling,
            definitions={METRIC: MetricDefinition("", range=self.score_range)}
            if self.score_range
            else {},
            control=Control("simulated", trusted=True) if control else None,
            acceptances=self.acceptances,
        )
        attempt = self._attempts({"here": agent, "control": control or agent})
        draft = attempt(draft, [Try(case.id) for case in draft.cases])
        draft = structs.replace(
            draft, cases=[settled(case, (), watched=True) for case in draft.cases]
        )
        if self.base:
            draft = inherit_history(match_baseline(draft, self.base, lambda jobs: []), self.base)
        self.rounds.append(0)

        def run_round(draft: Draft, tries: list[Try]) -> Draft:
            self.rounds[-1] += 1
            return attempt(draft, tries)

        return sampled(draft, run_round, Budget(sampling.rerun_budget))

    def _attempts(self, sides: dict[str, Agent]) -> Callable[[Draft, list[Try]], Draft]:
        def trial(one: Try) -> Trial:
            case = sides[one.side][int(one.id)]
            if isinstance(case, list):
                drawn = self.rng.choice(case)
                is_try = isinstance(drawn, Trial)
                return drawn if is_try else Trial("pass", PASSED.trace, scores={METRIC: drawn})
            return PASSED if self.rng.random() < case else FAILED

        def attempt(draft: Draft, tries: list[Try]) -> Draft:
            return draft.with_trials((one, trial(one)) for one in tries)

        return attempt


def calls_per_case(run: Run) -> float:
    return sum(len(case.trials) + len(case.control) for case in run.cases) / run.totals.total
