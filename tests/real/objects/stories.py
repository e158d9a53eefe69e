"""Run by test_framework_objects.py, inside a network namespace. The model is scripted."""

import importlib
import json
import os
import re
import socket
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import hillgate
from hillgate.agents import open_agent
from hillgate.agents.options import AgentOptions
from hillgate.results.model import Case, Turn, Usage
from hillgate.system.errors import AgentError
from tests.support.agents import replies_of
from tests.support.programs import CACHE
from tests.support.provider import Provider

OSLO, LIMA = "Weather in Oslo?", "Weather in Lima?"
EARLIER = ({"role": "user", "content": "I am Ada."}, {"role": "assistant", "content": "Hi, Ada."})
QUIET = {"OPENAI_AGENTS_DISABLE_TRACING": "1", "OTEL_SDK_DISABLED": "true"}


def forecaster(question):
    """Looks up the last city named, unless its weather is already known."""
    text = question.raw.decode()
    cities = re.findall(r"Weather in (\w+)", text)
    if not cities:
        return "Hello!"
    city = "Lima" if "Lima" in cities else "Oslo"
    sky = {"Oslo": "snowy", "Lima": "sunny"}[city]
    return f"It is {sky}." if sky in text else [("get_weather", {"city": city})]


@pytest.fixture
def provider():
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    with Provider(forecaster) as server:
        yield server


@pytest.fixture
def worker(provider, tmp_path):
    @contextmanager
    def start(framework, environment):
        def ask(name, *prompts, earlier=(), state=None):
            (tmp_path / "chosen.txt").write_text(name)
            provider.take()
            case = Case("a", tuple(map(Turn, prompts)), earlier, state=state or {})
            return replies_of(agent, case)

        options = AgentOptions(
            agent_function=f"{Path(__file__).with_name(f'of_{framework}.py')}:chosen()",
            agent_python=(str(CACHE / environment / "bin/python"),),
            timeout_seconds=240,
        )
        environ = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)} | provider.environ() | QUIET
        with closing(open_agent(options, environ, cwd=tmp_path)) as agent:
            yield ask

    return start


def last_request(provider):
    return provider.questions[-1].raw.decode()


def check_conversations(ask, provider, name):
    replies = ask(name, OSLO, LIMA, earlier=EARLIER)
    for reply, city, sky in zip(replies, ("Oslo", "Lima"), ("snowy", "sunny"), strict=True):
        assert (reply.output, reply.stop_reason) == (f"It is {sky}.", None)
        assert [(call.name, call.args) for call in reply.tool_calls] == [
            ("get_weather", {"city": city})
        ]
        assert sky in str(reply.tool_calls[0].result)
        assert reply.usage == Usage(200, 40)
    for said in ("You report the weather.", "I am Ada.", "Hi, Ada.", OSLO, "It is snowy."):
        assert said in last_request(provider)

    [reply] = ask(name, "Good day.")
    assert (reply.output, reply.tool_calls, reply.usage) == ("Hello!", [], Usage(100, 20))
    assert not re.search(r"\bAda\b|Oslo", last_request(provider))


def check_state(ask, provider):
    for _ in range(2):
        ask("tiered", "Good day.", state={"tier": "gold"})
        assert "Tier gold." in last_request(provider)
        assert "Hello!" not in last_request(provider)


def test_langchain(worker, provider):
    with worker("langchain", "frameworks") as ask:
        check_conversations(ask, provider, "agent")
        check_conversations(ask, provider, "saved")
        for name in ("chain", "model"):
            replies = ask(name, "Good day.", "Again.")
            assert [(one.output, one.usage) for one in replies] == [("Hello!", Usage(100, 20))] * 2
            assert last_request(provider).count("Good day.") == 1
        [reply] = ask("nested", OSLO)
        assert (reply.output, reply.tool_calls[0].result) == ("It is snowy.", "snowy")
        assert [one.output for one in ask("counting", "a", "b")] == ["plain 11", "plain 12"]
        assert ask("counting", "a", state={"tier": "gold"})[0].output == "gold 11"
        marked = {"topic": "{{prompt}}"}
        assert [one.output for one in ask("titled", "a", "b", state=marked)] == ["On a", "On b"]
        assert ask("rewriting", "a")[0].output == "On a"
        assert ask("answering_once", "a")[0].output == "Sure."
        with pytest.raises(AgentError, match="no new answer"):
            ask("answering_once", "a", "b")
        for name, reason in [("silent", "added no message"), ("paused", "reason: interrupt")]:
            with pytest.raises(AgentError, match=reason):
                ask(name, "a")
        with pytest.raises(AgentError, match="no input for a conversation"):
            ask("nested", OSLO, LIMA)


def test_openai_agents(worker, provider):
    with worker("openai_agents", "frameworks") as ask:
        check_conversations(ask, provider, "agent")
        check_state(ask, provider)
        with pytest.raises(AgentError, match="needs its Customer"):
            ask("tiered", "Good day.")
        assert ask("shop", "Good day.")[0].output == "Hello!"
        assert "none yet" in last_request(provider)
        # The SDK tells the model that the tool failed, and the model carries on.
        provider.script = lambda q: "Sorry." if b"call_id" in q.raw else forecaster(q)
        with pytest.raises(AgentError, match="needs its Shop: it read database"):
            ask("shop", OSLO)
        provider.script = lambda q: [("transfer_to_weather", {})] if "Hand" in q.system else "Hi"
        first, second = ask("triage", "a", "b")
        assert ([c.name for c in first.tool_calls], second.tool_calls) == (
            ["transfer_to_weather"],
            [],
        )


def test_tries_that_run_at_once_in_this_process_stay_apart(provider, monkeypatch, tmp_path):
    packages = (CACHE / "frameworks").glob("lib/*/site-packages")
    monkeypatch.setattr(sys, "path", [*map(str, packages), str(Path(__file__).parent), *sys.path])
    for name, value in (provider.environ() | QUIET).items():
        monkeypatch.setenv(name, value)
    cases = [
        {"id": f"{n} {sky}", "prompt": prompt, "assertions": [{"type": "contains", "value": sky}]}
        for n in range(4)
        for prompt, sky in [(OSLO, "snowy"), (LIMA, "sunny")]
    ]
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    agent = importlib.import_module("of_openai_agents").agent
    run = hillgate.evaluate(tmp_path / "cases.json", agent, timeout_seconds=120)
    assert [case.status for case in run.cases] == ["pass"] * 8


def test_pydantic_ai(worker, provider):
    with worker("pydantic_ai", "frameworks") as ask:
        check_conversations(ask, provider, "agent")
        check_state(ask, provider)
        ask("named", "Good day.", state={"name": "Ada"})
        assert "Greet Ada." in last_request(provider)
        with pytest.raises(AgentError, match="needs its str"):
            ask("named", "Good day.")
        with pytest.raises(AgentError, match="earlier system message"):
            ask("agent", "a", earlier=({"role": "system", "content": "Be brief."},))
        provider.script = lambda question: [("final_result", {"tier": "gold"})]
        [reply] = ask("typed", "a")
        assert (reply.output, reply.tool_calls) == ('{"tier": "gold"}', [])
        steps = [("final_result_PDF", {}), ("final_result_int", {"response": 7})]
        provider.script = lambda question: [steps.pop(0)]
        [reply] = ask("either", "a")
        assert (reply.output, [c.name for c in reply.tool_calls]) == ("7", ["final_result_PDF"])


def test_adk(worker, provider):
    with worker("adk", "examples") as ask:
        check_conversations(ask, provider, "agent")
        check_conversations(ask, provider, "app")
        check_state(ask, provider)
        [reply] = ask("tiered", "Good day.", state={"tier": "gold"})
        assert reply.state == {"tier": "gold", "user:last": "Hello!"}


def test_crewai(worker, provider):
    with worker("crewai", "crews") as ask:
        check_conversations(ask, provider, "crew")
        check_conversations(ask, provider, "agent")
        check_state(ask, provider)
        assert ask("hooked", "Good day.")[0].output == "HELLO!"
        ask("tiered", "silver", state={"tier": "{{prompt}}", "question": "Good day."})
        assert "Tier silver." in last_request(provider)
        for state in ({"tier": "{{prompt}}"}, {"teir": "{{prompt}}", "question": "a"}):
            with pytest.raises(AgentError, match=r"also needs \['question|needs one of"):
                ask("tiered", "a", state=state)
        assert ask("once", "Good day.")[0].output == "Hello!"
        refused = {"tiered": "'question', 'tier'", "remembering": "memory", "once": "has run"}
        for name, reason in refused.items():
            with pytest.raises(AgentError, match=reason):
                ask(name, "a")


def test_smolagents(worker, provider):
    def calls(question):
        said = forecaster(question)
        return [("final_answer", {"answer": said})] if isinstance(said, str) else said

    def code(question):
        [(name, args)] = calls(question)
        return f"<code>print({name}({next(iter(args.values()))!r}))</code>"

    with worker("smolagents", "crews") as ask:
        for name, provider.script in [("agent", calls), ("coder", code)]:
            check_conversations(ask, provider, name)
        counts = "try:\n n += 1\nexcept Exception:\n n = 1\nfinal_answer(str(n))"
        provider.script = lambda question: f"<code>{counts}</code>"
        assert [one.output for one in (*ask("coder", "a", "b"), *ask("coder", "c"))] == list("121")
