"""Reads what a model replied: its text, and the one JSON value that it was asked for."""

import json
import re
from typing import Any, TypeVar

import msgspec

from hillgate.system.documents.json_syntax import unique_keys
from hillgate.system.net.refusals import reported_reason
from hillgate.system.net.replies import RequestError

T = TypeVar("T")

_LEADING_THOUGHTS = re.compile(r"\A\s*<(think|thinking|thought)>.*?</\1>", re.DOTALL)
# A chat template may open the block itself, so that the reply only closes it.
_UNOPENED_THOUGHTS = re.compile(r'\A(?!\s*(?:```\w*\s*)?[{\[]\s*["{]).*?</think>', re.DOTALL)
_VALUE_START = re.compile(r"```(?i:json)?\s*(?=[{\[])|^(?=\{)|\A(?=\[\s*[{\"])", re.MULTILINE)


class Unusable(RequestError):
    """The server answered, but not with what was asked for."""

    backs_off = False

    def __init__(self, message: str) -> None:
        super().__init__(message, wait=0)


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


class _Embedding(msgspec.Struct):
    embedding: list[float]
    # Gemini leaves out an index of 0.
    index: int = 0


class _Embeddings(msgspec.Struct):
    data: list[_Embedding]


def read_vectors(text: str, count: int) -> list[list[float]]:
    items = sorted(_decode(text, _Embeddings).data, key=lambda item: item.index)
    vectors = [item.embedding for item in items]
    lengths = {len(vector) for vector in vectors}
    if len(vectors) != count or len(lengths) > 1 or not all(map(any, vectors)):
        raise Unusable("the reply lacks a vector of one length for each text")
    return vectors


def _decode(text: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError):
        if reason := reported_reason(text):
            raise RequestError(f"the server reported an error: {reason}", wait=0) from None
        raise Unusable(f"the reply is not in OpenAI's format; check the URL\n{text}") from None


def read_content(text: str) -> str:
    choices = _decode(text, _Completion).choices
    if not choices:
        raise Unusable("the reply is empty")
    message, finish_reason = choices[0].message, choices[0].finish_reason
    if finish_reason in ("length", "content_filter"):
        raise Unusable(f"the reply was cut short (finish_reason: {finish_reason})")
    if message.refusal:
        raise Unusable(f"the model refused\n{message.refusal}")
    content = message.content or ""
    if isinstance(content, list):
        content = "".join(part.text for part in content if part.type == "text")
    content = _LEADING_THOUGHTS.sub("", content).strip()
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
        document = json.loads(value, object_pairs_hook=unique_keys, strict=False)
        # Infinity and lone surrogates could not be stored.
        json.dumps(document, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise Unusable(f"the reply is not one JSON value\n{content}") from None
    for error in Draft202012Validator(schema).iter_errors(document):
        rule = f"{error.validator}: {json.dumps(error.validator_value)}"
        raise Unusable(f"the reply breaks its schema ({rule})\n{content}")
    return document
