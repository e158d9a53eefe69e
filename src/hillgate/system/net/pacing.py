"""How fast to ask a server that says it is busy. All its callers share one pause and one window."""

import math
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

from msgspec import Struct

from hillgate.system.net.refusals import read_refusal
from hillgate.system.net.replies import Cancelled, HttpReply

FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 8
_STOP_CHECK_SECONDS = 0.1
# What each answer adds to the window, which thus regains a quarter of its size a round trip.
_GROWTH = 0.25
# A request that is refused this often while others are answered is itself the cause.
_MOST_REFUSALS = 12


def backoff(failures: int) -> float:
    """Seconds to wait after so many failures in a row. Jitter keeps callers out of step."""
    pause: float = min(FIRST_PAUSE_SECONDS * 2 ** min(failures - 1, 20), LONGEST_PAUSE_SECONDS)
    return pause * random.uniform(1, 1.5)


def backoffs(count: int) -> Iterator[float]:
    return map(backoff, range(1, count + 1))


class Patience(Struct, frozen=True):
    # How long the server may refuse without answering anyone.
    seconds: float
    # Told of time lost to the server's limits as it passes, to keep it out of other deadlines.
    waited: Callable[[float], object] = lambda seconds: None


class Throttle:
    """One for each server."""

    def __init__(self, cancelled: Callable[[], bool]) -> None:
        self._cancelled = cancelled
        self._changed = threading.Condition()
        self._queue: deque[object] = deque()
        # How many requests may be in flight, how many are, and the most that ever were.
        self._window, self._in_flight, self._peak = math.inf, 0, 0
        self._slowed_at = self._resume_at = -math.inf
        # Since the last answer: when the refusals began, and how many pauses they have caused.
        self._busy_since, self._pauses = math.inf, 0

    def ask(self, send: Callable[[], HttpReply], patience: Patience) -> HttpReply:
        """Repeats the request while the server is busy. A busy reply means that time ran out."""
        began, refusals, not_before = time.monotonic(), 0, -math.inf
        while True:
            sent = self._enter(not_before, patience)
            try:
                reply = send()
                refusal = read_refusal(reply)
                if not refusal:
                    self._note_answer()
                if not refusal or refusal.cause != "busy" or refusal.wait > patience.seconds:
                    return reply
                refusals += 1
                is_itself_refused = refusals >= _MOST_REFUSALS and sent - began >= patience.seconds
                if is_itself_refused or sent >= self._busy_since + patience.seconds:
                    return reply
                self._slow_down(sent, refusal.wait)
            finally:
                self._leave()
            now = time.monotonic()
            patience.waited(now - sent)
            not_before = now + (refusal.wait or backoff(refusals))

    def _enter(self, not_before: float, patience: Patience) -> float:
        """Waits for this request's turn, or for the deadline, at which it gets a last try."""
        ticket, now = object(), time.monotonic()
        with self._changed:
            try:
                while now < self._busy_since + patience.seconds:
                    if now >= not_before and ticket not in self._queue:
                        self._queue.append(ticket)
                    pause = max(not_before, self._resume_at) - now
                    if pause <= 0 and self._queue[0] is ticket and self._has_room():
                        break
                    self._changed.wait(
                        pause if 0 < pause < _STOP_CHECK_SECONDS else _STOP_CHECK_SECONDS
                    )
                    if self._cancelled():
                        raise Cancelled
                    before, now = now, time.monotonic()
                    patience.waited(now - before)
            finally:
                if ticket in self._queue:
                    self._queue.remove(ticket)
                    self._changed.notify_all()
            self._in_flight += 1
            self._peak = max(self._peak, self._in_flight)
        return now

    def _has_room(self) -> bool:
        return self._in_flight + 1 <= self._window

    def _leave(self) -> None:
        with self._changed:
            self._in_flight -= 1
            self._changed.notify_all()

    def _note_answer(self) -> None:
        with self._changed:
            self._busy_since, self._pauses = math.inf, 0
            self._window += _GROWTH

    def _slow_down(self, sent: float, wait: float) -> None:
        with self._changed:
            now = time.monotonic()
            self._busy_since = min(self._busy_since, now)
            # Requests sent before the last refusal say nothing about the server since then.
            if sent >= self._slowed_at:
                self._slowed_at, self._pauses = now, self._pauses + 1
                self._window = max(1, min(self._window, self._peak) / 2)
                wait = wait or backoff(self._pauses) / 2
            self._resume_at = max(self._resume_at, now + wait)
