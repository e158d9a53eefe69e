"""Stops a run's tries with stubs once one of them shows that the agent bypasses the relay."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from hillgate.system.errors import AgentError

_CURE = "The agent must take its model's address from a variable such as OPENAI_BASE_URL."


class StubWatch:
    """One for each side of a run. Tries go one at a time until a model call has been seen."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._is_proven = self._is_probing = self._has_failed = False

    @contextmanager
    def admitting(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._is_proven or not self._is_probing)
            if self._has_failed:
                reason = "Not started, because another case's stubs could not be applied."
                raise AgentError(f"{reason} {_CURE}", retryable=False)
            self._is_probing = True
        try:
            yield
        finally:
            with self._changed:
                self._is_probing = False
                self._changed.notify_all()

    def note_request(self) -> None:
        with self._changed:
            self._is_proven = True
            self._changed.notify_all()

    def unseen(self, crash: AgentError | None) -> AgentError:
        """The error of a try that made no call through the relay."""
        # A crash before the first call says nothing against a route that has worked.
        self._has_failed |= not (crash and self._is_proven)
        reason = (
            "The case's stubs could not be applied, because no model call was seen, so real tools "
            f"may have run. {crash or _CURE}"
        )
        return AgentError(reason, stderr=crash.stderr if crash else "", retryable=False)
