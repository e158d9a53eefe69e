"""Python's cycle collector, for a process that is hillgate's own."""

import atexit
import gc


def collect_rarely() -> None:
    """A run makes a great many objects and almost no cycles, so looking for them is waste."""
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
