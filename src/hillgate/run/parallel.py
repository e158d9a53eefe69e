"""Runs slow work side by side, and gives up on it when told to stop."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Generic, TypeVar

from hillgate.system.errors import shortage_error
from hillgate.system.resources import jobs_that_fit

Result = TypeVar("Result")

# How soon a stop is noticed while nothing finishes.
_STOP_CHECK_SECONDS = 0.05


def as_finished(
    work: Callable[[int], Result],
    take: Callable[[int], int | None],
    concurrency: int,
    stop: threading.Event,
) -> Iterator[tuple[int, Result]]:
    """`take` is told how many jobs are running, and gives the next job's number or None."""
    running, concurrency, unstarted = 0, jobs_that_fit(concurrency), list[int]()
    with closing(_Threads(work)) as threads:
        while not (stop.is_set() and threads.finished.empty()):
            while running < concurrency and not stop.is_set():
                if (job := unstarted.pop() if unstarted else take(running)) is None:
                    break
                if running < threads.count or threads.add():
                    threads.waiting.put(job)
                    running += 1
                else:
                    # The system has no more threads. Half leaves room for what the jobs start.
                    unstarted.append(job)
                    concurrency = max(1, running // 2)
                    threads.keep(concurrency)
            if not running:
                return
            try:
                item = threads.finished.get(timeout=_STOP_CHECK_SECONDS)
            except queue.Empty:
                continue
            if isinstance(item, BaseException):
                raise item
            running -= 1
            yield item


class _Threads(Generic[Result]):
    """Daemons, because unlike an executor's they must not hold up the exit while they wait."""

    def __init__(self, work: Callable[[int], Result]) -> None:
        self._work = work
        self.count = 0
        # None ends the thread that gets it.
        self.waiting: queue.SimpleQueue[int | None] = queue.SimpleQueue()
        self.finished: queue.SimpleQueue[tuple[int, Result] | BaseException] = queue.SimpleQueue()

    def add(self) -> bool:
        """False if the system has no more. Raises HillgateError if it has none at all."""
        try:
            threading.Thread(target=self._serve, daemon=True).start()
        except RuntimeError as error:
            if not self.count:
                raise shortage_error(error) from None
            return False
        self.count += 1
        return True

    def keep(self, most: int) -> None:
        while self.count > most:
            self.waiting.put(None)
            self.count -= 1

    def close(self) -> None:
        self.keep(0)

    def _serve(self) -> None:
        for job in iter(self.waiting.get, None):
            try:
                self.finished.put((job, self._work(job)))
            except BaseException as error:
                self.finished.put(error)
