"""Time and peak memory, beside evalgate and pydantic-evals. Run it with `make bench`.

Arguments choose among PARTS, as in `make bench PARTS="small shards"`.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks import relay, rich, shards, traces, workloads, workspaces
from benchmarks.measuring import (
    CACHE,
    HILLGATE,
    ROOT,
    Cost,
    Costs,
    Target,
    measure,
    memory,
    time_ratio,
)

EVALGATE = CACHE / "evalgate/bin/evalgate"
ROUNDS = 3
# The others take long enough for a slow spell to matter less, and are measured once.
REPEATED = ("A", "A, evalgate", "A with a baseline", "B", "B, xargs", "Start", "Start, evalgate")
SLEEPER = "sh -c 'sleep 0.2; cat'"
LATENCY_SECONDS = 2


def commands(folder: Path) -> dict[str, list[object]]:
    def ours(name: str, cases: workloads.Cases, *flags: object) -> list[object]:
        dataset = workloads.write_native(folder / f"{name}.json", cases)
        return [HILLGATE, "run", "--dataset", dataset, "--min-pass-rate", "90%", *flags]

    def evalgate(name: str, cases: workloads.Cases) -> list[object]:
        return [EVALGATE, "run", "--config", workloads.write_for_evalgate(folder / name, cases)]

    small, large = workloads.precomputed(10_000), workloads.precomputed(100_000)
    varied = workloads.precomputed(10_000, own_patterns=True)
    pydantic = CACHE / "pydantic-evals/bin/python", ROOT / "benchmarks/peers/with_pydantic_evals.py"
    langchain = f"{CACHE}/examples/bin/python {ROOT}/examples/langchain_agent/agent.py"
    return {
        "A": ours("a", small, "--out", "a"),
        "A, evalgate": evalgate("evalgate-a", small),
        "A, pydantic-evals": [*pydantic, folder / "a.json"],
        "A with a baseline": ours("a", small, "--baseline", "a"),
        "A at 100,000": ours("large", large, "--out", "large"),
        "A at 100,000 with a baseline": ours("large", large, "--baseline", "large"),
        "A with 10,000 patterns": ours("varied", varied),
        "A with 10,000 patterns, evalgate": evalgate("evalgate-varied", varied),
        "B": ours("b", workloads.echoed(200), "--command", SLEEPER, "--concurrency", 16),
        "B, xargs": ["sh", "-c", f"seq 200 | xargs -n1 -P16 {SLEEPER}"],
        "Start": [HILLGATE, "--version"],
        "Start, evalgate": [EVALGATE, "--help"],
        "LangChain, text": ours("chain", workloads.echoed(8), "--command", langchain),
        "LangChain, jsonl": ours(
            "chain", workloads.echoed(8), "--command", f"{langchain} --jsonl", "--protocol=jsonl"
        ),
    }


def small(folder: Path) -> tuple[Costs, list[Target]]:
    work = commands(folder)
    taken = {name: [measure(command, folder)] for name, command in work.items()}
    # In rounds, so that a slow spell of the machine falls on every tool alike.
    for name in REPEATED * (ROUNDS - 1):
        taken[name].append(measure(work[name], folder))
    costs = {n: Cost(*map(statistics.median, zip(*taken[n], strict=True))) for n in work}
    large = "A at 100,000"
    pairs = [(f"{name} with a baseline", name) for name in ("A", large)]
    return costs, [
        time_ratio(costs, "A", "A, evalgate", 1),
        time_ratio(costs, "A", "A, pydantic-evals", 0.2),
        memory(costs, "A", 120),
        time_ratio(costs, "B", "B, xargs", 1.1),
        time_ratio(costs, "Start", "Start, evalgate", 0.25),
        time_ratio(costs, large, "A", 10),
        memory(costs, large, 400),
        *(time_ratio(costs, *pair, 2) for pair in pairs),
        *(
            Target(f"Memory: {a} / {b}", costs[a].megabytes / costs[b].megabytes, 2)
            for a, b in pairs
        ),
    ]


def rounds(folder: Path) -> tuple[Costs, list[Target]]:
    """With a worker for every try, a run takes as long as its rounds of tries."""
    dataset = workloads.write_native(folder / "cases.json", workloads.echoed(40))
    command = [HILLGATE, "run", "--dataset", dataset, "--as-baseline", "--concurrency", 200]
    measure([*command, "--command", "cat", "--out", "first"], folder)
    slow = f"sh -c 'sleep {LATENCY_SECONDS}; cat'"
    name = f"Second base run of a {LATENCY_SECONDS} s agent"
    cost = measure([*command, "--command", slow, "--baseline", "first"], folder)
    return {name: cost}, [Target(f"{name}, in latencies", cost.seconds / LATENCY_SECONDS, 4)]


PARTS = {
    "small": small,
    "rich": rich.run,
    "rounds": rounds,
    "relay": relay.run,
    "workspaces": workspaces.run,
    "traces": traces.run,
    "shards": shards.run,
}


def main(parts: list[str]) -> None:
    costs: Costs = {}
    targets: list[Target] = []
    for part in parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            measured, held = PARTS[part](Path(scratch))
        costs |= measured
        targets += held
    print("| Workload | Seconds | Processor seconds | Peak MB |\n|---|---|---|---|")
    for name, cost in costs.items():
        print("| {} | {:.2f} | {:.2f} | {:,.0f} |".format(name, *cost))
    print("\n| Target | Measured | At most | |\n|---|---|---|---|")
    for name, value, most in targets:
        shown = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        print(f"| {name} | {shown} | {most:,} | {'met' if value <= most else 'missed'} |")


if __name__ == "__main__":
    main(sys.argv[1:])
