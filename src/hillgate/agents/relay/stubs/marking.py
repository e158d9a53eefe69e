"""Marks a turn's stubbed and planted calls, and adds those that the agent could not report."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillgate.agents.relay.stubs.choosing import stub_for
from hillgate.results.model import Reply, Stub, ToolCall


def with_stubs(reported: Reply, seen: Sequence[ToolCall] | None, stubs: Sequence[Stub]) -> Reply:
    """`reported` is the agent's own reply, and `seen` is what its model calls show."""
    if seen is None:
        return reported
    calls = [_marked(call, stubs) for call in seen]
    if reported.tool_calls is not None:
        calls = _merged(calls, list(reported.tool_calls))
    if any(call.stubbed for call in calls):
        # The agent's own count lacks the hidden steps.
        reported = replace(reported, usage=None, cost_usd=None)
    return replace(reported, tool_calls=calls)


def _marked(call: ToolCall, stubs: Sequence[Stub]) -> ToolCall:
    if not (stub := stub_for(stubs, call.name, call.args)):
        return call
    if stub.answers:
        return replace(call, result=stub.error or stub.result, stubbed=True)
    return replace(call, planted=call.result is not None)


def _merged(seen: Sequence[ToolCall], reported: list[ToolCall]) -> list[ToolCall]:
    """The agent's own calls, with the marked ones in their places."""
    merged = []
    for call in seen:
        names = [] if call.stubbed else [each.name for each in reported]
        if call.name in names:
            *before, own = (reported.pop(0) for _ in range(names.index(call.name) + 1))
            merged += [*before, call if call.planted else own]
        elif call.stubbed or call.planted:
            merged.append(call)
    return merged + reported
