"""Clients for OpenAI-compatible chat and embeddings endpoints."""

import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec

from hillgate.documents.json_syntax import unique_keys
from hillgate.net.client import GaveUp, HttpClient, HttpReply, RequestError

Message = Mapping[str, Any]
T = TypeVar("T")

PAUSES = (0.5, 1.0)
# After this many calls in a row find the server down, later ones do not wait for it.
OUTAGE_CALLS = 10

# Parameters that a model may refuse, and the words by which a refusal names each.
_OPTIONAL = {
    "temperature": re.compile("temperature", re.IGNORECASE),
    "response_format": re.compile("response.?format|schema|structured", re.IGNORECASE),
}
_BAD_REQUEST = (400, 422)
_LEADING_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_CODE_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class ModelError(Exception):
    """The model gave no usable reply. The message may quote the server, so redact it."""


class _Unusable(RequestError):
    """The server answered, but not with what was asked for."""

    backs_off = False

    def __init__(self, message: str) -> None:
        super().__init__(message, wait=0)


class _Endpoint:
    def __init__(
        self, http: HttpClient, url: str, model: str, api_key: str | None, seconds: float
    ) -> None:
        self._http = http
        self.model = model
        self._url = url
        self._headers = {"Authorization": f"Bearer {api_key.strip()}"} if api_key else {}
        self._seconds = seconds
        self._refused: set[str] = set()
        self._failed_calls = 0

    def _call(
        self, path: str, body: Callable[[int], dict[str, Any]], read: Callable[[str], T]
    ) -> T:
        """`body` is told how many replies were unusable so far."""
        if self._failed_calls >= OUTAGE_CALLS:
            raise ModelError(f"not asked, because the last {OUTAGE_CALLS} calls found it down")
        deadline, replies = time.monotonic() + self._seconds, 0

        def attempt() -> T:
            nonlocal replies
            reply = self._post(path, body(replies), deadline)
            if not reply.ok:
                raise _refusal(reply)
            self._failed_calls, replies = 0, replies + 1
            return read(reply.text)

        try:
            return self._http.retrying(attempt, PAUSES, self._seconds)
        except GaveUp as error:
            self._failed_calls += not replies
            spent = error.attempts > len(PAUSES)
            tries = f"{error.attempts} attempts" if spent else f"its {self._seconds:g} s"
            raise ModelError(f"no usable reply in {tries}: {error}") from None
        except RequestError as error:
            raise ModelError(str(error)) from None

    def _post(self, path: str, body: dict[str, Any], deadline: float) -> HttpReply:
        """Sends the body, again without each optional parameter that the server refuses."""
        parts = urlsplit(self._url)
        url = parts._replace(path=parts.path.rstrip("/").removesuffix(path) + path).geturl()
        while True:
            sent = {key: value for key, value in body.items() if key not in self._refused}
            left = deadline - time.monotonic()
            reply = self._http.post_json(url, {"model": self.model, **sent}, self._headers, left)
            if reply.status not in _BAD_REQUEST:
                return reply
            named = {key for key in _OPTIONAL.keys() & sent if _OPTIONAL[key].search(reply.text)}
            if not named:
                return reply
            self._refused |= named


class ChatModel(_Endpoint):
    """Each call makes up to three attempts within `seconds`, then raises ModelError."""

    def ask(self, messages: Sequence[Message]) -> str:
        return self._call("/chat/completions", lambda _: {"messages": list(messages)}, _content)

    def ask_json(
        self, messages: Sequence[Message], schema: dict[str, Any], temperature: float | None = 0
    ) -> Any:
        """The reply as one JSON document that is valid under `schema`."""
        wanted = {"name": "reply", "strict": True, "schema": _closed(schema)}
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
            lambda text: _valid_document(_content(text), schema),
        )


class EmbeddingModel(_Endpoint):
    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        def read(text: str) -> list[list[float]]:
            items = sorted(_decode(text, _Embeddings).data, key=lambda item: item.index)
            vectors = [item.embedding for item in items]
            lengths = {len(vector) for vector in vectors}
            if len(vectors) != len(texts) or len(lengths) > 1 or not all(map(any, vectors)):
                raise _Unusable("the reply lacks a vector of one length for each text")
            return vectors

        return self._call("/embeddings", lambda _: {"input": list(texts)}, read)


class _Part(msgspec.Struct):
    type: str = "text"
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


class _Complaint(msgspec.Struct):
    message: str


class _Failure(msgspec.Struct):
    error: _Complaint


class _Embedding(msgspec.Struct):
    embedding: list[float]
    # Gemini leaves out an index of 0.
    index: int = 0


class _Embeddings(msgspec.Struct):
    data: list[_Embedding]


def _decode(text: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError):
        raise _Unusable(f"the reply is not in OpenAI's format; check the URL\n{text}") from None


def _content(text: str) -> str:
    choices = _decode(text, _Completion).choices
    if not choices:
        raise _Unusable("the reply is empty")
    message, finish_reason = choices[0].message, choices[0].finish_reason
    if finish_reason in ("length", "content_filter"):
        raise _Unusable(f"the reply was cut short (finish_reason: {finish_reason})")
    if message.refusal:
        raise _Unusable(f"the model refused\n{message.refusal}")
    content = message.content or ""
    if isinstance(content, list):
        content = "".join(part.text for part in content if part.type == "text")
    content = _LEADING_THOUGHTS.sub("", content).strip()
    if not content:
        raise _Unusable("the reply is empty")
    return content


def _valid_document(content: str, schema: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator

    # JSON is never dug out of prose, where it could be a quotation of the text under test.
    fenced = _CODE_FENCE.fullmatch(content)
    try:
        document = json.loads(fenced[1] if fenced else content, object_pairs_hook=unique_keys)
        # Infinity and lone surrogates could not be stored.
        json.dumps(document, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise _Unusable(f"the reply is not one JSON value\n{content}") from None
    for error in Draft202012Validator(schema).iter_errors(document):
        rule = f"{error.validator}: {json.dumps(error.validator_value)}"
        raise _Unusable(f"the reply breaks its schema ({rule})\n{content}")
    return document


def _closed(schema: dict[str, Any]) -> dict[str, Any]:
    """OpenAI's strict mode wants every property required, and no others allowed."""
    if "items" in schema:
        return {**schema, "items": _closed(schema["items"])}
    if "properties" not in schema:
        return schema
    fields = {name: _closed(field) for name, field in schema["properties"].items()}
    closed = {**schema, "properties": fields, "required": [*fields], "additionalProperties": False}
    # It also refuses a choice between sets of required keys.
    closed.pop("anyOf", None)
    return closed


def _refusal(reply: HttpReply) -> RequestError:
    if not reply.transient:
        return RequestError(f"HTTP {reply.status}{_advice(reply.status)}{_said(reply)}")
    wait = f", retry after {reply.retry_after:.0f} s" if reply.retry_after else ""
    return RequestError(f"HTTP {reply.status}{wait}{_said(reply)}", reply.retry_after)


def _said(reply: HttpReply) -> str:
    """A message in OpenAI's error format joins the first line. Any other body goes below it."""
    try:
        return f": {msgspec.json.decode(reply.text, type=_Failure).error.message}"
    except (msgspec.DecodeError, RecursionError):
        return f"\n{reply.text}".rstrip()


def _advice(status: int) -> str:
    if status in (401, 403):
        return " (check the API key)"
    return " (check the model, and that the URL ends as in /v1)" if status == 404 else ""
