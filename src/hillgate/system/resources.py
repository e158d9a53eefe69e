"""The processes and connections of one run, which are closed together."""

import contextlib
import copy
import resource
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hillgate.system import limits
from hillgate.system.net.caches import ReplyIds
from hillgate.system.net.client import HttpClient
from hillgate.system.net.ledger import Ledger
from hillgate.system.processes import Processes
from hillgate.system.redaction import Redactor

# A command's pipes (both ends, while it starts), plus a connection or a metric's worker.
_FILES_PER_JOB = 12
_SPARE_FILES = 64
# The job's own, the relay's for it, and one for a request.
_THREADS_PER_JOB = 3
_USUAL_STACK_BYTES = 8 * limits.MIB
# From glibc's malloc.h.
_M_ARENA_MAX = -8


class Resources:
    """Nothing starts before it is needed, and `close` ends only what was started through these."""

    def __init__(
        self,
        environ: Mapping[str, str],
        *,
        stop: threading.Event | None = None,
        redactor: Redactor | None = None,
        may_be_fork: bool = True,
        ledger: Ledger | None = None,
        has_stubs: bool = False,
    ) -> None:
        self.environ = environ
        self.redactor = redactor or Redactor(environ)
        self.stop = stop or threading.Event()
        self.processes = Processes()
        self.ledger = ledger or Ledger()
        self.http = HttpClient(environ, self.stop, self.ledger)
        self.reply_ids = ReplyIds()
        # A case has stubs, so every agent of the run needs capture.
        self.has_stubs = has_stubs
        # What all those agents have in common, under keys of their own.
        self.shared: dict[object, Any] = {}
        # False where a missing key cannot be a secret that was withheld from a fork.
        self.may_be_fork = may_be_fork
        # Where the user's checks run, and how a path in the checkout is found there.
        self.cwd: Path | None = None
        self.relocated: Callable[[str], str] = str

    def in_tree(self, cwd: Path | None, relocated: Callable[[str], str]) -> "Resources":
        """The same resources, for checks that are to read another tree's files."""
        other = copy.copy(self)
        other.cwd, other.relocated = cwd, relocated
        return other

    def __enter__(self) -> "Resources":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.processes.close()
        self.http.close()


def jobs_that_fit(wanted: int) -> int:
    """How many can run at once without running out of address space or files."""
    return _within_file_limit(_within_address_space(wanted))


def _within_address_space(wanted: int) -> int:
    """Threads may take half. At the limit itself, any allocation can crash or hang Python."""
    space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if space == resource.RLIM_INFINITY:
        return wanted
    import ctypes

    # glibc reserves 64 MiB for each thread's heap, unless it is told that they share one.
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    stack = max(resource.getrlimit(resource.RLIMIT_STACK)[0], _USUAL_STACK_BYTES)
    return max(1, min(wanted, space // 2 // (_THREADS_PER_JOB * stack)))


def _within_file_limit(wanted: int) -> int:
    """Raises that limit first, as far as the system allows."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = _SPARE_FILES + wanted * _FILES_PER_JOB
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return wanted
    allowed = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
        soft = allowed
    return max(1, (soft - _SPARE_FILES) // _FILES_PER_JOB)
