"""Clients for OpenAI-compatible chat and embeddings endpoints."""

import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from hillgate.system.net import providers
from hillgate.system.net.client import HttpClient
from hillgate.system.net.completions import read_content, read_document, read_usage, read_vectors
from hillgate.system.net.ledger import CapReached, Line, Part
from hillgate.system.net.pacing import Patience, backoffs
from hillgate.system.net.prices import price_of, why_unpriced
from hillgate.system.net.refusals import Refusal, read_refusal
from hillgate.system.net.replies import HttpReply, RequestError
from hillgate.system.retries import Retries

Message = Mapping[str, Any]
T = TypeVar("T")

ATTEMPTS = 3
# After this many calls in a row find the server down, later ones do not wait for it.
OUTAGE_CALLS = 10
# The same, for a wrong key or a spent quota, which retrying will not fix.
BARRED_CALLS = 3

# Parameters that a model may refuse, and the words by which a refusal names each.
_OPTIONAL = {
    "temperature": re.compile("temperature", re.IGNORECASE),
    "response_format": re.compile("response.?format|schema|structured", re.IGNORECASE),
}
_BAD_REQUEST = (400, 422)
_ADVICE = {"key": " (check the API key)", "spent": " (the quota or credit is spent)"}


class ModelError(Exception):
    """The model gave no usable reply. The message may quote the server, so redact it."""


class _Refused(RequestError):
    def __init__(self, refusal: Refusal, body: str, seconds: float) -> None:
        advice = _ADVICE.get(refusal.cause, "")
        if refusal.status == 404:
            advice = " (check the model, and that the URL ends as in /v1)"
        elif refusal.wait > seconds:
            advice = advice or f" (it asks for a wait of {refusal.wait:.0f} s)"
        elif refusal.cause == "busy":
            advice = f" (still busy after {seconds:g} s; raise judge-timeout-seconds)"
        # Reports show only the first line, so a body in no known format goes below it.
        said = f": {refusal.reason}" if refusal.reason else f"\n{body}".rstrip()
        wait = refusal.wait if refusal.cause == "fault" else None
        super().__init__(f"HTTP {refusal.status}{advice}{said}", wait)
        self.cause, self.status = refusal.cause, refusal.status


class _Deadline:
    """Time spent waiting for a busy server does not count."""

    def __init__(self, seconds: float) -> None:
        self._ends = time.monotonic() + seconds

    def left(self) -> float:
        return self._ends - time.monotonic()

    def extend(self, seconds: float) -> None:
        self._ends += seconds


class _Endpoint:
    def __init__(
        self,
        http: HttpClient,
        url: str,
        model: str,
        api_key: str | None,
        seconds: float,
        part: Part = "judge",
    ) -> None:
        self.model, self._part = model, part
        # Why the server is no longer asked; None while it is.
        self._given_up: str | None = None
        self._http = http
        self._url = url
        self._headers = providers.key_headers(url, api_key.strip()) if api_key else {}
        self._seconds = seconds
        self._refused: set[str] = set()
        self._failed_calls = 0

    def expect_calls(self) -> None:
        """So that max-usd is refused for want of its price before anything is spent."""
        self._http.ledger.expect(self.model, self._url)

    def _call(
        self, path: str, body: Callable[[int], dict[str, Any]], read: Callable[[str], T]
    ) -> T:
        """`body` is told how many replies were unusable so far."""
        if self._given_up:
            raise ModelError(self._given_up)
        deadline, replies = _Deadline(self._seconds), 0

        def attempt() -> T:
            nonlocal replies
            reply = self._post(path, body(replies), deadline)
            if refusal := read_refusal(reply):
                raise _Refused(refusal, reply.text, self._seconds)
            self._failed_calls, self._given_up, replies = 0, None, replies + 1
            return read(reply.text)

        retries = Retries(backoffs(ATTEMPTS - 1), self._http.stop, deadline.left)
        try:
            return retries.call(attempt)
        except CapReached as error:
            raise ModelError(str(error)) from None
        except RequestError as error:
            if error.wait is not None:
                if not replies:
                    self._note_failure(error, OUTAGE_CALLS)
                spent = len(retries.retried) == ATTEMPTS - 1
                tries = f"{ATTEMPTS} attempts" if spent else f"its {self._seconds:g} s"
                raise ModelError(f"no usable reply in {tries}: {error}") from None
            cause = error.cause if isinstance(error, _Refused) else None
            # A 403 may be about this one text, as when a filter flags it.
            barred = (
                isinstance(error, _Refused)
                and cause in _ADVICE
                and (error.status, cause) != (403, "key")
            )
            if cause != "request":
                self._note_failure(error, BARRED_CALLS if barred else OUTAGE_CALLS)
            raise ModelError(str(error)) from None

    def _note_failure(self, error: RequestError, most: int) -> None:
        self._failed_calls += 1
        if self._failed_calls >= most:
            self._http.barred |= most == BARRED_CALLS
            self._given_up = f"not asked, because the last {most} calls failed: {error}"

    def _post(self, path: str, body: dict[str, Any], deadline: _Deadline) -> HttpReply:
        """Sends the body, again without each optional parameter that the server refuses."""
        url, suspected = providers.address(self._url, path), set[str]()
        patience = Patience(self._seconds, deadline.extend)
        while True:
            sent = {key: body[key] for key in body if key not in self._refused | suspected}
            request = {"model": self.model, **sent}
            reply = self._http.post_json(
                url, request, self._headers, deadline.left(), patience, self._entered
            )
            refusal = read_refusal(reply)
            if not refusal:
                self._refused |= suspected
            if not (refusal and refusal.cause == "request" and refusal.status in _BAD_REQUEST):
                return reply
            named = {key for key in _OPTIONAL.keys() & sent if _OPTIONAL[key].search(reply.text)}
            if not (named or "response_format" in sent):
                return reply
            self._refused |= named
            # Servers have many words for it, so it is left out once to see whether that helps.
            suspected |= set() if named else {"response_format"}

    def _entered(self, send: Callable[[], HttpReply]) -> HttpReply:
        ledger = self._http.ledger
        line = ledger.enter(Line(self._part, "model"))
        # A request that is refused, or that gets no reply, costs nothing.
        line.usd = 0
        reply = send()
        if not read_refusal(reply):
            tokens, names = read_usage(reply.text), [self.model]
            usd = price_of(tokens, names, self._url, ledger.prices)
            ledger.settle(line, usd, why_unpriced(tokens, names))
        return reply


class ChatModel(_Endpoint):
    """Each call makes up to three attempts within `seconds`, then raises ModelError."""

    def ask(self, messages: Sequence[Message]) -> str:
        return self._call("/chat/completions", lambda _: {"messages": list(messages)}, read_content)

    def ask_json(
        self, messages: Sequence[Message], schema: dict[str, Any], temperature: float | None = 0
    ) -> Any:
        """The reply as one JSON document that is valid under `schema`."""
        wanted = {"name": "reply", "strict": True, "schema": _portable(schema)}
        request: dict[str, Any] = {
            "response_format": {"type": "json_schema", "json_schema": wanted}
        }
        if temperature is not None:
            request["temperature"] = temperature
        # The same request would get the same reply, and some servers ignore response_format.
        *earlier, last = messages
        reminder = f"Reply with one JSON value and nothing else. Its schema: {json.dumps(schema)}"
        reminded = [*earlier, {**last, "content": f"{last['content']}\n\n{reminder}"}]
        return self._call(
            "/chat/completions",
            lambda unusable: {"messages": reminded if unusable else list(messages), **request},
            lambda text: read_document(read_content(text), schema, last["content"]),
        )


class EmbeddingModel(_Endpoint):
    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        body = {"input": list(texts)}
        return self._call(
            "/embeddings", lambda _: body, lambda text: read_vectors(text, len(texts))
        )


def _portable(schema: dict[str, Any]) -> dict[str, Any]:
    """What providers' strict modes accept. The reply is still held to the whole schema."""
    # Anthropic refuses bounds, and OpenAI a choice between sets of required keys.
    sent = {key: schema[key] for key in schema if key not in ("minimum", "maximum", "anyOf")}
    if schema.get("type") == "integer" and {"minimum", "maximum"} <= schema.keys():
        sent["enum"] = list(range(schema["minimum"], schema["maximum"] + 1))
    if "items" in schema:
        sent["items"] = _portable(schema["items"])
    if "properties" in schema:
        # OpenAI wants every property required, and no others allowed.
        fields = {name: _portable(field) for name, field in schema["properties"].items()}
        sent |= {"properties": fields, "required": [*fields], "additionalProperties": False}
    return sent
