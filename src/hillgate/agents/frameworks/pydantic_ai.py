"""An agent of pydantic-ai."""

from __future__ import annotations

from typing import Any

from .context import Context
from .shared import Answer, Json, plain


def from_agent(agent: Any, earlier: list[Json], state: Json) -> Answer:
    from pydantic_ai import messages as ai

    context = Context(getattr(agent, "deps_type", None), state)
    answer_tools = _answer_tools(agent)
    history = [
        ai.ModelRequest([ai.UserPromptPart(message["content"])])
        if message["role"] == "user"
        else ai.ModelResponse([ai.TextPart(message["content"])])
        for message in plain(earlier)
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
            if part.part_kind.endswith("tool-call") and part.tool_name not in answer_tools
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


def _answer_tools(agent: Any) -> set[str]:
    """A typed answer arrives as a call of one of these. One that the user named is reported."""
    while hasattr(agent, "wrapped"):
        agent = agent.wrapped
    # No public attribute has them in every release. Without this one, every call is reported.
    names = getattr(getattr(agent, "_output_toolset", None), "processors", ())
    return {name for name in names if name.startswith("final_result")}
