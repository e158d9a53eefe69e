"""Stubs with real frameworks. Run by test_frameworks.py, inside a network namespace."""

import json
import shutil
from pathlib import Path

import pytest

import hillgate
from tests.real.frameworks.stories import APIS, EXAMPLES, HERE, provider  # noqa: F401
from tests.support.programs import CACHE
from tests.support.stubbed import in_rounds, stubbed_case

AGENTS = APIS | {"with_adk.py": ["gemini"], "with_anthropic.py": ["messages", "thread"]}
PROGRAMS = {"with_ai_sdk.mjs": "node", "with_adk.py": str(CACHE / "examples/bin/python")}
OPTIONS = {"concurrency": 1, "retries": 0, "max_reruns": 0, "timeout_seconds": 120}


@pytest.fixture(autouse=True)
def model(provider):  # noqa: F811
    provider.script = in_rounds
    return provider


def faults(run):
    tries = {case.id: case.trials[0].trace for case in run.cases if case.status != "pass"}
    return {id: trace.error or trace.replies[0].output for id, trace in tries.items()}


@pytest.mark.parametrize("agent", AGENTS)
def test_stubs(agent, model):
    modes = [api + streamed for api in AGENTS[agent] for streamed in ("", "+")]
    cases = [stubbed_case(mode, prefix=f"{mode} ") for mode in modes]
    Path("cases.json").write_text(json.dumps({"cases": cases}))
    for name in (agent, "weather.py"):
        shutil.copy(HERE / name, ".")
    options = {"command": [PROGRAMS.get(agent, "python"), agent], "protocol": "jsonl"} | OPTIONS
    base = hillgate.evaluate("cases.json", replay=True, as_baseline=True, out="base", **options)
    assert faults(base) == {}
    assert sorted(Path("ran.log").read_text().split()) == sorted(
        ["Lima", "Oslo", "Oslo"] * len(modes)
    )
    for case in base.cases:
        calls = case.trials[0].trace.replies[0].tool_calls
        assert "".join("s" if c.stubbed else "p" if c.planted else "-" for c in calls) == "ss-spss-"
    model.take()
    pull = hillgate.evaluate("cases.json", replay=True, baseline="base", **options)
    assert (pull.verdict, model.questions) == ("pass", [])


def test_the_typescript_example():
    shutil.copytree(EXAMPLES / "typescript_agent", ".", dirs_exist_ok=True)
    source, logging = Path("agent.ts"), '(appendFileSync("ran.log", `${city} `), skies[city])'
    edited = source.read_text().replace("skies[city]", logging)
    source.write_text(f'import {{ appendFileSync }} from "node:fs";\n{edited}')
    Path("cases.json").write_text(json.dumps({"cases": [stubbed_case()]}))
    assert faults(hillgate.evaluate("cases.json", config="hillgate.yaml", **OPTIONS)) == {}
    assert sorted(Path("ran.log").read_text().split()) == ["Lima", "Oslo", "Oslo"]
