"""The live model calls of a modelled month, with `control` and `replay`. The model is scripted.

Usage: python -m benchmarks.month [SEED]

It uses only the Python API, so another release's Python can run it from this folder too.
"""

import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

from msgspec.structs import replace

import hillgate
from benchmarks.suites import fitted
from tests.support.captured import AGENT, weather_case
from tests.support.provider import Provider, forecaster

CASES = 20
DAYS = 30
# What each of the 60 pull requests changes in the agent's requests.
PULL_REQUESTS = ["every"] * 9 + ["few"] * 3 + ["none"] * 48
FEW = 3
# Live base runs before the month, which are not counted.
EARLIER_RUNS = 5


class Month:
    def __init__(self, seed: int, provider: Provider) -> None:
        self.rng, self.provider = random.Random(seed), provider
        chances = self.rng.sample(fitted("holmes", "sonnet-4-20250514")(self.rng), CASES)
        cases = [weather_case("Oslo", "snowy", prefix=f"{n} ") for n in range(CASES)]
        self.chances = {case["prompt"]: p for case, p in zip(cases, chances, strict=True)}
        # The system prompt's version, and that of some cases' prompts.
        self.code = 0, {}
        self.day, self.calls, self.reds = 0.0, Counter(), Counter()
        Path("cases.json").write_text(json.dumps({"cases": cases}))
        provider.script = self._model

    def live(self) -> None:
        for _ in range(EARLIER_RUNS):
            self._base_run("before the month")
        for number, kind in enumerate(self.rng.sample(PULL_REQUESTS, len(PULL_REQUESTS)), 1):
            before, self.day = self.day, number * DAYS / len(PULL_REQUESTS)
            if self.day // 7 > before // 7:
                self._base_run("schedules")
            system, prompts = self.code
            few = self.rng.sample(sorted(self.chances), FEW * (kind == "few"))
            code = number if kind == "every" else system, prompts | dict.fromkeys(few, number)
            for _ in range(2):
                self._run("pull requests", code, out="here")
            self.code = code
            self._base_run("merges")

    def _base_run(self, event: str) -> None:
        self._run(event, self.code, out="next", as_baseline=True)
        Path("next/results.json").replace("base.json")

    def _run(self, event: str, code: tuple, **options: object) -> None:
        for folder, (system, prompts) in (("../control", self.code), (".", code)):
            agent = AGENT.replace("You report", f"Version {system}. You report")
            edit = f"prompt + ' ' * {prompts}.get(prompt, 0)"
            Path(folder, "agent.py").write_text(agent.replace('": prompt}', f'": {edit}}}'))
        if Path("base.json").exists():
            options["baseline"] = "base.json"
        with mock.patch("time.time", lambda: time.time_ns() / 1e9 + self.day * 86400), _as(event):
            run = hillgate.evaluate(
                "cases.json",
                command=[sys.executable, "-S", "agent.py"],
                protocol="jsonl",
                replay=True,
                control="../control",
                concurrency=1,
                **options,
            )
        assert not run.totals.errors, run.cases
        self.calls[event] += len(self.provider.take())
        self.reds[event] += run.verdict == "fail"

    def _model(self, question) -> object:
        slips = question.results and self.rng.random() > self.chances[question.prompt.strip()]
        return "I cannot tell." if slips else forecaster(question)


def _as(event: str):
    """Has the run begin as the Action's does. An older release has no such field."""
    api = sys.modules[hillgate.evaluate.__module__]
    usual = api.local_context

    def context(settings):
        made = usual(settings)
        is_push = event == "merges" and hasattr(made, "is_push")
        return replace(made, is_push=True) if is_push else made

    return mock.patch.object(api, "local_context", context)


def main(seed: str = "0") -> None:
    with tempfile.TemporaryDirectory() as folder, Provider() as provider:
        for name in ("control", "checkout"):
            Path(folder, name).mkdir()
        os.chdir(Path(folder, "checkout"))
        os.environ.update(provider.environ())
        month = Month(int(seed), provider)
        month.live()
    del month.calls["before the month"]
    for event, calls in month.calls.items():
        print(f"{event}: {calls:,} calls, {month.reds[event]} red")
    print(f"in all: {month.calls.total():,} calls")


if __name__ == "__main__":
    main(*sys.argv[1:])
