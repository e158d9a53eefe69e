"""Where each call goes. Nothing is sent here: the addresses are only worked out."""

import pytest

from hillgate.agents.relay.interceptors import Blocked
from hillgate.agents.relay.routes import Routes, past_proxies, read_dotenv, target
from hillgate.system.errors import HillgateError

CHAT = "/chat/completions"
USUAL = {"OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"}
OPENAI = {"OPENAI_API_KEY": "one"}
VERTEX = {"GOOGLE_CLOUD_PROJECT": "p", "GOOGLE_CLOUD_LOCATION": "global"}


def variables(environ, dotenv=None):
    return Routes(environ, dotenv or {}).variables("relay")


def sent_to(environ, variable, path, key="", header="authorization", body=b""):
    _, _, _, *own = variables(environ)[variable].split("/")
    whole = "/".join(["", *own]) + path
    return target(*Routes(environ, {}).resolve(variable, whole, [key], [header], body), "")


def test_a_variable_is_set_only_for_a_provider_that_may_be_used():
    assert variables(OPENAI).keys() == USUAL
    assert variables({}).keys() - USUAL == {"OLLAMA_HOST", "OLLAMA_API_BASE"}
    assert variables({}, {"GROQ_API_KEY": "k"}).keys() - USUAL == {"GROQ_BASE_URL", "GROQ_API_BASE"}
    assert "OPENAI_BASE_URL" not in variables({"MODEL": "together_ai/llama"})


def test_a_variable_that_would_outrank_the_users_own_is_not_set():
    assert "OPENAI_BASE_URL" not in variables({"OPENAI_API_BASE": "http://a/v1"})


def test_an_address_that_the_agent_loads_for_itself_is_left_alone(tmp_path):
    lines = ["\ufeffexport OPENAI_BASE_URL='http://a'", "# ANTHROPIC_BASE_URL=http://b", "EMPTY="]
    lines += ['NOTE="two', 'GOOGLE_GEMINI_BASE_URL=lines"', "not an assignment"]
    (tmp_path / ".env").write_text("\r\n".join(lines))
    relayed = variables(OPENAI, read_dotenv(tmp_path))
    assert relayed.keys() == {"ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"}


def test_an_address_that_is_no_url_is_refused():
    with pytest.raises(HillgateError, match="OPENAI_BASE_URL is not an http"):
        variables({"OPENAI_BASE_URL": "localhost:8080"})


@pytest.mark.parametrize(
    ("environ", "variable", "path", "expected"),
    [
        ({}, "OPENAI_BASE_URL", CHAT, "https://api.openai.com/v1" + CHAT),
        ({}, "ANTHROPIC_BASE_URL", "/messages", "https://api.anthropic.com/v1/messages"),
        ({}, "ANTHROPIC_BASE_URL", "/v1/messages", "https://api.anthropic.com/v1/messages"),
        ({}, "OLLAMA_HOST", "/api/chat", "http://localhost:11434/api/chat"),
        ({"OLLAMA_HOST": "box"}, "OLLAMA_HOST", "/api/chat", "http://box:11434/api/chat"),
        ({"GROQ_API_KEY": "k"}, "GROQ_API_BASE", CHAT, "https://api.groq.com/openai/v1" + CHAT),
        (
            {"GROQ_API_KEY": "k"},
            "GROQ_API_BASE",
            "/openai/v1" + CHAT,
            "https://api.groq.com/openai/v1" + CHAT,
        ),
        (
            {"GEMINI_API_KEY": "k"},
            "GEMINI_API_BASE",
            "/models/m",
            "https://generativelanguage.googleapis.com/v1beta/models/m",
        ),
        ({"AZURE_API_BASE": "http://a/b?c=1"}, "AZURE_API_BASE", CHAT, f"http://a/b{CHAT}?c=1"),
    ],
)
def test_a_call_goes_where_it_would_without_the_relay(environ, variable, path, expected):
    assert sent_to(environ, variable, path) == expected


@pytest.mark.parametrize(
    ("region", "host"),
    [("global", "aiplatform"), ("us-east5", "us-east5-aiplatform"), ("eu", "aiplatform.eu.rep")],
)
def test_vertex_has_a_host_for_each_region(region, host):
    path = f"/v1beta1/projects/p/locations/{region}/publishers/google/models/m:generateContent"
    assert sent_to(VERTEX, "GOOGLE_VERTEX_BASE_URL", path) == f"https://{host}.googleapis.com{path}"
    # google-genai drops its project under any other ending.
    assert variables(VERTEX)["GOOGLE_VERTEX_BASE_URL"].endswith(".googleapis.com")


def test_another_providers_key_never_goes_to_openai():
    def host(environ, **request):
        return sent_to(OPENAI | environ, "OPENAI_API_BASE", CHAT, **request).split("/")[2]

    assert host({}, header="anthropic-version") == "api.anthropic.com"
    assert host({"ANTHROPIC_BASE_URL": "http://own"}, header="anthropic-version") == "own"
    assert host({}, header="x-goog-api-key") == "generativelanguage.googleapis.com"
    assert host({"DEEPSEEK_API_KEY": "two"}, key="two") == "api.deepseek.com"
    assert host({"OLLAMA_API_KEY": "two"}, key="two") == "localhost:11434"
    assert host({}, key="sk-or-from-a-vault") == "openrouter.ai"
    assert host({"MODEL": "ollama/qwen"}, body=b'{"model": "qwen"}') == "localhost:11434"
    assert host({"MODEL": "groq/oss"}, body=b'{"model": "oss"}', key="one") == "api.openai.com"
    with pytest.raises(Blocked, match="TOGETHER_API_KEY"):
        host({"TOGETHER_API_KEY": "two"}, key="two")


@pytest.mark.parametrize("proxy", ["HTTP_PROXY", "https_proxy", "ALL_PROXY"])
def test_a_proxy_is_not_asked_for_the_relay(proxy):
    environ = {proxy: "http://proxy", "NO_PROXY": "intranet"}
    assert set(past_proxies(environ).values()) == {"intranet,127.0.0.1"}
