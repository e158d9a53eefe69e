"""The HTTP agent and the judge against llama.cpp. The model is too small to judge well."""

import pytest

from tests.support.programs import CACHE, serving


@pytest.fixture(scope="module")
def url():
    program, model = CACHE / "llama/server/bin/llama-server", CACHE / "llama/model.gguf"
    options = ["--jinja", "--offline", "--temp", "0", "--threads", "1", "--n-predict", "400"]
    with serving([program, "--model", model, *options, "--repeat-penalty", "1.3"], "/health") as at:
        yield at + "/v1"


def test_the_agent_holds_a_conversation(project, url):
    system = {"role": "system", "content": "Answer in one short sentence."}
    turns = [
        {"prompt": "What is the capital of France?"},
        {"prompt": "Say that again.", "assertions": [{"type": "regex", "value": r"\w"}]},
    ]
    dataset = project.dataset({"id": "a", "messages": [system], "turns": turns})
    agent = ("--agent-url", url, "--agent-name", "smollm", "--timeout-seconds", 120)
    done = project.hillgate("run", "--dataset", dataset, *agent)
    assert done.returncode == 0, done.stdout + done.stderr
    first, second = project.cases()["a"]["trials"][0]["trace"]["replies"]
    assert "Paris" in first["output"]
    assert second["usage"]["input_tokens"] > first["usage"]["input_tokens"] > 0


def test_the_judge_gives_valid_verdicts(project, url):
    rubric = {"type": "rubric", "value": "Names the capital of France."}
    case = {"id": "a", "prompt": "Capital of France?", "actual": "Paris.", "assertions": [rubric]}
    judge = ("--judge-url", url, "--judge-model", "smollm", "--judge-timeout-seconds", 900)
    metric = ("--metrics", "response_quality")
    run = project.start("run", "--dataset", project.dataset(case), *judge, *metric)
    printed = run.communicate()
    scores = project.cases()["a"]["scores"]
    assert scores.keys() == {"rubric", "response_quality"}, printed
    assert all(1 <= score <= 5 for score in scores.values())


STREAMING_AGENT = """
from openai import OpenAI
messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": input()}]
options = {"stream": True, "stream_options": {"include_usage": True}, "max_tokens": 30}
for chunk in OpenAI().chat.completions.create(model="smollm", messages=messages, **options):
    print(chunk.choices and chunk.choices[0].delta.content or "", end="")
"""


def test_a_stream_is_captured_and_replayed(project, url):
    checks = [{"type": "contains", "value": "Paris"}, {"type": "tool_not_called", "value": "map"}]
    case = {"id": "a", "prompt": "What is the capital of France?", "assertions": checks}
    agent = f"{CACHE}/frameworks/bin/python {project.write('agent.py', STREAMING_AGENT)}"
    run = ("run", "--dataset", project.dataset(case), "--command", agent, "--replay")
    run += ("--timeout-seconds", 200)
    environ = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none"}
    live = project.hillgate(*run, "--out", "base", env=environ)
    assert live.returncode == 0, live.stdout
    assert project.results("base")["cost"]["input_tokens"] > 0
    assert project.hillgate(*run, "--baseline", "base", env=environ).returncode == 0
    assert project.cases()["a"]["replay"]["finding"] == "same"
    assert project.results()["cost"]["model_calls"] == 0
