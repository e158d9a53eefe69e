import contextlib
import gzip
import socket
import ssl
import subprocess
import threading

import pytest

from hillgate.system import limits
from hillgate.system.net import connections, providers
from hillgate.system.net.client import HttpClient
from hillgate.system.net.pacing import Patience
from hillgate.system.net.replies import NetworkError
from tests.support.model_server import ModelServer, Raw, failure

PATIENCE = Patience(60)


def post_to(url, client=None, headers=None, seconds=60):
    client = client or HttpClient({})
    return client.post_json(url + "/chat/completions", {}, headers or {}, seconds, PATIENCE)


def post(*replies):
    with ModelServer(replies) as server:
        return post_to(server.url)


@contextlib.contextmanager
def one_connection(serve):
    """A server that accepts once, and hands the socket to `serve`."""

    def accept():
        with contextlib.suppress(OSError), server.accept()[0] as client:
            serve(client)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=accept, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}"


def read_request(client):
    received = b""
    while not received.endswith(b"{}"):
        received += client.recv(4096)


def test_a_cookie_is_not_sent_back():
    client = HttpClient({})
    with ModelServer([Raw(headers={"Set-Cookie": "session=1"})]) as server:
        post_to(server.url, client)
        post_to(server.url, client)
    assert "Cookie" not in server.requests[1].headers


def test_text_is_utf8():
    assert post(Raw(body="é", headers={"Content-Type": "text/event-stream"})).text == "é"


def test_a_redirect_is_not_followed():
    assert post(Raw(307, headers={"Location": "/v1/chat/completions"}), "followed").status == 307


def test_a_huge_reply_is_refused():
    with pytest.raises(NetworkError, match="limit of 16 MiB"):
        post(Raw(body="x" * (limits.HTTP_REPLY_BYTES + 1)))


def test_a_reply_that_breaks_off_is_none():
    with pytest.raises(NetworkError, match="dropped"):
        post(Raw(body="half", headers={"Content-Length": 8}))


def test_a_refused_connection_does_not_show_the_url():
    with socket.socket() as deaf, pytest.raises(NetworkError) as caught:
        deaf.bind(("127.0.0.1", 0))
        post_to(f"http://127.0.0.1:{deaf.getsockname()[1]}/?key=hidden")
    assert "hidden" not in str(caught.value)


@pytest.mark.parametrize("start", [b"Content-Length: 99999\r\n\r\n", b"X-Header: "])
def test_a_dripping_server_meets_the_deadline(start):
    done = threading.Event()

    def drip(client):
        client.sendall(b"HTTP/1.1 200 OK\r\n" + start)
        while not done.wait(0.02):
            client.sendall(b"x")

    with one_connection(drip) as url, pytest.raises(NetworkError, match="timed out"):
        post_to(url, seconds=0.3)
    done.set()


def test_a_connection_is_kept_and_its_replies_are_unpacked(monkeypatch):
    monkeypatch.setattr(connections, "LONGEST_IDLE_SECONDS", 60)

    def serve(client):
        for body in map(gzip.compress, (b"one", b"two")):
            read_request(client)
            head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n"
            client.sendall(head % len(body) + body)

    client = HttpClient({})
    with one_connection(serve) as url:
        assert [post_to(url, client).text for _ in range(2)] == ["one", "two"]


def test_a_connection_that_the_server_may_be_closing_is_not_used_again(monkeypatch):
    monkeypatch.setattr(connections, "LONGEST_IDLE_SECONDS", 0)
    later = []

    def serve(client):
        read_request(client)
        client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
        later.append(client.recv(4096))

    client = HttpClient({})
    with one_connection(serve) as url:
        post_to(url, client)
        with pytest.raises(NetworkError):
            post_to(url, client, seconds=0.2)
    assert not any(later)


def test_a_stream_is_passed_on_as_it_arrives():
    seen = threading.Event()

    def serve(client):
        read_request(client)
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\nfirst")
        seen.wait()
        client.sendall(b"second")

    with (
        one_connection(serve) as url,
        HttpClient({}).stream("POST", url, {}, b"{}", 60, PATIENCE) as reply,
    ):
        assert next(reply.chunks) == b"first"
        seen.set()
        assert list(reply.chunks) == [b"second"]


@pytest.mark.parametrize("first", [failure(503), Raw(200, '\n {"error": {"code": 429}}')])
@pytest.mark.parametrize(("last", "status"), [("Said", 200), (failure(429, "Said"), 429)])
def test_a_stream_waits_for_a_busy_server_and_then_passes_on_what_it_says(first, last, status):
    with ModelServer([first, last]) as server:
        url = server.url + "/chat/completions"
        with HttpClient({}).stream("POST", url, {}, b"{}", 60, Patience(0.3)) as reply:
            assert (reply.status, b"Said" in b"".join(reply.chunks)) == (status, True)


def test_netrc_does_not_replace_a_key(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with ModelServer(["Hi"]) as server:
        post_to(server.url, headers={"Authorization": "Bearer key"})
    assert server.requests[0].headers["Authorization"] == "Bearer key"


def test_a_private_authority_is_trusted_once_it_is_named(tmp_path):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = "-keyout key.pem -out ca.pem -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{make} {files}".split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    with ModelServer(["Hi"], tls=tls) as server:
        for variable in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
            assert (
                post_to(server.url, HttpClient({variable: str(tmp_path / "ca.pem")})).status == 200
            )
        with pytest.raises(NetworkError, match=r"self.signed.*set SSL_CERT_FILE"):
            post_to(server.url, HttpClient({"SSL_CERT_FILE": str(tmp_path / "absent.pem")}))


@pytest.mark.parametrize(
    ("base", "query", "key", "has_own_header"),
    [
        ("https://r.example/openai/v1", "", "k", True),
        ("https://r.example/openai/deployments/d", "?api-version=2024-10-21", "k", True),
        ("https://r.example/openai/deployments/d?api-version=1", "?api-version=1", "k", True),
        ("https://r.example/openai/v1", "", "eyJ.entra.token", False),
        ("https://r.example/v1beta/openai", "", "k", False),
    ],
)
def test_azure_gets_its_version_and_key_header(base, query, key, has_own_header):
    assert providers.address(base, "/embeddings") == f"{base.split('?')[0]}/embeddings{query}"
    assert providers.key_headers(base, key).get("api-key") == (key if has_own_header else None)
