"""The Python API, with scripted agents."""

import asyncio
import contextvars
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
        ({"agent": print, "replay": True}, "replay needs an agent that hillgate starts"),
        ({"agent": print, "control": "main"}, "control needs an agent that hillgate starts"),
        ({"out": False}, "out cannot be of type bool"),
        ({"out": b"results"}, "out cannot be of type bytes"),
        ({"redact": [re.compile("Lima")]}, "redact cannot be of type Pattern"),
    ],
)
def test_bad_input_names_the_cure(dataset, options, cure):
    with pytest.raises(hillgate.HillgateError, match=cure):
        hillgate.evaluate(dataset, **options)


def test_results_are_given_by_their_path(dataset):
    run = hillgate.evaluate(dataset, lambda prompt: "Lima")
    with pytest.raises(hillgate.HillgateError, match="baseline cannot be of type Run"):
        hillgate.evaluate(dataset, baseline=run)
    with pytest.raises(hillgate.HillgateError, match="must be the path"):
        hillgate.load_results(run)


def test_any_iterable_serves_as_a_list(dataset):
    run = hillgate.evaluate(dataset, lambda prompt: "Lima", case=iter(["peru"]), control=False)
    assert run.totals.passed == 1


def test_any_callable_is_an_agent(dataset):
    class EmptyMemory(list):
        def __call__(self, prompt):
            return "Lima"

    assert hillgate.evaluate(dataset, EmptyMemory()).totals.passed == 1
    assert hillgate.evaluate(dataset, str.upper).totals.failed == 1


def test_the_callable_sees_the_callers_context_variables(dataset):
    city = contextvars.ContextVar("city", default="Cusco")
    city.set("Lima")

    async def waiting(prompt):
        return city.get()

    for agent in (lambda prompt: city.get(), waiting):
        assert hillgate.evaluate(dataset, agent).verdict == "pass"


def test_a_coroutine_that_exits_spoils_only_its_own_case(project):
    async def answer(prompt):
        return "Lima" if prompt == "Peru?" else sys.exit(1)

    path = project.root / project.dataset(PERU | {"id": "exit", "prompt": "Exit"}, PERU)
    run = hillgate.evaluate(path, answer, concurrency=1, retries=0)
    assert [case.status for case in run.cases] == ["error", "pass"]
    assert "SystemExit" in run.cases[0].trials[0].trace.error
