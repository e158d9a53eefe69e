"""A crew or an agent of CrewAI."""

from __future__ import annotations

import contextvars
import functools
import json
from collections.abc import Callable
from typing import Any

from .shared import WRAP_IT, Answer, Json, plain, prompt_inputs, take_marked, total

_EVENTS: contextvars.ContextVar[list[Any]] = contextvars.ContextVar("crew_events")
# The tasks of crews that ran with no copy.
_SPENT_TASKS: set[Any] = set()


def from_crew(crew: Any, earlier: list[Json], state: Json) -> Answer:
    _refuse_memory(crew, *crew.agents)
    if any(task.id in _SPENT_TASKS for task in crew.tasks):
        raise TypeError(
            "this crew has run, and CrewAI cannot copy it. Upgrade CrewAI, or name a function "
            "that builds the crew, as in build()"
        )
    marked, history = take_marked(state), plain(earlier)
    unset = sorted(crew.fetch_inputs() - state.keys())
    names = prompt_inputs(marked, unset)
    if lacking := [name for name in unset if name not in names]:
        raise TypeError(f"the crew also needs {lacking}. Put that in the case's state, {WRAP_IT}")

    def answer(prompt: str) -> Json:
        past = {"crew_chat_messages": json.dumps(history)} if history else {}
        inputs = {**state, **past, **dict.fromkeys(names, prompt)}
        return _kick_off(lambda: _copied(crew).kickoff(inputs), history, prompt)

    return answer


def _copied(crew: Any) -> Any:
    """Some releases cannot copy a crew that has knowledge, which then serves one try."""
    try:
        return crew.copy()
    except (TypeError, ValueError):
        _SPENT_TASKS.update(task.id for task in crew.tasks)
        return crew


def from_agent(agent: Any, earlier: list[Json], state: Json) -> Answer:
    _refuse_memory(agent)
    agent, history = agent.copy(), plain(earlier)
    agent.interpolate_inputs(state)

    def answer(prompt: str) -> Json:
        messages = [*history, {"role": "user", "content": prompt}]
        return _kick_off(lambda: agent.kickoff(messages), history, prompt)

    return answer


def _refuse_memory(*holders: Any) -> None:
    if any(getattr(holder, "memory", None) for holder in holders):
        raise TypeError(
            "CrewAI's memory would pass from one try to the next. Turn it off for the evals, "
            "or name a function that resets it and calls the agent"
        )


def _kick_off(run: Callable[[], Any], history: list[Json], prompt: str) -> Json:
    bus, events = _bus(), list[Any]()
    _EVENTS.set(events)
    output = run().raw
    history += [{"role": "user", "content": prompt}, {"role": "assistant", "content": output}]
    if not bus:
        return {"output": output}
    bus.flush()
    calls, used = [], []
    for event in sorted(events, key=lambda event: event.timestamp):
        if event.type == "tool_usage_started":
            calls.append({"name": event.tool_name, "args": event.tool_args})
        elif event.type == "tool_usage_finished":
            same = (
                c for c in calls if (c["name"], c["args"]) == (event.tool_name, event.tool_args)
            )
            next((call for call in same if "result" not in call), {})["result"] = event.output
        elif usage := getattr(event, "usage", None):
            tokens_in = usage.get("prompt_tokens") or usage.get("input_tokens") or 0
            used.append(
                (tokens_in, usage.get("completion_tokens") or usage.get("output_tokens", 0))
            )
    return {"output": output, "tool_calls": calls, "usage": total(used)}


@functools.lru_cache(maxsize=1)
def _bus() -> Any:
    """None in a CrewAI that cannot tell when its events are all in. Calls then go unreported."""
    import crewai

    events = getattr(crewai, "events", None)
    if not (events and hasattr(events.crewai_event_bus, "flush")):
        return None
    for name in ("ToolUsageStartedEvent", "ToolUsageFinishedEvent", "LLMCallCompletedEvent"):
        listen = events.crewai_event_bus.on(getattr(events, name))
        listen(lambda _, event: _EVENTS.get([]).append(event))
    return events.crewai_event_bus
