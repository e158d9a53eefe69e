"""Adapters that let a framework's own object be the agent.

They run in the user's Python, so this file imports nothing from hillgate. An adapter starts one
conversation, which shares no memory with another. It returns the function that answers each prompt
with a worker's reply.
"""

from __future__ import annotations

import contextvars
import copy
import functools
import inspect
import json
import uuid
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    Json = dict[str, Any]
    Answer = Callable[[str], Any]
    # Takes the agent, the case's earlier messages and the case's state.
    Adapter = Callable[[Any, list[Json], Json], Answer]

_WRAP_IT = "or name a function that calls the agent"
_HISTORY_FIELDS = ("chat_history", "history")
_TEXT_FIELDS = ("input", "question", "query", "prompt")
_ANSWER_FIELDS = ("structured_response", "output", "answer", "response", "result")
_CREW_EVENTS: contextvars.ContextVar[list[Any]] = contextvars.ContextVar("crew_events")


def adapter_for(agent: Any) -> Adapter | None:
    """Goes by the names of the object's classes, so that no framework has to be imported."""
    names = (f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(agent).__mro__)
    adapter = next((_ADAPTERS[name] for name in names if name in _ADAPTERS), None)
    # A project may have an agents.Agent of its own.
    return None if adapter is _openai_agents and not hasattr(agent, "handoffs") else adapter


def _langgraph(graph: Any, earlier: list[Json], state: Json) -> Answer:
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.store.memory import InMemoryStore

    # LangGraph's server gives a store to a graph that has none.
    store = graph.store or InMemoryStore()
    if isinstance(store, InMemoryStore):
        store = copy.copy(store)
        store._data, store._vectors = copy.deepcopy((store._data, store._vectors))
    saver = InMemorySaver() if graph.checkpointer else None
    graph = graph.copy({"store": store, "checkpointer": saver})
    if not getattr(graph, "context_schema", None):
        return _langchain(graph, earlier, state)
    names = graph.context_schema.__annotations__
    context = {name: state.pop(name) for name in names if name in state}
    return _langchain(graph, earlier, state, context=context)


def _langchain(runnable: Any, earlier: list[Json], state: Json, **options: Any) -> Answer:
    from langchain_core.callbacks import BaseCallbackHandler
    from langchain_core.messages import AIMessage, HumanMessage, convert_to_messages

    history, thread = convert_to_messages(earlier), str(uuid.uuid4())
    seen: list[Any] = []

    # A graph's state leaves out what its subgraphs said, and a chain has no state.
    class Listener(BaseCallbackHandler):  # type: ignore[misc]
        def on_llm_end(self, response: Any, **_: Any) -> None:
            seen.extend(one.message for one in response.generations[0] if hasattr(one, "message"))

        def on_chat_model_start(self, _: Any, messages: Any, **__: Any) -> None:
            seen.extend(message for message in messages[0] if message.type == "tool")

    async def answer(prompt: str) -> Json:
        seen.clear()
        asked = HumanMessage(prompt, id=str(uuid.uuid4()))
        given = _langchain_input(runnable, history, asked, state)
        config = {"callbacks": [Listener()], "configurable": {"thread_id": thread}}
        result = await runnable.ainvoke(given, config, **options)
        fields = result if isinstance(result, dict) else {}
        messages = fields.get("messages") or []
        ids = [getattr(message, "id", None) for message in messages]
        new = convert_to_messages(messages[ids.index(asked.id) + 1 if asked.id in ids else 0 :])
        output = _langchain_output(result, new, given)
        if getattr(runnable, "checkpointer", None):
            history.clear()
            state.clear()
        elif messages:
            history[:] = messages
            state.update(fields)
        else:
            history.extend([asked, AIMessage(_as_text(output))])
        cut = {"stop_reason": "interrupt"} if "__interrupt__" in fields else {}
        return {"output": output, **_langchain_steps(seen, new if asked.id in ids else []), **cut}

    return answer


def _langchain_input(runnable: Any, history: list[Any], asked: Any, state: Json) -> Any:
    """A conversation if the runnable takes one, and else the prompt in its one open field."""
    graph = getattr(runnable, "builder", None)
    fields = list(
        graph.schemas[graph.input_schema] if graph else runnable.get_input_schema().model_fields
    )
    if "messages" in fields:
        return {**state, "messages": [*history, asked]}
    if fields == ["root"] and not state:
        return [*history, asked] if history else asked.content
    # An AgentExecutor declares no fields.
    fields = fields or ["input", "chat_history"]
    past = {name: list(history) for name in _HISTORY_FIELDS if name in fields}
    if history and not past:
        raise TypeError(f"the agent has no input for a conversation. Give it messages, {_WRAP_IT}")
    unset = [name for name in fields if name not in {**state, **past}]
    usual = [name for name in unset if name in _TEXT_FIELDS]
    return {**state, **past, _only_input(usual or unset): asked.content}


def _langchain_output(result: Any, new: list[Any], given: Any) -> Any:
    if not isinstance(result, dict):
        return _message_text(result) if hasattr(result, "content") else result
    if "messages" in result and result.get("structured_response") is None:
        # The user's own message must never pass for the answer.
        if new and new[-1].type != "human":
            return _message_text(new[-1])
        if "__interrupt__" in result:
            return ""
        raise TypeError(f"the graph added no message. Make it answer in one, {_WRAP_IT}")
    # Nor may the inputs, which a graph returns with its outputs.
    inputs = given if isinstance(given, dict) else {}
    made = {k: v for k, v in result.items() if k not in inputs or inputs[k] != v}
    named = [made[name] for name in _ANSWER_FIELDS if name in made]
    return named[0] if named and (inputs.keys() & result.keys()) else made


def _langchain_steps(seen: list[Any], new: list[Any]) -> Json:
    """Each message counts once, though both the listener and the state may have it."""
    said = list({one.id or id(one): one for one in (*seen, *new) if one.type == "ai"}.values())
    results = {one.tool_call_id: one.content for one in (*seen, *new) if one.type == "tool"}
    calls = [call for one in said for call in (*one.tool_calls, *one.invalid_tool_calls)]
    used = [one.usage_metadata for one in said if one.usage_metadata]
    last = said[-1].response_metadata if said else {}
    return {
        "tool_calls": [{**call, "result": results.get(call["id"])} for call in calls],
        "usage": _total((one["input_tokens"], one["output_tokens"]) for one in used),
        "stop_reason": last.get("finish_reason") or last.get("stop_reason"),
    }


def _message_text(message: Any) -> str:
    parts = message.content if isinstance(message.content, list) else [message.content]
    return "".join(part if isinstance(part, str) else part.get("text", "") for part in parts)


def _openai_agents(agent: Any, earlier: list[Json], state: Json) -> Answer:
    from agents import Runner

    declared = getattr(getattr(agent, "__orig_class__", None), "__args__", [None])[0]
    context, history = _built(declared, state), _plain(earlier, "system")

    async def answer(prompt: str) -> Json:
        nonlocal agent
        asked = {"role": "user", "content": prompt}
        result = await Runner.run(agent, [*history, asked], context=context)
        # After a handoff, the user talks to the agent that took over.
        agent, history[:] = result.last_agent, result.to_input_list()
        items = [item.to_input_item() for item in result.new_items]
        results = {item.get("call_id"): item["output"] for item in items if "output" in item}
        calls = [
            # The provider's own tools, such as web_search_call, have no name.
            {"name": item["type"], **item, "result": results.get(item.get("call_id"))}
            for item in items
            if item.get("type", "").endswith("_call")
        ]
        used = [response.usage for response in result.raw_responses]
        return {
            "output": result.final_output,
            "tool_calls": calls,
            "usage": _total((one.input_tokens, one.output_tokens) for one in used),
            "stop_reason": "interrupt" if getattr(result, "interruptions", None) else None,
        }

    return answer


def _pydantic_ai(agent: Any, earlier: list[Json], state: Json) -> Answer:
    from pydantic_ai import messages as ai

    deps = _built(getattr(agent, "deps_type", None), state)
    history = [
        ai.ModelRequest([ai.UserPromptPart(message["content"])])
        if message["role"] == "user"
        else ai.ModelResponse([ai.TextPart(message["content"])])
        for message in _plain(earlier)
    ]

    async def answer(prompt: str) -> Json:
        if earlier:
            # A run that is given a history does not add the system prompt.
            history.insert(0, ai.ModelRequest(await agent.system_prompt_parts(deps=deps)))
            earlier.clear()
        result = await agent.run(prompt, message_history=history, deps=deps)
        history[:], new = result.all_messages(), result.new_messages()
        parts = [part for message in new for part in message.parts]
        results = {p.tool_call_id: p.content for p in parts if p.part_kind.endswith("tool-return")}
        calls = [
            {"name": part.tool_name, "args": part.args, "result": results.get(part.tool_call_id)}
            for part in parts
            # A typed answer arrives as a call of final_result.
            if part.part_kind.endswith("tool-call")
            and not part.tool_name.startswith("final_result")
        ]
        said = [message for message in new if message.kind == "response"]
        return {
            "output": result.output,
            "tool_calls": calls,
            "usage": {
                name: sum(getattr(message.usage, name, 0) for message in said) or None
                for name in ("input_tokens", "output_tokens")
            },
            "stop_reason": getattr(said[-1], "finish_reason", None),
        }

    return answer


def _adk(agent: Any, earlier: list[Json], state: Json) -> Answer:
    """Its events go back as they are, to the reader that an ADK server's events have."""
    from google.adk.events import Event
    from google.adk.runners import InMemoryRunner
    from google.genai.types import Content, Part

    runner = InMemoryRunner(app=agent) if type(agent).__name__ == "App" else InMemoryRunner(agent)
    sessions, names = runner.session_service, {"user_id": "user", "session_id": "session"}
    stored = {"app_name": runner.app_name, **names}

    async def done(result: Any) -> Any:
        """Before ADK 1.0, sessions were not asynchronous."""
        return await result if inspect.isawaitable(result) else result

    async def answer(prompt: str) -> Json:
        if not await done(sessions.get_session(**stored)):
            session = await done(sessions.create_session(state=state, **stored))
            for message in _plain(earlier):
                is_user = message["role"] == "user"
                role, author = ("user", "user") if is_user else ("model", runner.agent.name)
                content = Content(role=role, parts=[Part(text=message["content"])])
                await done(sessions.append_event(session, Event(author=author, content=content)))
        asked = Content(role="user", parts=[Part(text=prompt)])
        events = [event async for event in runner.run_async(new_message=asked, **names)]
        session = await done(sessions.get_session(**stored))
        if not events:
            raise RuntimeError("the agent ended without an event")
        dumped = [
            e.model_dump(by_alias=True, exclude_none=True) | {"errorCode": e.error_code}
            for e in events
        ]
        return {"output": "", "adk_events": dumped, "state": session.state}

    return answer


def _crew(crew: Any, earlier: list[Json], state: Json) -> Answer:
    _refuse_memory(crew, *crew.agents)
    name, history = _only_input(sorted(crew.fetch_inputs() - state.keys())), _plain(earlier)

    def answer(prompt: str) -> Json:
        past = {"crew_chat_messages": json.dumps(history)} if history else {}
        inputs = {**state, **past, name: prompt}
        return _kick_off(lambda: crew.copy().kickoff(inputs), history, prompt)

    return answer


def _crew_agent(agent: Any, earlier: list[Json], state: Json) -> Answer:
    _refuse_memory(agent)
    agent, history = agent.copy(), _plain(earlier)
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
    bus, events = _crew_bus(), list[Any]()
    _CREW_EVENTS.set(events)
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
    return {"output": output, "tool_calls": calls, "usage": _total(used)}


@functools.lru_cache(maxsize=1)
def _crew_bus() -> Any:
    """None in a CrewAI that cannot tell when its events are all in. Calls then go unreported."""
    import crewai

    events = getattr(crewai, "events", None)
    if not (events and hasattr(events.crewai_event_bus, "flush")):
        return None
    for name in ("ToolUsageStartedEvent", "ToolUsageFinishedEvent", "LLMCallCompletedEvent"):
        listen = events.crewai_event_bus.on(getattr(events, name))
        listen(lambda _, event: _CREW_EVENTS.get([]).append(event))
    return events.crewai_event_bus


def _smolagents(agent: Any, earlier: list[Json], state: Json) -> Answer:
    from smolagents import ActionStep, TaskStep, Timing

    calls: list[Json] = []
    used: list[Any] = []
    agent = _smolagents_copy(agent, calls, used)
    agent.memory.steps += [
        TaskStep(message["content"])
        if message["role"] == "user"
        else ActionStep(0, Timing(0, 0), model_output=message["content"])
        for message in _plain(earlier)
    ]

    def answer(prompt: str) -> Json:
        del calls[:], used[:]
        output = agent.run(prompt, reset=False, additional_args=state)
        usage = _total((one.input_tokens, one.output_tokens) for one in used if one)
        return {"output": getattr(output, "output", output), "tool_calls": calls, "usage": usage}

    return answer


def _smolagents_copy(original: Any, calls: list[Json], used: list[Any]) -> Any:
    """With no memory or variables. Tools report themselves, as a code agent's steps name none."""

    def reporting(tool: Any, method: str, inputs: Iterable[str]) -> Any:
        function = getattr(tool, method)

        def call(*args: Any, **named: Any) -> Any:
            given = dict(zip(inputs, args, strict=False)) | named
            calls.append(made := {"name": tool.name, "args": given})
            made["result"] = function(*args, **named)
            return made["result"]

        setattr(tool, method, call)
        return tool

    def generate(*args: Any, **named: Any) -> Any:
        message = original.model.generate(*args, **named)
        used.append(message.token_usage)
        return message

    agent = copy.copy(original)
    agent.memory, agent.model = copy.copy(agent.memory), copy.copy(agent.model)
    agent.memory.steps, agent.state = [], copy.copy(agent.state)
    agent.model.generate, agent.stream_outputs = generate, False
    if hasattr(agent, "python_executor"):
        agent.python_executor = agent.create_python_executor()
    agent.tools = {
        name: tool if name == "final_answer" else reporting(copy.copy(tool), "forward", tool.inputs)
        for name, tool in agent.tools.items()
    }
    agent.managed_agents = {
        name: reporting(_smolagents_copy(managed, calls, used), "run", ["task"])
        for name, managed in agent.managed_agents.items()
    }
    return agent


def _plain(earlier: list[Json], *more_roles: str) -> list[Json]:
    for message in earlier:
        if message["role"] not in ("user", "assistant", *more_roles) or message.get("tool_calls"):
            what = "tool call" if message.get("tool_calls") else f"{message['role']} message"
            raise TypeError(f"this agent cannot be given an earlier {what}. Remove it, {_WRAP_IT}")
    return [{"role": message["role"], "content": message["content"]} for message in earlier]


def _built(kind: Any, state: Json) -> Any:
    """The context that an agent declares, with the case's state as its fields."""
    if not isinstance(kind, type) or kind.__module__ in ("builtins", "typing"):
        return state or None
    try:
        return kind(**state)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"the agent needs its {kind.__name__}. Put the fields in the case's state, "
            f"{_WRAP_IT}: {error}"
        ) from error


def _only_input(unset: list[str]) -> str:
    if len(unset) != 1:
        raise TypeError(
            f"the prompt needs exactly one open input, and the agent has {unset or 'none'}. "
            f"Put the others in the case's state, {_WRAP_IT}"
        )
    return unset[0]


def _total(used: Iterable[tuple[int, int]]) -> Json | None:
    tokens = [sum(column) for column in zip(*used, strict=True)]
    return {"input_tokens": tokens[0], "output_tokens": tokens[1]} if any(tokens) else None


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


_ADAPTERS: dict[str, Adapter] = {
    "langgraph.Pregel": _langgraph,
    "langchain_core.Runnable": _langchain,
    "agents.Agent": _openai_agents,
    "pydantic_ai.Agent": _pydantic_ai,
    "pydantic_ai.AbstractAgent": _pydantic_ai,
    "google.BaseAgent": _adk,
    "google.BaseNode": _adk,
    "google.App": _adk,
    "crewai.Crew": _crew,
    "crewai.Agent": _crew_agent,
    "smolagents.MultiStepAgent": _smolagents,
}
