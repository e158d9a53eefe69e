"""Runs slow work side by side, and gives up on it when told to stop."""

import queue
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

Result = TypeVar("Result")

# How soon a stop is noticed while nothing finishes.
_STOP_CHECK_SECONDS = 0.05


def as_finished(
    work: Callable[[int], Result],
    take: Callable[[int], int | None],
    concurrency: int,
    stop: threading.Event,
) -> Iterator[tuple[int, Result]]:
    """`take` is told how many jobs are running, and gives the next job's number or None.

    The threads are daemons because, unlike an executor's, they must not hold up the exit while
    they wait on a server.
    """
    finished: queue.SimpleQueue[tuple[int, Result] | BaseException] = queue.SimpleQueue()

    def attempt(job: int) -> None:
        try:
            finished.put((job, work(job)))
        except BaseException as error:
            finished.put(error)

    running = 0
    while not (stop.is_set() and finished.empty()):
        while running < concurrency and not stop.is_set() and (job := take(running)) is not None:
            threading.Thread(target=attempt, args=(job,), daemon=True).start()
            running += 1
        if not running:
            return
        try:
            item = finished.get(timeout=_STOP_CHECK_SECONDS)
        except queue.Empty:
            continue
        if isinstance(item, BaseException):
            raise item
        running -= 1
        yield item
