"""The views of an agent's replies that checks are given."""

from collections.abc import Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from hillgate.results.model import Reply, Usage
from hillgate.system.reasoning import after_reasoning

T = TypeVar("T")


def without_reasoning(reply: Reply) -> Reply:
    answer = after_reasoning(reply.output)
    return reply if answer == reply.output else replace(reply, output=answer)


def joined(replies: Sequence[Reply]) -> Reply:
    """Several turns as one. What any turn did not report is unknown for them all."""
    calls = _all([reply.tool_calls for reply in replies])
    usages = _all([reply.usage for reply in replies])
    seconds = _all([reply.latency_seconds for reply in replies])
    dollars = _all([reply.cost_usd for reply in replies])
    return replace(
        replies[-1],
        output="\n".join(reply.output for reply in replies),
        tool_calls=calls and [call for turn in calls for call in turn],
        usage=None
        if usages is None
        else Usage(sum(u.input_tokens for u in usages), sum(u.output_tokens for u in usages)),
        latency_seconds=None if seconds is None else round(sum(seconds), 9),
        cost_usd=None if dollars is None else round(sum(dollars), 12),
        state=last_state(replies),
        calls_unseen=next(filter(None, (reply.calls_unseen for reply in replies)), None),
    )


def last_state(replies: Sequence[Reply]) -> Any:
    return next((reply.state for reply in reversed(replies) if reply.state is not None), None)


def _all(values: list[T | None]) -> list[T] | None:
    known = [value for value in values if value is not None]
    return known if len(known) == len(values) else None
