"""Reads what a model replied: its text, and the one JSON value that it was asked for."""

import json
import re
from typing import Any

import msgspec

from hillgate.system.net.chat_completions import read_completion
from hillgate.system.net.events import json_events
from hillgate.system.net.model_replies import SHAPE_ERRORS, Tokens
from hillgate.system.net.refusals import reported_reason
from hillgate.system.net.replies import RequestError
from hillgate.system.net.usage import read_tokens

_LEADING_THOUGHTS = re.compile(r"\A\s*<(think|thinking|thought)>.*?</\1>", re.DOTALL)
# A chat template may open the block itself, so that the reply only closes it.
_UNOPENED_THOUGHTS = re.compile(r'\A(?!\s*(?:```\w*\s*)?[{\[]\s*["{]).*?</think>', re.DOTALL)
_VALUE_START = re.compile(r"```(?i:json)?\s*(?=[{\[])|^(?=\{)|\A(?=\[\s*[{\"])", re.MULTILINE)
_NO_CHOICES = re.compile(r'"choices":\s*\[\s*\]')


class Unusable(RequestError):
    """The server answered, but not with what was asked for."""

    backs_off = False

    def __init__(self, message: str) -> None:
        super().__init__(message, wait=0)


class _Embedding(msgspec.Struct):
    embedding: list[float]
    # Gemini leaves out an index of 0.
    index: int = 0


class _Embeddings(msgspec.Struct):
    data: list[_Embedding]


def read_vectors(text: str, count: int) -> list[list[float]]:
    try:
        items = msgspec.json.decode(text, type=_Embeddings).data
    except SHAPE_ERRORS:
        raise _unreadable(text) from None
    vectors = [item.embedding for item in sorted(items, key=lambda item: item.index)]
    lengths = {len(vector) for vector in vectors}
    if len(vectors) != count or len(lengths) > 1 or not all(map(any, vectors)):
        raise Unusable("the reply lacks a vector of one length for each text")
    return vectors


def read_usage(text: str) -> Tokens | None:
    try:
        counts = [read_tokens(event.get("usage")) for event in json_events(text)]
    except SHAPE_ERRORS:
        return None
    return next(filter(None, reversed(counts)), None)


def _unreadable(text: str) -> RequestError:
    if reason := reported_reason(text):
        return RequestError(f"the server reported an error: {reason}", wait=0)
    if _NO_CHOICES.search(text):
        return Unusable("the reply is empty")
    return Unusable(f"the reply is not in OpenAI's format; check the URL\n{text}")


def read_content(text: str) -> str:
    try:
        reply = read_completion(json_events(text))
    except SHAPE_ERRORS:
        reply = None
    if not reply:
        raise _unreadable(text)
    if reply.stop_reason in ("length", "content_filter"):
        raise Unusable(f"the reply was cut short (finish_reason: {reply.stop_reason})")
    if reply.refusal:
        raise Unusable(f"the model refused\n{reply.refusal}")
    content = _LEADING_THOUGHTS.sub("", reply.text).strip()
    if not content:
        raise Unusable("the reply is empty")
    return content


def read_document(content: str, schema: dict[str, Any], asked: str) -> Any:
    """The JSON value that ends the reply. `asked` is the text that the model was given."""
    from jsonschema import Draft202012Validator

    said = _UNOPENED_THOUGHTS.sub("", content).strip()
    start = _VALUE_START.search(said)
    prose = said[: start.start()] if start else ""
    value = said[start.end() if start else 0 :].removesuffix("```").strip()
    if any(re.search(rf"""["']{name}["']\s*:""", prose) for name in schema.get("required", ())):
        raise Unusable(f"the reply is not one JSON value\n{content}")
    if (prose or said != content) and value in asked:
        raise Unusable(f"the reply only quotes JSON from the text under test\n{content}")
    try:
        document = json.loads(value, object_pairs_hook=_unique_keys, strict=False)
        # Infinity and lone surrogates could not be stored.
        json.dumps(document, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise Unusable(f"the reply is not one JSON value\n{content}") from None
    for error in Draft202012Validator(schema).iter_errors(document):
        rule = f"{error.validator}: {json.dumps(error.validator_value)}"
        raise Unusable(f"the reply breaks its schema ({rule})\n{content}")
    return document


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return mapping
