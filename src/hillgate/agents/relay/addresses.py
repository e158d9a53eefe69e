"""Each agent process has its own address at the relay, so every call belongs to one attempt."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hillgate.agents.relay.attempt import RelayedAttempt
from hillgate.agents.relay.interceptors import Interceptor
from hillgate.agents.relay.keys import placeholders
from hillgate.agents.relay.routes import Routes, past_proxies


class RelayAddress:
    def __init__(self, url: str, routes: Routes) -> None:
        self.attempt: RelayedAttempt | None = None
        # The latest attempt's. A worker may go on with a case after it has answered.
        self.guards: list[Interceptor] = []
        # Whether the process is a worker that has yet to read its first request.
        self.is_starting: Callable[[], bool] = lambda: False
        self._url, self._routes = url, routes

    @contextmanager
    def serving(self, attempt: RelayedAttempt) -> Iterator[None]:
        self.attempt, self.guards = attempt, attempt.guards
        try:
            yield
        finally:
            self.attempt, attempt.has_ended = None, True

    def variables(self) -> dict[str, str]:
        """What to add to the environment of a process that starts now."""
        attempt, known = self.attempt, self._routes.known
        recorded = attempt.playback.key_variables if attempt and attempt.terms.may_be_fork else None
        stand_ins = {} if recorded is None else placeholders(recorded, known)
        return self._routes.variables(self._url, stand_ins) | past_proxies(known) | stand_ins

    def held_seconds(self) -> float:
        return attempt.log.held_seconds if (attempt := self.attempt) else 0
