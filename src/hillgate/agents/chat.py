"""Conversations with agents that are sent the whole history on each turn."""

import itertools
import uuid
from collections.abc import Callable
from typing import Any

from hillgate.agents.base import Session
from hillgate.results.model import Case, Reply

# What a worker is sent for one turn.
Request = dict[str, Any]


def chat_session(case: Case, send: Callable[[Request], Reply]) -> Session:
    messages = list(case.earlier)
    state = {"state": case.state} if case.state else {}
    session_id, turns = str(uuid.uuid4()), itertools.count(1)

    def answer(prompt: str) -> Reply:
        messages.append({"role": "user", "content": prompt})
        request = {"id": case.id, "prompt": prompt, "messages": list(messages), **state}
        reply = send(request | {"session_id": session_id, "turn": next(turns)})
        messages.append({"role": "assistant", "content": reply.output})
        return reply

    return Session(answer)
