"""A progress line for a person at a terminal. Logs get none."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hillgate.system.text import log_safe

_WIDTH = 24
_REDRAW_SECONDS = 0.05
_CLEAR_LINE = "\r\x1b[K"


def say(line: str) -> None:
    """At a terminal, the line takes the progress bar's place."""
    print(_CLEAR_LINE * sys.stderr.isatty() + log_safe(line), file=sys.stderr, flush=True)


@contextmanager
def terminal_progress() -> Iterator[Callable[[str, int, int], None]]:
    if not sys.stderr.isatty() or os.environ.get("CI") or os.environ.get("TERM") == "dumb":
        yield lambda stage, done, total: None
        return
    drawn_at = 0.0

    def draw(stage: str, done: int, total: int) -> None:
        nonlocal drawn_at
        if 0 < done < total and total > 1000 and time.monotonic() - drawn_at < _REDRAW_SECONDS:
            return
        drawn_at = time.monotonic()
        bar = ("█" * (_WIDTH * done // max(total, 1))).ljust(_WIDTH, "░")
        print(f"{_CLEAR_LINE}{bar} {done:,}/{total:,} {stage}", end="", file=sys.stderr, flush=True)

    try:
        yield draw
    finally:
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
