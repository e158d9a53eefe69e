"""How often a model swap is red before and after `hillgate accept --all`, in simulation.

python -m benchmarks.accepting [SWAPS]
"""

import random
import sys
from collections import Counter
from dataclasses import replace

from benchmarks import suites
from benchmarks.simulation import Repository
from hillgate.gate.proposing import propose
from hillgate.results import AcceptanceFile

SONNET = "sonnet-4-20250514"
SWAPS = [("gpt-4.1", "gpt-5"), ("gpt-5", SONNET), (SONNET, "gpt-5")]
BASE_RUNS = 4


def reds(rng: random.Random, old: suites.Chances, new: suites.Chances) -> dict[str, bool]:
    repository = Repository(rng, controlled=True).push(old, BASE_RUNS)
    first = repository.pull_request(new, old)
    file = AcceptanceFile("swap.yaml", "key", propose(first, "A new model", wide=True))
    accepted = replace(repository, acceptances=(file,))
    merged = accepted.push(new)
    runs = {
        "Not accepted": first,
        "Accepted": accepted.pull_request(new, old),
        "Accepted, then chances × 0.6": accepted.pull_request(suites.scaled(new, 0.6), old),
        "The push to main": merged.base,
        "The next pull request": merged.pull_request(new, new),
    }
    return {name: run.verdict == "fail" for name, run in runs.items()}


def main(swaps: str = "200") -> None:
    for models in SWAPS:
        red: Counter[str] = Counter()
        for seed in range(int(swaps)):
            rng = random.Random(seed)
            red.update(reds(rng, *(suites.fitted("holmes", model)(rng) for model in models)))
        print(
            " → ".join(models),
            *(f"{name}: {n / int(swaps):.1%}" for name, n in red.items()),
            sep="\n  ",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
