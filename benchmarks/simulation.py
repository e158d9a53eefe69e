"""Simulated agents, judged by the product's own history, re-run and gate code."""

import random
from dataclasses import dataclass, field, replace

from hillgate.model import Case, Trace, Trial, Turn
from hillgate.regression.conclusion import conclude
from hillgate.regression.draft import Draft, Try
from hillgate.regression.evidence import default_rerun_budget
from hillgate.regression.matching import inherit_history, match_baseline
from hillgate.regression.reruns import Round, extra_tries, follow
from hillgate.regression.trials import settled
from hillgate.results import CaseResult, Fingerprint, Run, Sampling, Source

PASSED, FAILED = Trial("pass", Trace()), Trial("fail", Trace())
CASE = Case("", (Turn(""),))
FINGERPRINT = Fingerprint("", "")


def draw_suite(rng: random.Random, size: int = 100, flakiness: int = 1) -> list[float]:
    """Each case's chance of passing. The steady cases come first."""
    mild, wild, never = (round(size * s) for s in (0.2 * flakiness, 0.1 * flakiness, 0.05))
    return [
        *[1.0] * (size - mild - wild - never),
        *(rng.uniform(0.85, 0.99) for _ in range(mild)),
        *(rng.uniform(0.2, 0.85) for _ in range(wild)),
        *[0.0] * never,
    ]


@dataclass
class Repository:
    rng: random.Random
    base: Run | None = None
    # Agent calls a case, for each base-branch run.
    base_costs: list[float] = field(default_factory=list)

    def push(self, chances: list[float], times: int = 1) -> "Repository":
        for _ in range(times):
            self.base = self._run(chances, "baseline")
            self.base_costs.append(calls_per_case(self.base))
        return self

    def pull_request(self, chances: list[float]) -> Run:
        return self._run(chances, "pull_request")

    def _run(self, chances: list[float], role: str) -> Run:
        size = len(chances)
        cases = [CaseResult(str(n), "skip", None, {}, CASE, FINGERPRINT, []) for n in range(size)]
        sampling = Sampling(rerun_budget=default_rerun_budget(size))
        draft = Draft(Source("", "", "", "", size, "simulated", role), cases, sampling=sampling)

        def attempt(draft: Draft, tries: Round) -> Draft:
            passes = ((one, self.rng.random() < chances[int(one.id)]) for one in tries)
            draft = draft.with_trials((one, PASSED if ok else FAILED) for one, ok in passes)
            return replace(draft, agent_calls=draft.agent_calls + len(tries))

        draft = attempt(draft, [Try(case.id) for case in cases])
        draft = replace(draft, cases=[settled(case, sampling, ()) for case in draft.cases])
        if self.base:
            draft = inherit_history(match_baseline(draft, self.base, lambda jobs: []), self.base)
        return conclude(follow(extra_tries(draft), attempt))


def calls_per_case(run: Run) -> float:
    return run.cost.agent_calls / run.totals.total


def with_steady_cases_at(chances: list[float], count: int, chance: float) -> list[float]:
    return [chance] * count + chances[count:]
