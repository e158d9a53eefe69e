"""Adapters that let a framework's own object be the agent.

They run in the user's Python, so this file imports nothing from hillgate. An adapter starts one
conversation, which shares no memory with another. It returns the function that answers each prompt
with a worker's reply.
"""

from __future__ import annotations

import contextvars
import copy
import dataclasses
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

# As a value in a case's state, it marks the input that gets the prompt.
PROMPT_MARK = "{{prompt}}"
TEXT_FIELDS = ("input", "question", "query", "prompt", "user_input", "user_query")
_WRAP_IT = "or name a function that calls the agent"
_HISTORY_FIELDS = ("chat_history", "history")
_ANSWER_FIELDS = ("structured_response", "output", "answer", "response", "result")
# Where a graph that has messages, but adds none, may keep its answer.
_FINAL_FIELDS = ("final_answer", "final_response", "final_output")
_CREW_EVENTS: contextvars.ContextVar[list[Any]] = contextvars.ContextVar("crew_events")
# The tasks of crews that ran with no copy.
_SPENT_TASKS: set[Any] = set()
_UNSET = object()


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
    marked = _take_marked(state)

    # A graph's state leaves out what its subgraphs said, and a chain has no state.
    class Listener(BaseCallbackHandler):  # type: ignore[misc]
        def on_llm_end(self, response: Any, **_: Any) -> None:
            seen.extend(one.message for one in response.generations[0] if hasattr(one, "message"))

        def on_chat_model_start(self, _: Any, messages: Any, **__: Any) -> None:
            seen.extend(message for message in messages[0] if message.type == "tool")

    async def answer(prompt: str) -> Json:
        seen.clear()
        asked = HumanMessage(prompt, id=str(uuid.uuid4()))
        given = _langchain_input(runnable, history, asked, state, marked)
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


def _langchain_input(
    runnable: Any, history: list[Any], asked: Any, state: Json, marked: list[str]
) -> Any:
    """A conversation if the runnable takes one, and the prompt in its marked or open field."""
    graph = getattr(runnable, "builder", None)
    fields = list(
        graph.schemas[graph.input_schema] if graph else runnable.get_input_schema().model_fields
    )
    if fields == ["root"] and not (state or marked):
        return [*history, asked] if history else asked.content
    # These declare no fields: an AgentExecutor, and a graph whose state is a plain dict.
    if fields in ([], ["root"], ["__root__"]):
        fields = [*(marked or ["input"]), "chat_history"]
    if "messages" in fields:
        names = _prompt_inputs(marked, fields) if marked else []
        return {**state, **dict.fromkeys(names, asked.content), "messages": [*history, asked]}
    past = {name: list(history) for name in _HISTORY_FIELDS if name in fields}
    if history and not past:
        raise TypeError(f"the agent has no input for a conversation. Give it messages, {_WRAP_IT}")
    unset = [name for name in fields if name not in {**state, **past}]
    usual = [name for name in unset if name in TEXT_FIELDS]
    names = _prompt_inputs(marked, fields if marked else usual or unset)
    return {**state, **past, **dict.fromkeys(names, asked.content)}


def _langchain_output(result: Any, new: list[Any], given: Any) -> Any:
    if not isinstance(result, dict):
        return _message_text(result) if hasattr(result, "content") else result
    # Neither the user's message nor the inputs, which a graph returns too, may pass for the answer.
    inputs = given if isinstance(given, dict) else {}
    made = {k: v for k, v in result.items() if k not in inputs or inputs[k] != v}
    named = [made[name] for name in _ANSWER_FIELDS if made.get(name) is not None]
    if "messages" in result and result.get("structured_response") is None:
        if new and new[-1].type != "human":
            return _message_text(new[-1])
        if "__interrupt__" in result:
            return ""
        named = [made[name] for name in _FINAL_FIELDS if made.get(name)] or named
        if not named:
            raise TypeError(f"the graph added no message. Make it answer in one, {_WRAP_IT}")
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
    context, history = _Context(declared, state), _plain(earlier, "system")

    async def answer(prompt: str) -> Json:
        nonlocal agent
        asked = {"role": "user", "content": prompt}
        with context as given:
            result = await Runner.run(agent, [*history, asked], context=given)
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

    context = _Context(getattr(agent, "deps_type", None), state)
    history = [
        ai.ModelRequest([ai.UserPromptPart(message["content"])])
        if message["role"] == "user"
        else ai.ModelResponse([ai.TextPart(message["content"])])
        for message in _plain(earlier)
    ]

    async def answer(prompt: str) -> Json:
        with context as deps:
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
    if any(task.id in _SPENT_TASKS for task in crew.tasks):
        raise TypeError(
            "this crew has run, and CrewAI cannot copy it. Upgrade CrewAI, or name a function "
            "that builds the crew, as in build()"
        )
    marked, history = _take_marked(state), _plain(earlier)
    unset = sorted(crew.fetch_inputs() - state.keys())
    names = _prompt_inputs(marked, unset)
    if lacking := [name for name in unset if name not in names]:
        raise TypeError(f"the crew also needs {lacking}. Put that in the case's state, {_WRAP_IT}")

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


class _Context:
    """The context that an agent declares, with the case's state as its fields.

    A required field that the state lacks, such as a connection, is an error once it is read. That
    is raised again as the turn ends, because a framework may hand a tool's error to the model.
    """

    def __init__(self, kind: Any, state: Json) -> None:
        self._kind, self._lacking = kind, list[str]()
        try:
            self._value = self._built(kind, state)
        except (TypeError, ValueError) as error:
            raise self._error(str(error)) from error

    def __enter__(self) -> Any:
        return self._value

    def __exit__(self, *_: object) -> None:
        if self._lacking:
            raise self._error(f"it read {self._lacking[0]}")

    def _built(self, kind: Any, state: Json) -> Any:
        if kind in (str, int, float):
            if len(state) != 1:
                raise TypeError("that is one value")
            return kind(*state.values())
        if not isinstance(kind, type) or kind.__module__ in ("builtins", "typing"):
            return state or None
        unset = {name: one for name, one in _required_fields(kind).items() if name not in state}
        if not unset:
            return kind(**state)

        def read(context: Any, name: str) -> Any:
            if (value := object.__getattribute__(context, name)) is _UNSET:
                self._lacking.append(name)
                raise self._error(f"it read {name}")
            return value

        body = {"__getattribute__": read, "__annotations__": dict.fromkeys(unset, Any)}
        guarded = type(kind.__name__, (kind,), {**body, "__module__": kind.__module__})
        # A record whose own fields all have defaults starts with those.
        given = {
            name: one() if _is_record(one) and not _required_fields(one) else _UNSET
            for name, one in unset.items()
        }
        return guarded(**state, **given)

    def _error(self, detail: str) -> TypeError:
        return TypeError(
            f"the agent needs its {self._kind.__name__}: {detail}. Put that in the case's state, "
            f"{_WRAP_IT}"
        )


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (
        dataclasses.is_dataclass(kind) or hasattr(kind, "model_fields")
    )


def _required_fields(kind: Any) -> Json:
    """Of a dataclass or a pydantic model, with their types."""
    if not _is_record(kind):
        return {}
    if hasattr(kind, "model_fields"):
        return {
            name: one.annotation for name, one in kind.model_fields.items() if one.is_required()
        }
    given = inspect.signature(kind).parameters
    return {name: one.annotation for name, one in given.items() if one.default is one.empty}


def _take_marked(state: Json) -> list[str]:
    marked = [name for name, value in state.items() if value == PROMPT_MARK]
    for name in marked:
        del state[name]
    return marked


def _prompt_inputs(marked: list[str], unset: list[str]) -> list[str]:
    """The marked inputs, or else the only one that is open."""
    if marked and set(marked) <= set(unset):
        return marked
    if marked or len(unset) != 1:
        example = json.dumps({"state": {next(iter(unset), "NAME"): PROMPT_MARK}})
        raise TypeError(
            f"the prompt needs one of the agent's inputs, which are {unset or 'none'}. Mark it in "
            f"the case's state, or in the config as defaults: {example}, {_WRAP_IT}"
        )
    return unset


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
