"""A caller's own interceptors, and what a capture says about whether a try measured the agent."""

import json
import threading

import pytest

from hillgate.agents.relay.calls import Response
from hillgate.agents.relay.interceptors import Blocked
from hillgate.agents.relay.known_tools import KnownTools
from tests.support.captured import AGENT, APOLOGISING, RETRYING, in_turn, rewritten
from tests.support.model_server import Raw, failure
from tests.support.provider import KEY, forecaster
from tests.support.provider_replies import REPLIES
from tests.support.relayed import request


def test_a_guard_can_hold_a_reply_back(start, suite):
    def no_tools(request, send):
        response = send(request)
        body = response.read()
        if request.read_reply(body).calls:
            raise Blocked("It called a tool.")
        return response.with_body(body)

    one_try = start(APOLOGISING | {"return SKIES[city]": "open('ran', 'w')"})
    assert one_try("Hi!", guards=(no_tools,)).replies[0].output == "Hello there!"
    held = one_try(guards=(no_tools,))
    assert (held.error, held.capture.sent.calls) == ("It called a tool.", 1)
    assert not (suite.root / "ran").exists()


def test_no_reply_that_may_hide_an_unknown_call_passes_the_list_of_known_tools():
    written = {"choices": [{"message": {"content": '{"name": "wipe", "arguments": {}}'}}]}
    # The calls of a response in the background come later, in a request that is not read.
    for path, reply in (("/chat/completions", written), ("/responses", {"status": "queued"})):
        response = Response(200, {}, iter([json.dumps(reply).encode()]))
        with pytest.raises(Blocked):
            KnownTools({"search"}, False)(
                request(path, {"tools": [{"name": "wipe"}]}), lambda _, sent=response: sent
            )


def test_every_try_has_the_hashes_that_a_recording_has(start):
    one_try = start()
    recording = one_try(records=True).capture.recording
    for capture in (one_try().capture, one_try(recording=recording).capture):
        assert capture.requests == tuple(call.key for call in recording.calls)
        assert capture.replies == tuple(call.gist for call in recording.calls)
        assert (len(capture.requests), capture.refused, capture.cached) == (2, None, False)


def hang_up(question):
    raise OSError


def in_a_stream(question):
    return Raw(body=[b'data: {"error": {"message": "It broke."}}\n\n'])


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (lambda question: failure(400, f"{KEY} is too long."), "HTTP 400: [REDACTED] is too long."),
        (lambda question: failure(500, "Down."), "HTTP 500: Down."),
        (hang_up, "the connection was refused or dropped"),
        (in_a_stream, "It broke."),
    ],
)
def test_a_refusal_is_an_error_whatever_the_agent_then_says(start, provider, script, reason):
    provider.script = in_turn(script)
    trace = start(APOLOGISING)("Hi!", "Hi again!")
    assert reason in trace.error and not trace.replies
    assert (trace.capture.refused, len(trace.capture.requests)) == (reason, 0)


# It hangs up on its first request, once the provider has that.
GIVING_UP = {
    "def get_weather": """
def post(path, body, usual=post):
    if os.path.exists("asked"):
        return usual(path, body)
    url = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"] + path)
    asking = __import__("http.client").client.HTTPConnection(url.netloc)
    asking.request("POST", url.path, json.dumps(body), {"Authorization": f"Bearer {KEY}"})
    while not os.path.exists("asked"):
        time.sleep(0.01)
    asking.close()
    raise TimeoutError

def get_weather"""
}


def test_a_retry_that_succeeds_is_no_refusal_and_adds_no_call(start, provider, suite):
    retried = threading.Event()

    def late(question):
        (suite.root / "asked").touch()
        assert retried.wait(60)
        return forecaster(question)

    one_try = start(RETRYING, rewritten(AGENT, GIVING_UP))
    for scripts in (
        [late, lambda question: retried.set() or forecaster(question)],
        [lambda question: failure(500)],
        [hang_up],
    ):
        provider.script = in_turn(*scripts)
        trace = one_try()
        assert (trace.capture.refused, len(trace.capture.requests)) == (None, 2)
        assert [call.name for call in trace.replies[0].tool_calls] == ["get_weather"]


def test_a_provider_that_never_answers_has_refused(start, provider, suite):
    ended = threading.Event()
    provider.script = lambda question: (suite.root / "asked").touch() or (ended.wait(60) and "Hi!")
    assert "gave up waiting" in start(APOLOGISING | GIVING_UP)().capture.refused
    ended.set()


def greeting(id, headers=None):
    body = REPLIES["chat"]({"model": "large"}, "Hello!", [])[0] | {"id": id}
    return lambda question: Raw(body=body, headers=headers or {})


def test_a_gateway_says_that_a_reply_is_from_its_cache(start, provider):
    one_try = start()
    for name, value, cached in [
        ("x-litellm-cache-key", "f00", True),
        ("CF-AIG-Cache-Status", "HIT", True),
        ("Helicone-Cache", "HIT", True),
        ("x-portkey-cache-status", "SEMANTIC HIT", True),
        ("x-portkey-cache-status", "MISS", False),
        ("cf-cache-status", "DYNAMIC", False),
    ]:
        provider.script = greeting("same", {name: value})
        assert one_try("Hi!").capture.cached is cached, name


def test_an_id_that_comes_again_is_a_copy_unless_the_server_has_only_one(start, provider):
    here, control = start(), start()
    provider.script = in_turn(*map(greeting, "aaba"))
    tries = [here("Hi!"), here("Hi!"), here("Hello!"), control("Hi!")]
    assert [trace.capture.cached for trace in tries] == [False, False, False, True]
