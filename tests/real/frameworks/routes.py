"""Real clients, with and without capture. Run by test_frameworks.py, inside a network namespace."""

import json
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

import hillgate
from hillgate.agents.relay import routes
from tests.support.model_server import Raw
from tests.support.programs import CACHE
from tests.support.provider import KEY, Provider

AGENT = [str(CACHE / "sdks/bin/python"), str(Path(__file__).with_name("with_sdks.py"))]
ADDRESSES = {
    "OPENAI": {"OPENAI_BASE_URL": "/v1"},
    "ANTHROPIC": {"ANTHROPIC_BASE_URL": ""},
    "GEMINI": {"GOOGLE_GEMINI_BASE_URL": "", "GEMINI_API_BASE": "/v1beta"},
    "GROQ": {"GROQ_BASE_URL": "", "GROQ_API_BASE": "/openai/v1"},
    "OPENROUTER": {"OPENROUTER_BASE_URL": "/api/v1", "OPENROUTER_API_BASE": "/api/v1"},
    "OLLAMA": {"OLLAMA_HOST": "", "OLLAMA_API_BASE": ""},
    "VERTEX": {"GOOGLE_VERTEX_BASE_URL": "", "ANTHROPIC_VERTEX_BASE_URL": "/v1"},
}
# The clients otherwise fetch prices and send usage statistics.
OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "OTEL_SDK_DISABLED": "true"}
OFFLINE |= {"CREWAI_DISABLE_TELEMETRY": "true", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}


@pytest.fixture
def providers(tmp_path, monkeypatch):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    monkeypatch.chdir(tmp_path)
    environ = OFFLINE | {"HOME": str(tmp_path), "VERTEX_TOKEN": f"{KEY}-VERTEX"}
    with ExitStack() as stack:
        servers = {name: stack.enter_context(Provider(greet)) for name in ADDRESSES}
        for name, server in servers.items():
            environ |= {variable: server.url + end for variable, end in ADDRESSES[name].items()}
            environ[f"{name}_API_KEY"] = f"{KEY}-{name}"
        for name, value in environ.items():
            monkeypatch.setenv(name, value)
        yield servers


def greet(question):
    return "Hello there!" if question.api else Raw(404, {})


def compare(providers, clients):
    """Each provider gets the same calls with the same keys, and only its own keys."""
    checks = [{"type": "contains", "value": "Hello"}]
    cases = [{"id": client, "prompt": client, "assertions": checks} for client in clients]
    Path("cases.json").write_text(json.dumps({"cases": cases}))
    options = {"protocol": "jsonl", "concurrency": 1, "retries": 0, "timeout_seconds": 240}
    seen = []
    for capture in (False, True):
        run = hillgate.evaluate("cases.json", command=AGENT, capture=capture, **options)
        assert {c.id: c.trials[0].trace.error for c in run.cases if c.status != "pass"} == {}
        seen.append(
            {
                (name, question.path, tuple(v for v in question.headers.values() if KEY in v))
                for name, server in providers.items()
                for question in server.take()
                if question.api
            }
        )
    assert seen[0] == seen[1]
    assert all(key.endswith(name) for name, _, keys in seen[1] for key in keys)
    usage = {case.id: case.trials[0].trace.replies[0].usage for case in run.cases}
    assert [id for id, used in usage.items() if not (used and used.input_tokens >= 100)] == []
    return {name for name, _, _ in seen[1]}


def test_each_provider_sees_the_same_keys(providers):
    clients = ["openai", "anthropic", "anthropic AnthropicVertex", "genai", "genai vertex"]
    clients += ["groq", "ollama", "claude_agent", "crewai gpt-4.1"]
    routed = ("openai", "anthropic", "gemini", "groq", "openrouter", "ollama_chat")
    clients += [f"litellm {route}/m" for route in routed]
    assert compare(providers, clients) == ADDRESSES.keys()


def test_crewai_on_another_provider_sends_openai_nothing(providers, monkeypatch):
    # The user has not set OpenAI's variables, so the relay sets them. Its default is scripted too.
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("GROQ_BASE_URL")
    scripted = routes.PROVIDERS["openai"]._replace(url=providers["OPENAI"].url + "/v1")
    monkeypatch.setitem(routes.PROVIDERS, "openai", scripted)
    for variable in scripted.variables:
        monkeypatch.setitem(routes._OWNERS, variable, scripted)
    models = ("anthropic/claude-sonnet-4-5", "gemini/gemini-2.5-flash", "groq/m", "openrouter/a/m")
    called = compare(providers, [f"crewai {model}" for model in (*models, "ollama/m")])
    assert called == {"ANTHROPIC", "GEMINI", "GROQ", "OPENROUTER", "OLLAMA"}
