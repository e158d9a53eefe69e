"""Puts the steps that the agent never saw back into the conversation that it sends."""

import copy
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from msgspec import Struct

from hillgate.agents.relay.apis.base import ModelApi
from hillgate.agents.relay.steps import Step
from hillgate.system.net.model_replies import Json, ModelToolCall, arguments


class Delivery(Struct, eq=False):
    """A reply that the agent got, and what was kept from it."""

    api: ModelApi
    # The step that the agent's request ended in.
    asked: object
    text: str = ""
    calls: list[ModelToolCall] = []
    # The messages before the reply: turns that called only stubs, and their results.
    hidden: list[Json] = []
    # If the reply had stubbed calls too: the whole of it, and their results by position.
    whole_turn: list[Json] = []
    results: dict[int, Json] = {}


class _Turn(NamedTuple):
    """Where a reply stands in the agent's messages, as the agent wrote it down."""

    start: int
    end: int
    asked: object
    text: str
    calls: list[Step]
    # Of its calls and of the results that follow.
    ids: set[Any]


def restore(api: ModelApi, body: Json, deliveries: Sequence[Delivery]) -> None:
    if not any(delivery.hidden or delivery.results for delivery in deliveries):
        return
    messages = list(api.messages(body))
    pairs = _paired(list(_turns(api, messages)), deliveries)
    for turn, delivery in sorted(pairs, key=lambda pair: -pair[0].start):
        api.add_results(messages, turn.end, delivery.results)
        # An empty turn is one that the provider has kept, with all that came before it.
        if turn.end > turn.start:
            own = messages[turn.start : turn.end]
            messages[turn.start : turn.end] = delivery.hidden + (_whole(delivery, turn) or own)
    if messages != api.messages(body):
        body[api.conversation] = messages


def call_steps(api: ModelApi, messages: Sequence[Json]) -> list[Step]:
    return [step for step in _steps(api, messages) if step.kind == "tool_call"]


def last_step(api: ModelApi, messages: Sequence[Json]) -> object:
    said = [step for step in _steps(api, messages[-1:]) if step.kind != "system"]
    return said and (said[-1].call_id or said[-1].content.get())


def _steps(api: ModelApi, messages: Sequence[Json]) -> list[Step]:
    return [step for message in messages for step in api.steps_in(message)]


def _turns(api: ModelApi, messages: Sequence[Json]) -> Iterator[_Turn]:
    runs = [list(run) for _, run in groupby(messages, api.is_models)]
    if runs and not api.is_models(runs[0][0]):
        runs.insert(0, [])
    start = 0
    for n in range(0, len(runs), 2):
        own, following = runs[n], runs[n + 1] if runs[n + 1 :] else []
        steps = _steps(api, own)
        text = "".join(step.content.get() for step in steps if step.kind == "assistant")
        ids = {step.call_id for step in (*steps, *_steps(api, following)) if step.call_id}
        asked = last_step(api, messages[:start])
        yield _Turn(start, start + len(own), asked, text, call_steps(api, own), ids)
        start += len(own) + len(following)


def _paired(turns: list[_Turn], deliveries: Sequence[Delivery]) -> list[tuple[_Turn, Delivery]]:
    """Agents trim and rewrite their history, so a turn is known by its content or by its place."""
    pairs: dict[int, Delivery] = {}
    for needed in (2, 1):
        for n, turn in enumerate(turns):
            free = (each for each in deliveries if each not in pairs.values())
            if n not in pairs and (found := [d for d in free if _likeness(turn, d) == needed]):
                pairs[n] = found[0]
    return [(turns[n], delivery) for n, delivery in pairs.items()]


def _likeness(turn: _Turn, delivery: Delivery) -> int:
    """One for the same content, and one for following the same step."""
    calls, has_id = delivery.calls, any(call.id in turn.ids for call in delivery.calls)
    if turn.calls:
        own = [step for step in turn.calls if any(step.name == call.name for call in calls)]
        if not own or len(own) != len(calls):
            return 0
        is_same = has_id or [arguments(s.content.get()) for s in own] == [c.args for c in calls]
    elif calls or turn.start == turn.end:
        # The request cites its calls by id, and holds only their results.
        return 2 * has_id
    else:
        is_same = turn.text.strip() == delivery.text.strip()
    return is_same + (turn.asked == delivery.asked)


def _whole(delivery: Delivery, turn: _Turn) -> list[Json]:
    """The model's own turn, whose thinking and signatures the provider needs back unchanged."""
    whole = copy.deepcopy(delivery.whole_turn)
    steps = call_steps(delivery.api, whole)
    kept = [step for n, step in enumerate(steps) if n not in delivery.results]
    for step, own in zip(kept, turn.calls, strict=False):
        # Some clients invent an id, which their result then cites.
        if step.id and own.call_id and step.name == own.name:
            step.id.put(own.call_id)
    return whole
