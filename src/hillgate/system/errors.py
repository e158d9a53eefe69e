"""The failures that hillgate expects, by who has to act on them."""

import errno
import traceback
from typing import Literal

# Why a try has no answer, where that decides the remedy. "reported" is in the agent's own words.
ErrorKind = Literal[
    "not_run", "timeout", "rate_limit", "reported", "cut_off", "simulator", "no_key"
]
NO_AGENT = "there is no agent, and the case has no precomputed answer in 'actual'"

_LONGEST_AGENT_WAIT_SECONDS = 60


class HillgateError(Exception):
    """Bad input or set-up: no verdict, exit 2. The message names the cause and the cure."""


class AttemptError(Exception):
    """One attempt at something failed."""

    # Whether the server needs a pause before another attempt, even if it asked for none.
    backs_off = True
    kind: ErrorKind | None = None

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        # Seconds before another attempt is worth making; None if it never is.
        self.wait = wait


class AgentError(AttemptError):
    """The agent gave no usable answer to one case."""

    def __init__(
        self,
        reason: str,
        *,
        stderr: str = "",
        retryable: bool = True,
        retry_after: float = 0,
        kind: ErrorKind | None = None,
        advice: str = "",
    ) -> None:
        """`advice` is for an agent's author, so a caller that runs other code shows `reason`."""
        wait = min(retry_after, _LONGEST_AGENT_WAIT_SECONDS) if retryable else None
        super().__init__(f"{reason} {advice}" if advice else reason, wait)
        self.reason = reason
        self.kind = kind
        # Kept apart from the reason, because stderr must never be uploaded.
        self.stderr = stderr


class CheckError(Exception):
    """One check could not be judged, so its case is an error and not a failure."""


def _is_shortage(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN)
    # Python has no exception class for these. The second means no memory to load a library.
    words = ("can't start new thread", "failed to map segment")
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError | ImportError) and any(map(str(error).__contains__, words))
    )


def shortage_error(error: BaseException) -> HillgateError:
    return HillgateError(
        f"The system has run out of memory, threads or open files ({str(error) or 'no memory'}). "
        "Lower concurrency, or raise the limits that 'ulimit -a' shows."
    )


def explain(error: Exception) -> str:
    """What to tell the user of an error that ended a command or a step."""
    if _is_shortage(error):
        return str(shortage_error(error))
    if isinstance(error, HillgateError | OSError):
        return str(error)
    return f"hillgate has a bug. Please report it.\n{''.join(traceback.format_exception(error))}"
