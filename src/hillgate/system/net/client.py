"""The one HTTP client: deadlines, bounded replies, and waiting for busy servers."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import IO, TYPE_CHECKING, Any

from hillgate import __version__
from hillgate.system import limits
from hillgate.system.net.ledger import Ledger
from hillgate.system.net.openings import peek
from hillgate.system.net.pacing import Patience, Throttle
from hillgate.system.net.replies import (
    Cancelled,
    HttpReply,
    NetworkError,
    StreamedReply,
    TimedOut,
)

if TYPE_CHECKING:
    from hillgate.system.net.connections import Connections

_HEADERS = {
    "User-Agent": f"hillgate/{__version__}",
    "Accept": "*/*",
    "Accept-Encoding": "gzip, deflate",
}
_STOP_CHECK_SECONDS = 0.1


class HttpClient:
    """Any thread may use it. `stop` and `close` end every wait for a busy server."""

    def __init__(
        self,
        environ: Mapping[str, str],
        stop: threading.Event | None = None,
        ledger: Ledger | None = None,
    ) -> None:
        # Whoever calls a model through this client enters the call here.
        self.ledger = ledger or Ledger()
        # A model's key is wrong or its quota is spent, so tries that need it should not start.
        self.barred = False
        self._environ = environ
        self.stop = stop or threading.Event()
        self._stop_seen: float | None = None
        self._closed = False
        self._lock = threading.Lock()
        self._connections: Connections | None = None
        self._throttles: dict[str, Throttle] = {}

    def close(self) -> None:
        self._closed = True
        if self._connections:
            self._connections.close()

    def post_json(
        self,
        url: str,
        body: Any,
        headers: Mapping[str, str],
        seconds: float,
        patience: Patience,
        around: Callable[[Callable[[], HttpReply]], HttpReply] = lambda send: send(),
    ) -> HttpReply:
        """Waits out a busy server. Each request has `seconds` to itself, and `around` sends it."""
        # A login from .netrc would replace our key.
        netrc = "authorization" not in map(str.lower, headers)
        return self._throttle(url).ask(
            lambda: around(
                lambda: self.send("POST", url, seconds, json=body, headers=headers, netrc=netrc)
            ),
            patience,
        )

    @contextlib.contextmanager
    def stream(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes,
        seconds: float,
        patience: Patience,
    ) -> Iterator[StreamedReply]:
        """Passes on another client's request as `post_json` would. `seconds` bounds silence."""
        rest: Iterator[bytes] = iter(())
        with contextlib.ExitStack() as opened:

            def begin() -> HttpReply:
                nonlocal rest
                opened.close()
                request = self._connect().open(method, url, seconds, headers=headers, data=body)
                status, received, rest = opened.enter_context(request)
                start, rest = peek(rest) if 200 <= status < 300 else (read_whole(rest), iter(()))
                return HttpReply(status, received, start)

            reply = self._throttle(url).ask(begin, patience)
            yield StreamedReply(
                reply.status, reply.headers, filter(None, chain([reply.body], rest))
            )

    def send(
        self,
        method: str,
        url: str,
        seconds: float,
        after_stop: float | None = None,
        *,
        silence: float | None = None,
        headers: Mapping[str, str],
        into: IO[bytes] | None = None,
        **more: Any,
    ) -> HttpReply:
        """One request. With `after_stop`, it is cancelled that many seconds after `stop`.

        With `into`, a successful reply is an archive, and its body goes to that file.
        """
        outcome: queue.SimpleQueue[HttpReply | Exception] = queue.SimpleQueue()
        connections, started = self._connect(), time.monotonic()
        silence, sent = silence or max(seconds, 0.001), {**_HEADERS, **headers}

        def request() -> None:
            try:
                with connections.open(method, url, silence, headers=sent, **more) as reply:
                    chunks = _until(started, seconds, reply.chunks)
                    if into and 200 <= reply.status < 300:
                        _save(chunks, into)
                    body = read_whole(chunks)
                taken = time.monotonic() - started
                outcome.put(HttpReply(reply.status, reply.headers, body, taken))
            except Exception as error:
                outcome.put(error)

        self._refuse_if_cancelled(after_stop)
        try:
            # requests times out each read, not the whole reply, so a thread enforces the deadline.
            threading.Thread(target=request, daemon=True).start()
        except RuntimeError:
            # No thread can be started, so the request runs in this one.
            request()
        while True:
            left = started + seconds - time.monotonic()
            try:
                ended = outcome.get(timeout=min(max(left, 0), _STOP_CHECK_SECONDS))
            except queue.Empty:
                if left <= 0:
                    raise TimedOut(seconds) from None
                self._refuse_if_cancelled(after_stop)
                continue
            if isinstance(ended, Exception):
                raise ended
            return ended

    def _connect(self) -> "Connections":
        from hillgate.system.net.connections import Connections

        with self._lock:
            self._connections = self._connections or Connections(self._environ)
            return self._connections

    def _throttle(self, url: str) -> Throttle:
        with self._lock:
            if (server := origin(url)) not in self._throttles:
                self._throttles[server] = Throttle(lambda: self._closed or self.stop.is_set())
            return self._throttles[server]

    def _refuse_if_cancelled(self, after_stop: float | None) -> None:
        if after_stop is not None and self.stop.is_set():
            self._stop_seen = self._stop_seen or time.monotonic()
            if time.monotonic() > self._stop_seen + after_stop:
                raise Cancelled


def origin(url: str) -> str:
    return "/".join(url.partition("?")[0].split("/")[:3])


def _until(started: float, seconds: float, chunks: Iterator[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        if time.monotonic() > started + seconds:
            raise TimedOut(seconds)
        yield chunk


def read_whole(chunks: Iterator[bytes]) -> bytes:
    return b"".join(_at_most(limits.HTTP_REPLY_BYTES, chunks))


def _save(chunks: Iterator[bytes], file: IO[bytes]) -> None:
    for chunk in _at_most(limits.ARCHIVE_BYTES, chunks):
        try:
            file.write(chunk)
            file.flush()
        except OSError as error:
            raise NetworkError(
                f"the download could not be saved ({error.strerror}). Free space, or set TMPDIR"
            ) from None


def _at_most(max_bytes: int, chunks: Iterator[bytes]) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        if (size := size + len(chunk)) > max_bytes:
            limit = max_bytes // limits.MIB
            raise NetworkError(f"the reply is larger than the limit of {limit:,} MiB")
        yield chunk
