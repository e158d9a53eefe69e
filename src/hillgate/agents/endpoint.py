"""What the agents behind HTTP share: an address, headers, and the meaning of a failure."""

import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from hillgate.agents.base import Launch
from hillgate.errors import AgentError, HillgateError
from hillgate.net.client import NetworkError

API_KEY_VARIABLE = "HILLGATE_AGENT_API_KEY"
_CREDENTIALS = f" Check agent-header, or {API_KEY_VARIABLE}."
_CURES = {401: _CREDENTIALS, 403: _CREDENTIALS, 404: " Check agent-url, agent-api and agent-name."}


class Endpoint:
    def __init__(self, launch: Launch) -> None:
        options = launch.options
        try:
            self._url = urlsplit(options.agent_url or "")
        except ValueError:
            raise HillgateError("agent-url is not a valid URL. Check its host and port.") from None
        self._headers = _headers(options.agent_header or {}, launch.environ)
        self._http = launch.resources.http
        self._seconds = options.timeout_seconds

    def post(self, path: str, body: Any) -> tuple[str, float]:
        """Returns the reply's text and the seconds it took."""
        url = self._url._replace(path=self._url.path.rstrip("/").removesuffix(path) + path)
        started = time.monotonic()
        try:
            reply = self._http.post_json(url.geturl(), body, self._headers, self._seconds)
        except NetworkError as error:
            raise AgentError(f"The agent gave no reply: {error}.", kind=error.kind) from None
        if not reply.ok:
            redirected = 300 <= reply.status < 400
            cure = " Set agent-url to where it redirects." if redirected else ""
            # An error page can hold a stack trace, so it is kept as private as stderr.
            raise AgentError(
                f"The agent answered HTTP {reply.status}.{_CURES.get(reply.status, cure)}",
                stderr=reply.text,
                retryable=reply.transient,
                retry_after=reply.retry_after,
                kind="rate_limit" if reply.status == 429 else None,
            )
        return reply.text, round(time.monotonic() - started, 4)


def _headers(variables: Mapping[str, str], environ: Mapping[str, str]) -> dict[str, str]:
    headers = {name: _header_value(variable, environ) for name, variable in variables.items()}
    has_key = environ.get(API_KEY_VARIABLE, "").strip()
    if has_key and "authorization" not in map(str.lower, headers):
        headers["Authorization"] = f"Bearer {_header_value(API_KEY_VARIABLE, environ)}"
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
