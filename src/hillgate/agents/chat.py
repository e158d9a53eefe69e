"""Conversations with agents that are sent the whole history on each turn."""

import itertools
import uuid
from collections.abc import Callable
from typing import Any

from hillgate.agents.base import Attempt, Session
from hillgate.results.model import Reply

# What a worker is sent for one turn.
Request = dict[str, Any]


def chat_session(attempt: Attempt, send: Callable[[Request], Reply]) -> Session:
    case, messages = attempt.case, list(attempt.case.earlier)
    given: Request = {"state": case.state} if case.state else {}
    given |= {"workspace": str(attempt.workspace)} if attempt.workspace else {}
    session_id, turns = str(uuid.uuid4()), itertools.count(1)

    def answer(prompt: str) -> Reply:
        messages.append({"role": "user", "content": prompt})
        request = {"id": case.id, "prompt": prompt, "messages": list(messages), **given}
        reply = send(request | {"session_id": session_id, "turn": next(turns)})
        messages.append({"role": "assistant", "content": reply.output})
        return reply

    return Session(answer)
