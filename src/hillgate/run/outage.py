"""Tells an agent that is down from one that fails on some cases."""

from collections import deque
from collections.abc import Iterable

ERRORS_IN_A_ROW = 6
PROBES = 4


class OutageWatch:
    """Hands out jobs in order until errors pile up, then probes the rest before giving up.

    Neighbouring cases are often alike, so a row of errors alone does not show an outage.
    """

    def __init__(self, jobs: Iterable[int], tolerated_errors: int) -> None:
        self.outage = False
        self._waiting = deque(jobs)
        self._patience = max(ERRORS_IN_A_ROW, tolerated_errors + 1)
        self._errors = 0
        self._probes: deque[int] | None = None

    def take(self, running: int) -> int | None:
        if self._errors < self._patience:
            return self._waiting.popleft() if self._waiting else None
        # Errors arrive sooner than answers, so wait for the running jobs before deciding.
        if self._probes is None and not running:
            self._probes = self._spread()
        if self._probes:
            job = self._probes.popleft()
            self._waiting.remove(job)
            return job
        self.outage = not running and bool(self._waiting)
        return None

    def note(self, failed: bool) -> None:
        if failed:
            self._errors += 1
        else:
            self._errors, self._probes = 0, None

    def _spread(self) -> deque[int]:
        count = len(self._waiting)
        places = {(count - 1) * step // PROBES for step in range(1, PROBES + 1) if count}
        return deque(self._waiting[place] for place in sorted(places, reverse=True))
