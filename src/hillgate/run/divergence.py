"""Why one try went another way than others of the same case: the model, or something else."""

from collections.abc import Sequence
from typing import Literal

from hillgate.results.model import Trace
from hillgate.run.top_ups import said

# `none` went the very same way. `unseen` cannot be told, for want of captured model calls.
Cause = Literal["none", "model", "code", "unseen"]


def cause_of(trace: Trace, others: Sequence[Trace]) -> Cause:
    """It is the model's doing if the try sent the others' own requests until a reply differed."""
    if _a_result_differs(trace, others):
        return "code"
    calls, known = _calls(trace), [_calls(other) for other in others]
    if not (calls and any(known)):
        return "unseen"
    # Replies differ in wording anyway, which must not hide what the code did after them.
    if _wrapping(trace) not in map(_wrapping, others):
        return "code"
    answered = {call for each in known for call in each}
    asked = {request for request, _ in answered}
    for number, (request, reply) in enumerate(calls):
        if request not in asked:
            # A simulated user is a model too, but speaks only after the agent has.
            return "model" if number and _prompts(trace) not in map(_prompts, others) else "code"
        if (request, reply) not in answered:
            return "model"
    twins = (o for o, each in zip(others, known, strict=True) if sorted(each) == sorted(calls))
    is_same = any(twin.omitted or said(twin.replies) == said(trace.replies) for twin in twins)
    return "none" if is_same else "code"


def new_reply(trace: Trace, others: Sequence[Trace]) -> tuple[str, str] | None:
    """The first call whose reply the others never got, if the try went on to make more."""
    answered = {call for other in others for call in _calls(other)}
    return next((call for call in _calls(trace)[:-1] if call not in answered), None)


def _calls(trace: Trace) -> list[tuple[str, str]]:
    capture = trace.capture
    return list(zip(capture.requests, capture.replies, strict=True)) if capture else []


def _wrapping(trace: Trace) -> str:
    return trace.capture.wrapping if trace.capture else ""


def _prompts(trace: Trace) -> list[str | None]:
    return [reply.prompt for reply in trace.replies]


def _a_result_differs(trace: Trace, others: Sequence[Trace]) -> bool:
    """A call that the others made too returned what it never returned to them."""
    known = [c for other in others for reply in other.replies for c in reply.tool_calls or ()]
    for call in (call for reply in trace.replies for call in reply.tool_calls or ()):
        results = [c.result for c in known if (c.name, c.args) == (call.name, call.args)]
        if results and None not in (call.result, *results) and call.result not in results:
            return True
    return False
