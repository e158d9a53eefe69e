"""One HTTP POST with a total deadline and a bounded reply, for agents and models."""

import contextlib
import email.utils
import queue
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import requests

from hillgate.plumbing import limits


class NetworkError(Exception):
    """No whole reply arrived. The message never holds the URL, which may carry a key."""


@dataclass(frozen=True)
class HttpReply:
    status: int
    text: str
    # Seconds that the server asked us to wait; 0 if it did not say.
    retry_after: float

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def transient(self) -> bool:
        return self.status in (408, 429) or self.status >= 500


def post_json(url: str, body: Any, headers: Mapping[str, str], seconds: float) -> HttpReply:
    # requests bounds each read, not their sum, so a dripping server needs a thread to outwait.
    outcome: queue.SimpleQueue[HttpReply | NetworkError] = queue.SimpleQueue()
    deadline = time.monotonic() + seconds

    def send() -> None:
        try:
            outcome.put(_post(url, body, headers, deadline))
        except NetworkError as error:
            outcome.put(error)
        except (OSError, ValueError) as error:
            outcome.put(NetworkError(_describe(error, seconds)))

    threading.Thread(target=send, daemon=True).start()
    try:
        reply = outcome.get(timeout=max(seconds, 0))
    except queue.Empty:
        raise NetworkError(_describe(requests.Timeout(), seconds)) from None
    if isinstance(reply, NetworkError):
        raise reply
    return reply


def retry_after_seconds(header: str | None) -> float:
    """Reads Retry-After, which is a number of seconds or a date."""
    with contextlib.suppress(ValueError):
        return max(0.0, float(header or 0))
    with contextlib.suppress(ValueError):
        return max(0.0, email.utils.parsedate_to_datetime(header or "").timestamp() - time.time())
    return 0.0


def _post(url: str, body: Any, headers: Mapping[str, str], deadline: float) -> HttpReply:
    timeout = max(deadline - time.monotonic(), 0.001)
    # Without an `auth`, requests would replace our key with a login from .netrc.
    auth = (lambda request: request) if "authorization" in map(str.lower, headers) else None
    # A redirect would take the headers, keys included, to a host that the user did not name.
    with requests.post(
        url,
        json=body,
        headers=dict(headers),
        auth=auth,
        timeout=timeout,
        stream=True,
        allow_redirects=False,
    ) as response:
        content = bytearray()
        for chunk in response.iter_content(64 * 1024):
            content += chunk
            if len(content) > limits.HTTP_REPLY_BYTES:
                limit = limits.HTTP_REPLY_BYTES // limits.MIB
                raise NetworkError(f"the reply is larger than the limit of {limit} MiB")
            if time.monotonic() > deadline:
                raise requests.Timeout
        wait = retry_after_seconds(response.headers.get("Retry-After"))
        return HttpReply(response.status_code, content.decode(errors="replace"), wait)


def _describe(error: Exception, seconds: float) -> str:
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return f"timed out after {seconds:.3g} s"
    if isinstance(error, requests.exceptions.SSLError):
        return "the TLS handshake failed"
    if isinstance(error, requests.ConnectionError):
        return "the connection was refused or dropped"
    return f"the request failed ({type(error).__name__})"
