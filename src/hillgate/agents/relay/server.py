"""The server on loopback that an agent's SDK takes for its provider."""

import contextlib
import re
import secrets
import socket
import threading
import weakref
from collections.abc import Iterable, Mapping
from functools import partial
from http.server import BaseHTTPRequestHandler
from itertools import chain
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any

import msgspec

from hillgate.agents.relay import keys, routes
from hillgate.agents.relay.addresses import RelayAddress
from hillgate.agents.relay.attempt import RelayedAttempt
from hillgate.agents.relay.calls import Caller, ModelRequest, Response
from hillgate.agents.relay.interceptors import Blocked, Interceptor, chained
from hillgate.agents.relay.metering import Meter
from hillgate.system import limits
from hillgate.system.errors import HillgateError
from hillgate.system.net.client import HttpClient
from hillgate.system.net.ledger import Account
from hillgate.system.net.pacing import Patience
from hillgate.system.net.replies import Cancelled, NetworkError

# What follows the variable's name is the upstream's host, and then the path.
_PATH = re.compile(r"/(?P<token>\w+)/(?P<variable>\w+)/[^/]+(?P<path>.*)")
_NO_AGENT = "this address belongs to no running agent"
# These describe one connection or one encoding of a body, and each side has its own.
_NOT_PASSED_ON = {
    *("connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "trailer"),
    *("transfer-encoding", "content-length", "host", "expect", "upgrade", "accept-encoding"),
}


class Relay(ThreadingTCPServer):
    """`environ` and `folder` are the agent's. The former names the upstreams."""

    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(
        self,
        environ: Mapping[str, str],
        folder: Path,
        http: HttpClient,
        silence: float,
        patience: float,
    ) -> None:
        self.routes = routes.Routes(environ, routes.read_dotenv(folder))
        self.http, self.silence, self.patience = http, silence, patience
        # A process's relay path stops working once its owner drops the address.
        self.addresses = weakref.WeakValueDictionary[str, RelayAddress]()
        self._connections: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        try:
            super().__init__((routes.HOST, 0), _Handler)
        except OSError as error:
            raise HillgateError(
                f"capture cannot listen on {routes.HOST}: {error.strerror}. "
                "Bring up the loopback interface, or turn capture and replay off."
            ) from None
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def new_address(self) -> RelayAddress:
        token = secrets.token_hex(16)
        url = f"http://{routes.HOST}:{self.server_address[1]}/{token}"
        address = self.addresses[token] = RelayAddress(url, self.routes)
        return address

    def forward(self, attempt: RelayedAttempt | None, request: ModelRequest) -> Response:
        """Sends a request to its provider, and waits for as long as that is busy."""
        waits: list[float] = []

        def waited(seconds: float) -> None:
            if (attempt and attempt.has_ended) or request.caller.has_hung_up():
                raise Cancelled
            if attempt:
                attempt.log.hold(seconds)
            waits.append(seconds)

        url = routes.target(request.variable, request.upstream, request.path, request.query)
        patience = Patience(self.patience, waited)
        reply = request.caller.cleanup.enter_context(
            self.http.stream(
                request.method, url, request.headers, request.body, self.silence, patience
            )
        )
        headers = _end_to_end(reply.headers.items())
        # The body arrives decoded, so an encoded one's length no longer holds.
        is_plain = not headers.pop("content-encoding", None)
        if is_plain and "content-length" in reply.headers:
            headers["content-length"] = reply.headers["content-length"]
        return Response(reply.status, headers, reply.chunks, waited=sum(waits))

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self._connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self._connections.add(request)
        return True


class _Handler(BaseHTTPRequestHandler):
    server: Relay
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    # Headers wait for the first of the body, since an SDK has no use for them before.
    wbufsize = 64 * 1024

    def handle(self) -> None:
        # An agent may hang up at any moment.
        with contextlib.suppress(OSError):
            super().handle()

    def finish(self) -> None:
        with contextlib.suppress(OSError):
            super().finish()

    def handle_expect_100(self) -> bool:
        super().handle_expect_100()
        self.wfile.flush()
        return True

    def log_message(self, format: str, *args: Any) -> None:
        """A request's line holds its process's path, and may hold a key."""

    def _relay(self) -> None:
        path, _, query = self.path.partition("?")
        parts = _PATH.fullmatch(path)
        if not (parts and (address := self.server.addresses.get(parts["token"]))):
            return self._refuse(404, _NO_AGENT)
        if "websocket" in self.headers.get("upgrade", "").lower():
            return self._refuse(400, "it cannot carry a WebSocket; use HTTP, or turn capture off")
        try:
            body = self._read_body()
        except ValueError:
            limit = limits.RELAYED_REQUEST_BYTES // limits.MIB
            return self._refuse(400, f"the request is malformed, or larger than {limit} MiB")
        headers = _end_to_end(self.headers.items())
        caller, attempt = Caller(self._has_hung_up, address.is_starting()), address.attempt
        try:
            held = keys.keys_in(headers, query).values()
            route = self.server.routes.resolve(
                parts["variable"], parts["path"], held, headers, body
            )
            if not route:
                return self._refuse(404, _NO_AGENT)
            with caller.cleanup:
                request = ModelRequest(self.command, *route, query, headers, body, caller)
                return self._answer(request, attempt, address.guards)
        except Blocked as error:
            if attempt:
                attempt.block(error)
            caller.was_answered = True
            self._refuse(401 if error.kind == "no_key" else 400, error.reason.rstrip("."))
        except NetworkError as error:
            self.close_connection = True
            if not (caller.was_answered or self._has_hung_up()):
                caller.was_answered = True
                self._refuse(502, f"the provider gave no reply: {error}")

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _relay

    def _answer(
        self, request: ModelRequest, attempt: RelayedAttempt | None, guards: list[Interceptor]
    ) -> None:
        provider = partial(self.server.forward, attempt)
        # A worker may also call between two attempts, which belongs to neither.
        between = [*guards, keys.require_key, Meter(Account(self.server.http.ledger)).live]
        response = (
            attempt.send(request, provider) if attempt else chained(between, provider)(request)
        )
        first = next(response.chunks, b"")
        if self._has_hung_up():
            raise Cancelled
        request.caller.was_answered = True
        self._send(response.status, response.headers, chain([first], response.chunks))

    def _has_hung_up(self) -> bool:
        try:
            return not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def _send(self, status: int, headers: Mapping[str, str], chunks: Iterable[bytes]) -> None:
        has_body = self.command != "HEAD" and status not in (204, 304)
        is_chunked = has_body and "content-length" not in headers
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, " ".join(value.splitlines()))
        if is_chunked:
            self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in filter(None, chunks) if has_body else ():
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if is_chunked else chunk)
            self.wfile.flush()
        self.wfile.write(b"0\r\n\r\n" * is_chunked)

    def _refuse(self, status: int, reason: str) -> None:
        error = {"type": "hillgate_relay", "message": f"hillgate's relay: {reason}."}
        headers = {"content-type": "application/json", "connection": "close"}
        body = msgspec.json.encode({"error": error})
        self._send(status, {**headers, "content-length": str(len(body))}, [body])

    def _read_body(self) -> bytes:
        """Raises ValueError."""
        if "chunked" not in self.headers.get("transfer-encoding", "").lower():
            return self._read(int(self.headers.get("content-length", 0)), already=0)
        body = bytearray()
        while size := int(self.rfile.readline(256).partition(b";")[0], 16):
            body += self._read(size, already=len(body))
            self.rfile.readline(256)
        while self.rfile.readline(256).strip():
            pass
        return bytes(body)

    def _read(self, size: int, already: int) -> bytes:
        if not 0 <= size <= limits.RELAYED_REQUEST_BYTES - already:
            raise ValueError(size)
        if len(data := self.rfile.read(size)) < size:
            raise ValueError(size)
        return data


def _end_to_end(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    passed: dict[str, str] = {}
    for spelled, value in headers:
        if (name := spelled.lower()) not in _NOT_PASSED_ON:
            passed[name] = f"{passed[name]}, {value}" if name in passed else value
    return passed
