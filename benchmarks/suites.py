"""The suites that the noise benchmark simulates. real_suites.json credits the real ones."""

import json
import math
import random
from collections.abc import Callable
from functools import cache
from itertools import product
from pathlib import Path

FACTS = json.loads(Path(__file__).with_name("real_suites.json").read_text(encoding="utf-8"))

# Each case's chance of passing.
Chances = list[float]
# For each case, scores that are all as likely.
Scores = list[list[float]]
Draw = Callable[[random.Random], Chances]


def fitted(source: str, model: str) -> Draw:
    """Draws each case's chance given its real tries, so that 5 of 5 is not taken for certainty."""
    counts = tuple(tuple(map(int, c.split("/"))) for c in FACTS[source]["counts"][model].split())

    def draw(rng: random.Random) -> Chances:
        a, b = _likeliest_beta(counts)
        return [rng.betavariate(a + good, b + tries - good) for good, tries in counts]

    return draw


@cache
def _likeliest_beta(counts: tuple[tuple[int, ...], ...]) -> tuple[float, ...]:
    def log_beta(a: float, b: float) -> float:
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)

    def likelihood(prior: tuple[float, ...]) -> float:
        a, b = prior
        return sum(log_beta(a + good, b + tries - good) - log_beta(a, b) for good, tries in counts)

    return max(product([0.02 * 1.15**step for step in range(45)], repeat=2), key=likelihood)


def assumed(size: int, flakiness: int = 1) -> Draw:
    """Of 100 cases, 65 always pass, 20 mostly do, 10 waver widely and 5 never pass."""
    mild, wild, never = (round(size * s) for s in (0.2 * flakiness, 0.1 * flakiness, 0.05))
    return lambda rng: [
        *[1.0] * (size - mild - wild - never),
        *(rng.uniform(0.85, 0.99) for _ in range(mild)),
        *(rng.uniform(0.2, 0.85) for _ in range(wild)),
        *[0.0] * never,
    ]


SONNET, GPT_5, GPT_4 = (fitted("holmes", m) for m in ("sonnet-4-20250514", "gpt-5", "gpt-4.1"))
TAU = fitted("tau", "gpt-4o")
ELYZA: Scores = [[float(score) for score in takes] for takes in FACTS["elyza"]["scores"].split()]
COIN: Scores = [[4.0, 5.0]] * 60


def with_some_at(
    rng: random.Random, chances: Chances, among: tuple[float, float], count: int, chance: float
) -> dict[int, float]:
    """Picks cases whose chance is in a range. If there are too few, the nearest stand in."""
    low, high = among
    distance = [max(low - p, p - high, 0) for p in chances]
    order = sorted(range(len(chances)), key=lambda n: (distance[n], rng.random()))
    return dict.fromkeys(order[:count], chance)


def changed(chances: Chances, changes: dict[int, float]) -> Chances:
    return [changes.get(n, chance) for n, chance in enumerate(chances)]


def scaled(chances: Chances, factor: float) -> Chances:
    return [factor * chance for chance in chances]


def correlated(rng: random.Random, chances: Chances, correlation: float = 0.3) -> Chances:
    """Chances for one run, which make two tries of a case in it correlate by so much."""
    strength = 1 / correlation - 1
    return [
        rng.betavariate(p * strength, (1 - p) * strength) if 1e-3 < p < 1 - 1e-3 else p
        for p in chances
    ]
