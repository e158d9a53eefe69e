"""Replays replies as slowly as the model gave them, until the agent has shown that it waits.

Otherwise a timeout that is now too short would never fire.
"""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence

from hillgate.agents.relay.calls import Caller
from hillgate.results.model import StoredCall
from hillgate.system.net.replies import Cancelled

_STEP_SECONDS = 0.05
# A model's own times vary by more than this, so a timeout within it fails on live calls by chance.
_MARGIN = 1.1


class ProvenWaits:
    """The longest that one agent has waited. Each kind of request may have its own timeout."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._longest: dict[object, float] = {}

    def cover(self, calls: Sequence[StoredCall]) -> bool:
        return all(
            seconds <= _MARGIN * self._longest.get(kind, 0) for kind, seconds in _waits(calls)
        )

    def add(self, calls: Sequence[StoredCall]) -> None:
        with self._lock:
            for kind, seconds in _waits(calls):
                self._longest[kind] = max(seconds, self._longest.get(kind, 0))


def _waits(calls: Sequence[StoredCall]) -> Iterator[tuple[object, float]]:
    yield "try", covered(call.span for call in calls)
    for call in calls:
        yield (call.setup, "reply"), call.span[1] - call.span[0]
        yield (call.setup, "silence"), _silence(call)


def _silence(call: StoredCall) -> float:
    if call.silence is not None:
        return call.silence
    return 0 if "stream" in call.content_type else call.span[1] - call.span[0]


def in_real_time(body: bytes, call: StoredCall, caller: Caller) -> Iterator[bytes]:
    """The longest silence comes first, and the body is spread over the time that is left."""
    first = time.monotonic() + _silence(call)
    rest = max(0, call.span[1] - call.span[0] - _silence(call))
    count = min(len(body), 1 + int(rest / _STEP_SECONDS))
    for n in range(count):
        due = first + rest * n / max(1, count - 1)
        while (left := due - time.monotonic()) > 0:
            if caller.has_hung_up():
                raise Cancelled
            time.sleep(min(left, _STEP_SECONDS))
        yield body[len(body) * n // count : len(body) * (n + 1) // count]


def covered(spans: Iterable[tuple[float, float]]) -> float:
    """The seconds in which at least one call was under way."""
    total = reached = 0.0
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total
