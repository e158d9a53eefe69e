"""What the agents behind HTTP share: an address, headers, and the meaning of a failure."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from hillgate.agents.base import Launch
from hillgate.system.errors import AgentError, HillgateError
from hillgate.system.net import providers
from hillgate.system.net.pacing import Patience
from hillgate.system.net.refusals import Refusal, read_refusal
from hillgate.system.net.replies import HttpReply, NetworkError

API_KEY_VARIABLE = "HILLGATE_AGENT_API_KEY"
_CURES = {
    "key": f"Check agent-header, or {API_KEY_VARIABLE}.",
    "spent": "Its quota or credit is spent.",
    "busy": "It stays busy for longer than busy-timeout-seconds allows.",
}


class Endpoint:
    def __init__(self, launch: Launch) -> None:
        options = launch.options
        self._url = options.agent_url or ""
        try:
            urlsplit(self._url)
        except ValueError:
            raise HillgateError("agent-url is not a valid URL. Check its host and port.") from None
        self._headers = _headers(self._url, options.agent_header or {}, launch.environ)
        self._http = launch.resources.http
        self._seconds = options.timeout_seconds
        self._patience = Patience(options.busy_timeout_seconds)

    def post(self, path: str, body: Any) -> tuple[str, float]:
        """Returns the reply's text and the seconds it took, without any wait for a busy server."""
        url = providers.address(self._url, path) if path else self._url
        try:
            reply = self._http.post_json(url, body, self._headers, self._seconds, self._patience)
        except NetworkError as error:
            reason, retryable = f"The agent gave no reply: {error}.", error.wait is not None
            raise AgentError(reason, retryable=retryable, kind=error.kind) from None
        if refusal := read_refusal(reply):
            raise _refused(refusal, reply)
        return reply.text, round(reply.seconds, 4)


def _refused(refusal: Refusal, reply: HttpReply) -> AgentError:
    cure = _CURES.get(refusal.cause, "")
    if refusal.status == 404:
        cure = "Check agent-url, agent-api and agent-name."
    elif refusal.status < 400:
        cure = "Set agent-url to where it redirects."
    # A crash's page can hold a stack trace, so it is kept as private as stderr.
    crashed = refusal.cause == "fault" and reply.status == refusal.status
    said = f": {refusal.reason.rstrip('.')}" if refusal.reason and not crashed else ""
    what = "answered HTTP" if reply.status == refusal.status else "reported error"
    return AgentError(
        f"The agent {what} {refusal.status}{said}. {cure}".rstrip(),
        stderr=reply.text,
        retryable=refusal.cause == "fault",
        retry_after=refusal.wait,
        kind="rate_limit" if refusal.cause == "busy" else None,
    )


def _headers(url: str, variables: Mapping[str, str], environ: Mapping[str, str]) -> dict[str, str]:
    headers = {name: _header_value(variable, environ) for name, variable in variables.items()}
    has_key = environ.get(API_KEY_VARIABLE, "").strip()
    if has_key and "authorization" not in map(str.lower, headers):
        return providers.key_headers(url, _header_value(API_KEY_VARIABLE, environ)) | headers
    return headers


def _header_value(variable: str, environ: Mapping[str, str]) -> str:
    value = environ.get(variable, "").strip()
    if not value:
        raise HillgateError(
            f"agent-header names the variable {variable}, which is empty or unset. "
            "Set it; in a workflow, under the step's env."
        )
    if not (value.isascii() and value.isprintable()):
        raise HillgateError(f"{variable} cannot be sent as a header. Make it one line of ASCII.")
    return value
