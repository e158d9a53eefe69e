"""An agent whose model calls pass through the relay."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from hillgate.agents.base import Agent, Attempt, Launch, Session
from hillgate.agents.relay.attempt import RelayedAttempt
from hillgate.agents.relay.evidence import refusal_among
from hillgate.agents.relay.keys import without_keys
from hillgate.agents.relay.reading import filled, tool_calls_in
from hillgate.agents.relay.server import Relay
from hillgate.agents.relay.stubs.interceptor import Stubber
from hillgate.agents.relay.stubs.marking import with_stubs
from hillgate.agents.relay.stubs.watch import StubWatch
from hillgate.agents.relay.terms import CaptureTerms
from hillgate.agents.relay.unseen import forbidden_call, why_unseen
from hillgate.agents.replies import storable
from hillgate.agents.stops import stop_reason_in
from hillgate.results.model import Case, Reply
from hillgate.system.errors import AgentError
from hillgate.system.net.refusals import read_refusal
from hillgate.system.net.replies import HttpReply


class CapturedAgent(Agent):
    def __init__(self, launch: Launch, start: Callable[[Launch], Agent]) -> None:
        options, resources = launch.options, launch.resources
        self._terms = CaptureTerms(
            options.prices or {},
            options.replay_ignore,
            resources.redactor,
            launch.environ,
            resources.reply_ids,
            resources.may_be_fork,
        )
        self._shared = resources.shared
        timeouts = options.timeout_seconds, options.busy_timeout_seconds
        with self.owned as owned:
            relay = Relay(launch.environ, launch.cwd or Path(), resources.http, *timeouts)
            owned.callback(relay.close)
            self._agent = start(replace(launch, relay=relay))
            owned.callback(self._agent.close)
            self.owned = owned.pop_all()

    @contextmanager
    def session(self, attempt: Attempt) -> Iterator[Session]:
        if not attempt.playback.recording:
            # Otherwise the first call would wait for this import, and it would count as latency.
            importlib.import_module("hillgate.system.net.connections")
        case, stubs = attempt.case, attempt.case.stubs
        terms = self._terms.working_in(attempt.workspace)
        watch = self._shared.setdefault((StubWatch, attempt.side), StubWatch())
        stubber = Stubber(stubs, watch.note_request) if stubs else None
        relayed = RelayedAttempt(attempt.playback, terms, stubber, attempt.account)
        attempt.relayed.append(relayed)
        with (
            watch.admitting() if stubs else nullcontext(),
            self._agent.session(attempt) as session,
            # An HTTP agent's model calls bypass the relay, so none are logged.
            session.address.serving(relayed) if session.address else nullcontext(),
        ):
            answer = partial(self._answer, session, case, relayed)
            watched = partial(_watched, answer, relayed, watch)
            try:
                yield Session(watched if stubs else answer, session.address)
            except AgentError as error:
                # Such a tool often crashes in CI, and a retry that left it alone would pass.
                if error.wait is None or not (tool := forbidden_call(relayed.log.calls, case)):
                    raise
                reason = f"{error} Its model had called {tool}, which a check forbids."
                raise AgentError(
                    reason, stderr=error.stderr, retryable=False, kind=error.kind
                ) from None
        if stubber:
            stubber.require_applied()
        relayed.note_waits()

    def _answer(self, session: Session, case: Case, relayed: RelayedAttempt, prompt: str) -> Reply:
        try:
            reply = session.answer(prompt)
        except AgentError as error:
            raise _explained(error, relayed) from None
        finally:
            calls, held = relayed.log.end_turn()
            if relayed.blocked:
                raise relayed.blocked
        # Whatever the agent then said, it was not the model's answer.
        if refusal := refusal_among(calls, self._terms.redactor):
            reason = f"The agent answered although its model call failed ({refusal})."
            raise _explained(AgentError(reason), relayed)
        if reply.tool_calls is None:
            unseen = why_unseen(calls, case, prompt)
            reply = replace(reply, calls_unseen=unseen and self._terms.redactor.text(unseen))
        if case.stubs:
            reply = with_stubs(reply, tool_calls_in(calls), case.stubs)
        reply = filled(reply, calls, held, self._terms.prices)
        made = reply.tool_calls and [
            replace(call, args=storable(call.args), result=storable(call.result))
            for call in reply.tool_calls
        ]
        reasons = [c.reply.stop_reason for c in calls if c.reply and c.reply.stop_reason]
        cut = stop_reason_in({"stop_reason": reasons[-1]}) if reasons else None
        return replace(
            reply,
            tool_calls=made,
            # With capture, an agent that reports no tool calls may still have made some.
            calls_omitted=False,
            stop_reason=reply.stop_reason or cut,
        )


def _watched(
    answer: Callable[[str], Reply], relayed: RelayedAttempt, watch: StubWatch, prompt: str
) -> Reply:
    """An answer is an error if the stubs had no model call to act on."""

    def was_seen() -> bool:
        return bool(relayed.blocked) or any(c.request.wants_answer for c in relayed.log.calls)

    try:
        reply = answer(prompt)
    except AgentError as error:
        raise error if was_seen() else watch.unseen(error) from None
    if not was_seen():
        raise watch.unseen(None)
    return reply


def _explained(error: AgentError, relayed: RelayedAttempt) -> AgentError:
    """The agent's error, with the provider's reason if it followed a refusal that will last."""
    last = relayed.log.calls[-1] if relayed.log.calls else None
    if not (last and last.status and last.done.wait(1)):
        return error
    refusal = read_refusal(HttpReply(last.status, {}, bytes(last.body)))
    if not (refusal and (refusal.cause in ("key", "spent", "busy") or refusal.status == 429)):
        return error
    said = f": {refusal.reason.rstrip('.')}" if refusal.reason else ""
    reason = f"The agent's model answered HTTP {refusal.status}{said}. {error.reason}"
    return AgentError(
        without_keys(reason, last.request),
        stderr=error.stderr,
        retryable=False,
        kind="rate_limit" if refusal.cause == "busy" else error.kind,
    )
