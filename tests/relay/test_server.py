"""The relay as an HTTP server."""

import gzip
import itertools
import json
import random
import threading
from contextlib import closing

import pytest
import requests

from hillgate.agents.relay.attempt import RelayedAttempt
from hillgate.agents.relay.playback import Playback
from hillgate.agents.relay.server import Relay
from hillgate.system.net.client import HttpClient
from tests.support.model_server import Raw
from tests.support.provider import KEY
from tests.support.provider_replies import REPLIES
from tests.support.relayed import plain_terms

USAGE = {"include_usage": True}
AUTH = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture
def address(provider, tmp_path):
    http = HttpClient({})
    with closing(http), closing(Relay(provider.environ(), tmp_path, http, 30, 1)) as relay:
        yield relay.new_address()


@pytest.fixture
def url(address):
    return address.variables()["OPENAI_BASE_URL"]


def test_a_stream_passes_through_as_it_arrives(provider, url):
    first_was_read = threading.Event()

    def events():
        yield b"data: 1\n\n"
        yield b"data: 2\n\n" if first_was_read.wait(20) else b"held back"

    provider.script = lambda question: Raw(body=events())
    chunks = requests.post(f"{url}/responses", json={}, headers=AUTH, stream=True).iter_content(
        None
    )
    assert next(chunks) == b"data: 1\n\n"
    first_was_read.set()
    assert list(chunks) == [b"data: 2\n\n"]


@pytest.mark.parametrize("body", [b"\xff raw", iter([b"\xff", b" raw"])])
def test_any_other_request_and_its_reply_pass_untouched(provider, url, body):
    headers = {"X-Left": "2", "Content-Encoding": "gzip"}
    provider.script = lambda question: Raw(418, [gzip.compress(b"\x00 tea")], headers)
    reply = requests.delete(f"{url}/files/a%2Fb?x=1", data=body, headers=AUTH | {"X-Own": "1"})
    [asked] = provider.questions
    assert (asked.path, asked.headers["x-own"]) == ("/v1/files/a%2Fb?x=1", "1")
    assert asked.raw == b"\xff raw"
    assert (reply.status_code, reply.content, reply.headers["x-left"]) == (418, b"\x00 tea", "2")


def test_only_a_path_that_was_handed_out_is_served(provider, url):
    token = url.split("/")[3]
    for wrong in (url.replace(token, token[::-1]), url.replace("OPENAI_BASE", "OTHER"), url[:30]):
        assert requests.post(f"{wrong}/responses", json={}, headers=AUTH).status_code == 404
    assert provider.questions == []


def test_a_reply_that_breaks_off_is_not_passed_on_as_whole(provider, url):
    def breaking():
        yield b"data: 1\n\n"
        raise OSError

    provider.script = lambda question: Raw(body=breaking())
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        requests.post(f"{url}/responses", json={}, headers=AUTH)


def test_a_provider_that_hangs_up_is_named_as_the_cause(provider, url):
    def hang_up(question):
        raise OSError

    provider.script = hang_up
    reply = requests.post(f"{url}/responses", json={}, headers=AUTH)
    assert reply.status_code == 502 and "the provider gave no reply" in reply.text


PATHS = {
    "chat": "/chat/completions",
    "responses": "/responses",
    "anthropic": "/messages",
    "gemini": "/../v1beta/models/m:streamGenerateContent",
    "ollama": "/../api/chat",
}


def cut_at_random(body, dice):
    places = sorted(dice.sample(range(1, len(body)), dice.choice([1, 5, 40])))
    return [body[start:end] for start, end in itertools.pairwise([0, *places, len(body)])]


@pytest.mark.parametrize("api", PATHS)
def test_however_a_reply_is_cut_the_agent_gets_its_bytes_and_the_relay_reads_the_same(
    api, provider, address, url
):
    dice = random.Random(api)
    asked = [("a", "add", {"x": "Tromsø \u2028 ☃"}), ("b", "neg", {})]
    forms = itertools.product([("Snø ☃ i dag", []), ("", asked)], ["whole", "\n", "\r\n", "\r"])
    for (text, calls), form in list(forms) * 3:
        whole, events = REPLIES[api]({"model": "m", "stream_options": USAGE}, text, calls)
        texts = [e if e == "[DONE]" else json.dumps(e, ensure_ascii=False) for e in events]
        body = "".join(f": note{form}data: {each}{form}{form}" for each in texts)
        if form == "whole" or api == "ollama":
            body = json.dumps(whole, ensure_ascii=False) if form == "whole" else "\n".join(texts)
        chunks = cut_at_random(body.encode(), dice)
        provider.script = lambda question, chunks=chunks: Raw(body=chunks)
        with address.serving(attempt := RelayedAttempt(Playback(), plain_terms())):
            got = requests.post(url + PATHS[api], json={}, headers=AUTH).content
        [call], _ = attempt.log.end_turn()
        assert got == body.encode()
        assert [(c.name, c.args) for c in call.reply.calls] == [c[1:] for c in calls]
        assert (call.reply.text, call.reply.tokens.input, call.reply.tokens.output) == (
            text,
            100,
            20,
        )


OVERLOADED = b'data: {"type": "error", "error": {"type": "overloaded_error"}}\n\n'
STARTED = b'event: ping\ndata: {}\n\ndata: {"type": "message_start"}\n\n'
SAID = b'data: {"type": "content_block_start"}\n\n'


@pytest.mark.parametrize(
    "busy",
    [
        OVERLOADED,
        STARTED + OVERLOADED,
        b': PROCESSING\r\rdata: {"error": {"code": 429}}\r\r',
        b'data: {"type":"response.failed","response": {"error": {"code": "rate_limit_exceeded"}}}',
        b' \n [{"error": {"code": 503, "message": "The model is overloaded."}}]',
    ],
)
def test_an_overload_that_opens_a_200_is_waited_out(provider, url, busy):
    bodies = iter([[bytes([byte]) for byte in busy], [SAID]])
    provider.script = lambda question: Raw(body=next(bodies), headers={"retry-after-ms": "1"})
    assert requests.post(f"{url}/messages", json={}, headers=AUTH).content == SAID


def test_an_overload_after_some_output_is_passed_on(provider, url):
    provider.script = lambda question: Raw(body=[SAID + OVERLOADED])
    assert requests.post(f"{url}/messages", json={}, headers=AUTH).content == SAID + OVERLOADED
    assert len(provider.questions) == 1


def test_a_preamble_is_not_held_for_long(provider, url):
    was_read = threading.Event()

    def events():
        yield STARTED
        yield SAID if was_read.wait(20) else b"held back"

    provider.script = lambda question: Raw(body=events())
    chunks = requests.post(f"{url}/messages", json={}, headers=AUTH, stream=True).iter_content(None)
    assert next(chunks) == STARTED
    was_read.set()
    assert list(chunks) == [SAID]
