"""Replies as providers send them, beyond the scripted provider's plain ones."""

import pytest

from hillgate.agents.relay.reading import filled
from hillgate.agents.replies import read_usage
from hillgate.results.model import Reply, ToolCall, Usage
from hillgate.system.values import prices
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


@pytest.mark.parametrize("form", [{"index": 0}, {"id": ""}, {"index": 0, "id": "0"}])
def test_streamed_calls_stay_apart_without_an_index_or_an_id_of_their_own(form):
    def calls_in(*pieces):
        events = [delta(form | {"function": {"name": n, "arguments": a}}) for n, a in pieces]
        made = seen(call(CHAT, {}, stream(*events, delta(finish="stop")))).tool_calls
        return [(each.name, each.args) for each in made]

    assert calls_in(("add", "{}"), ("neg", "{}")) == [("add", {}), ("neg", {})]
    assert calls_in(("add", '{"x":1}'), ("add", '{"x":2}')) == [("add", {"x": n}) for n in (1, 2)]
    assert calls_in(("add", "{}"), ("add", ""), (None, '{"x"'), (None, ":2}")) == [
        ("add", {}),
        ("add", {"x": 2}),
    ]
    assert calls_in(("add", '{"x":'), ("add", "{}"), ("add", "}"), ("add", "")) == [
        ("add", {"x": {}})
    ]


def test_geminis_own_tools_count_once():
    code = {"language": "PYTHON", "code": "print(1)"}
    searched = {"groundingMetadata": {"webSearchQueries": ["Oslo"]}}
    candidates = [{"content": {"parts": [{"executableCode": code}]}}, searched]
    candidates.append(searched | {"finishReason": "STOP"})
    reply = stream(*({"candidates": [candidate]} for candidate in candidates))
    assert seen(call(GEMINI, {}, reply)).tool_calls == [
        ToolCall("code_execution", code),
        ToolCall("google_search", {"queries": ["Oslo"]}),
    ]


@pytest.mark.parametrize(
    "usage",
    [
        {"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30},
        {"inputTokens": 10, "cacheReadInputTokens": 60, "cacheWriteInputTokens": 30},
        {"prompt_tokens": 100, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30},
        {
            "prompt_tokens": 100,
            "prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
        },
    ],
)
@pytest.mark.parametrize(
    "output",
    [
        {"output_tokens": 25},
        {"completion_tokens": 5, "total_tokens": 125},
        {"candidatesTokenCount": 5, "thoughtsTokenCount": 20},
    ],
)
def test_cached_and_thinking_tokens_count_at_their_own_prices(usage, output):
    made = call(CHAT, {"model": "m"}, completion(usage=usage | output))
    given = {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75}
    assert prices({"m": given}) == prices("m=3/15/0.3/3.75")
    read = seen(made, prices=prices({"m": given}))
    assert read.usage == read_usage(usage | output) == Usage(100, 25)
    assert read.cost_usd == pytest.approx((10 * 3 + 25 * 15 + 60 * 0.3 + 30 * 3.75) / 1e6)
    assert seen(made, prices=prices("m=3/15")).cost_usd == pytest.approx((300 + 375) / 1e6)


def test_a_reply_that_failed_counts_only_if_it_had_begun_a_tool_call():
    def after(*events):
        failed = call(CHAT, {}, stream(*events, {"error": {"message": "It broke."}}))
        failed.was_sent = True
        return seen(failed, call(CHAT, {}, completion())).tool_calls

    assert (after(delta()), after(delta(piece("a", "add", "{}")))) == ([], None)
