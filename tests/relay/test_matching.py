"""Which requests count as the same, and how they are edited."""

import pytest

from hillgate.agents.relay import keys, routes
from hillgate.agents.relay.edits import edited
from hillgate.agents.relay.matching import identify
from hillgate.agents.relay.playback import RequestEdit
from tests.support.relayed import request

CHAT = "/chat/completions"
HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hello."}]}


def key(body=HELLO, path=CHAT, ignore=(), **more):
    return identify(request(path, body, **more), ignore).key


def conversation(api, ids=("a", "b"), answered=None, result="sunny"):
    """Two calls and their results, as a path and a body."""
    calls = list(zip(ids, ("get_weather", "get_time"), strict=True))
    results = list(zip(answered or ids, (result, "noon"), strict=True))
    system, tools = "Be brief.\nBe kind.", [{"name": name} for _, name in calls]
    if api == "chat":
        asks = [{"id": id, "function": {"name": name}} for id, name in calls]
        messages = [{"role": "system", "content": system}, {"tool_calls": asks}]
        messages += [{"role": "tool", "tool_call_id": id, "content": r} for id, r in results]
        tools = [{"type": "function", "function": tool} for tool in tools]
        return CHAT, {"model": "m", "messages": messages, "tools": tools, "tool_choice": "auto"}
    if api == "responses":
        items = [{"type": "function_call", "call_id": id, "name": name} for id, name in calls]
        items += [{"type": "function_call_output", "call_id": id, "output": r} for id, r in results]
        return "/responses", {"model": "m", "instructions": system, "input": items, "tools": tools}
    if api == "anthropic":
        blocks = [{"type": "tool_use", "id": id, "name": name} for id, name in calls]
        blocks += [{"type": "tool_result", "tool_use_id": id, "content": r} for id, r in results]
        body = {"model": "m", "system": [{"text": system}], "messages": [{"content": blocks}]}
        return "/messages", body | {"tools": tools}
    parts = [{"functionCall": {"id": id, "name": name}} for id, name in calls]
    parts += [
        {"functionResponse": {"id": id, "name": name, "response": {"result": r}}}
        for (id, r), (_, name) in zip(results, calls, strict=True)
    ]
    body = {"systemInstruction": {"parts": [{"text": system}]}, "contents": [{"parts": parts}]}
    return "/models/m:generateContent", body | {"tools": [{"functionDeclarations": tools}]}


def key_of(*args, **named):
    path, body = conversation(*args, **named)
    return key(body, path)


every_api = pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "gemini"])


@every_api
def test_ids_are_numbered_but_keep_their_pairing(api):
    assert key_of(api) == key_of(api, ids=("x", "y"))
    assert key_of(api) != key_of(api, answered=("b", "a"))


def test_requests_have_the_keys_under_which_releases_stored_their_replies():
    assert list(map(key_of, ["chat", "responses", "anthropic", "gemini"])) == [
        "d4165c273fab7936c7680265a46c59c1",
        "0996edd9a60bddc8d23c623ae5f6c765",
        "0eb8eb4d75a64efa50388e3ddfeb71aa",
        "56f6a6e73a562c5521c78617c8dd750b",
    ]


@every_api
def test_an_id_in_a_tools_result_is_content(api):
    assert key_of(api, result={"id": "a"}) != key_of(api, ids=("x", "y"), result={"id": "x"})


def test_ids_of_what_the_provider_holds_are_not_numbered():
    def following(response, call):
        answer = {"type": "function_call_output", "call_id": call, "output": "sunny"}
        return key({"previous_response_id": response, "input": [answer]}, "/responses")

    assert len({following("r1", "a"), following("r2", "a"), following("r1", "b")}) == 3


def test_key_order_matters_only_among_a_schemas_properties():
    assert key(dict(reversed(HELLO.items()))) == key()
    first, second = ({"properties": dict.fromkeys(names)} for names in ("ab", "ba"))
    assert key(HELLO | {"schema": first}) != key(HELLO | {"schema": second})


@pytest.mark.parametrize(
    "change",
    [
        {"body": HELLO | {"temperature": 0}},
        {"body": HELLO | {"stream": True}},
        {"upstream": "http://127.0.0.1:10/v1"},
        {"path": "/deployments/other" + CHAT},
        {"query": "api-version=2"},
        {"headers": {"anthropic-beta": "thinking"}},
        {"headers": {"x-gateway-route": "cheap"}},
        {"headers": {"x-portkey-provider": "other"}},
        {"headers": {"x-max-tokens": "5"}},
        {"ignore": ["absent"]},
    ],
)
def test_whatever_may_change_the_answer_is_a_miss(change):
    assert key(**change) != key()


def test_keys_and_client_details_are_neither_matched_nor_kept():
    headers = {"authorization": "Bearer hush", "x-api-key": "hush", "x-stainless-retry-count": "1"}
    made = request(CHAT, HELLO, headers, "http://me:hush@127.0.0.1:9/v1", "key=hush")
    assert identify(made, ()) == identify(request(CHAT, HELLO), ())
    assert "hush" not in str(identify(request(CHAT, HELLO, {"x-gateway": "hush"}), ()))
    assert "hush" not in str(identify(request(CHAT, HELLO, query="code=hush"), ()))
    gateway = "http://127.0.0.1:9/v1/" + "hush" * 6
    assert "hush" not in str(identify(request(CHAT, HELLO, upstream=gateway), ()))


def test_an_ignored_pattern_hides_only_its_own_text():
    def dated(text):
        return key({"messages": [{"role": "system", "content": text}]}, ignore=[r"\d{4}-\d\d"])

    assert dated("It is 2031-01.") == dated("It is 2031-02.") != dated("It was 2031-02.")


@every_api
def test_an_edit_reaches_the_prompt_the_tools_the_results_and_the_model(api):
    made = request(*conversation(api))
    edit = RequestEdit(
        lambda text: text.replace("\nBe kind.", ""), {"get_time"}, {"get_weather"}, "cheap"
    )
    before, after = identify(made, ()), identify(edited(made, edit, {}), ())
    assert (before.setup.system, after.setup.system) == ("Be brief.\nBe kind.", "Be brief.")
    assert (before.setup.model, after.setup.model) == ("m", "cheap")
    assert (before.setup.tool_names, after.setup.tool_names) == (
        ["get_weather", "get_time"],
        ["get_weather"],
    )
    assert "sunny" not in str(after.messages) and "noon" in str(after.messages)
    assert edited(made, RequestEdit(str, {"other"}, {"other"}, "m"), {}) is made
    bare = edited(made, RequestEdit(dropped_tools={"get_time", "get_weather"}), {}).parse()
    assert not bare.keys() & {"tools", "tool_choice"}


@pytest.mark.parametrize(
    ("upstream", "path", "expected"),
    [
        ("http://a", "/v1/messages", "http://a/v1/messages"),
        ("http://a", "/messages", "http://a/v1/messages"),
        ("http://a/v1/", "/v1/messages", "http://a/v1/messages"),
        ("http://a/gateway?v=1", "/messages", "http://a/gateway/messages?v=1"),
        ("http://a", "//b/messages", "http://a//b/messages"),
    ],
)
def test_anthropics_base_url_may_have_v1_or_not(upstream, path, expected):
    assert routes.target("ANTHROPIC_BASE_URL", upstream, path, "") == expected


def test_only_keys_that_the_base_had_get_a_placeholder():
    environ = {"GEMINI_API_KEY": "", "OPENAI_API_KEY": "real"}
    recorded = {"OPENAI_API_KEY", "ROUTER_KEY", "PATH"}
    assert keys.placeholders(recorded, environ).keys() == {"ROUTER_KEY"}
    assert keys.placeholders((), environ).keys() == {"GEMINI_API_KEY"}
