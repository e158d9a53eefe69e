"""The relay as an HTTP server."""

import gzip
import threading
from contextlib import closing

import pytest
import requests

from hillgate.agents.relay.server import Relay
from hillgate.system.net.client import HttpClient
from tests.support.model_server import Raw
from tests.support.provider import KEY

AUTH = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture
def url(provider, tmp_path):
    http = HttpClient({})
    with closing(http), closing(Relay(provider.environ(), tmp_path, http, 30, 1)) as relay:
        address = relay.new_address()
        yield address.variables()["OPENAI_BASE_URL"]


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
    root, token, variable = url.rsplit("/", 2)
    for wrong in (f"{root}/{token[::-1]}/{variable}", f"{root}/{token}/OTHER", f"{root}/v1"):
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
