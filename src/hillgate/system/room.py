"""The system's limits on open files, threads and memory."""

import contextlib
import errno
import resource

from hillgate.system.errors import HillgateError

# A command's pipes (both ends, while it starts), plus a connection or a metric's worker.
_FILES_PER_JOB = 12
_SPARE_FILES = 64


def jobs_that_fit(wanted: int) -> int:
    """How many can run at once without running out of files, once their limit is raised."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = _SPARE_FILES + wanted * _FILES_PER_JOB
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return wanted
    allowed = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
        soft = allowed
    return max(1, (soft - _SPARE_FILES) // _FILES_PER_JOB)


def is_shortage(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN)
    # Python has no exception class for these. The second means no memory to load a library.
    words = ("can't start new thread", "failed to map segment")
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError | ImportError) and any(map(str(error).__contains__, words))
    )


def out_of_room(error: BaseException) -> HillgateError:
    return HillgateError(
        f"The system has run out of memory, threads or open files ({str(error) or 'no memory'}). "
        "Lower concurrency, or raise the limits that 'ulimit -a' shows."
    )
