"""HTTP to GitHub: bounded replies, retries within a deadline, and haste once cancelled."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
import requests

from hillgate import __version__
from hillgate.errors import HillgateError
from hillgate.net.client import retry_after_seconds
from hillgate.plumbing import limits

T = TypeVar("T")

RETRY_SECONDS = 180
_PAUSES = (0.5, 1, 2, 4, 8)
_SILENCE_SECONDS = 60
_REQUEST_SECONDS = 600
# The runner allows a cancelled step 7.5 s. This much of it goes to GitHub.
_CANCELLED_SECONDS = 3
_SECONDARY_LIMIT_SECONDS = 60


class GitHubError(HillgateError):
    """The message never holds a URL, because signed ones are secrets."""

    def __init__(self, message: str, status: int = 0, wait: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        # Seconds before another attempt is worth making; None if it never is.
        self.wait = wait
        self.refused = status in (401, 403, 404) and wait is None


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes

    def decode(self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self.body, type=kind, strict=False)
        except msgspec.DecodeError as error:
            raise GitHubError(f"GitHub's reply was not the expected JSON ({error})") from None


class Transport:
    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop
        self._give_up_at: float | None = None

    def send(self, method: str, url: str, **more: Any) -> Reply:
        return self.retrying(lambda: self.send_once(method, url, **more))

    def retrying(self, attempt: Callable[[], T]) -> T:
        deadline = time.monotonic() + RETRY_SECONDS
        pauses = iter(_PAUSES)
        while True:
            try:
                return attempt()
            except GitHubError as error:
                if error.wait is None:
                    raise
                pause = max(error.wait, next(pauses, RETRY_SECONDS))
                if time.monotonic() + pause > deadline or self._stop.wait(pause):
                    # Without a wait or a status, no outer loop tries again or blames permissions.
                    raise GitHubError(str(error)) from None

    def send_once(self, method: str, url: str, **more: Any) -> Reply:
        # A blocked socket cannot see a cancellation, so the request gets its own thread.
        outcome: queue.SimpleQueue[Reply | GitHubError] = queue.SimpleQueue()
        deadline = time.monotonic() + _REQUEST_SECONDS
        self._refuse_if_late(deadline)
        threading.Thread(
            target=lambda: outcome.put(_request(method, url, **more)), daemon=True
        ).start()
        while True:
            with contextlib.suppress(queue.Empty):
                reply = outcome.get(timeout=0.1)
                break
            self._refuse_if_late(deadline)
        if isinstance(reply, GitHubError):
            raise reply
        # A write that was redirected has not happened.
        if reply.status >= (400 if method == "GET" else 300):
            message = _message(reply)
            detail = f"HTTP {reply.status}: {message}" if message else f"HTTP {reply.status}"
            raise GitHubError(detail, reply.status, wait_after(reply, time.time()))
        return reply

    def _refuse_if_late(self, deadline: float) -> None:
        now = time.monotonic()
        if self._stop.is_set():
            self._give_up_at = self._give_up_at or now + _CANCELLED_SECONDS
            if now > self._give_up_at:
                raise GitHubError("the job was cancelled")
        if now > deadline:
            raise GitHubError(f"GitHub did not answer within {_REQUEST_SECONDS} s")


def wait_after(reply: Reply, now: float) -> float | None:
    """Seconds to wait before repeating a failed request; None if repeating cannot help."""
    message = _message(reply).lower()
    limited = reply.status in (403, 429)
    if "insufficient usage" in message or not (limited or reply.status >= 500):
        return None
    if "retry-after" in reply.headers:
        return retry_after_seconds(reply.headers["retry-after"])
    reset = reply.headers.get("x-ratelimit-reset", "")
    if limited and reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(0.0, int(reset) - now) + 1
    if reply.status == 429 or (limited and "rate limit" in message):
        return _SECONDARY_LIMIT_SECONDS
    return None if limited else 0.0


class _Problem(msgspec.Struct):
    # The REST API uses the first name, the artifact service the second.
    message: str = ""
    msg: str = ""


def _message(reply: Reply) -> str:
    try:
        problem = reply.decode(_Problem)
    except GitHubError:
        return ""
    return problem.message or problem.msg


def _request(
    method: str,
    url: str,
    token: str | None = None,
    headers: Mapping[str, str] | None = None,
    max_bytes: int = limits.HTTP_REPLY_BYTES,
    **more: Any,
) -> Reply | GitHubError:
    sent = {"User-Agent": f"hillgate/{__version__}", **(headers or {})}
    if token:
        sent["Authorization"] = f"Bearer {token}"
    try:
        # Any `auth` stops requests from sending what it finds in .netrc.
        with requests.request(
            method,
            url,
            headers=sent,
            auth=lambda request: request,
            allow_redirects=False,
            stream=True,
            timeout=_SILENCE_SECONDS,
            **more,
        ) as response:
            body = bytearray()
            for chunk in response.iter_content(limits.MIB):
                body += chunk
                if len(body) > max_bytes:
                    return GitHubError(f"the reply is larger than {max_bytes // limits.MIB} MiB")
            return Reply(response.status_code, response.headers, bytes(body))
    except ValueError as error:
        return GitHubError(f"the request was not valid ({type(error).__name__})")
    except OSError as error:
        return GitHubError(f"the connection failed ({type(error).__name__})", wait=0)
