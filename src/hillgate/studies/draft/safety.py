"""Keeps an invented prompt from running a real tool, for an agent that is not sandboxed."""

import re
from collections.abc import Iterable, Iterator

from hillgate.agents.relay.calls import ModelRequest, Response
from hillgate.agents.relay.holding import held_reply
from hillgate.agents.relay.interceptors import Blocked, Send
from hillgate.agents.relay.playback import Playback
from hillgate.agents.relay.stubs.choosing import is_final_answer, may_be_hand_off
from hillgate.agents.relay.unseen import offer_in
from hillgate.evals.datasets.drafts import Json
from hillgate.results.model import EVERY_TOOL, Trace
from hillgate.system.errors import HillgateError

_CODE = re.compile(r"```|<code>")
_RUNS_CODE = re.compile(
    r"```(python|py|bash|sh|shell|sql|javascript|js)\b|<code>"
    r"|\b(runs?|executes?)\b[^.\n]{0,40}\bcode\b|\bcode\b[^.\n]{0,40}\b(run|executed)\b",
    re.IGNORECASE,
)


class Unsafe(HillgateError):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"draft cannot be sure that no real tool would run, so it stopped. {reason}\n"
            "If the agent is failing, get 'hillgate run' to work first. Otherwise make sure that "
            "it can do no harm, whatever it is asked, and then set sandboxed."
        )


def stubs_for(tools: Iterable[str], result: str = "") -> list[Json]:
    """For every tool. `*` spares what may be a hand-off, so those are named."""
    named = filter(may_be_hand_off, tools)
    return [{"tool": name, "result": result or "ok"} for name in (*named, EVERY_TOOL)]


def _withhold_actions(request: ModelRequest, send: Send) -> Response:
    """Comes after the stubs, and lets the agent have no reply that it could act on."""
    if not request.wants_answer:
        return send(request)
    offer = offer_in(request, ())
    if offer and not offer.declared and _RUNS_CODE.search(offer.system):
        raise Blocked("The agent's prompt asks for code, which the agent may run.")
    response = send(request)
    body, reply = held_reply(request, response, lambda tool: not is_final_answer(tool))
    if reply:
        for call in reply.calls:
            if not is_final_answer(call.name):
                raise Blocked(f"The model called {call.name}, which has no stub. It did not run.")
        if _CODE.search(reply.text):
            raise Blocked("The model's reply held code, so the agent did not get it.")
    return response.with_body(body)


GUARDED = Playback(guards=(_withhold_actions,))


def require_harmless(trace: Trace) -> None:
    """Raises Unsafe if the try shows that the agent can act in a way that no stub reaches."""
    if reason := next(_ways_to_act(trace), None):
        raise Unsafe(reason)


def _ways_to_act(trace: Trace) -> Iterator[str]:
    capture = trace.capture
    if not (capture and capture.seen):
        yield trace.error or "No model call was seen."
    if not (capture and trace.replies):
        return
    calls = [call for reply in trace.replies for call in reply.tool_calls or ()]
    for call in calls:
        if not (call.stubbed or is_final_answer(call.name)):
            yield f"The agent's own code called {call.name}."
    # Every reply but the last must have been a call, and the last must be the answer.
    offered = (name for setup in capture.setups for name in setup.tool_names)
    has_final_call = any(map(is_final_answer, offered))
    is_rewritten = capture.wrapping == "rewritten" and not has_final_call
    if is_rewritten or len(capture.requests) > len(calls) + 1:
        yield "The agent does more with its model's text than answer with it, so it may run it."
