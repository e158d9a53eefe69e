"""Conversations with agents that are sent the whole history on each turn."""

from collections.abc import Callable
from typing import Any

from hillgate.agents.base import Session
from hillgate.model import Case, Reply

# What a worker is sent for one turn.
Request = dict[str, Any]


def chat_session(case: Case, send: Callable[[Request], Reply]) -> Session:
    messages = list(case.earlier)
    state = {"state": case.state} if case.state else {}

    def answer(prompt: str) -> Reply:
        messages.append({"role": "user", "content": prompt})
        reply = send({"id": case.id, "prompt": prompt, "messages": list(messages)} | state)
        messages.append({"role": "assistant", "content": reply.output})
        return reply

    return Session(answer)
