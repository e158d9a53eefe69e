"""One request of an agent, and the reply that it got."""

import contextlib
import re
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from hillgate.agents.relay.wire import wire_for
from hillgate.agents.relay.wire.base import MISSHAPEN, Json, Said, Wire, events_in
from hillgate.results.model import StoredCall
from hillgate.system import limits

_INCIDENTAL = re.compile(
    r"GET .*/models(/.*)?|POST .*(count_?tokens|/input_tokens|/moderations)/?", re.IGNORECASE
)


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

    @cached_property
    def wire(self) -> Wire | None:
        return wire_for(self.method, self.path)

    @property
    def is_incidental(self) -> bool:
        """It asks no model to write anything, so like a tool it runs live beside a replay."""
        return bool(_INCIDENTAL.fullmatch(f"{self.method} {self.path}"))

    def parse(self) -> Json:
        """A copy that the caller may change."""
        return msgspec.json.decode(self.body, type=dict)


@dataclass
class ModelCall:
    """Filled in as the reply passes, and read only afterwards, so that reading delays nothing."""

    request: ModelRequest
    started: float
    # Where the reply came from, unless from the provider.
    stored: StoredCall | None = None
    was_sent: bool = False
    status: int | None = None
    content_type: str = ""
    body: bytearray = field(default_factory=bytearray)
    ended: float = 0
    done: threading.Event = field(default_factory=threading.Event)

    def add(self, chunk: bytes) -> None:
        self.ended = time.monotonic()
        if self.request.wire and len(self.body) <= limits.HTTP_REPLY_BYTES:
            self.body += chunk

    @property
    def refused(self) -> bool:
        """It got no answer from a model, so it asked for no tool and cost nothing."""
        return self.done.is_set() and not 200 <= (self.status or 0) < 300

    @cached_property
    def said(self) -> Said | None:
        """None for a reply that is refused, cut short or not understood."""
        with contextlib.suppress(*MISSHAPEN):
            if self.request.wire and not self.refused and len(self.body) <= limits.HTTP_REPLY_BYTES:
                return self.request.wire.read(events_in(bytes(self.body)))
        return None
