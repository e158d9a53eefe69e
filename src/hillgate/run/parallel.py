"""Runs slow work side by side, and gives up on it when told to stop."""

import queue
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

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
    """`take` is told how many jobs are running, and gives the next job's number or None.

    The threads are daemons because, unlike an executor's, they must not hold up the exit while
    they wait on a server.
    """
    finished: queue.SimpleQueue[tuple[int, Result] | BaseException] = queue.SimpleQueue()
    running, concurrency, unstarted = 0, jobs_that_fit(concurrency), list[int]()
    while not (stop.is_set() and finished.empty()):
        while running < concurrency and not stop.is_set():
            if (job := unstarted.pop() if unstarted else take(running)) is None:
                break
            try:
                threading.Thread(target=_do, args=(work, job, finished.put), daemon=True).start()
                running += 1
            except RuntimeError as error:
                if concurrency == 1:
                    raise shortage_error(error) from None
                # The system has no more threads. Half leaves room for what the jobs start.
                unstarted.append(job)
                concurrency = max(1, running // 2)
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


def _do(
    work: Callable[[int], Result],
    job: int,
    report: Callable[[tuple[int, Result] | BaseException], None],
) -> None:
    try:
        report((job, work(job)))
    except BaseException as error:
        report(error)
