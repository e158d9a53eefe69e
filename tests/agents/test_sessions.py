import asyncio
import os
import sys
import threading
from contextlib import closing

import pytest

from hillgate.agents import open_agent
from hillgate.agents.in_process import CallableAgent
from hillgate.agents.options import AgentOptions
from hillgate.results.model import Case, ToolCall, Turn
from hillgate.system.errors import AgentError
from tests.support.agents import replies_of, tried

TWO_TURNS = Case("a", (Turn("one"), Turn("two")))


def converse(function, seconds=30):
    with closing(CallableAgent(function, seconds)) as agent:
        return replies_of(agent, TWO_TURNS)


def test_the_trace_keeps_both_sides():
    with closing(CallableAgent(str.upper, 30)) as agent:
        trace = tried(agent, TWO_TURNS)
    assert [(r.prompt, r.output) for r in trace.replies] == [("one", "ONE"), ("two", "TWO")]


def test_grade_agrees_with_run_on_calls_that_a_worker_did_not_report(project):
    worker = project.agent('import sys\nfor _ in sys.stdin: print(\'{"output": "hi"}\')')

    def dataset(kind):
        check = {"type": kind, "value": "f"}
        return "--dataset", project.dataset({"id": "a", "prompt": "p", "assertions": [check]})

    agent = ("--protocol", "jsonl", "--command", worker)
    project.hillgate("generate", *dataset("tool_called"), *agent, "--output", "t.jsonl")
    for kind, status in [("tool_called", "fail"), ("tool_not_called", "error")]:
        project.hillgate("grade", "--traces", "t.jsonl", *dataset(kind))
        assert project.cases()["a"]["status"] == status


def test_an_agent_runs_in_the_folder_it_is_given(tmp_path):
    (tmp_path / "only_here.py").write_text("print(open('answer').read())")
    (tmp_path / "answer").write_text("base")
    options = AgentOptions((sys.executable, "only_here.py"))
    with closing(open_agent(options, os.environ, cwd=tmp_path)) as agent:
        assert replies_of(agent, Case("a", (Turn("hi"),)))[0].output == "base"


@pytest.mark.parametrize(
    "function", [lambda prompt, messages: str(len(messages)), lambda messages: str(len(messages))]
)
def test_a_callable_gets_the_messages_if_it_asks(function):
    assert [reply.output for reply in converse(function)] == ["1", "3"]


def test_coroutines_share_one_loop_and_may_return_a_workers_reply():
    loops = set()

    async def agent(prompt):
        loops.add(asyncio.get_running_loop())
        return {"output": prompt, "tool_calls": [{"name": "f"}]}

    assert converse(agent)[1].tool_calls == [ToolCall("f")]
    assert len(loops) == 1


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda prompt: 1 / 0, "ZeroDivisionError"),
        (sys.exit, "SystemExit"),
        (lambda prompt: None, "returned NoneType"),
        (lambda prompt: {"answer": "x"}, "without 'output'"),
    ],
)
def test_a_callable_that_gives_no_answer_is_an_error(function, reason):
    with pytest.raises(AgentError, match=reason):
        converse(function)


def test_a_slow_callable_is_abandoned():
    released = threading.Event()
    with pytest.raises(AgentError, match="timed out"):
        converse(lambda prompt: released.wait(), seconds=0.05)
    released.set()
