"""Runs cases under a given prompt through the ordinary pipeline, within a cap on agent calls."""

import dataclasses
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from pathlib import Path

from msgspec.structs import replace

from hillgate import pipeline
from hillgate.agents import Agent, Attempt, Session, open_agent
from hillgate.errors import AgentError
from hillgate.model import Case
from hillgate.options import AgentOptions
from hillgate.pipeline.evaluation import Evaluation
from hillgate.pipeline.selection import Selection
from hillgate.pipeline.terms import Terms
from hillgate.plumbing.files import write_atomically
from hillgate.results import Run

PROMPT_VARIABLE = "HILLGATE_PROMPT_FILE"


class Budget:
    """Every attempt pays before it starts, so neither retries nor threads can overdraw."""

    def __init__(self, cap: int) -> None:
        self.cap = cap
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


@dataclasses.dataclass
class _Metered(Agent):
    agent: Agent
    budget: Budget

    def session(self, attempt: Attempt) -> AbstractContextManager[Session]:
        self.budget.pay(len(attempt.case.turns))
        return self.agent.session(attempt)

    def close(self) -> None:
        self.agent.close()


@dataclasses.dataclass
class Bench:
    evaluation: Evaluation
    agent_options: AgentOptions
    budget: Budget
    # A scratch file that stands in for the user's.
    prompt_path: Path

    @property
    def terms(self) -> Terms:
        return self.evaluation.terms

    @property
    def context(self) -> pipeline.Context:
        return self.evaluation.context

    def run(
        self, prompt: str, cases: Sequence[Case], base: Run | None = None, reruns: int = 0
    ) -> pipeline.Outcome:
        """The outcome is redacted, but its texts are not withheld: they are the feedback."""
        terms = dataclasses.replace(
            self.terms,
            selection=Selection(sandboxed=self.terms.selection.sandboxed),
            # That command would run the whole dataset with the user's own prompt file.
            origin=dataclasses.replace(self.terms.origin, reproduce=""),
            sampling=dataclasses.replace(self.terms.sampling, max_reruns=reruns),
            confidential=False,
        )
        write_atomically(self.prompt_path, prompt)
        # A new agent each time, because a worker may read its prompt only as it starts.
        environ = {**self.context.environ, PROMPT_VARIABLE: str(self.prompt_path)}
        agent = open_agent(self.agent_options, environ, self.evaluation.resources)
        assert agent, "optimize refuses to start without a command"
        dataset = replace(self.evaluation.dataset, cases=list(cases))
        with closing(_Metered(agent, self.budget)) as metered:
            variant = dataclasses.replace(
                self.evaluation, dataset=dataset, agent=metered, terms=terms
            )
            return variant.run(pipeline.Baseline(base, note="with the original prompt"))
