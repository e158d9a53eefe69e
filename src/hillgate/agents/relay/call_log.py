"""The interceptor that records an attempt's model calls."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from hillgate.agents.relay.calls import ModelCall, ModelRequest, Response
from hillgate.agents.relay.interceptors import Send
from hillgate.system.net.replies import NetworkError

# An agent may answer before the end of its last stream has passed through.
_LINGER_SECONDS = 1


class CallLog:
    def __init__(self) -> None:
        self.calls: list[ModelCall] = []
        # Of this turn, the time spent waiting for a provider that said it was busy.
        self.held_seconds = 0.0
        self._held_until = 0.0
        self._turn = 0
        self._lock = threading.Lock()

    def __call__(self, request: ModelRequest, send: Send) -> Response:
        with self._lock:
            call = ModelCall(request, time.monotonic(), self._turn)
            self.calls.append(call)
        request.caller.cleanup.callback(call.done.set)
        with _noting_errors(call):
            response = send(request)
        call.status, call.headers, call.stored = response.status, response.headers, response.stored
        call.started = call.ended = call.started + response.waited
        return replace(response, chunks=_copied(response.chunks, call))

    def note_sent(self, request: ModelRequest) -> None:
        """The request's latest call has passed every interceptor, and goes to the provider."""
        calls = (call for call in self.calls[::-1] if call.request.caller is request.caller)
        next(calls).was_sent = True

    def hold(self, seconds: float) -> None:
        """Calls that wait side by side lose the agent that time only once."""
        with self._lock:
            now = time.monotonic()
            self.held_seconds += min(seconds, now - self._held_until)
            self._held_until = now

    def end_turn(self) -> tuple[list[ModelCall], float]:
        """The turn's calls, and how long they were held."""
        with self._lock:
            calls = [call for call in self.calls if call.turn == self._turn]
            held, self.held_seconds = self.held_seconds, 0.0
            self._turn += 1
        deadline = time.monotonic() + _LINGER_SECONDS
        for call in calls:
            if not call.abandoned:
                call.done.wait(max(0, deadline - time.monotonic()))
        return [call for call in calls if not call.request.caller.is_starting], held


def _copied(chunks: Iterator[bytes], call: ModelCall) -> Iterator[bytes]:
    with _noting_errors(call):
        for chunk in chunks:
            call.add(chunk)
            yield chunk
    call.done.set()


@contextmanager
def _noting_errors(call: ModelCall) -> Iterator[None]:
    try:
        yield
    except NetworkError as error:
        call.network_error, call.ended = str(error), time.monotonic()
        raise
