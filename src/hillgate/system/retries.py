"""Trying again after a failure that may pass."""

import math
import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

from hillgate.system.errors import AttemptError

T = TypeVar("T")


class Retries:
    """One more attempt for each of `pauses`, until `stop`, while `left` gives the seconds."""

    def __init__(
        self,
        pauses: Iterable[float],
        stop: threading.Event,
        left: Callable[[], float] = lambda: math.inf,
    ) -> None:
        self._pauses, self._stop, self._left = iter(pauses), stop, left
        # The errors that another attempt followed.
        self.retried: list[AttemptError] = []

    def call(self, attempt: Callable[[], T]) -> T:
        """Raises the last attempt's error."""
        while True:
            try:
                return attempt()
            except AttemptError as error:
                if error.wait is None or (planned := next(self._pauses, None)) is None:
                    raise
                pause = max(error.wait, planned * error.backs_off)
                if pause >= self._left() or self._stop.wait(pause):
                    raise
                self.retried.append(error)
