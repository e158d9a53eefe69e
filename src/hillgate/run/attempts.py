"""Gets one trace for a case, from the agent or from the dataset."""

import threading
from collections.abc import Iterator
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from hillgate.agents.base import Agent, Attempt
from hillgate.agents.replies import cannot_carry
from hillgate.agents.stops import require_answer
from hillgate.evals.grading.inspection import Inspector
from hillgate.results.model import Case, Reply, Trace
from hillgate.run.simulator import Simulator
from hillgate.system.errors import NO_AGENT, AgentError
from hillgate.system.net.ledger import Line
from hillgate.system.net.pacing import backoffs
from hillgate.system.retries import Retries


class Attempted(Struct, frozen=True, gc=False):
    trace: Trace
    stderr: str = ""
    asked_agent: bool = False
    # The answer went to waste, because the judge's key is wrong or its quota is spent.
    judge_barred: bool = False

    @property
    def agent_failed(self) -> bool:
        """In a way that may be an outage. One that took a replayed reply was up."""
        if not (self.asked_agent and (trace := self.trace).error):
            return False
        excused = trace.error_kind in ("simulator", "no_key") or (
            trace.capture and trace.capture.served
        )
        return not excused


def answer(
    attempt: Attempt,
    agent: Agent,
    retries: int,
    stop: threading.Event,
    simulator: Simulator | None,
    inspector: Inspector,
) -> Attempted:
    attempted = _ask(agent, attempt, retries, stop, simulator, inspector)
    if not attempt.relayed:
        return attempted
    from hillgate.agents.relay.capturing import capture_of

    if attempt.relayed[-1].has_expired:
        live = replace(attempt, playback=attempt.playback.following(None))
        attempted = _ask(agent, live, retries, stop, simulator, inspector)
    trace = attempted.trace
    return replace(attempted, trace=replace(trace, capture=capture_of(attempt.relayed, trace)))


def precomputed(case: Case, inspector: Inspector) -> Attempted:
    replies = tuple([turn.actual for turn in case.turns if turn.actual is not None])
    if len(replies) < len(case.turns):
        return Attempted(Trace(error=NO_AGENT))
    return Attempted(Trace(inspector.precomputed(case, replies)))


def _ask(
    agent: Agent,
    attempt: Attempt,
    retries: int,
    stop: threading.Event,
    simulator: Simulator | None,
    inspector: Inspector,
) -> Attempted:
    retrying, stderr = Retries(backoffs(retries), stop), ""
    try:
        trace = Trace(retrying.call(lambda: _converse(agent, attempt, simulator, inspector)))
    except AgentError as error:
        trace = Trace(error=str(error) or "the agent failed", error_kind=error.kind)
        stderr = error.stderr
    retried = tuple(map(str, retrying.retried))
    return Attempted(replace(trace, retried=retried), stderr, asked_agent=True)


def _converse(
    agent: Agent, attempt: Attempt, simulator: Simulator | None, inspector: Inspector
) -> tuple[Reply, ...]:
    written = (turn.prompt for turn in attempt.case.turns)
    account = attempt.account
    account.ledger.enter(Line(account.part, "attempt"))
    with inspector.inspecting(attempt.case) as inspection:
        with agent.session(replace(attempt, workspace=inspection.folder)) as session:
            if attempt.case.stubs and not session.address:
                cure = "They need a command or an agent-function, whose model calls hillgate sees."
                raise cannot_carry("This agent", "stubs", cure)
            for prompt in chain(written, _simulated(attempt, inspection.replies, simulator)):
                inspection.end_turn()
                with account.message(is_relayed=bool(session.address)) as reported:
                    reply = session.answer(prompt)
                    reported.usd = reply.cost_usd
                inspection.add(replace(require_answer(reply), prompt=prompt))
        return inspection.finish()


def _simulated(
    attempt: Attempt, replies: list[Reply], simulator: Simulator | None
) -> Iterator[str]:
    """While a replay goes as the base's try did, the simulated user does too."""
    earlier, is_done = attempt.playback.replies, False
    while not is_done:
        said = [(reply.prompt, reply.output) for reply in replies]
        if [(reply.prompt, reply.output) for reply in earlier[: len(said)]] == said:
            prompt = earlier[len(said)].prompt if earlier[len(said) :] else None
        elif simulator:
            prompt, is_done = simulator.next_prompt(attempt.case, replies)
        else:
            return
        if prompt is None:
            return
        yield prompt
