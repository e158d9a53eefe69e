"""The Python API, with scripted agents."""

import asyncio
import functools
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import hillgate

PERU = {"id": "peru", "prompt": "Peru?", "assertions": [{"type": "contains", "value": "Lima"}]}


@pytest.fixture
def dataset(project, monkeypatch):
    monkeypatch.chdir(project.root)
    return project.root / project.dataset(PERU, name="evals/cases.json")


def test_the_example_in_the_docs_passes(project, dataset):
    page = (Path(__file__).parents[1] / "docs/python.md").read_text()
    project.write("test_it.py", re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout


def test_it_leaves_no_trace_unasked(project, dataset, capfd, monkeypatch):
    project.write("hillgate.yaml", "out: from-config\ncommand: no-such-program")
    monkeypatch.setattr(signal, "signal", None)
    before = sorted(project.root.rglob("*"))
    run = hillgate.evaluate(dataset, lambda prompt: "Cusco", config="hillgate.yaml")
    assert (run.verdict, run.totals.failed) == ("fail", 1)
    assert sorted(project.root.rglob("*")) == before
    assert capfd.readouterr() == ("", "")


def test_it_catches_a_regression_against_stored_results(dataset):
    async def broken(prompt, messages):
        await asyncio.sleep(0)
        return {"output": f"{len(messages)} Cusco"}

    stored = hillgate.evaluate(dataset, lambda prompt: "Lima", as_baseline=True, out="base")
    assert hillgate.load_results("base/results.json") == stored
    run = hillgate.evaluate(
        dataset, functools.partial(broken), baseline=Path("base"), case=("peru",)
    )
    assert (run.verdict, run.cases[0].change) == ("fail", "regressed")
    assert run.cases[0].trials[0].trace.replies[0].output == "1 Cusco"


def test_a_callable_that_hangs_or_raises_is_an_error(dataset):
    release = threading.Event()
    for agent in (lambda prompt: release.wait(), lambda prompt: sys.exit(0), lambda prompt: 1 / 0):
        run = hillgate.evaluate(dataset, agent, timeout_seconds=0.2, retries=0)
        assert (run.verdict, run.cases[0].status) == ("fail", "error")
    release.set()


def test_a_run_that_ends_leaves_another_runs_agent_alone(project, dataset):
    wait_for = (
        "import os, time\nopen('{}', 'w')\nwhile not os.path.exists('{}'): time.sleep(0.02)\n"
    )
    slow = project.agent(wait_for.format("started", "go") + "print('Lima')", "slow.py")
    quick = project.agent(wait_for.format("other", "started") + "print('Lima')", "quick.py")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(hillgate.evaluate, dataset, command=slow, retries=0)
        assert hillgate.evaluate(dataset, command=quick).verdict == "pass"
        project.write("go", "")
        assert waiting.result().verdict == "pass"


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ({"min_passrate": 1}, "Did you mean 'min_pass_rate'"),
        ({"github_token": "t"}, "not an option"),
        ({"repeats": 0}, "a whole number"),
        ({"junit_out": "junit.xml"}, "Give out"),
        ({"agent": "python agent.py"}, "a callable"),
        ({"agent": print, "command": "cat"}, "one agent"),
    ],
)
def test_bad_input_names_the_cure(dataset, options, cure):
    with pytest.raises(hillgate.HillgateError, match=cure):
        hillgate.evaluate(dataset, **options)
