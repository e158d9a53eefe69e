"""How often blame names the right hunk or a wrong one, and what it costs.

Each pull request first goes through the gate with a control. Blame gets no hint from the requests
and no replay, so every try is a live call.

Usage: python -m benchmarks.blame [PULL_REQUESTS_PER_CELL [SEED]]
"""

import contextlib
import random
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from benchmarks import suites
from benchmarks.simulation import FAILED, PASSED, Repository
from benchmarks.suites import changed, scaled, with_some_at
from hillgate.gate.draft import Try
from hillgate.gate.sampler import Budget
from hillgate.results.model import Trace, Trial
from hillgate.studies.blame.search import CutShortError, Search
from hillgate.studies.blame.suspects import suspects_in

SUITES = {"Holmes Sonnet": suites.SONNET, "Holmes GPT-5": suites.GPT_5, "tau": suites.TAU}
STEADY, UNSTEADY = (0.9, 1), (0.6, 0.9)
# Blame tries only the cases that fell, so a few others stand for the rest of the suite.
BYSTANDERS = 2
CRASHED = Trial("error", Trace(error="it does not start"))


class Scenario(NamedTuple):
    """The guilty hunks are 0 and up, in a shuffled list."""

    hunks: int = 8
    guilty: int = 1
    # Whether the nth victim is hurt, given the hunks that are undone.
    hurts: Callable[[int, frozenset[int]], bool] = lambda _, undone: 0 not in undone
    starts: Callable[[frozenset[int]], bool] = lambda _: True
    victims: int = 1
    among: tuple[float, float] = STEADY
    falls_to: float = 0
    drift: float = 1
    # Whatever is undone, the victims recover after a random number of blame's calls.
    recovers: bool = False


ONE, ONE_OF_40 = "One of 8 hunks breaks a steady case", "One of 40 hunks breaks a steady case"
SCENARIOS = {
    ONE: Scenario(),
    ONE_OF_40: Scenario(hunks=40),
    "One of 8 breaks three steady cases": Scenario(victims=3),
    "One of 8 breaks a case whose chance was 0.6–0.9": Scenario(among=UNSTEADY),
    "One of 8 makes a steady case fall to 30%": Scenario(falls_to=0.3),
    "One of 8 breaks a steady case while the provider drifts": Scenario(drift=0.85),
    "Two of 8 each break a case": Scenario(guilty=2, victims=2, hurts=lambda n, u: n not in u),
    "Two of 8 break a case only together": Scenario(guilty=2, hurts=lambda _, u: not {0, 1} & u),
    "Two of 8 only run together": Scenario(guilty=2, starts=lambda u: (0 in u) == (1 in u)),
    "No hunk is the cause": Scenario(guilty=0, hurts=lambda *_: True, falls_to=0.3),
    "No hunk is the cause, and the case recovers": Scenario(
        guilty=0, hurts=lambda *_: True, recovers=True
    ),
}


class Figures(NamedTuple):
    # Shares and a mean, of the pull requests in which the gate found every victim.
    right: float
    wrong: float
    calls: float
    count: int


def blamed(
    rng: random.Random, suite: list[float], scenario: Scenario
) -> tuple[bool, bool, int] | None:
    victims = with_some_at(rng, suite, scenario.among, scenario.victims, scenario.falls_to)
    chances = [suite[n] for n in victims] + rng.sample(suite, BYSTANDERS)
    hurt, now = dict(enumerate(victims.values())), scaled(chances, scenario.drift)
    repository = Repository(rng, controlled=True).push(chances, 3)
    draft = repository.sampled(changed(now, hurt), now, "pull_request")
    suspects = suspects_in(draft)
    if not set(map(str, hurt)) <= {suspect.case.id for suspect in suspects}:
        return None
    calls, recovery = 0, rng.randrange(12) if scenario.recovers else sys.maxsize

    def trial(case: int, undone: frozenset[int]) -> Trial:
        nonlocal calls
        calls += 1
        if not scenario.starts(undone):
            return CRASHED
        is_hurt = case in hurt and calls <= recovery and scenario.hurts(case, undone)
        return PASSED if rng.random() < (hurt[case] if is_hurt else now[case]) else FAILED

    def make(trees: Mapping[str, frozenset[int]], tries: Sequence[Try], _: bool) -> list[Trial]:
        return [trial(int(one.id), trees[one.side]) for one in tries]

    hunks = rng.sample(range(scenario.hunks), scenario.hunks)
    search = Search(hunks, make, Budget(draft.sampling.rerun_budget))
    with contextlib.suppress(CutShortError):
        search.run(suspects, {})
    named, guilty = set().union(*search.named.values()), set(range(scenario.guilty))
    return named == guilty, bool(named - guilty), calls


def measure(
    draw: suites.Draw, names: Sequence[str], pull_requests: int, seed: int
) -> dict[str, Figures]:
    rng, seen = random.Random(seed), defaultdict(list)
    for name in [*names] * pull_requests:
        seen[name] += filter(None, [blamed(rng, draw(rng), SCENARIOS[name])])
    return {n: Figures(*map(fmean, zip(*s, strict=True)), len(s)) for n, s in seen.items() if s}


def main(pull_requests: str = "500", seed: str = "1") -> None:
    columns = [measure(d, [*SCENARIOS], int(pull_requests), int(seed)) for d in SUITES.values()]
    print(f"| Right / wrong / calls (red pull requests) | {' | '.join(SUITES)} |")
    print("|---" * (len(SUITES) + 1) + "|")
    for name in SCENARIOS:
        cells = ("{:.1%} / {:.1%} / {:.0f} ({})".format(*column[name]) for column in columns)
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
