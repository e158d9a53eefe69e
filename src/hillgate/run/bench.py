"""Runs cases under a variant of the agent, through the ordinary pipeline, within a cap on calls."""

import dataclasses
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from hillgate.agents import open_agent
from hillgate.agents.base import Agent, Attempt, Session
from hillgate.agents.options import AgentOptions
from hillgate.agents.relay.playback import RequestEdit
from hillgate.results import Run
from hillgate.results.model import Case, Reply
from hillgate.run.context import Baseline, Context, Outcome, Progress
from hillgate.run.evaluation import Evaluation, open_evaluation
from hillgate.run.options import Settings
from hillgate.run.selection import Selection
from hillgate.system.errors import AgentError, HillgateError
from hillgate.system.files import write_atomically
from hillgate.system.text import plural

PROMPT_VARIABLE = "HILLGATE_PROMPT_FILE"
# A variant is often tried in turn with the original, and workers are slow to start.
_AGENTS_KEPT = 2


@dataclasses.dataclass(frozen=True)
class Variant:
    """How the agent differs from the user's. With neither part, it does not."""

    # What it finds in the file that PROMPT_VARIABLE names.
    prompt: str | None = None
    # What is changed in its requests, which needs a bench that captures.
    edit: RequestEdit | None = None


class Budget:
    """Every attempt pays before it starts, so neither retries nor threads can overdraw.

    A call is one message to the agent.
    """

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


@dataclasses.dataclass
class _Metered(Agent):
    agent: Agent
    budget: Budget

    @contextmanager
    def session(self, attempt: Attempt) -> Iterator[Session]:
        unused = attempt.case.most_turns
        self.budget.pay(unused)

        def answer(prompt: str) -> Reply:
            nonlocal unused
            unused -= 1
            return session.answer(prompt)

        try:
            with self.agent.session(attempt) as session:
                yield Session(answer)
        finally:
            self.budget.refund(unused)


class Bench:
    """One thread drives it. `cases` are the selected ones that may run and have a check."""

    def __init__(
        self, evaluation: Evaluation, options: AgentOptions, budget: Budget, prompt_path: Path
    ) -> None:
        self.evaluation, self.budget, self.prompt_name = evaluation, budget, prompt_path.name
        self.terms, self.context = evaluation.terms, evaluation.context
        self._options, self._scratch = options, prompt_path.parent
        self._agents: dict[str | None, Agent] = {}
        chosen = self.terms.selection.choose(evaluation.dataset.cases)
        self.cases = [case for case in chosen if self._is_usable(case)]
        self.warnings = []
        if left_out := len(chosen) - len(self.cases):
            self.warnings.append(
                f"Left out {plural(left_out, 'case')} with no checks, or with a high side-effect "
                "risk while sandboxed is not set."
            )
        evaluation.grader.prepare(self.cases)

    def run(
        self,
        variant: Variant,
        cases: Sequence[Case],
        base: Run | None = None,
        reruns: int | None = 0,
        *,
        repeats: int | None = None,
        as_baseline: bool = False,
        progress: Progress | None = None,
    ) -> Outcome:
        """Every try is live. The outcome is redacted, but `confidential` is left to the caller.

        None for `reruns` is the user's own budget. `as_baseline` gives each case a first history.
        """
        sampling = self.terms.sampling
        if reruns is not None:
            sampling = dataclasses.replace(sampling, max_reruns=reruns)
        if repeats:
            sampling = dataclasses.replace(sampling, repeats=repeats, min_passes=None)
        terms = dataclasses.replace(
            self.terms,
            selection=Selection(sandboxed=self.terms.selection.sandboxed),
            # That command would run the whole dataset, and without the variant.
            origin=dataclasses.replace(
                self.terms.origin, reproduce="", role="baseline" if as_baseline else "local"
            ),
            sampling=sampling,
            confidential=False,
            controlled=False,
            replay=False,
        )
        evaluation = dataclasses.replace(
            self.evaluation,
            dataset=replace(self.evaluation.dataset, cases=list(cases)),
            agent=_Metered(self._agent_for(variant), self.budget),
            terms=terms,
            context=dataclasses.replace(self.context, progress=progress or self.context.progress),
        )
        note = "with the original prompt" if variant.edit is None else "with the agent unchanged"
        return evaluation.run(Baseline(base, note=note))

    def close(self) -> None:
        while self._agents:
            self._agents.popitem()[1].close()

    def _is_usable(self, case: Case) -> bool:
        is_checked = self.evaluation.grader.has_metrics or any(t.assertions for t in case.turns)
        return is_checked and self.terms.selection.may_run(case)

    def _agent_for(self, variant: Variant) -> Agent:
        agent = self._agents.pop(variant.prompt, None) or self._start(variant.prompt)
        self._agents[variant.prompt] = agent
        if len(self._agents) > _AGENTS_KEPT:
            self._agents.pop(next(iter(self._agents))).close()
        if variant.edit is None:
            return agent
        from hillgate.agents.captured import EditedAgent

        return EditedAgent(agent, variant.edit)

    def _start(self, prompt: str | None) -> Agent:
        """Each prompt has its own agent, because a worker may read it only as it starts."""
        environ = dict(self.context.environ)
        if prompt is not None:
            path = Path(tempfile.mkdtemp(dir=self._scratch), self.prompt_name)
            write_atomically(path, prompt)
            environ[PROMPT_VARIABLE] = str(path)
        agent = open_agent(self._options, environ, self.evaluation.resources)
        assert agent, "open_bench refuses to start without one"
        return agent


@contextmanager
def open_bench(
    command: str,
    settings: Settings,
    context: Context,
    max_calls: int | None,
    *,
    prompt_name: str = "prompt.txt",
    capture: bool = False,
) -> Iterator[Bench]:
    """`capture` turns that option on, for a `command` that edits requests."""
    if not (settings.agent.command or settings.agent.agent_function):
        raise HillgateError(
            f"{command} needs a command or agent-function, because it changes the agent as it "
            "starts it. For an agent behind HTTP, write a command that calls the same code."
        )
    options = dataclasses.replace(settings.agent, capture=True) if capture else settings.agent
    with (
        tempfile.TemporaryDirectory(prefix="hillgate-") as scratch,
        open_evaluation(settings, context) as evaluation,
        closing(Bench(evaluation, options, Budget(max_calls), Path(scratch, prompt_name))) as bench,
    ):
        yield bench
