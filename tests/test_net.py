import contextlib
import socket
import threading

import pytest

from hillgate.net import client as net
from hillgate.plumbing import limits
from tests.support.model_server import ModelServer, Raw


def post(*replies):
    with ModelServer(replies) as server:
        return net.HttpClient({}).post_json(server.url + "/chat/completions", {}, {}, 60)


def retry_after(header):
    return net.HttpReply(429, {"retry-after": header}, b"").retry_after


def test_a_cookie_is_not_sent_back():
    client = net.HttpClient({})
    with ModelServer([Raw(headers={"Set-Cookie": "session=1"})]) as server:
        for _ in range(2):
            client.post_json(server.url + "/chat/completions", {}, {}, 60)
    assert "Cookie" not in server.requests[1].headers


def test_text_is_utf8():
    assert post(Raw(body="é", headers={"Content-Type": "text/event-stream"})).text == "é"


def test_a_redirect_is_not_followed():
    reply = post(Raw(307, headers={"Location": "/v1/chat/completions"}), "followed")
    assert (reply.status, reply.ok, reply.transient) == (307, False, False)


def test_a_huge_reply_is_refused():
    with pytest.raises(net.NetworkError, match="limit of 16 MiB"):
        post(Raw(body="x" * (limits.HTTP_REPLY_BYTES + 1)))


def test_a_refused_connection_does_not_show_the_url():
    with socket.socket() as deaf, pytest.raises(net.NetworkError) as caught:
        deaf.bind(("127.0.0.1", 0))
        net.HttpClient({}).post_json(
            f"http://127.0.0.1:{deaf.getsockname()[1]}/?key=hidden", {}, {}, 5
        )
    assert "hidden" not in str(caught.value)


def test_a_dripping_server_meets_the_deadline():
    done = threading.Event()

    def drip(server):
        with contextlib.suppress(OSError), server.accept()[0] as client:
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n")
            while not done.wait(0.02):
                client.sendall(b"x")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=drip, args=(server,), daemon=True).start()
        with pytest.raises(net.NetworkError, match="timed out"):
            net.HttpClient({}).post_json(f"http://127.0.0.1:{server.getsockname()[1]}", {}, {}, 0.3)
        done.set()


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("-1", 0), ("", 0), ("soon", 0), ("nan", 0), ("Sat, 01 Jan 2000 00:00:00 GMT", 0)],
)
def test_retry_after(header, seconds):
    assert retry_after(header) == seconds


def test_retry_after_may_be_a_date():
    assert retry_after("Fri, 01 Jan 2100 00:00:00 GMT") > 0


def test_netrc_does_not_replace_a_key(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with ModelServer(["Hi"]) as server:
        net.HttpClient({}).post_json(
            server.url + "/chat/completions", {}, {"Authorization": "Bearer key"}, 60
        )
    assert server.requests[0].headers["Authorization"] == "Bearer key"
