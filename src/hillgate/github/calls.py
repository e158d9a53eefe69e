"""Calls to GitHub: what its refusals mean, and how long they are worth retrying."""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec

from hillgate.system.errors import HillgateError
from hillgate.system.net.client import HttpClient
from hillgate.system.net.refusals import retry_after
from hillgate.system.net.replies import HttpReply, NetworkError, RequestError
from hillgate.system.retries import Retries

T = TypeVar("T")

_RETRY_SECONDS = 180
_PAUSES = (0.5, 1, 2, 4, 8)
_REQUEST_SECONDS = 600
_SILENCE_SECONDS = 60
# The runner allows a cancelled step 7.5 s. This much of it goes to GitHub.
_CANCELLED_SECONDS = 3
_SECONDARY_LIMIT_SECONDS = 60


class GitHubError(RequestError, HillgateError):
    def __init__(self, message: str, status: int = 0, wait: float | None = None) -> None:
        super().__init__(message, wait)
        self.status = status
        self.refused = status in (401, 403, 404) and wait is None


def call(http: HttpClient, method: str, url: str, **more: Any) -> HttpReply:
    return retrying(http, lambda: call_once(http, method, url, **more))


def retrying(http: HttpClient, attempt: Callable[[], T]) -> T:
    deadline = time.monotonic() + _RETRY_SECONDS
    try:
        return Retries(_PAUSES, http.stop, lambda: deadline - time.monotonic()).call(attempt)
    except RequestError as error:
        if error.wait is None:
            raise
        # Without a wait or a status, no outer loop tries again or blames permissions.
        raise GitHubError(str(error)) from None


def call_once(
    http: HttpClient,
    method: str,
    url: str,
    token: str | None = None,
    headers: Mapping[str, str] | None = None,
    **more: Any,
) -> HttpReply:
    sent = {**(headers or {}), **({"Authorization": f"Bearer {token}"} if token else {})}
    more |= {"headers": sent, "silence": _SILENCE_SECONDS}
    try:
        reply = http.send(method, url, _REQUEST_SECONDS, _CANCELLED_SECONDS, **more)
    except NetworkError as error:
        raise GitHubError(str(error), wait=error.wait) from None
    # A write that was redirected has not happened.
    if reply.status >= (400 if method == "GET" else 300):
        detail = f"HTTP {reply.status}: {_message(reply)}".removesuffix(": ")
        raise GitHubError(detail, reply.status, wait_after(reply, time.time()))
    return reply


def decode(reply: HttpReply, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(reply.body, type=kind, strict=False)
    except msgspec.DecodeError as error:
        raise GitHubError(f"GitHub's reply was not the expected JSON ({error})") from None


def wait_after(reply: HttpReply, now: float) -> float | None:
    """Seconds to wait before repeating a failed request; None if repeating cannot help."""
    message = _message(reply).lower()
    limited = reply.status in (403, 429)
    if "insufficient usage" in message or not (limited or reply.status >= 500):
        return None
    if "retry-after" in reply.headers:
        return retry_after(reply)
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


def _message(reply: HttpReply) -> str:
    try:
        problem = decode(reply, _Problem)
    except GitHubError:
        return ""
    return problem.message or problem.msg
