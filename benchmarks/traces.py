"""The size of the traces of long captured cases. The agent and the model are scripted."""

import json
import sys
from pathlib import Path

from benchmarks.measuring import HILLGATE, Costs, Target, measure
from tests.support.provider import Provider

CASES, CALLS = 500, 8
AGENT = [sys.executable, "-S", Path(__file__).with_name("traces_agent.py")]


def script(question):
    step = len(question.results)
    return [("tool_0", {"step": step})] if step < CALLS - 1 else "Done."


def run(folder: Path) -> tuple[Costs, list[Target]]:
    checks = [{"type": "contains", "value": "Done"}]
    cases = [{"prompt": f"Look into order {n}.", "assertions": checks} for n in range(CASES)]
    (folder / "cases.json").write_text(json.dumps({"cases": cases}))
    options = ["--dataset", "cases.json", "--protocol", "jsonl", "--replay", "--out", "out"]
    with Provider(script) as provider:
        cost = measure([HILLGATE, "run", *options, "--", *AGENT], folder, provider.environ())
    name, size = f"{CASES} long captured cases", (folder / "out/traces.jsonl").stat().st_size
    return {name: cost}, [Target(f"Traces of {name}, in MB", size / 1e6, 40)]
