"""Each agent process has its own address at the relay, so every call belongs to one attempt."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from hillgate.agents.relay.attempt import RelayedAttempt
from hillgate.agents.relay.keys import placeholders
from hillgate.agents.relay.routes import past_proxies


class RelayAddress:
    def __init__(self, urls: Mapping[str, str], environ: Mapping[str, str]) -> None:
        self.attempt: RelayedAttempt | None = None
        self._urls, self._environ = urls, environ

    @contextmanager
    def serving(self, attempt: RelayedAttempt) -> Iterator[None]:
        self.attempt = attempt
        try:
            yield
        finally:
            self.attempt, attempt.has_ended = None, True

    def variables(self) -> dict[str, str]:
        """What to add to the environment of a process that starts now."""
        recorded = self.attempt.playback.key_variables if self.attempt else None
        stand_ins = {} if recorded is None else placeholders(recorded, self._environ)
        return {**self._urls, **past_proxies(self._environ), **stand_ins}

    def held_seconds(self) -> float:
        return attempt.log.held_seconds if (attempt := self.attempt) else 0
