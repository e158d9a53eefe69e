"""How often the gate is red, and what it costs, with and without a control.

Usage: python -m benchmarks.noise [SEED [TABLE ...]]
"""

import random
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from statistics import fmean
from typing import NamedTuple

from benchmarks import suites
from benchmarks.simulation import Agent, Repository, calls_per_case
from benchmarks.suites import Chances, Scores, changed, correlated, scaled, with_some_at

# Histories are slow to build, so each serves this many pull requests of every row.
SHARING = 10
DRIFT = 0.85
STEADY, UNSTEADY = (0.9, 1), (0.6, 0.9)

# From the suite as the base runs saw it: how the pull request does now, and how the base does.
Change = Callable[..., tuple[Agent, Agent]]


def harmless(now: Callable[..., Agent]) -> Change:
    return lambda rng, suite: (now(rng, suite),) * 2


def breaking(among: tuple[float, float], count: int, to: float, drift: float = 1) -> Change:
    def change(rng: random.Random, chances: Chances) -> tuple[Agent, Agent]:
        now = scaled(chances, drift)
        return changed(now, with_some_at(rng, chances, among, count, to)), now

    return change


def half_a_point_lower(scores: Scores) -> Scores:
    """Whole points are lost, just so often that the mean falls by a half."""
    able = fmean(fmean(score > 1 for score in case) for case in scores)
    losses = round(100 * 0.5 / able)
    return [[max(s - (n < losses), 1) for s in case for n in range(100)] for case in scores]


def collapse(rng: random.Random, scores: Scores) -> tuple[Agent, Agent]:
    victim = rng.choice([n for n, case in enumerate(scores) if min(case) >= 4])
    return [[1.0] if n == victim else case for n, case in enumerate(scores)], scores


HARMLESS, SWAP = "Harmless", "Harmless, one base run after a merged model swap"
CALLS, BASE_CALLS = "Calls a case when harmless", "Calls a case in the last base run"
DRIFTED = "Harmless, after the provider drifts × 0.85"
BREAK = "Breaks a case whose chance was ≥ 0.9"
ROUNDS = {HARMLESS: "Extra rounds when harmless", BREAK: "Extra rounds when a case of ≥ 0.9 breaks"}
COSTS = (CALLS, BASE_CALLS, *ROUNDS.values())
PASS_ROWS: dict[str, Change] = {
    HARMLESS: harmless(lambda _, chances: chances),
    DRIFTED: harmless(lambda _, c: scaled(c, DRIFT)),
    "Harmless, while a case's tries are correlated (0.3)": harmless(correlated),
    BREAK: breaking(STEADY, 1, 0),
    "Breaks a case whose chance was 0.6–0.9": breaking(UNSTEADY, 1, 0),
    "Five steady cases fall to 30%": breaking(STEADY, 5, 0.3),
    "Breaks a steady case while the provider drifts": breaking(STEADY, 1, 0, DRIFT),
}
BROAD_ROWS: dict[str, Change] = {
    "Every chance falls × 0.85": lambda _, chances: (scaled(chances, DRIFT), chances),
}
SCORE_ROWS: dict[str, Change] = {
    HARMLESS: PASS_ROWS[HARMLESS],
    "Harmless, after the provider loses half a point": lambda _, s: (LOWER[id(s)],) * 2,
    "The mean falls by half a point": lambda _, scores: (LOWER[id(scores)], scores),
    "One case falls from 4 or more to 1": collapse,
}
LOWER = {id(scores): half_a_point_lower(scores) for scores in (suites.ELYZA, suites.COIN)}


class Suite(NamedTuple):
    draw: Callable[[random.Random], Agent]
    rows: dict[str, Change]
    # The same cases under another model.
    swapped: suites.Draw | None = None
    score_range: tuple[float, float] | None = None


def shuffled_in_part(draw: suites.Draw) -> suites.Draw:
    """Stands in for a second model: as good as the first, but a fifth of the cases trade places."""

    def swapped(rng: random.Random) -> Chances:
        chances = draw(rng)
        moved = rng.sample(range(len(chances)), len(chances) // 5)
        return changed(chances, {n: chances[moved[at - 1]] for at, n in enumerate(moved)})

    return swapped


class Table(NamedTuple):
    suites: dict[str, Suite]
    controlled: bool
    pull_requests: int


_FEW_ROWS = {name: PASS_ROWS[name] for name in (HARMLESS, DRIFTED, BREAK)}
_REAL = {
    "Holmes Sonnet": Suite(suites.SONNET, PASS_ROWS, suites.GPT_5),
    "Holmes GPT-5": Suite(suites.GPT_5, PASS_ROWS, suites.SONNET),
    "tau": Suite(suites.TAU, PASS_ROWS, shuffled_in_part(suites.TAU)),
}
_BROAD = {name: Suite(suite.draw, BROAD_ROWS) for name, suite in _REAL.items()}
_SCORED = {
    "ELYZA": Suite(lambda _: suites.ELYZA, SCORE_ROWS, score_range=(1, 5)),
    "4 or 5": Suite(lambda _: suites.COIN, SCORE_ROWS, score_range=(1, 5)),
}
_SMALL = {
    "5 cases": Suite(suites.assumed(5), _FEW_ROWS),
    "20, twice as flaky": Suite(suites.assumed(20, 2), _FEW_ROWS),
}
TABLES = {
    "real": Table(_REAL, True, 400),
    "real-alone": Table(_REAL, False, 100),
    "broad": Table(_BROAD, True, 20),
    "scores": Table(_SCORED, True, 40),
    "scores-alone": Table(_SCORED, False, 40),
    "small": Table(_SMALL, True, 200),
    "small-alone": Table(_SMALL, False, 200),
    "large": Table({"1,000 cases": Suite(suites.assumed(1000), _FEW_ROWS)}, True, 10),
}


def measure(
    suite: Suite, base_runs: int, controlled: bool, pull_requests: int, seed: int
) -> dict[str, float]:
    """For each row, the share of pull requests that were red, or the mean cost."""
    rng, seen = random.Random(f"{seed} {base_runs}"), defaultdict(list)
    for _ in range(-(-pull_requests // SHARING)):
        agent = suite.draw(rng)
        repository = Repository(rng, controlled, None, suite.score_range).push(agent, base_runs)
        seen[BASE_CALLS].append(calls_per_case(repository.base))
        for name, change in [*suite.rows.items()] * SHARING:
            run = repository.pull_request(*change(rng, agent))
            seen[name].append(run.verdict == "fail")
            if name == HARMLESS:
                seen[CALLS].append(calls_per_case(run))
            if name in ROUNDS:
                seen[ROUNDS[name]].append(repository.rounds[-1])
        if suite.swapped:
            swapped = suite.swapped(rng)
            merged = repository.push(swapped)
            runs = (merged.pull_request(swapped, swapped) for _ in range(SHARING))
            seen[SWAP] += [run.verdict == "fail" for run in runs]
    order = [*suite.rows, SWAP, *COSTS]
    return {name: fmean(seen[name]) for name in order if name in seen}


def _cell(table: str, name: str, base_runs: int, seed: int) -> dict[str, float]:
    suites, controlled, pull_requests = TABLES[table]
    return measure(suites[name], base_runs, controlled, pull_requests, seed)


def printed(table: str, pool: ProcessPoolExecutor, seed: int) -> Iterator[str]:
    names, controlled, pull_requests = TABLES[table]
    cells = [[pool.submit(_cell, table, name, runs, seed) for runs in (1, 10)] for name in names]
    title = f"{'With' if controlled else 'Without'} a control, of {pull_requests:,}"
    yield f"\n| {title} | {' | '.join(names)} |"
    yield "|---" * (len(names) + 1) + "|"
    columns = [[cell.result() for cell in column] for column in cells]
    for row in columns[0][0]:
        form = ".2f" if row in COSTS else ".2%"
        pairs = (" / ".join(format(cell[row], form) for cell in column) for column in columns)
        yield f"| {row} | {' | '.join(pairs)} |"


def main(seed: str = "1", *tables: str) -> None:
    print("The share of pull requests that were red, after 1 base run / after 10.")
    with ProcessPoolExecutor() as pool:
        for table in tables or TABLES:
            for line in printed(table, pool, int(seed)):
                print(line, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
