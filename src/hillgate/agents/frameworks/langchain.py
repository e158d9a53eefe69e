"""LangGraph's graphs, and LangChain's other runnables."""

from __future__ import annotations

import copy
import json
import uuid
from typing import Any

from .shared import (
    PLAIN_FIELDS,
    USER_FIELDS,
    WRAP_IT,
    Answer,
    Json,
    prompt_inputs,
    take_marked,
    total,
)

_HISTORY_FIELDS = ("chat_history", "history")
_ANSWER_FIELDS = ("structured_response", "output", "answer", "response", "result")
# Where a graph that has messages, but adds none, may keep its answer.
_FINAL_FIELDS = ("final_answer", "final_response", "final_output")


def from_graph(graph: Any, earlier: list[Json], state: Json) -> Answer:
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
        return from_runnable(graph, earlier, state)
    names = graph.context_schema.__annotations__
    context = {name: state.pop(name) for name in names if name in state}
    return from_runnable(graph, earlier, state, context=context)


def from_runnable(runnable: Any, earlier: list[Json], state: Json, **options: Any) -> Answer:
    from langchain_core.callbacks import BaseCallbackHandler
    from langchain_core.messages import AIMessage, HumanMessage, convert_to_messages

    history, thread = convert_to_messages(earlier), str(uuid.uuid4())
    seen: list[Any] = []
    # What the graph's state held after the last turn.
    kept: Json = {}
    marked = take_marked(state)

    # A graph's state leaves out what its subgraphs said, and a chain has no state.
    class Listener(BaseCallbackHandler):  # type: ignore[misc]
        def on_llm_end(self, response: Any, **_: Any) -> None:
            seen.extend(one.message for one in response.generations[0] if hasattr(one, "message"))

        def on_chat_model_start(self, _: Any, messages: Any, **__: Any) -> None:
            seen.extend(message for message in messages[0] if message.type == "tool")

    async def answer(prompt: str) -> Json:
        seen.clear()
        asked = HumanMessage(prompt, id=str(uuid.uuid4()))
        given = _input(runnable, history, asked, state, marked)
        config = {"callbacks": [Listener()], "configurable": {"thread_id": thread}}
        result = await runnable.ainvoke(given, config, **options)
        fields = result if isinstance(result, dict) else {}
        messages = fields.get("messages") or []
        ids = [getattr(message, "id", None) for message in messages]
        new = convert_to_messages(messages[ids.index(asked.id) + 1 if asked.id in ids else 0 :])
        output = _output(result, new, given, kept)
        kept.update(fields)
        if getattr(runnable, "checkpointer", None):
            history.clear()
            state.clear()
        elif messages:
            history[:] = messages
            state.update(fields)
        else:
            history.extend([asked, AIMessage(_as_text(output))])
        cut = {"stop_reason": "interrupt"} if "__interrupt__" in fields else {}
        return {"output": output, **_steps(seen, new if asked.id in ids else []), **cut}

    return answer


def _input(runnable: Any, history: list[Any], asked: Any, state: Json, marked: list[str]) -> Any:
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
        names = prompt_inputs(marked, fields) if marked else []
        return {**state, **dict.fromkeys(names, asked.content), "messages": [*history, asked]}
    past = {name: list(history) for name in _HISTORY_FIELDS if name in fields}
    if history and not past:
        raise TypeError(f"the agent has no input for a conversation. Give it messages, {WRAP_IT}")
    unset = [name for name in fields if name not in {**state, **past}]
    usual, users = ([n for n in unset if n in kind] for kind in (PLAIN_FIELDS, USER_FIELDS))
    names = prompt_inputs(marked, fields if marked else usual or users or unset)
    return {**state, **past, **dict.fromkeys(names, asked.content)}


def _output(result: Any, new: list[Any], given: Any, kept: Json) -> Any:
    if not isinstance(result, dict):
        return _message_text(result) if hasattr(result, "content") else result
    # Neither the user's message nor the inputs, which a graph returns too, may pass for the answer.
    inputs = given if isinstance(given, dict) else {}
    made = {k: v for k, v in result.items() if k not in inputs or inputs[k] != v}
    if "messages" in result and result.get("structured_response") is None:
        if new and new[-1].type != "human":
            return _message_text(new[-1])
        if "__interrupt__" in result:
            return ""
        # Nor may the last turn's answer, which a checkpointer brings back.
        for name in (*_FINAL_FIELDS, *_ANSWER_FIELDS):
            if made.get(name) not in (None, "", kept.get(name)):
                return made[name]
        raise TypeError(
            f"the graph added no message, and no new answer. Make it answer in a message, {WRAP_IT}"
        )
    named = [made[name] for name in _ANSWER_FIELDS if made.get(name) is not None]
    return named[0] if named and (inputs.keys() & result.keys()) else made


def _steps(seen: list[Any], new: list[Any]) -> Json:
    """Each message counts once, though both the listener and the state may have it."""
    said = list({one.id or id(one): one for one in (*seen, *new) if one.type == "ai"}.values())
    results = {one.tool_call_id: one.content for one in (*seen, *new) if one.type == "tool"}
    calls = [call for one in said for call in (*one.tool_calls, *one.invalid_tool_calls)]
    used = [one.usage_metadata for one in said if one.usage_metadata]
    last = said[-1].response_metadata if said else {}
    return {
        "tool_calls": [{**call, "result": results.get(call["id"])} for call in calls],
        "usage": total((one["input_tokens"], one["output_tokens"]) for one in used),
        "stop_reason": last.get("finish_reason") or last.get("stop_reason"),
    }


def _message_text(message: Any) -> str:
    parts = message.content if isinstance(message.content, list) else [message.content]
    return "".join(part if isinstance(part, str) else part.get("text", "") for part in parts)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)
