"""The HTTP agents against scripted servers. tests/real has them against real ones."""

import json

import pytest

from hillgate.agents import open_agent
from hillgate.agents.options import AgentOptions
from hillgate.results.model import Case, ToolCall, Turn, Usage
from hillgate.system.errors import AgentError, HillgateError
from tests.support.agents import replies_of
from tests.support.model_server import HANG, ModelServer, Raw, completion, failure

HELLO = Case("a", (Turn("hello"),))


class AdkServer(ModelServer):
    def _respond(self, request):
        self.requests.append(request)
        if request.path.endswith("/sessions"):
            return Raw(body={"id": "1"})
        return Raw(body="".join(f"data: {json.dumps(event)}\r\n\r\n" for event in self.chat))


def converse(server, case=HELLO, environ=None, **options):
    with server:
        options = AgentOptions(agent_url=server.url, agent_name="bot", **options)
        return replies_of(open_agent(options, environ or {}), case)


def event(*parts, **more):
    return {"content": {"parts": parts}, **more}


def test_openai_conversation():
    call = {"type": "function", "function": {"name": "f", "arguments": '{"x": 1}'}}
    server = ModelServer(["one", completion(None, tool_calls=[call])])
    first, second = converse(server, Case("a", HELLO.turns * 2))
    assert (first.output, first.tool_calls, first.usage) == ("one", [], Usage(10, 5))
    assert (second.output, second.tool_calls) == ("", [ToolCall("f", {"x": 1})])
    assert (server.requests[1].body["model"], server.requests[1].text) == (
        "bot",
        "hello\none\nhello",
    )


def test_an_openai_server_may_stream_though_asked_not_to():
    chunks = [{"choices": [{"delta": {"content": piece}}]} for piece in ("It is", " late.")]
    chunks += [{"usage": {"prompt_tokens": 3}}, {"choices": [{"finish_reason": "stop"}]}]
    sent = [f"data: {json.dumps(chunk)}\n\n" for chunk in chunks]
    server = ModelServer([Raw(body="".join(sent))])
    (reply,) = converse(server)
    assert (reply.output, reply.usage) == ("It is late.", Usage(3, 0))
    assert server.requests[0].body["stream"] is False
    with pytest.raises(AgentError, match="broke off"):
        converse(ModelServer([Raw(body=sent[0])]))


def test_headers_come_from_the_environment():
    server = ModelServer(["ok"])
    environ = {"HILLGATE_AGENT_API_KEY": "key\n", "TEAM": "blue"}
    converse(server, environ=environ, agent_header={"X-Team": "TEAM"})
    sent = server.requests[0].headers
    assert (sent["Authorization"], sent["X-Team"]) == ("Bearer key", "blue")


@pytest.mark.parametrize("environ", [{}, {"TEAM": "two\nlines"}])
def test_an_unusable_header_variable_is_named(environ):
    with pytest.raises(HillgateError, match="TEAM"):
        converse(ModelServer(), environ=environ, agent_header={"X-Team": "TEAM"})


@pytest.mark.parametrize(
    ("reply", "reason", "retryable", "wait"),
    [
        (failure(401), "401.*agent-header", False, 0),
        (failure(429, Retry_After=700), "429.*busy-timeout-seconds", False, 700),
        (failure(500, "Traceback", Retry_After=7), r"HTTP 500\.$", True, 7),
        (Raw(400, [{"error": {"message": "API key not valid."}}]), "not valid. Check", False, 0),
        (Raw(body={"error": {"code": 502, "message": "Upstream"}}), "reported.*Upstream", True, 0),
        (Raw(body={"error": {"message": "Upstream"}}), "reported.*Upstream", True, 0),
        (Raw(body="<html>"), "not a chat completion", True, 0),
        (Raw(body={"choices": []}), "not a chat completion", True, 0),
    ],
)
def test_failures(reply, reason, retryable, wait):
    with pytest.raises(AgentError, match=reason) as caught:
        converse(ModelServer([reply]))
    assert caught.value.wait == (wait if retryable else None)


def test_a_silent_server_times_out():
    with pytest.raises(AgentError, match="timed out"):
        converse(ModelServer([HANG]), timeout_seconds=0.1)


def test_adk_events_become_one_reply():
    usage = {"promptTokenCount": 5, "candidatesTokenCount": 2, "thoughtsTokenCount": 1}
    events = [
        event({"text": "Looking."}, {"functionCall": {"name": "f"}}, usageMetadata=usage),
        event({"functionResponse": {"name": "f", "response": {"sky": "fog"}}}),
        event({"text": "Fo"}, partial=True),
        event({"text": "Hm.", "thought": True}, {"text": "Fog."}, usageMetadata=usage),
    ]
    (reply,) = converse(AdkServer(events), agent_api="adk")
    assert (reply.output, reply.usage) == ("Fog.", Usage(10, 6))
    assert reply.tool_calls == [ToolCall("f", {}, {"sky": "fog"})]


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        ([event({"text": "Half"}), {"error": "no quota"}], "no quota"),
        ([{"errorCode": "SAFETY"}], "SAFETY"),
        ([event({"text": "Fo"}, partial=True)], "without a whole event"),
        ([[1]], "not from an ADK"),
    ],
)
def test_adk_failures(events, reason):
    with pytest.raises(AgentError, match=reason):
        converse(AdkServer(events), agent_api="adk")


@pytest.mark.parametrize(("role", "cure"), [("system", "jsonl"), ("user", "Upgrade")])
def test_adk_refuses_messages_that_it_cannot_seed(role, cure):
    case = Case("a", HELLO.turns, ({"role": role, "content": "x"},))
    with pytest.raises(AgentError, match=cure) as caught:
        converse(AdkServer(), case, agent_api="adk")
    assert caught.value.wait is None


@pytest.mark.parametrize("finish_reason", ["length", "content_filter", "error"])
def test_an_empty_completion_that_stopped_early_is_an_error(finish_reason):
    with pytest.raises(AgentError, match=f"stop reason: {finish_reason}"):
        converse(ModelServer([completion(None, finish_reason)]))


def test_adk_text_before_a_cut_off_thought_is_no_answer():
    thought = event({"text": "Hm", "thought": True}, finishReason="MAX_TOKENS")
    with pytest.raises(AgentError, match="MAX_TOKENS"):
        converse(AdkServer([event({"text": "One moment."}), thought]), agent_api="adk")


def test_adk_reports_a_partial_answer_and_its_state():
    cut = {"finishReason": "MAX_TOKENS", "errorCode": "MAX_TOKENS", "errorMessage": "Too long"}
    delta = {"stateDelta": {"cart": 2, "temp:scratch": 1, "oauth2_exchanged_credential": "x"}}
    (reply,) = converse(AdkServer([event({"text": "Fo"}, actions=delta, **cut)]), agent_api="adk")
    assert (reply.output, reply.stop_reason, reply.state) == ("Fo", "MAX_TOKENS", {"cart": 2})


def test_each_adk_attempt_is_a_new_user_unless_the_case_names_one():
    def user_of(case):
        server = AdkServer([event({"text": "Hi"})])
        converse(server, case, agent_api="adk")
        return server.requests[1].body["userId"]

    assert user_of(HELLO) != user_of(HELLO)
    assert user_of(Case("a", HELLO.turns, user_id="ann")) == "ann"


def test_an_older_servers_function_call_is_a_tool_call():
    server = ModelServer([completion(None, function_call={"name": "f", "arguments": "{}"})])
    assert converse(server)[0].tool_calls == [ToolCall("f", {})]


def test_the_limit_on_an_answer_counts_bytes():
    with pytest.raises(AgentError, match="limit of 4 MiB"):
        converse(ModelServer(["語" * 1_500_000]))
