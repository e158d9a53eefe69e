"""A model's reply, in a form that is the same for every provider."""

import contextlib
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

Json = dict[str, Any]
# What reading a body of an unexpected shape can raise.
SHAPE_ERRORS = (LookupError, TypeError, AttributeError, ValueError, RecursionError)


class ModelToolCall(NamedTuple):
    """A tool call that the model asked for."""

    id: str | None
    name: str
    args: Any
    # The provider has run it already, as it does a web search.
    by_provider: bool = False


class Tokens(Struct):
    """`input` includes the tokens read from a cache and written to one."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


class ModelReply(Struct):
    text: str = ""
    refusal: str = ""
    # Reasoning and further choices, which are not the answer but may hold a secret.
    other_text: str = ""
    calls: list[ModelToolCall] = []
    tokens: Tokens | None = None
    id: str | None = None
    model: str | None = None
    stop_reason: str | None = None


def arguments(given: Any) -> Any:
    """Arguments that are not JSON stay text: that is the model's mistake, for a check to find."""
    if isinstance(given, str):
        with contextlib.suppress(ValueError):
            return msgspec.json.decode(given or "{}")
    return {} if given is None else given
