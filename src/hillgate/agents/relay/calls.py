"""One request of an agent, and the response that it got."""

import contextlib
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from hillgate.agents.relay.apis import api_for
from hillgate.agents.relay.apis.base import ModelApi
from hillgate.results.model import StoredCall
from hillgate.results.storable import digest
from hillgate.system import limits
from hillgate.system.net.client import read_whole
from hillgate.system.net.events import json_events
from hillgate.system.net.model_replies import SHAPE_ERRORS, Json, ModelReply
from hillgate.system.net.refusals import reported_reason
from hillgate.system.private import Private

# Lists of models, counts of tokens, moderation, a sign-in, and a client's check of its connection.
_INCIDENTAL = re.compile(
    r"GET .*/(models(/.*)?|api/(tags|version))|HEAD .*"
    r"|POST .*(count[_-]?tokens(:\w+)?|/input_tokens|/moderations|/oauth/token|/api/show)/?",
    re.IGNORECASE,
)
# APIs that store things or look them up.
_STORAGE = re.compile(
    r"/(files|uploads?|vector_stores|conversations|cachedContents|sessions|memories"
    r"|fileSearchStores)\b|:retrieveContexts$"
)
# APIs of models that cannot ask for a tool.
_WITHOUT_TOOLS = re.compile(r"/(audio|images|rerank)\b|:predict$")
TOOL_CALL_SIGN = re.compile(rb'"tool_calls":\s*\[\s*\{|tool_use"|"functionCall"|_call"')


class Caller(Struct):
    """The agent's end of one request."""

    has_hung_up: Callable[[], bool] = lambda: False
    # It is a worker that has yet to read a request, so the call belongs to no case.
    is_starting: bool = False
    # Whether the relay has begun to send it a response.
    was_answered: bool = False
    # The response is an error, although earlier calls that were made for it succeeded.
    got_error: bool = False
    # Closed when the response has ended, in whatever way.
    cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)


class ModelRequest(Private, Struct, frozen=True, eq=False, dict=True):
    method: str
    # The base-URL variable that led here, and the upstream that it stands for.
    variable: str
    upstream: str
    path: str
    query: str
    # Names are in lower case.
    headers: Mapping[str, str]
    body: bytes
    caller: Caller = field(default_factory=Caller)

    @cached_property
    def api(self) -> ModelApi | None:
        return api_for(self.method, self.path)

    @property
    def wants_answer(self) -> bool:
        """It asks for a turn of a conversation, in an API that the relay reads."""
        return bool(self.api and self.api.converses) and not self.caller.is_starting

    @property
    def is_incidental(self) -> bool:
        """It asks no model to write anything, so like a tool it runs live beside a replay."""
        return bool(_INCIDENTAL.fullmatch(f"{self.method} {self.path}"))

    @property
    def may_call_model(self) -> bool:
        return self.method == "POST" and not self.is_incidental

    @property
    def is_billed(self) -> bool:
        """It counts as a call, also if the relay cannot read its tokens."""
        return bool(self.api) or (self.may_call_model and not _STORAGE.search(self.path))

    @property
    def may_hide_tools(self) -> bool:
        """A model may answer it with a tool call, in an API that the relay does not read."""
        return self.is_billed and not (self.api or _WITHOUT_TOOLS.search(self.path))

    def parse(self) -> Json:
        """A copy that the caller may change."""
        return msgspec.json.decode(self.body, type=dict)

    def read_reply(self, body: bytes) -> ModelReply | None:
        """None for a reply that is an error, cut short or not understood."""
        with contextlib.suppress(*SHAPE_ERRORS):
            if self.api and len(body) <= limits.HTTP_REPLY_BYTES:
                return self.api.read(json_events(body.decode()))
        return None


class Response(Struct, frozen=True):
    status: int
    # Names are in lower case.
    headers: Mapping[str, str]
    # The body as it arrives. Raises NetworkError if it breaks off.
    chunks: Iterator[bytes]
    # Where it came from, unless from the provider.
    stored: StoredCall | None = None
    # The seconds for which the provider was busy before it gave this response.
    waited: float = 0

    @property
    def is_ok(self) -> bool:
        return 200 <= self.status < 300

    def read(self) -> bytes:
        """Holds the body back until it is whole. `with_body` passes it on afterwards."""
        return read_whole(self.chunks)

    def with_body(self, body: bytes) -> "Response":
        headers = {**self.headers, "content-length": str(len(body))}
        return replace(self, headers=headers, chunks=iter([body]))


class ModelCall(Private, Struct, dict=True):
    """Filled in as the response passes, and read afterwards, so that reading delays nothing."""

    request: ModelRequest
    started: float
    # Counts the attempt's turns from 0.
    turn: int = 0
    stored: StoredCall | None = None
    was_sent: bool = False
    status: int | None = None
    headers: Mapping[str, str] = {}
    body: bytearray = field(default_factory=bytearray)
    network_error: str | None = None
    ended: float = 0
    # The longest wait for a chunk.
    silence: float = 0
    done: threading.Event = field(default_factory=threading.Event)

    def add(self, chunk: bytes) -> None:
        now = time.monotonic()
        self.silence, self.ended = max(self.silence, now - (self.ended or self.started)), now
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
    def came_to_nothing(self) -> bool:
        """The agent got no answer from it, and no tool call that it could have run."""
        if self.abandoned or self.request.caller.got_error:
            return True
        if self.done.is_set() and not self.has_ok_status:
            return True
        if not (self.done.is_set() and self.failure):
            return False
        # An agent may act on a stream before its end, but not on half of a JSON document.
        is_document = self.headers.get("content-type", "").startswith("application/json")
        return is_document or not TOOL_CALL_SIGN.search(self.body)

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
        calls = [(call.name, call.args) for call in self.reply.calls if not call.by_provider]
        return digest(calls or self.reply.text)
