"""The failures that hillgate expects, by who has to act on them."""

from typing import Literal

# Why a try has no answer, where that decides the remedy. "reported" is in the agent's own words.
ErrorKind = Literal[
    "not_run", "timeout", "rate_limit", "reported", "cut_off", "simulator", "no_key"
]


class HillgateError(Exception):
    """Bad input or set-up: no verdict, exit 2. The message names the cause and the cure."""


class AgentError(Exception):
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
        super().__init__(f"{reason} {advice}" if advice else reason)
        self.reason = reason
        self.kind = kind
        # Kept apart from the reason, because stderr must never be uploaded.
        self.stderr = stderr
        self.retryable = retryable
        self.retry_after = retry_after


class CheckError(Exception):
    """One check could not be judged, so its case is an error and not a failure."""
