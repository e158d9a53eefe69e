"""One attempt's model calls, and the choice between a stored reply and the provider's."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from hillgate.agents.relay.calls import ModelCall, ModelRequest
from hillgate.agents.relay.edits import edited
from hillgate.agents.relay.keys import lacks_key, placeholders
from hillgate.agents.relay.matching import identify
from hillgate.agents.relay.playback import Playback, RequestEdit
from hillgate.agents.relay.prices import Prices
from hillgate.agents.relay.recordings import reply_body
from hillgate.agents.relay.routes import past_proxies
from hillgate.results.model import StoredCall
from hillgate.system.redaction import Redactor

# An agent may answer before the end of its last stream has passed through.
_LINGER_SECONDS = 1


@dataclass(frozen=True)
class CaptureTerms:
    prices: Prices
    # Patterns of text that does not count when requests are matched.
    ignore: Sequence[str]
    redactor: Redactor
    environ: Mapping[str, str] = field(repr=False)


class Line:
    """One process's own way to the relay. Its calls belong to the attempt whose tape it has."""

    def __init__(self, urls: Mapping[str, str], environ: Mapping[str, str]) -> None:
        self.tape: Tape | None = None
        self._urls, self._environ = urls, environ

    def variables(self) -> dict[str, str]:
        """What to add to the environment of a process that starts now."""
        recorded = self.tape.playback.key_variables if self.tape else None
        stand_ins = {} if recorded is None else placeholders(recorded, self._environ)
        return {**self._urls, **past_proxies(self._environ), **stand_ins}

    def held_seconds(self) -> float:
        return tape.held_seconds if (tape := self.tape) else 0


class Tape:
    """Any thread may begin a call."""

    def __init__(self, playback: Playback, terms: CaptureTerms) -> None:
        self.playback, self.terms = playback, terms
        self.calls: list[ModelCall] = []
        self.edited_calls = 0
        # The first call that had no stored reply, after which none is served.
        self.departure: ModelCall | None = None
        self.lacked_key = False
        self.closed = False
        # Of this turn, the time spent waiting for a provider that said it was busy.
        self.held_seconds = 0.0
        self._held_until = 0.0
        self._turn_start = 0
        self._lock = threading.Lock()
        self._unserved: dict[str, deque[StoredCall]] = defaultdict(deque)
        for call in playback.recording.calls if playback.recording else ():
            self._unserved[call.key].append(call)

    @property
    def unserved(self) -> list[StoredCall]:
        return [call for calls in self._unserved.values() for call in calls]

    @property
    def has_expired(self) -> bool:
        """The provider refused a call that cites a replayed reply, which it may have forgotten."""
        refused = (identify(call.request, ()) for call in self.calls if call.status in (400, 404))
        cited = (identity and identity.cites_earlier_replies for identity in refused)
        return any(call.stored for call in self.calls) and any(cited)

    @contextmanager
    def on(self, line: Line | None) -> Iterator[None]:
        """An agent behind HTTP has no line, so its tape stays empty."""
        line = line or Line({}, {})
        line.tape = self
        try:
            yield
        finally:
            line.tape, self.closed = None, True

    def begin(self, request: ModelRequest) -> ModelCall:
        """The call comes back with its reply if there is a stored one."""
        with self._lock:
            sent = self._edited(request, self.playback.edit) if self.playback.edit else request
            call = ModelCall(sent, time.monotonic())
            self.calls.append(call)
            self.edited_calls += sent is not request
            if self.departure is None and not (request.is_incidental or self._serve(call)):
                self.departure = call
            self.lacked_key |= not call.stored and lacks_key(request)
        return call

    def hold(self, seconds: float) -> None:
        """Calls that wait side by side lose the agent that time only once."""
        with self._lock:
            now = time.monotonic()
            self.held_seconds += min(seconds, now - self._held_until)
            self._held_until = now

    def end_turn(self) -> tuple[list[ModelCall], float]:
        """The turn's calls, and how long they were held."""
        with self._lock:
            calls, self._turn_start = self.calls[self._turn_start :], len(self.calls)
            held, self.held_seconds = self.held_seconds, 0.0
        deadline = time.monotonic() + _LINGER_SECONDS
        for call in calls:
            call.done.wait(max(0, deadline - time.monotonic()))
        return calls, held

    def _edited(self, request: ModelRequest, edit: RequestEdit) -> ModelRequest:
        answered = (call.said for call in self.calls if edit.emptied_tools and call.done.is_set())
        names = {a.id: a.name for said in answered if said for a in said.calls if a.id}
        return edited(request, edit, names)

    def _serve(self, call: ModelCall) -> bool:
        identity = self.playback.recording and identify(call.request, self.terms.ignore)
        if not identity:
            return False
        waiting = self._unserved[identity.key]
        stored = waiting.popleft() if waiting else self.playback.embeddings.get(identity.key)
        if stored and (body := reply_body(stored)):
            call.stored, call.status, call.content_type = stored, 200, stored.content_type
            call.add(body)
        return call.stored is not None
