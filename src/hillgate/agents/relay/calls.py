"""One request of an agent, and the response that it got."""

import contextlib
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec

from hillgate.agents.relay.apis import api_for
from hillgate.agents.relay.apis.base import ModelApi
from hillgate.results.model import StoredCall
from hillgate.results.storable import digest
from hillgate.system import limits
from hillgate.system.net.client import read_whole
from hillgate.system.net.events import json_events
from hillgate.system.net.model_replies import SHAPE_ERRORS, Json, ModelReply
from hillgate.system.net.refusals import reported_reason

_INCIDENTAL = re.compile(
    r"GET .*/models(/.*)?|POST .*(count_?tokens|/input_tokens|/moderations)/?", re.IGNORECASE
)


@dataclass
class Caller:
    """The agent's end of one request."""

    has_hung_up: Callable[[], bool] = lambda: False
    # Whether the relay has begun to send it a response.
    was_answered: bool = False
    # Closed when the response has ended, in whatever way.
    cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)


@dataclass(frozen=True)
class ModelRequest:
    method: str
    # The base-URL variable that led here, and the upstream that it stands for.
    variable: str
    upstream: str = field(repr=False)
    path: str
    query: str = field(repr=False)
    # Names are in lower case.
    headers: Mapping[str, str] = field(repr=False)
    body: bytes
    caller: Caller = field(default_factory=Caller, compare=False)

    @cached_property
    def api(self) -> ModelApi | None:
        return api_for(self.method, self.path)

    @property
    def wants_answer(self) -> bool:
        """It asks for a turn of a conversation, in an API that the relay reads."""
        return bool(self.api and self.api.converses)

    @property
    def is_incidental(self) -> bool:
        """It asks no model to write anything, so like a tool it runs live beside a replay."""
        return bool(_INCIDENTAL.fullmatch(f"{self.method} {self.path}"))

    @property
    def may_call_model(self) -> bool:
        return self.method == "POST" and not self.is_incidental

    def parse(self) -> Json:
        """A copy that the caller may change."""
        return msgspec.json.decode(self.body, type=dict)

    def read_reply(self, body: bytes) -> ModelReply | None:
        """None for a reply that is an error, cut short or not understood."""
        with contextlib.suppress(*SHAPE_ERRORS):
            if self.api and len(body) <= limits.HTTP_REPLY_BYTES:
                return self.api.read(json_events(body.decode()))
        return None


@dataclass(frozen=True)
class Response:
    status: int
    # Names are in lower case.
    headers: Mapping[str, str]
    # The body as it arrives. Raises NetworkError if it breaks off.
    chunks: Iterator[bytes]
    # Where it came from, unless from the provider.
    stored: StoredCall | None = None
    # The seconds for which the provider was busy before it gave this response.
    waited: float = 0

    def read(self) -> bytes:
        """Holds the body back until it is whole. `with_body` passes it on afterwards."""
        return read_whole(self.chunks)

    def with_body(self, body: bytes) -> "Response":
        headers = {**self.headers, "content-length": str(len(body))}
        return replace(self, headers=headers, chunks=iter([body]))


@dataclass
class ModelCall:
    """Filled in as the response passes, and read afterwards, so that reading delays nothing."""

    request: ModelRequest
    started: float
    # Counts the attempt's turns from 0.
    turn: int = 0
    stored: StoredCall | None = None
    was_sent: bool = False
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: bytearray = field(default_factory=bytearray)
    network_error: str | None = None
    ended: float = 0
    done: threading.Event = field(default_factory=threading.Event)

    def add(self, chunk: bytes) -> None:
        self.ended = time.monotonic()
        if self.request.api and len(self.body) <= limits.HTTP_REPLY_BYTES:
            self.body += chunk

    @property
    def has_ok_status(self) -> bool:
        return 200 <= (self.status or 0) < 300

    @property
    def abandoned(self) -> bool:
        """The agent gave up on it before any of the response came."""
        caller = self.request.caller
        return not caller.was_answered and caller.has_hung_up()

    @property
    def refused(self) -> bool:
        """It got no answer from a model, so it asked for no tool and cost nothing."""
        return self.done.is_set() and not self.has_ok_status

    @property
    def failure(self) -> str | None:
        """Why the provider gave no whole reply. It may quote a secret."""
        if self.reply or not self.was_sent:
            return None
        reason = reported_reason(self.body.decode(errors="replace"))
        if self.status and not self.has_ok_status:
            return f"HTTP {self.status}: {reason}" if reason else f"HTTP {self.status}"
        return self.network_error or reason or None

    @cached_property
    def reply(self) -> ModelReply | None:
        return self.request.read_reply(bytes(self.body)) if self.has_ok_status else None

    @property
    def gist(self) -> str | None:
        """A hash of what the model said, without ids."""
        if not (self.reply and self.request.wants_answer):
            return None
        if self.stored:
            return self.stored.gist
        return digest([(call.name, call.args) for call in self.reply.calls] or self.reply.text)
