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
            return median_call(folder)

        added = statistics.median(call_seconds("--capture") - call_seconds() for _ in range(3))
        stubbed = stub_seconds(folder, provider)
        recording = ("--replay", "--as-baseline", "--concurrency", 40, "--out", "base")
        cost_of(command(20, 2, 1, *recording))
        costs = {
            "Live": cost_of(command(20, 2, 1, "--baseline", "base")),
            "Replayed": cost_of(command(20, 2, 1, "--baseline", "base", "--replay")),
        }
    return costs, [
        Target("The relay's share of a call, 16 at once, in ms", added * 1000, 5),
        Target("A stub's share of its model call, in ms", stubbed * 1000, 10),
        time_ratio(costs, "Replayed", "Live", 0.2),
    ]


def stub_seconds(folder: Path, provider: Provider) -> float:
    """A call whose model first calls a stub, less two calls that go to the model directly."""
    tool = [{"tool": "look_up", "result": "Found."}]

    def script(question):
        time.sleep(0.2)
        return [("look_up", {})] if "stub" in question.prompt and not question.results else "Done."

    def call_seconds(word: str, **more: object) -> float:
        checks = [{"type": "not_contains", "value": "Sorry"}]
        listed = [{"prompt": f"5 {word} {n}", "assertions": checks, **more} for n in range(16)]
        (folder / "cases.json").write_text(json.dumps({"cases": listed}))
        options = ["--dataset", "cases.json", "--protocol", "jsonl", "--out", "timed"]
        measure(
            [HILLGATE, "run", *options, "--", *AGENT, "--timed"],
            folder=folder,
            variables=provider.environ(),
        )
        return median_call(folder)

    provider.script = script
    return call_seconds("stub", stubs=tool) - 2 * call_seconds("plain")


def median_call(folder: Path) -> float:
    cases = json.loads((folder / "timed/results.json").read_text())["cases"]
    answers = (case["trials"][0]["trace"]["replies"][0]["output"] for case in cases)
    return statistics.median(seconds for text in answers for seconds in json.loads(text))
