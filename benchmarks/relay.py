"""What the relay adds to a model call, and what replay takes off a run. The model is scripted."""

import json
import statistics
import sys
import time
from functools import partial
from pathlib import Path

from benchmarks.measuring import HILLGATE, Costs, Target, measure, time_ratio
from tests.support.provider import Provider

AGENT = [sys.executable, "-S", Path(__file__).with_name("relay_agent.py")]


def run(folder: Path) -> tuple[Costs, list[Target]]:
    with Provider() as provider:

        def command(cases: int, calls: int, seconds: float, *flags: object) -> list[object]:
            provider.script = lambda question: time.sleep(seconds) or "Done."
            checks = [{"type": "not_contains", "value": "Sorry"}]
            listed = [
                {"prompt": f"{calls} calls for {n}", "assertions": checks} for n in range(cases)
            ]
            (folder / "cases.json").write_text(json.dumps({"cases": listed}))
            options = ["--dataset", "cases.json", "--protocol", "jsonl", *flags]
            return [HILLGATE, "run", *options, "--", *AGENT]

        cost_of = partial(measure, folder=folder, variables=provider.environ())

        def call_seconds(*flags: str) -> float:
            timed = [*command(96, 5, 0.2, "--concurrency", 16, "--out", "timed", *flags), "--timed"]
            cost_of(timed)
            cases = json.loads((folder / "timed/results.json").read_text())["cases"]
            answers = (case["trials"][0]["trace"]["replies"][0]["output"] for case in cases)
            return statistics.median(seconds for text in answers for seconds in json.loads(text))

        added = statistics.median(call_seconds("--capture") - call_seconds() for _ in range(3))
        recording = ("--replay", "--as-baseline", "--concurrency", 40, "--out", "base")
        cost_of(command(20, 2, 1, *recording))
        costs = {
            "Live": cost_of(command(20, 2, 1, "--baseline", "base")),
            "Replayed": cost_of(command(20, 2, 1, "--baseline", "base", "--replay")),
        }
    return costs, [
        Target("The relay's share of a call, 16 at once, in ms", added * 1000, 5),
        time_ratio(costs, "Replayed", "Live", 0.2),
    ]
