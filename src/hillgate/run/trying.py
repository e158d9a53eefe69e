"""Makes one graded try of a case, on either side."""

import threading
from collections.abc import Callable

from msgspec import Struct, field
from msgspec.structs import replace

from hillgate.agents.base import Agent, Attempt
from hillgate.agents.relay.playback import Playback
from hillgate.evals.grading.inspection import Inspector
from hillgate.evals.grading.verdicts import Verdicts
from hillgate.gate.draft import Try
from hillgate.gate.sampler import Budget
from hillgate.gate.trials import graded
from hillgate.results.model import Case, Side, Trace
from hillgate.run import attempts
from hillgate.run.independence import Independence
from hillgate.run.scheduler import Tried
from hillgate.run.simulator import Simulator
from hillgate.run.variants import Runner
from hillgate.system.errors import HillgateError
from hillgate.system.net.ledger import Account, Part
from hillgate.system.resources import Resources


class Trying(Struct):
    """Any thread may make a try."""

    cases: dict[str, Case]
    runners: dict[Side, Runner]
    budget: Budget
    retries: int
    simulator: Simulator
    inspector: Inspector
    resources: Resources
    # What all its tries are billed as, if they are not the gate's.
    part: Part | None = None
    _independence: dict[tuple[str, Side], Independence] = {}
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def make(
        self,
        one: Try,
        number: int,
        playback: Playback,
        verdicts: Callable[[Trace], Verdicts] = lambda _: {},
        *,
        is_first: bool = False,
    ) -> Tried:
        """`verdicts` gives those of the base's judge that still hold for an answer."""
        case, runner = self.cases[one.id], self.runners[one.side]
        if not (usual := runner.agent):
            return self._graded(attempts.precomputed(case, self.inspector), case, runner, verdicts)
        part: Part = "control" if one.side == "control" else "first" if is_first else "reruns"
        if runner.edit:
            playback = replace(playback.following(None), edit=runner.edit)

        def with_agent(agent: Agent) -> Tried:
            account = Account(self.resources.ledger, self.part or part)
            attempt = Attempt(case, one.side, number, playback, account=account)
            stop = self.resources.stop
            attempted = attempts.answer(
                attempt, agent, self.retries, stop, self.simulator, self.inspector
            )
            return self._graded(attempted, case, runner, verdicts)

        def with_fresh_agent() -> Tried:
            assert runner.fresh
            try:
                with runner.fresh() as agent:
                    return with_agent(agent)
            except (HillgateError, OSError) as error:
                return _failed(error)

        with self._lock:
            kept = self._independence.setdefault(
                (one.id, one.side), Independence(case, self.budget)
            )
        try:
            return kept.tried(lambda: with_agent(usual), runner.fresh and with_fresh_agent)
        except HillgateError as error:
            if one.side == "here":
                raise
            return _failed(error)

    def _graded(
        self,
        attempted: attempts.Attempted,
        case: Case,
        runner: Runner,
        verdicts: Callable[[Trace], Verdicts],
    ) -> Tried:
        trace = attempted.trace
        checks = () if trace.error else runner.grader.grade(case, trace.replies, verdicts(trace))
        if self.resources.http.barred and any(check.status == "error" for check in checks):
            attempted = replace(attempted, judge_barred=True)
        return graded(trace, checks), attempted


def _failed(error: Exception) -> Tried:
    attempted = attempts.Attempted(Trace(error=str(error)))
    return graded(attempted.trace), attempted
