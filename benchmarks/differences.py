"""How often differences are shown, rightly and wrongly, on real agents' repeated runs.

Usage: python -m benchmarks.differences RUNS.json [PULL_REQUESTS_PER_CELL [SEED]]

RUNS.json has suites by name. Each has `cases`, and each case has `runs`: by model, a list of
`output`, `tool_calls` and `passed`. The first model is the base's.
"""

import json
import random
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from benchmarks.simulation import Repository, calls_per_case
from hillgate.gate.traits import traits_of
from hillgate.results import Run
from hillgate.results.habits import Habits
from hillgate.results.model import Reply, ToolCall, Trace, Trial

# Each history serves this many pull requests of every row.
SHARING = 5
KINDS = ("tool", "argument", "fact", "form", "answer")
# For each case, the tries that are all as likely.
Pools = list[list[Trial]]
Edit = Callable[[Reply], Reply]


def trial_of(reply: Reply) -> Trial:
    """Every case is watched, so that each call beyond its first is for a habit or a shift."""
    return Trial("watched", Trace((reply,)), traits=traits_of([reply]))


def pools_of(suite: dict) -> dict[str, Pools]:
    """By model. A case that a model did not answer keeps the first model's runs."""

    def pool(runs: list[dict]) -> list[Trial]:
        calls = ([ToolCall(c["name"], c["args"]) for c in run["tool_calls"]] for run in runs)
        return [trial_of(Reply(run["output"], made)) for run, made in zip(runs, calls, strict=True)]

    cases = [case["runs"] for case in suite["cases"]]
    models = list(dict.fromkeys(model for runs in cases for model in runs))
    return {m: [pool(runs.get(m) or runs[models[0]]) for runs in cases] for m in models}


def habits_by_kind(habits: Habits) -> dict[str, list[list[str]]]:
    found = defaultdict(list)
    for mark, streak in habits.streaks.items():
        kind, *parts = mark.split("\t")
        found[kind] += [parts] * (streak == habits.tries)
    return found


def dropped_tool(rng: random.Random, habits: dict) -> Edit | None:
    if not habits["tool"]:
        return None
    (name,) = rng.choice(habits["tool"])
    return lambda reply: replace(reply, tool_calls=[c for c in reply.tool_calls if c.name != name])


def added_tool(_: random.Random, __: dict) -> Edit:
    return lambda reply: replace(reply, tool_calls=[*reply.tool_calls, ToolCall("delete_all")])


def changed_argument(rng: random.Random, habits: dict) -> Edit | None:
    if not habits["argument"]:
        return None
    name, key, *_ = rng.choice(habits["argument"])

    def changed(call: ToolCall) -> ToolCall:
        return replace(call, args=call.args | {key: "other"}) if call.name == name else call

    return lambda reply: replace(reply, tool_calls=[*map(changed, reply.tool_calls)])


def changed_number(to: Callable[[int], str]) -> Callable[[random.Random, dict], Edit | None]:
    def edit(rng: random.Random, habits: dict) -> Edit | None:
        if not (numbers := [n for (n,) in habits["fact"] if n.isdecimal() and int(n)]):
            return None
        number = rng.choice(numbers)
        pattern = re.compile(rf"\b{number}\b")
        return lambda reply: replace(reply, output=pattern.sub(to(int(number)), reply.output))

    return edit


BREAKS = {
    "A dropped tool": ("tool", dropped_tool),
    "An added tool": ("tool", added_tool),
    "A changed argument": ("argument", changed_argument),
    "A number × 100": ("fact", changed_number(lambda number: str(100 * number))),
    'A number turned to "None"': ("fact", changed_number(lambda _: "None")),
}
HARMLESS, SWAP = "Harmless, with any difference or shift", "A swapped model shows a shift"
CALLS = "Calls a case beyond the first, when harmless"


def split(rng: random.Random, pools: Pools) -> tuple[Pools, Pools]:
    """Half of each case's runs make its history, and both sides draw on the other half."""
    shuffled = [rng.sample(pool, len(pool)) for pool in pools]
    return [p[: len(p) // 2 or 1] for p in shuffled], [p[len(p) // 2 :] for p in shuffled]


def shown(repository: Repository, pools: Pools) -> Iterator[tuple[str, bool]]:
    """One pull request makes each kind of break, in a case of its own that has such a habit."""
    rng, cases = repository.rng, repository.base.cases
    places, changed, broken = iter(rng.sample(range(len(cases)), len(cases))), [*pools], {}
    for row, (_, breaking) in BREAKS.items():
        edits = ((n, breaking(rng, habits_by_kind(cases[n].history.habits))) for n in places)
        n, edit = next((pair for pair in edits if pair[1]), (0, None))
        if edit:
            changed[n] = [trial_of(edit(trial.trace.replies[0])) for trial in pools[n]]
            broken[row] = n
    run = repository.pull_request(changed, pools)
    for row, n in broken.items():
        yield row, any(one.kind == BREAKS[row][0] for one in run.cases[n].differences)


def reach(base: Run) -> Iterator[tuple[str, float]]:
    found = [habits_by_kind(case.history.habits) for case in base.cases]
    for kind in KINDS:
        yield f"Cases with a habit of kind `{kind}`", fmean(bool(each[kind]) for each in found)


def measure(
    models: dict[str, Pools], base_runs: int, controlled: bool, pull_requests: int, seed: int
) -> dict[str, float]:
    rng, seen = random.Random(f"{seed} {base_runs}"), defaultdict(list)
    every, *swaps = models.values()
    for _ in range(-(-pull_requests // SHARING)):
        whole = Repository(rng, controlled).push(every, base_runs)
        past, now = split(rng, every) if controlled else (every, every)
        repository = Repository(rng, controlled).push(past, base_runs) if controlled else whole
        for _ in range(SHARING):
            seen[HARMLESS].append(bool(repository.pull_request(now, now).all_differences))
            for row, is_shown in shown(repository, now):
                seen[row].append(is_shown)
            seen[CALLS].append(calls_per_case(whole.pull_request(every, every)) - 1)
        for swap in rng.sample(swaps, min(len(swaps), 2)):
            seen[SWAP].append(bool(repository.pull_request(swap, now).differences))
        for row, share in reach(whole.base):
            seen[row].append(share)
    return {row: fmean(values) for row, values in seen.items()}


def main(path: str, pull_requests: str = "500", seed: str = "1") -> None:
    suites = {name: pools_of(s) for name, s in json.loads(Path(path).read_bytes()).items()}
    print(f"Of {pull_requests} pull requests, after 1 base run / after 10.")
    for controlled in (True, False):
        print(f"\n| {'With' if controlled else 'Without'} a control | {' | '.join(suites)} |")
        print("|---" * (len(suites) + 1) + "|")
        columns = [
            [measure(models, runs, controlled, int(pull_requests), int(seed)) for runs in (1, 10)]
            for models in suites.values()
        ]
        for row in dict.fromkeys(row for column in columns for row in column[0]):
            form = ".2f" if row == CALLS else ".1%"
            cells = (" / ".join(format(c[row], form) for c in each if row in c) for each in columns)
            print(f"| {row} | {' | '.join(cell or '–' for cell in cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
