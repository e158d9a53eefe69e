"""Replies as providers send them, beyond the scripted provider's plain ones."""

import pytest

from hillgate.agents.relay.reading import filled
from hillgate.results.model import Reply, ToolCall, Usage
from tests.support.relayed import call, stream

CHAT, RESPONSES, MESSAGES = "/chat/completions", "/responses", "/v1/messages"
GEMINI = "/v1beta/models/flash:streamGenerateContent"


def delta(*calls, finish=None):
    return {"choices": [{"index": 0, "delta": {"tool_calls": calls}, "finish_reason": finish}]}


def piece(id=None, name=None, arguments="", index=0):
    return {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}


def completion(*calls, usage=None):
    return {"choices": [{"message": {"tool_calls": calls}}], "usage": usage}


def seen(*calls, prices=None, reported=None):
    return filled(reported or Reply("Done."), calls, 0, prices or {})


def test_interleaved_streamed_calls_are_put_together():
    reply = stream(
        delta(piece("a", "add", '{"x"'), piece("b", "neg", "", index=1)),
        delta(piece(arguments='{"y": 2}', index=1)),
        delta(piece(arguments=": 1}"), finish="tool_calls"),
    )
    assert seen(call(CHAT, {}, reply)).tool_calls == [
        ToolCall("add", {"x": 1}),
        ToolCall("neg", {"y": 2}),
    ]


def test_calls_streamed_under_one_index_stay_apart():
    reply = stream(delta(piece("a", "add", "{}")), delta(piece("b", "neg", "{"), finish="stop"))
    assert seen(call(CHAT, {}, reply)).tool_calls == [ToolCall("add"), ToolCall("neg", "{")]


def test_a_stream_may_have_comments_and_crlf():
    reply = b": waiting\r\n\r\n" + stream(delta(piece("a", "add"), finish="stop"))
    assert seen(call(CHAT, {}, reply.replace(b"}\n\n", b"}\r\n\r\n"))).tool_calls[0].name == "add"


def test_geminis_stream_may_be_one_json_array():
    asked = {"content": {"parts": [{"functionCall": {"name": "add"}}]}}
    reply = [{"candidates": [asked]}, {"candidates": [{"finishReason": "STOP"}]}]
    assert seen(call(GEMINI, {}, reply)).tool_calls == [ToolCall("add")]


def test_the_providers_own_tools_count():
    search = {"type": "web_search_call", "action": {"query": "Oslo"}}
    use = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "Oslo"}}
    for made in (call(RESPONSES, {}, {"output": [search]}), call(MESSAGES, {}, {"content": [use]})):
        assert seen(made).tool_calls == [ToolCall("web_search", {"query": "Oslo"})]


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        (CHAT, stream(delta(piece("a", "add")))),
        (CHAT, {"error": {"message": "Overloaded."}}),
        (CHAT, {"choices": "none"}),
        (CHAT, b"<html>"),
        (CHAT, b"[" * 5000),
        (RESPONSES, stream({"type": "response.created", "response": {"status": "in_progress"}})),
        (MESSAGES, stream({"type": "message_start", "message": {"content": []}})),
        (GEMINI, stream({"candidates": [{"content": {"parts": [{"text": "Hal"}]}}]})),
    ],
)
def test_a_reply_that_cannot_be_read_leaves_the_calls_unknown(path, reply):
    read = seen(call(CHAT, {}, completion()), call(path, {}, reply), prices={"": (1, 1)})
    assert (read.tool_calls, read.usage, read.cost_usd) == (None, None, None)


def test_no_call_or_only_an_embedding_is_not_captured():
    embedding = call("/embeddings", {}, {"data": [{}], "usage": {"prompt_tokens": 3}})
    refused = call(CHAT, {}, {}, status=429)
    assert seen() == seen(embedding) == seen(refused) == Reply("Done.")


def test_each_result_goes_to_its_own_call_even_if_ids_repeat():
    def request(*results):
        return {"messages": [{"role": "tool", "tool_call_id": "1", "content": r} for r in results]}

    asks = completion(piece("1", "roll"))
    calls = [call(CHAT, request(*r), asks) for r in ((), ("six",), ("six", "two"))]
    assert [made.result for made in seen(*calls).tool_calls] == ["six", "two", None]


def test_what_the_agent_reports_wins():
    made = call(CHAT, {"model": "m"}, completion(piece("1", "roll"), usage={"prompt_tokens": 9}))
    own = Reply("Done.", [], usage=Usage(1, 2), cost_usd=0.0)
    assert seen(made, prices={"m": (5, 5)}, reported=own) == own


def test_cost_is_unknown_unless_every_price_is_known():
    usage = {"prompt_tokens": 2_000_000, "completion_tokens": 1_000_000}
    cheap, odd = (call(CHAT, {"model": m}, completion(usage=usage)) for m in ("cheap", "unheard"))
    assert seen(cheap, cheap, prices={"cheap": (1, 3)}).cost_usd == 10
    read = seen(cheap, odd, prices={"cheap": (1, 3)})
    assert (read.cost_usd, read.usage) == (None, Usage(4_000_000, 2_000_000))
