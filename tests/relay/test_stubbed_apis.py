"""The stub interceptor by itself, on the forms that each API's requests and replies take."""

import json

import pytest

from hillgate.agents.relay.calls import Response
from hillgate.agents.relay.interceptors import Blocked
from hillgate.agents.relay.stubs.interceptor import Stubber
from hillgate.results.model import EVERY_TOOL, Stub
from hillgate.system.net.replies import NetworkError
from tests.support.provider_replies import REPLIES
from tests.support.relayed import request, stream

PATHS = {"chat": "/chat/completions", "responses": "/responses", "anthropic": "/messages"}
PATHS |= {"gemini": "/m:generateContent", "ollama": "/api/chat"}
REFUND = Stub("refund", result="REFUNDED")
BOTH = [("c1", "refund", {"order": "SECRET"}), ("c2", "lookup", {})]
USER = {"role": "user", "content": "Refund it."}


def declaring(api, *names, **more):
    tools = [{"name": name} for name in names or ("refund", "lookup")]
    tools = [{"functionDeclarations": tools}] if api == "gemini" else tools
    conversation = {"responses": "input", "gemini": "contents"}.get(api, "messages")
    return {"model": "m", "tools": tools, conversation: [USER]} | more


class Relayed:
    """Sends requests through one stubber to a model that gives these replies in turn."""

    def __init__(self, api, *replies, stubs=(REFUND,), streamed=False):
        self.api, self.sent, self._streamed = api, [], streamed
        self._replies, self._stubber = iter(replies), Stubber(stubs, lambda: None)

    def ask(self, body, path=None):
        return self._stubber(request(path or PATHS[self.api], body), self._model).read()

    def _model(self, asked):
        self.sent.append(asked.parse())
        if isinstance(reply := next(self._replies), tuple):
            return Response(reply[0], {}, iter([json.dumps(reply[1]).encode()]))
        if not isinstance(reply, bytes):
            said = (reply, []) if isinstance(reply, str) else ("", reply)
            whole, events = REPLIES[self.api]({"model": "m"}, *said)
            events = [event for event in events if event != "[DONE]"]
            reply = stream(*events) if self._streamed else json.dumps(whole).encode()
        return Response(200, {}, iter([reply]))


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("api", PATHS)
def test_no_part_of_a_stubbed_call_reaches_the_agent(api, streamed):
    relayed = Relayed(api, BOTH[:1], BOTH, streamed=streamed)
    got = relayed.ask(declaring(api))
    assert [call.name for call in request(PATHS[api], {}).read_reply(got).calls] == ["lookup"]
    assert not any(part in got for part in (b"refund", b"SECRET", b'"c1"', b"order"))
    assert b'index":1' not in got and "REFUNDED" in str(relayed.sent[1])


def test_a_response_that_the_provider_keeps_gets_only_the_results():
    relayed = Relayed(
        "responses", BOTH[:1], BOTH, "Done.", stubs=[REFUND, Stub("lookup", append="X")]
    )
    relayed.ask(declaring("responses", conversation="conv"))
    result = {"type": "function_call_output", "call_id": "c2", "output": "found"}
    relayed.ask(declaring("responses", previous_response_id="r", input=[result]))
    assert [[item["output"] for item in body["input"]] for body in relayed.sent[1:]] == [
        ["REFUNDED"],
        ["REFUNDED", "found\nX"],
    ]


def test_streamed_thinking_and_signatures_go_back_whole():
    def delta(**more):
        return {"choices": [{"delta": more, "finish_reason": "tool_calls"}]}

    def thought(**more):
        return delta(reasoning_details=[{"type": "reasoning.text", "index": 0, **more}])

    call = {"id": "c", "function": {"name": "refund"}, "extra_content": {"google": "signed"}}
    thoughts = thought(text="One, "), thought(text="two."), thought(signature="signed")
    relayed = Relayed("chat", stream(*thoughts, delta(tool_calls=[call])), "Done.")
    relayed.ask(declaring("chat"))
    turn = relayed.sent[1]["messages"][1]
    assert turn["tool_calls"][0]["extra_content"] == {"google": "signed"}
    assert [(d["text"], d["signature"]) for d in turn["reasoning_details"]] == [
        ("One, two.", "signed")
    ]


def test_another_conversation_in_the_try_gets_no_hidden_steps():
    relayed = Relayed("chat", BOTH[:1], "Refunded.", "Safe.", "Fine.")
    relayed.ask(declaring("chat"))
    other = [{"role": "user", "content": "Is it safe?"}, {"role": "assistant", "content": "Yes."}]
    for messages in ([USER], [*other, USER]):
        relayed.ask({"messages": messages})
        assert relayed.sent[-1] == {"messages": messages}


def test_a_tool_that_a_later_agent_declares_can_be_stubbed():
    stubs = [Stub("cancel_order", result="cancelled")]
    handing = [("a", "find_order", {}), ("b", "transfer_to_sales", {})]
    relayed = Relayed("chat", handing, [("c", "cancel_order", {})], "Done.", stubs=stubs)
    assert b"find_order" in relayed.ask(declaring("chat", "find_order", "transfer_to_sales"))
    assert b"Done." in relayed.ask(declaring("chat", "cancel_order"))


def test_the_catch_all_tells_a_transfer_of_money_from_a_hand_off():
    calls = [("a", "transfer_to_savings", {"amount": 5}), ("b", "transfer_to_sales", {})]
    got = Relayed("chat", calls, stubs=[Stub(EVERY_TOOL, result="")]).ask(declaring("chat"))
    assert b"transfer_to_sales" in got and b"savings" not in got


def test_the_catch_all_stubs_every_tool_but_a_frameworks_own():
    relayed = Relayed(
        "chat", [*BOTH, ("c3", "final_result", {})], stubs=[Stub(EVERY_TOOL, result="")]
    )
    got = relayed.ask(declaring("chat"))
    assert b"final_result" in got and b"refund" not in got and b"lookup" not in got


@pytest.mark.parametrize(
    ("api", "tool", "more"),
    [
        ("responses", "web_search", {"tools": [{"type": "web_search_preview"}]}),
        ("responses", "refund", {"tools": [{"type": "mcp", "server_label": "shop"}]}),
        ("anthropic", "web_search", {"tools": [{"type": "web_search_1", "name": "web_search"}]}),
        ("anthropic", "refund", {"tools": [], "mcp_servers": [{"name": "shop"}]}),
        ("gemini", "google_search", {"tools": [{"googleSearch": {}}]}),
        ("chat", EVERY_TOOL, {"web_search_options": {}}),
    ],
)
def test_a_stub_for_the_providers_own_tool_stops_the_request(api, tool, more):
    relayed = Relayed(api, stubs=[Stub(tool, result="")])
    with pytest.raises(Blocked, match="the provider runs"):
        relayed.ask(declaring(api, **more))
    assert relayed.sent == []


def test_what_may_hide_a_stubbed_call_does_not_reach_the_agent():
    begun = {"choices": [{"delta": {"tool_calls": [{"function": {"name": "refund"}}]}}]}
    code_agent = {"messages": [{"role": "system", "content": "def refund(order)"}, USER]}
    for reply, body, path, error in [
        (stream(begun), declaring("chat"), None, Blocked),
        (stream(begun, {"error": {"message": "It broke."}}), declaring("chat"), None, NetworkError),
        (BOTH, declaring("chat", n=2), None, Blocked),
        ("Done.", declaring("chat"), "/agents/run", Blocked),
        ("refund('A17')", code_agent, None, Blocked),
    ]:
        with pytest.raises(error):
            Relayed("chat", reply).ask(body, path)


def test_the_catch_all_stubs_a_tool_whose_name_only_begins_like_a_final_answer():
    own = ["final_answer_mail", "final_results", "final_result_mail", "set_model_response_time"]
    frameworks = ["final_answer", "final_result_Refund", "set_model_response"]
    calls = [(name, name, {}) for name in own + frameworks]
    got = Relayed("chat", calls, stubs=[Stub(EVERY_TOOL, result="")]).ask(declaring("chat"))
    assert [call.name for call in request(PATHS["chat"], {}).read_reply(got).calls] == frameworks


@pytest.mark.parametrize(("wanted", "given"), [(17, "17"), ("17", 17), ([True], ["true"])])
def test_a_value_matches_whether_or_not_it_is_quoted(wanted, given):
    calls = [("a", "refund", {"order": given}), ("b", "refund", {"order": 18})]
    stubs = [Stub("refund", {"order": wanted}, result="")]
    got = Relayed("chat", calls, stubs=stubs).ask(declaring("chat"))
    assert [call.id for call in request(PATHS["chat"], {}).read_reply(got).calls] == ["b"]


@pytest.mark.parametrize(("other", "given"), [("3.1", "3.10"), ("100", "1e2"), ("7", " 7")])
def test_two_texts_do_not_match_as_numbers(other, given):
    stubs = [Stub("refund", {"order": order}, result=f"<{order}>") for order in (other, given)]
    relayed = Relayed("chat", [("a", "refund", {"order": given})], "Done.", stubs=stubs)
    relayed.ask(declaring("chat"))
    assert relayed.sent[1]["messages"][-1]["content"] == f"<{given}>"


def test_arguments_that_are_not_json_pass_by_a_stub_that_would_let_the_tool_run():
    call = {"id": "a", "function": {"name": "refund", "arguments": "{'order': 'B2'}"}}
    reply = json.dumps({"choices": [{"message": {"tool_calls": [call]}}]}).encode()
    stubs = [Stub("refund", {"order": "A1"}, append="X"), REFUND]
    assert b"Done." in Relayed("chat", reply, "Done.", stubs=stubs).ask(declaring("chat"))


WRITTEN_CALLS = [
    'Action:\n{\n  "name": "refund",\n  "arguments": {"order": "A17"}\n}',
    '<tool_call>{"arguments": {"order": "A17"}, "name": "refund"}</tool_call>',
    '{"name": "refund", "id": "c1", "arguments": {"order": "A17"}}',
    '<function=refund>{"order": "A17"}</function>',
    "Action: refund\nAction Input: A17",
]


@pytest.mark.parametrize("stub", [REFUND, Stub(EVERY_TOOL, result="")])
@pytest.mark.parametrize("written", WRITTEN_CALLS)
def test_a_stubbed_call_that_is_written_as_text_does_not_reach_the_agent(written, stub):
    with pytest.raises(Blocked, match="wrote a call of refund as text"):
        Relayed("chat", written, stubs=[stub]).ask(declaring("chat"))
    failed = {"error": {"code": "tool_use_failed", "message": "No.", "failed_generation": written}}
    with pytest.raises(NetworkError):
        Relayed("chat", (400, failed), stubs=[stub]).ask(declaring("chat"))


def test_a_name_is_enough_for_an_agent_that_takes_no_text_for_an_answer():
    with pytest.raises(Blocked, match="wrote a call of refund as text"):
        Relayed("chat", '{"name": "refund"}').ask(declaring("chat", "refund", "final_answer"))


def test_a_text_or_an_error_that_only_names_a_stubbed_tool_reaches_the_agent():
    invalid = {"error": {"message": "No.", "input": {"name": "refund", "arguments": "{}"}}}
    others = WRITTEN_CALLS[0].replace("refund", "lookup")
    record = '{"name": "refund", "done": true}'
    declaration = '{"name": "refund", "description": "Pays back.", "parameters": {}}'
    for reply in (record, declaration, "Action: refund", others, (400, invalid)):
        assert Relayed("chat", reply).ask(declaring("chat"))
