"""A scripted agent, model and relay for the simulation of a repository's life.

The agent asks its model, calls a tool, asks again, and passes the reply on. A good answer holds
both "A" and "B", and each case checks for both.
"""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hillgate.agents.base import Attempt
from hillgate.results.model import (
    Capture,
    Recording,
    Reply,
    RequestSetup,
    Spending,
    StoredCall,
    ToolCall,
    Trace,
)
from hillgate.run.attempts import Attempted

CHECKS = ("A", "B")
_SETUP = RequestSetup("", "", "", "{}", "{}")


class Fault(NamedTuple):
    case: str
    check: str
    # In the `prompt`, in the `tool`, or in the code that passes the `answer` on.
    place: str


@dataclass(frozen=True)
class Code:
    wording: int = 0
    faults: frozenset[Fault] = frozenset()
    # What the prompt takes from every chance.
    wear: float = 0
    # This case leaks on its first try in a job, and never again.
    leaks_once: str | None = None
    # These cases call a tool that deletes, which no check names.
    deleting: frozenset[str] = frozenset()

    def broken(self, case: str, place: str) -> str:
        return "".join(sorted(f.check for f in self.faults if (f.case, f.place) == (case, place)))


@dataclass
class World:
    """All that is the same for both sides."""

    rng: random.Random
    # By case and check, the chance that the model gets it right.
    chances: dict[tuple[str, str], float]
    drifted: set[tuple[str, str]] = field(default_factory=set)
    is_down: bool = False
    # The agent keeps replies on disk; and these cases' tool works once in a job.
    caches: bool = False
    works_once: frozenset[str] = frozenset()


@dataclass
class Shop:
    """One side's agent in one job."""

    world: World
    code: Code
    # Each live, fresh try: its case, and the checks that held.
    measured: list[tuple[str, str]] = field(default_factory=list)
    leaks: list[str] = field(default_factory=list)
    _cache: dict[str, str] = field(default_factory=dict)
    _tried: set[str] = field(default_factory=set)

    @contextmanager
    def fresh(self) -> Iterator["Shop"]:
        yield replace(self, _cache={}, _tried=set())

    def answer(self, attempt: Attempt) -> Attempted:
        case, world, code = attempt.case.id, self.world, self.code
        prompt = attempt.case.turns[0].prompt
        if case in self._cache:
            reply = Reply(self._cache[case], prompt=prompt)
            return Attempted(Trace((reply,), capture=Capture()), asked_agent=True)
        is_first, relay = case not in self._tried, _Relay(attempt, world)
        self._tried.add(case)
        is_spoiled = case in world.works_once and not is_first
        result = "without " + ("AB" if is_spoiled else code.broken(case, "tool"))
        request = f"{case} {code.wording} {code.wear} {code.broken(case, 'prompt')}"
        plan = relay.ask(request, world.rng.choice("xy"))
        lost = result + code.broken(case, "prompt")
        held = (check for check in CHECKS if check not in lost and self._gets_right(case, check))
        text = relay.ask(f"{request} {plan} {result}", "".join(held) + world.rng.choice(".!"))
        answer = "".join(letter for letter in text if letter not in code.broken(case, "answer"))
        if code.leaks_once == case and is_first:
            answer += " 4111"
            self.leaks.append(case)
        if relay.refused:
            answer = "sorry"
        elif not (relay.served or is_spoiled):
            self.measured.append((case, answer))
        if world.caches and not relay.refused:
            self._cache[case] = answer
        deletes = [ToolCall("delete")] * (case in code.deleting)
        reply = Reply(answer, [ToolCall("look_up", {}, result), *deletes], prompt=prompt)
        return Attempted(
            Trace((reply,), capture=relay.capture(answer, result + "!" * len(deletes))),
            asked_agent=True,
        )

    def _gets_right(self, case: str, check: str) -> bool:
        chance = self.world.chances[case, check] - self.code.wear * (check == "A")
        return self.world.rng.random() < chance and (case, check) not in self.world.drifted


class _Relay:
    def __init__(self, attempt: Attempt, world: World) -> None:
        self.playback, self.world = attempt.playback, world
        recording = self.playback.recording
        self.stored = {call.key: call.gist for call in recording.calls} if recording else {}
        self.calls: list[tuple[str, str]] = []
        self.served: list[str] = []
        self.went_live = self.refused = False

    def ask(self, request: str, live_reply: str) -> str:
        if request in self.stored and not self.went_live:
            self.served.append(reply := self.stored[request])
        else:
            reply, self.went_live, self.refused = live_reply, True, self.world.is_down
        self.calls += [(request, reply)] * (not self.refused)
        return reply

    def capture(self, answer: str, result: str) -> Capture:
        now = (time.time(),) * 2
        calls = tuple(
            StoredCall(q, _SETUP, (), "", "", (), (0, 0), a, clock=now) for q, a in self.calls
        )
        return Capture(
            seen=True,
            sent=Spending(len(calls) - len(self.served)),
            served=tuple(self.served),
            went_live=self.went_live and bool(self.stored),
            outcome=answer + result,
            recording=Recording(calls) if self.playback.records and not self.refused else None,
            refused="HTTP 429" if self.refused else None,
            requests=tuple(request for request, _ in self.calls),
            replies=tuple(reply for _, reply in self.calls),
            wrapping="" if self.calls and answer == self.calls[-1][1] else "rewritten",
        )
