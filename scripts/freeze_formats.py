"""Writes a results file and a traces file of the present formats into tests/fixtures/released.

Run `python -m scripts.freeze_formats` once, before a new format is released. The agent is scripted.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hillgate.results import FORMAT
from tests.support import captured
from tests.support.provider import Provider

RELEASED = Path(__file__).resolve().parent.parent / "tests/fixtures/released"
AGENT = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    call = {"name": "get_weather", "args": {"city": "Lima", "units": "metric"}, "result": "21"}
    reply = {"output": "It is sunny in Lima", "tool_calls": [call], "route": "billing"}
    reply |= {"usage": {"input_tokens": 9, "output_tokens": 5}, "state": {"seen": 1}}
    print(json.dumps({"error": "down"} if request["id"] == "erroring" else reply), flush=True)
"""
# Beside the first format's cases, these use what an older release would misread.
NEWER_CASES = [
    {
        "id": "inverted",
        "prompt": "Any rain?",
        "assertions": [
            {"type": "contains", "value": ["rain", "hail"], "not": True, "scope": "conversation"},
            {"type": "tool_called", "value": "get_weather", "times": 1},
            {"type": "end_state", "value": {"seen": 1}},
        ],
    },
]


def freeze(folder: Path, scratch: Path) -> None:
    dataset = json.loads((RELEASED / "1/cases.json").read_text("utf-8"))
    dataset["cases"] += NEWER_CASES
    (scratch / "cases.json").write_text(json.dumps(dataset, indent=1) + "\n", "utf-8")
    (scratch / "agent.py").write_text(AGENT, "utf-8")
    agent = ["--dataset", "cases.json", "--command", "python3 agent.py", "--protocol", "jsonl"]
    for command in (
        ["generate", "--output", "traces.jsonl"],
        ["run", "--as-baseline", "--out", "first"],
        ["run", "--as-baseline", "--baseline", "first", "--out", "."],
    ):
        limits = ["--retries", "0"] + ["--max-errors", "1"] * (command[0] == "run")
        hillgate = [sys.executable, "-m", "hillgate"]
        subprocess.run([*hillgate, *command, *agent, *limits], cwd=scratch, check=True)
        if command[0] == "generate":
            folder.mkdir()
            shutil.move(scratch / "traces.jsonl", folder)
    for name in ("cases.json", "results.json"):
        shutil.copy(scratch / name, folder)


def freeze_captured(folder: Path, scratch: Path) -> None:
    """With recordings, habits, and texts that a traces file stores once."""
    dataset = {"cases": [*captured.CASES, {"id": "watched", "prompt": "Weather in Lima? Now!"}]}
    (scratch / "cases.json").write_text(json.dumps(dataset, indent=1) + "\n", "utf-8")
    wordy = {"You report the weather.": "You report the weather. " * 20}
    (scratch / "agent.py").write_text(captured.rewritten(captured.AGENT, wordy), "utf-8")
    folder.mkdir()
    agent = ["--dataset", "cases.json", "--command", "python3 agent.py", "--protocol", "jsonl"]
    with Provider() as provider:
        command = [sys.executable, "-m", "hillgate", "run", *agent, "--replay", "--as-baseline"]
        command += ["--max-errors", "1"]
        environ = os.environ | provider.environ()
        subprocess.run([*command, "--out", "."], cwd=scratch, env=environ, check=True)
    for name in ("cases.json", "results.json", "traces.jsonl"):
        shutil.copy(scratch / name, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as plain, tempfile.TemporaryDirectory() as recorded:
        freeze(RELEASED / str(FORMAT), Path(plain))
        freeze_captured(RELEASED / str(FORMAT) / "captured", Path(recorded))
