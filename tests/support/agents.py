from hillgate.agents.base import Attempt
from hillgate.agents.stops import require_answer


def replies_of(agent, case):
    """The agent's replies to a case's written turns, in one session."""
    with agent.session(Attempt(case)) as session:
        return tuple(require_answer(session.answer(turn.prompt)) for turn in case.turns)
