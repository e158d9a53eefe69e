import json
import os
import sys

import pytest

from hillgate.agents import open_agent
from hillgate.agents.options import AgentOptions
from hillgate.results.model import Case, ToolCall, Turn, Usage
from hillgate.system.errors import AgentError
from hillgate.system.processes.workers import Worker
from tests.support.agents import replies_of

# Runs each prompt as Python, so that a test scripts the worker one case at a time.
WORKER = """
import json, os, sys, time
def say(output="", **more): print(json.dumps({"output": output, **more}))
say("a banner")
for line in sys.stdin:
    request = json.loads(line)
    exec(request["prompt"])
"""


def start():
    command = (sys.executable, "-S", "-c", WORKER)
    return open_agent(AgentOptions(command, "jsonl", timeout_seconds=60), os.environ)


@pytest.fixture
def agent():
    opened = start()
    yield opened
    opened.close()


def ask(agent, code):
    return replies_of(agent, Case("a", (Turn(code),)))[0]


def test_a_worker_is_reused(agent):
    assert ask(agent, "say(os.getpid())").output == ask(agent, "say(os.getpid())").output


def test_a_full_reply(agent):
    calls = [{"name": "f", "args": {"x": 1}}, {"function": {"name": "g", "arguments": "[2]"}}]
    usage = {"prompt_tokens": 3, "output_tokens": 4}
    reply = ask(agent, f"say('ok', id='a', route='sales', tool_calls={calls}, usage={usage})")
    assert reply.tool_calls == [ToolCall("f", {"x": 1}), ToolCall("g", [2])]
    assert (reply.route, reply.usage) == ("sales", Usage(3, 4))


def test_the_request_holds_the_whole_conversation(agent):
    system = {"role": "system", "content": "Be brief."}
    case = Case("a", (Turn("say('one')"), Turn("say(line)")), (system,), {"n": 1})
    request = json.loads(replies_of(agent, case)[1].output)
    contents = [message["content"] for message in request.pop("messages")]
    assert contents == ["Be brief.", "say('one')", "one", "say(line)"]
    assert request.pop("session_id")
    assert request == {"id": "a", "prompt": "say(line)", "state": {"n": 1}, "turn": 2}


def test_a_large_request(agent):
    assert int(ask(agent, "say(len(line)) #" + "x" * 500_000).output) > 1_000_000


def test_replies_are_fit_to_store(agent):
    reply = ask(agent, r"say('\x1b[1m\ud800', tool_calls=[{'name': 'f', 'args': [float('nan')]}])")
    assert (reply.output, reply.tool_calls[0].args) == ("\ufffd", [None])


@pytest.mark.parametrize(
    "code",
    [
        "print('log'); print('{\"level\": 1}'); print('[1]'); say('mine')",
        "say('mine'); say('extra')",
        "say('mine'); print('no newline', end='')",
        "say('mine'); sys.exit(1)",
        "print('{\"output\": \"mine\"}', end=''); sys.exit()",
        pytest.param(
            "say('mine'); time.sleep(0.2); say('late')",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="needs an echoed id there"),
        ),
    ],
)
def test_stray_output_costs_no_case(agent, code):
    assert ask(agent, code).output == "mine"
    assert ask(agent, "say('next')").output == "next"


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("os.kill(os.getpid(), 9)", "killed by SIGKILL"),
        ("sys.exit()", "status 0 before it answered"),
        ("say(error='no quota')", "reported an error: no quota"),
        ("say(id='b')", "another request"),
        ("say(None)", "'output' is null"),
        ("say(tool_calls=['f'])", "each tool call"),
        ("say(route=[1])", "'route'"),
        ("say(json.loads('[' * 99 + ']' * 99))", "nests deeper"),
        ("print('{\"output\":' + '[' * 999999)", "nests deeper"),
        ("while True: print('x' * 9999, end='')", "limit of 4 MiB"),
    ],
)
def test_a_fault_costs_only_its_case(agent, code, reason):
    with pytest.raises(AgentError, match=reason):
        ask(agent, code)
    assert ask(agent, "say('next')").output == "next"


def test_a_hung_worker_is_replaced(agent, monkeypatch):
    # Only the answer that never comes has little time, so that a slow start cannot fail this.
    usual = Worker._await_reply
    with monkeypatch.context() as patch, pytest.raises(AgentError, match="timed out"):
        patch.setattr(
            Worker, "_await_reply", lambda worker, process, _: usual(worker, process, 0.1)
        )
        ask(agent, "time.sleep(600)")
    assert ask(agent, "say('next')").output == "next"


def test_closing_lets_a_worker_clean_up(agent, tmp_path):
    ask(agent, f"import atexit; atexit.register(os.mkdir, '{tmp_path}/done'); say()")
    agent.close()
    assert (tmp_path / "done").exists()


def test_omitted_tool_calls_can_fail_a_case_but_not_pass_one(project):
    cases = [
        {"id": kind, "prompt": "say()", "assertions": [{"type": kind, "value": "f"}]}
        for kind in ("tool_called", "tool_not_called")
    ]
    options = ("--protocol", "jsonl", "--command", project.agent(WORKER))
    project.hillgate("run", "--dataset", project.dataset(*cases), *options)
    assert [case["status"] for case in project.cases().values()] == ["fail", "error"]


# Like Node's readline: it takes the next request while the last one is still being answered.
EAGER = """
import json, sys, threading
def say(**line): print(json.dumps(line))
for line in sys.stdin:
    request = json.loads(line)
    exec(request["prompt"])
"""


@pytest.mark.parametrize("echo", ["", "'id': 'a', "])
@pytest.mark.parametrize(
    "log", ["tool='weather', output='sunny'", "level='warn', error='retrying'", "error='retrying'"]
)
def test_a_json_log_line_is_no_answer_and_shifts_none(log, echo):
    command = (sys.executable, "-S", "-c", EAGER)
    agent = open_agent(AgentOptions(command, "jsonl"), os.environ)
    for word in ("one", "two", "three"):
        later = f"threading.Timer(0.05, say, kwargs={{{echo}'output': '{word}'}}).start()"
        assert ask(agent, f"say({log}); {later}").output == word
    agent.close()


@pytest.mark.parametrize(
    "code", ["say(os.getpid(), model='m')", "say('sunny', tool='weather'); say(os.getpid())"]
)
def test_a_doubt_costs_one_restart(agent, code):
    _, second, third = (int(ask(agent, code).output) for _ in range(3))
    assert second == third


@pytest.mark.parametrize("then", ["sys.exit(1)", "say(error='no quota')", "say('b', step=2)"])
def test_a_doubt_that_stays_is_an_error(agent, then):
    with pytest.raises(AgentError, match="either a log line or its reply"):
        ask(agent, f"say('sunny', tool='weather'); {then}")
    assert ask(agent, "say('next')").output == "next"


def test_an_agent_that_echoes_ids_may_log_a_bare_output(agent):
    ask(agent, "say(id='a')")
    assert ask(agent, "say('draft'); say('final', id='a')").output == "final"


def test_other_sdks_names_for_arguments_and_usage(agent):
    calls, usage = [{"name": "f", "input": {"x": 1}}], {"inputTokens": 3, "outputTokens": 4}
    reply = ask(agent, f"say(tool_calls={calls}, usage={usage})")
    assert (reply.tool_calls, reply.usage) == ([ToolCall("f", {"x": 1})], Usage(3, 4))
