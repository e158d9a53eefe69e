import json

import pytest

from hillgate.agents import open_agent
from hillgate.results.model import Case, ToolCall, Turn
from hillgate.run.settings import load_settings, redactor_for
from hillgate.system.errors import AgentError, HillgateError
from tests.support.agents import replies_of
from tests.support.model_server import ModelServer, Raw

HELLO = Case("a", (Turn("hello"),))


class Endpoint(ModelServer):
    def _respond(self, request):
        self.requests.append(request)
        return Raw(body=self.chat)


def settings_for(url, **options):
    named = {f"agent-{name.replace('_', '-')}": value for name, value in options.items()}
    return load_settings({"agent-url": url, "agent-api": "http", **named})


def converse(reply, case=HELLO, **options):
    with Endpoint(reply) as server:
        agent = open_agent(settings_for(f"{server.url}/ask/?v=2", **options).agent, {})
        return replies_of(agent, case), server.requests


@pytest.mark.parametrize(
    "body",
    [
        '{"q": "Say: {{ prompt }}", "all": {{messages}}, "id": ["{{session_id}}"]}',
        {"q": "Say: {{prompt}}", "all": "{{messages}}", "id": ["{{session_id}}"]},
    ],
)
def test_a_prompt_stays_text_in_the_body(body):
    prompt = '"}, \\ {{session_id}}\n'
    _, (first, second) = converse({"output": "ok"}, Case("a", (Turn(prompt),) * 2), body=body)
    assert first.path == "/v1/ask/?v=2"
    assert first.body["q"] == f"Say: {prompt}"
    assert [message["content"] for message in second.body["all"]] == [prompt, "ok", prompt]
    assert first.body["id"] == second.body["id"]


@pytest.mark.parametrize(
    "output", ["data[0].text", "$.data[0].text", "data.0.text", "data[*].text"]
)
def test_paths_find_the_answer_and_the_calls(output):
    steps = [{"calls": [{"name": "f"}]}, {"calls": []}, {"calls": [{"toolName": "g"}]}]
    document = {"data": [{"text": "Hi"}], "steps": steps, "usage": {"input_tokens": 2}}
    (reply,), _ = converse(document, output=output, tool_calls="steps[*].calls")
    assert (reply.output, reply.usage.input_tokens) == ("Hi", 2)
    assert reply.tool_calls == [ToolCall("f"), ToolCall("g")]


@pytest.mark.parametrize(("path", "calls"), [("calls", []), ("cals", None)])
def test_only_a_list_that_is_there_means_no_calls(path, calls):
    (reply,), _ = converse({"output": "", "calls": []}, tool_calls=path)
    assert reply.tool_calls == calls


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        ("<html>Sign in", "not JSON"),
        ({"answer": "Hi"}, "nothing at 'text'"),
        ({"text": None}, "nothing at 'text'"),
        ({"text": "", "error": "no quota"}, "no quota"),
        ({"text": None, "finishReason": "content-filter"}, "content-filter"),
    ],
)
def test_a_reply_without_an_answer_is_an_error(document, reason):
    with pytest.raises(AgentError, match=reason):
        converse(document, output="text")


def sse(*events):
    return "".join(f"data: {e if isinstance(e, str) else json.dumps(e)}\n\n" for e in events)


def lines(*events):
    return "".join(f"{json.dumps(event)}\r\n" for event in events)


@pytest.mark.parametrize("stream", [sse, lines])
def test_a_streams_pieces_calls_and_usage_are_gathered(stream):
    events = [
        {"type": "start", "usage": None},
        {"type": "thought", "delta": "Hm. "},
        {"type": "text", "delta": "It is", "calls": [{"name": "f"}]},
        {"type": "text", "delta": " ", "usage": {"input_tokens": 2}, "finish_reason": "length"},
        {"type": "text", "delta": "late.", "calls": [{"name": "g"}], "usage": None},
    ]
    (reply,), _ = converse(stream(*events), output="delta", tool_calls="calls")
    assert (reply.output, reply.tool_calls) == ("Hm. It is late.", [ToolCall("f"), ToolCall("g")])
    assert (reply.usage.input_tokens, reply.stop_reason) == (2, "length")
    for path, output in [("$[?@.type=='text'].delta", "It is late."), ("[-1].delta", "late.")]:
        (reply,), _ = converse(stream(*events), output=path)
        assert (reply.output, reply.tool_calls) == (output, None)


@pytest.mark.parametrize(
    "stream",
    [
        ": ping\n\n" + sse("Gate", " ", "4", "2", "[DONE]") + "event: end\ndata: bye\n\n",
        sse('"Gate"', '" 42"'),
        sse({"output": "Gate "}, {"output": "42"}, "[DONE]"),
        lines({"output": "Gate "}, {"output": "42"}),
    ],
)
def test_a_stream_of_text_or_of_outputs_needs_no_path(stream):
    (reply,), _ = converse(stream)
    assert reply.output == "Gate 42"


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        (sse({"error": "no quota"}, {"error": ""}), "no quota"),
        (sse({"type": "error", "errorText": "no quota"}), "no quota"),
        (sse({"type": "RUN_ERROR", "message": "no quota"}), "no quota"),
        ("event: error\ndata: no quota\n\n", "no quota"),
        ('data: {"text": "and', "not JSON"),
    ],
)
def test_a_stream_that_fails_part_way_is_no_answer(rest, reason):
    with pytest.raises(AgentError, match=reason):
        converse(sse({"text": "Yes"}) + rest, output="text")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"body": '{"q": "{{promt}}"}'}, "promt.*not known"),
        ({"body": '{"q": "hi"}'}, "never sends"),
        ({"body": "{q: {{prompt}} }"}, "not JSON"),
        ({"output": "a["}, "agent-output"),
        ({"output": "a", "api": "openai"}, "agent-api"),
    ],
)
def test_mistakes_in_the_options_are_named_at_once(options, reason):
    with pytest.raises(HillgateError, match=reason):
        converse({}, **options)


@pytest.mark.parametrize(
    "case",
    [
        Case("a", HELLO.turns * 2),
        Case("a", HELLO.turns, state={"tier": "gold"}),
        Case("a", HELLO.turns, ({"role": "system", "content": "x"},)),
    ],
)
def test_what_the_body_has_no_place_for_is_never_dropped(case):
    with pytest.raises(AgentError, match="cannot carry"):
        converse({"output": "ok"}, case, body='{"q": {{prompt}}}')


def test_a_body_written_as_yaml_keeps_its_numbers_and_booleans(project):
    config = project.write("c.yaml", 'agent-body: {q: "{{prompt}}", n: 0.2, stream: false, v: "1"}')
    body = load_settings({"config": str(project.root / config)}).agent.agent_body
    assert json.loads(body) == {"q": "{{prompt}}", "n": 0.2, "stream": False, "v": "1"}


def test_a_key_in_the_body_is_a_secret():
    settings = settings_for("http://localhost", body={"q": "{{prompt}}", "api_key": "plum-pudding"})
    assert redactor_for({}, settings).text("plum-pudding") == "[REDACTED]"
