"""The one HTTP client: requests with a total deadline, bounded replies, and retries."""

import contextlib
import email.utils
import queue
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from hillgate import __version__
from hillgate.errors import ErrorKind
from hillgate.plumbing import limits

if TYPE_CHECKING:
    import requests

T = TypeVar("T")

_KEPT_CONNECTIONS = 256
_STOP_CHECK_SECONDS = 0.1


class RequestError(Exception):
    """The message never holds the URL, which may carry a key."""

    # Whether the server needs a rest before another attempt, even if it named no wait.
    backs_off = True
    kind: ErrorKind | None = None

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        # Seconds before another attempt is worth making; None if it never is.
        self.wait = wait


class NetworkError(RequestError):
    """No whole reply arrived."""


class _TimedOut(NetworkError):
    kind = "timeout"


class GaveUp(RequestError):
    """The attempts, or the time for them, ran out. The message is the last attempt's."""

    def __init__(self, last: RequestError, attempts: int) -> None:
        super().__init__(str(last))
        self.attempts = attempts


@dataclass(frozen=True)
class HttpReply:
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode("utf-8-sig", errors="replace")

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def transient(self) -> bool:
        return self.status in (408, 429) or self.status >= 500

    @property
    def retry_after(self) -> float:
        """Seconds that the server asked us to wait, as a number or a date; 0 if it did not."""
        header = self.headers.get("retry-after", "")
        with contextlib.suppress(ValueError):
            return max(0.0, float(header))
        with contextlib.suppress(ValueError):
            return max(0.0, email.utils.parsedate_to_datetime(header).timestamp() - time.time())
        return 0.0


class HttpClient:
    """Any thread may use it. `stop` ends every pause between attempts."""

    def __init__(self, environ: Mapping[str, str], stop: threading.Event | None = None) -> None:
        self._environ = environ
        self._stop = stop or threading.Event()
        self._stop_seen: float | None = None
        self._lock = threading.Lock()
        self._session: requests.Session | None = None

    def close(self) -> None:
        with self._lock:
            session, self._session = self._session, None
        if session:
            session.close()

    def post_json(
        self, url: str, body: Any, headers: Mapping[str, str], seconds: float
    ) -> HttpReply:
        # Without an `auth`, requests would replace our key with a login from .netrc.
        auth = as_written if "authorization" in map(str.lower, headers) else None
        return self.send("POST", url, seconds, json=body, headers=headers, auth=auth)

    def send(
        self, method: str, url: str, seconds: float, after_stop: float | None = None, **more: Any
    ) -> HttpReply:
        """One request. All that name `after_stop` end that many seconds after the stop."""
        # requests bounds each read, not their sum, so a dripping server needs a thread to outwait.
        outcome: queue.SimpleQueue[HttpReply | NetworkError] = queue.SimpleQueue()
        deadline = time.monotonic() + seconds
        more.setdefault("timeout", max(seconds, 0.001))

        def request() -> None:
            try:
                outcome.put(self._request(method, url, deadline, **more))
            except NetworkError as error:
                outcome.put(error)
            except (OSError, ValueError) as error:
                outcome.put(_network_error(error, more["timeout"]))

        self._refuse_if_cancelled(after_stop)
        threading.Thread(target=request, daemon=True).start()
        while (left := deadline - time.monotonic()) > 0:
            with contextlib.suppress(queue.Empty):
                reply = outcome.get(timeout=min(left, _STOP_CHECK_SECONDS))
                if isinstance(reply, NetworkError):
                    raise reply
                return reply
            self._refuse_if_cancelled(after_stop)
        raise _network_error(TimeoutError(), seconds)

    def retrying(self, attempt: Callable[[], T], pauses: Iterable[float], seconds: float) -> T:
        """Makes one more attempt for each of `pauses`, or later if the server says so."""
        deadline, planned, attempts = time.monotonic() + seconds, list(pauses), 0
        while True:
            try:
                return attempt()
            except RequestError as error:
                if error.wait is None:
                    raise
                attempts += 1
                if not planned:
                    raise GaveUp(error, attempts) from None
                pause = max(error.wait, planned.pop(0) * error.backs_off)
                if time.monotonic() + pause >= deadline or self._stop.wait(pause):
                    raise GaveUp(error, attempts) from None

    def _refuse_if_cancelled(self, after_stop: float | None) -> None:
        if after_stop is not None and self._stop.is_set():
            self._stop_seen = self._stop_seen or time.monotonic()
            if time.monotonic() > self._stop_seen + after_stop:
                raise NetworkError("the job was cancelled")

    def _request(
        self,
        method: str,
        url: str,
        deadline: float,
        max_bytes: int = limits.HTTP_REPLY_BYTES,
        **more: Any,
    ) -> HttpReply:
        with self._lock:
            session = self._session = self._session or _new_session()
        # A redirect would take the headers, keys included, to a host that the user did not name.
        with session.request(method, url, stream=True, allow_redirects=False, **more) as response:
            body = bytearray()
            for chunk in response.iter_content(64 * 1024):
                body += chunk
                if len(body) > max_bytes:
                    limit = max_bytes // limits.MIB
                    raise NetworkError(f"the reply is larger than the limit of {limit} MiB")
                if time.monotonic() > deadline:
                    raise TimeoutError
            return HttpReply(response.status_code, response.headers, bytes(body))


def as_written(request: T) -> T:
    """An `auth` for requests that adds nothing."""
    return request


def _new_session() -> "requests.Session":
    from http.cookiejar import DefaultCookiePolicy

    import requests

    session = requests.Session()
    session.headers["User-Agent"] = f"hillgate/{__version__}"
    # A cookie would carry one case's state into the next.
    session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=_KEPT_CONNECTIONS))
    return session


def _network_error(error: Exception, seconds: float) -> NetworkError:
    import requests

    if isinstance(error, TimeoutError | requests.Timeout) or "timed out" in str(error):
        return _TimedOut(f"timed out after {seconds:.3g} s", 0)
    if isinstance(error, requests.exceptions.SSLError):
        return NetworkError("the TLS handshake failed", 0)
    if isinstance(error, requests.ConnectionError):
        return NetworkError("the connection was refused or dropped", 0)
    wait = None if isinstance(error, ValueError) else 0
    return NetworkError(f"the request failed ({type(error).__name__})", wait)
