import threading

from hillgate.agents.base import Attempt
from hillgate.agents.stops import require_answer
from hillgate.evals.grading.inspection import Inspector
from hillgate.run import attempts
from hillgate.system.resources import Resources


def tried(agent, case, retries=0, stop=None, **more):
    """The trace of one try."""
    with Resources({}) as resources:
        stop, inspector = stop or threading.Event(), Inspector(resources, 30)
        return attempts.answer(Attempt(case, **more), agent, retries, stop, None, inspector).trace


def replies_of(agent, case):
    """The agent's replies to a case's written turns, in one session."""
    with agent.session(Attempt(case)) as session:
        return tuple(require_answer(session.answer(turn.prompt)) for turn in case.turns)
