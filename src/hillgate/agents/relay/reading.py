"""Fills in an agent's reply from the model calls of its turn."""

import contextlib
from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from hillgate.agents.relay.calls import ModelCall
from hillgate.agents.relay.metering import cost_of
from hillgate.agents.relay.steps import Step
from hillgate.agents.relay.timing import covered
from hillgate.results.model import Reply, ToolCall, Usage
from hillgate.system.net.model_replies import SHAPE_ERRORS, ModelToolCall
from hillgate.system.net.prices import Prices


def filled(reply: Reply, calls: Sequence[ModelCall], held: float, prices: Prices) -> Reply:
    """What the agent reported stays, and what no call showed stays unknown."""
    answered = [call for call in calls if not call.came_to_nothing]
    read = [call for call in answered if call.request.api]
    if reply.latency_seconds is not None:
        stored = [(call.stored.span, (call.started, call.ended)) for call in calls if call.stored]
        skipped = covered(then for then, _ in stored) - covered(now for _, now in stored)
        # As if every call had been made, and the provider had never been busy.
        seconds = max(0, reply.latency_seconds + skipped - held)
        reply = replace(reply, latency_seconds=round(seconds, 4))
    # With embeddings alone, the model that answered was reached some other way.
    if not any(call.request.wants_answer for call in read):
        return reply
    if reply.tool_calls is None:
        reply = replace(reply, tool_calls=tool_calls_in(calls))
    if any(call.request.may_hide_tools for call in answered):
        return reply
    cost = cost_of(answered, prices) if reply.cost_usd is None else reply.cost_usd
    return replace(reply, usage=reply.usage or _usage(read), cost_usd=cost)


def in_order(calls: Sequence[ModelCall]) -> Sequence[ModelCall]:
    """Branches that ran side by side on the base keep the order that its latencies gave them."""
    spans = sorted((call.stored.span, n) for n, call in enumerate(calls) if call.stored)
    overlapped = any(later[0] < earlier[1] for (earlier, _), (later, _) in pairwise(spans))
    return [calls[n] for _, n in spans] if overlapped and len(spans) == len(calls) else calls


def tool_calls_in(calls: Sequence[ModelCall]) -> list[ToolCall] | None:
    """None if there is no reply, or one that could not be read."""
    turns = [call for call in calls if call.request.wants_answer and not call.came_to_nothing]
    made: list[ToolCall] = []
    waiting: list[tuple[ModelToolCall, ToolCall]] = []
    for call in in_order(turns):
        if call.reply is None:
            return None
        for step in reversed(_results(call)):
            # Gemini gives its calls no id, and some clients then invent one.
            fitting = (
                p
                for p in waiting
                if (p[0].id == step.call_id if p[0].id else step.name in (None, p[0].name))
            )
            if pairs := list(fitting):
                pairs[-1][1].result = step.content.get()
                waiting = [pair for pair in waiting if pair is not pairs[-1]]
        for asked in call.reply.calls:
            made.append(ToolCall(str(asked.name), asked.args))
            waiting.append((asked, made[-1]))
    return made if turns else None


def _results(call: ModelCall) -> list[Step]:
    """Newest last. Matched from the end, a result that is sent again takes no newer call."""
    with contextlib.suppress(*SHAPE_ERRORS):
        if api := call.request.api:
            return [step for step in api.steps(call.request.parse()) if step.kind == "tool_result"]
    return []


def _usage(calls: Sequence[ModelCall]) -> Usage | None:
    counts = [call.reply.tokens for call in calls if call.reply and call.reply.tokens]
    if len(counts) < len(calls):
        return None
    return Usage(sum(count.input for count in counts), sum(count.output for count in counts))
