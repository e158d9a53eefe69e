"""Holds a study to max-calls. A call is one message to the agent."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from hillgate.agents.base import Agent, Attempt, Session
from hillgate.results.model import Reply
from hillgate.run.variants import Runner
from hillgate.system.errors import AgentError


class CallLimit:
    """Every attempt pays before it starts, so neither retries nor threads can exceed the cap."""

    def __init__(self, cap: int | None) -> None:
        self.cap = sys.maxsize if cap is None else cap
        self.spent = 0
        self.refusals = 0
        self._lock = threading.Lock()

    @property
    def left(self) -> int:
        return self.cap - self.spent

    def pay(self, calls: int) -> None:
        with self._lock:
            if calls > self.left:
                self.refusals += 1
                raise AgentError(
                    "not run, because max-calls is spent", retryable=False, kind="not_run"
                )
            self.spent += calls

    def refund(self, calls: int) -> None:
        with self._lock:
            self.spent -= calls

    def applied_to(self, runner: Runner) -> Runner:
        """The runner with its calls counted, also those in a fresh worker."""

        @contextmanager
        def fresh() -> Iterator[Agent]:
            assert runner.fresh
            with runner.fresh() as agent:
                yield _LimitedAgent(agent, self)

        assert runner.agent, "a study refuses to start without one"
        agent = _LimitedAgent(runner.agent, self)
        return replace(runner, agent=agent, fresh=fresh if runner.fresh else None)


@dataclass
class _LimitedAgent(Agent):
    agent: Agent
    limit: CallLimit

    @contextmanager
    def session(self, attempt: Attempt) -> Iterator[Session]:
        unused = attempt.case.most_turns
        self.limit.pay(unused)

        def answer(prompt: str) -> Reply:
            nonlocal unused
            unused -= 1
            return session.answer(prompt)

        try:
            with self.agent.session(attempt) as session:
                yield Session(answer, session.address)
        finally:
            self.limit.refund(unused)
