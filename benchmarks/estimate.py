"""`run --estimate` beside the bill of the run that follows it, on the examples that need no key.

Usage: python -m benchmarks.estimate
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import hillgate
from hillgate.cli.estimate import render_estimate
from hillgate.reports.bill import priced
from hillgate.run.settings import load_settings

EXAMPLES = Path(__file__).parents[1] / "examples"
RUNS = {
    "first base run": {"as-baseline": True, "out": "first"},
    "second base run": {"as-baseline": True, "baseline": "first", "out": "second"},
    "unchanged pull request": {"baseline": "second", "out": "pull"},
}


@contextmanager
def configured(example: str) -> Iterator[dict]:
    if example != "walkthrough":
        yield {"config": "hillgate.yaml"}
        return
    with subprocess.Popen([sys.executable, "judge.py"], stdout=subprocess.PIPE, text=True) as judge:
        exported = dict(word.split("=") for word in judge.stdout.readline().split()[1:])
        given = {"config": "eval_config.yaml", "judge-url": exported["JUDGE_URL"], "capture": True}
        given |= {"command": f"{sys.executable} agent.py", "prices": "large=2.5/10,scripted=1/4"}
        try:
            with mock.patch.dict(os.environ, exported):
                yield given
        finally:
            judge.terminate()


def main() -> None:
    print("| Example | Run | Likely | Bill |\n|---|---|---|---|")
    for example in ("walkthrough", "support_agent", "retrieval_agent", "coding_agent"):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(shutil.copytree(EXAMPLES / example, Path(folder, example)))
            with configured(example) as given:
                for name, more in RUNS.items():
                    settings = load_settings(given | more)
                    likely = render_estimate(settings).splitlines()[2].partition(": ")[2]
                    options = {k.replace("-", "_"): v for k, v in (given | more).items()}
                    cost = hillgate.evaluate(settings.dataset.dataset, **options).cost
                    calls = sum(spent.calls for spent in cost.parts.values())
                    print(f"| {example} | {name} | {likely} | {priced(calls, cost.total_usd)} |")


if __name__ == "__main__":
    main()
