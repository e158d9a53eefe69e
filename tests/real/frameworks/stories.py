"""Run by test_frameworks.py, inside a network namespace. The model and the judge are scripted."""

import json
import os
import random
import shutil
import socket
import sys
from pathlib import Path

import pytest

import hillgate
from tests.support.captured import by_id, greeting_case, rewritten, weather_case
from tests.support.model_server import ModelServer
from tests.support.programs import CACHE
from tests.support.provider import Provider, forecaster

HERE, HOME = Path(__file__).parent, CACHE / "frameworks"
EXAMPLES = HERE.parents[2] / "examples"
APIS = {
    "with_openai_agents.py": ["chat", "responses"],
    "with_pydantic_ai.py": ["chat", "responses", "anthropic", "gemini"],
    "with_langchain.py": ["chat", "responses", "anthropic"],
    "with_ai_sdk.mjs": ["chat", "responses", "anthropic"],
}


@pytest.fixture
def provider(tmp_path, monkeypatch):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    (tmp_path / "node_modules").symlink_to(HOME / "node_modules")
    monkeypatch.chdir(tmp_path)
    with Provider() as server:
        path = f"{HOME / 'bin'}{os.pathsep}{os.environ['PATH']}"
        for name, value in (server.environ() | {"PATH": path}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
        yield server


@pytest.fixture
def judge():
    with ModelServer(chat=[{"score": 5, "explanation": "Fine."}]) as server:
        yield server


def wordy(question, dice=random.Random(1)):  # noqa: B008
    answer = forecaster(question)
    return f"{answer} ({dice.randrange(3)})" if isinstance(answer, str) else answer


def cases_for(modes):
    cases = [weather_case("Oslo", "snowy", f"{mode} ") for mode in modes]
    cases += [weather_case("Lima", "sunny", f"{modes[0]} "), greeting_case(f"{modes[-1]} ")]
    cases[0]["assertions"].append({"type": "rubric", "value": "Is polite."})
    return cases


@pytest.mark.parametrize("agent", APIS)
def test_pull_requests(agent, provider, judge, monkeypatch):
    modes = [api + streamed for api in APIS[agent] for streamed in ("", "+")]
    Path("cases.json").write_text(json.dumps({"cases": cases_for(modes)}))
    oslo = {f"{mode} Oslo" for mode in modes}
    is_node = agent.endswith(".mjs")
    edited = agent if is_node else "weather.py"
    shutil.copy(HERE / agent, ".")
    options = {"command": ["node" if is_node else "python", agent], "protocol": "jsonl"}
    options |= {"replay": True, "concurrency": 1, "retries": 0, "timeout_seconds": 120}
    options |= {"judge_url": judge.url, "judge_model": "judge", "max_reruns": 200}

    def run(changes, **more):
        Path(edited).write_text(rewritten((HERE / edited).read_text(), changes))
        provider.take(), judge.requests.clear()
        more = more or {"baseline": "base/results.json"}
        return hillgate.evaluate("cases.json", **options | more)

    def regressed(pull):
        return {id for id, change in by_id(pull, "change").items() if change == "regressed"}

    provider.script = wordy
    base = run({}, as_baseline=True, out="base")
    assert base.verdict == "pass", [case.trials[0] for case in base.cases if case.status != "pass"]
    assert {question.api for question in provider.questions} == set(APIS[agent])
    for case in base.cases[: len(modes)]:
        [reply] = case.trials[0].trace.replies
        [call] = reply.tool_calls
        assert (call.name, call.args) == ("get_weather", {"city": "Oslo"})
        assert "snowy" in str(call.result)
        # Some clients ask only OpenAI's own address for the tokens of a stream.
        assert case.id == "chat+ Oslo" or reply.usage.input_tokens == 200

    with monkeypatch.context() as fork:
        for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
            fork.setenv(name, "")
        refactored = run({"SKIES[city]": "SKIES[city] + ''"})
    assert (refactored.verdict, provider.questions, judge.requests) == ("pass", [], [])
    assert {case.replay.finding for case in refactored.cases} == {"same"}

    cut = run({"answer.trim()" if is_node else "answer.strip()": "answer[0]"})
    assert regressed(cut) == by_id(cut, "id").keys() and provider.questions == []

    wrong_tool = run({'"Oslo": "snowy"': '"Oslo": "unknown"'})
    assert regressed(wrong_tool) == oslo
    assert all("Oslo" in question.prompt for question in provider.questions)

    refusing = run({"Always look it up first.": "Refuse."})
    assert regressed(refusing) == by_id(refusing, "id").keys()
    [change] = refusing.comparison.requests
    assert (change.before, change.after) == ("Always look it up first.", "Refuse.")


@pytest.mark.parametrize("name", ["python_agent", "typescript_agent"])
def test_example(name, provider):
    shutil.copytree(EXAMPLES / name, ".", dirs_exist_ok=True)
    options = {"config": "hillgate.yaml", "timeout_seconds": 120}
    base = hillgate.evaluate("cases.yaml", as_baseline=True, max_reruns=0, out="base", **options)
    assert (base.verdict, base.cost.model_calls) == ("pass", 3) and base.cost.usd
    pull = hillgate.evaluate("cases.yaml", baseline="base", **options)
    assert (pull.verdict, pull.cost.model_calls, pull.cost.replayed_calls) == ("pass", 0, 3)


def test_an_example_with_no_prices_takes_them_from_genai_prices(provider, monkeypatch):
    # pydantic-ai brings it along.
    monkeypatch.setattr(sys, "path", [*sys.path, *map(str, HOME.glob("lib/*/site-packages"))])
    shutil.copytree(EXAMPLES / "python_agent", ".", dirs_exist_ok=True)
    options = {"command": "python agent.py", "capture": True, "timeout_seconds": 120}
    run = hillgate.evaluate("cases.yaml", case="small-talk", **options)
    assert run.cost.usd == pytest.approx((100 * 0.4 + 20 * 1.6) / 1e6)
