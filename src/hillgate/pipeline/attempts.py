"""Gets one trace for a case, from the agent or from the dataset."""

import threading
from typing import NamedTuple

from hillgate.agents import Agent
from hillgate.errors import AgentError
from hillgate.model import Case, Trace

LONGEST_RETRY_WAIT_SECONDS = 60


class Attempted(NamedTuple):
    trace: Trace
    stderr: str = ""
    agent_calls: int = 0

    @property
    def agent_failed(self) -> bool:
        return bool(self.agent_calls and self.trace.error)


def answer(case: Case, agent: Agent | None, retries: int, stop: threading.Event) -> Attempted:
    return _ask(agent, case, retries, stop) if agent else _precomputed(case)


def _precomputed(case: Case) -> Attempted:
    replies = tuple([turn.actual for turn in case.turns if turn.actual is not None])
    if len(replies) < len(case.turns):
        reason = "there is no agent, and the case has no precomputed answer in 'actual'"
        return Attempted(Trace(error=reason))
    return Attempted(Trace(replies))


def _ask(agent: Agent, case: Case, retries: int, stop: threading.Event) -> Attempted:
    errors: tuple[str, ...] = ()
    while True:
        try:
            return Attempted(Trace(agent.converse(case), retried=errors), "", len(errors) + 1)
        except AgentError as error:
            wait = min(error.retry_after, LONGEST_RETRY_WAIT_SECONDS)
            if len(errors) >= retries or not error.retryable or stop.wait(wait):
                trace = Trace(
                    error=str(error) or "the agent failed", retried=errors, error_kind=error.kind
                )
                return Attempted(trace, error.stderr, len(errors) + 1)
            errors += (str(error),)
