"""An agent of openai-agents."""

from __future__ import annotations

from typing import Any

from .context import Context
from .shared import Answer, Json, plain, total


def from_agent(agent: Any, earlier: list[Json], state: Json) -> Answer:
    from agents import Runner

    declared = getattr(getattr(agent, "__orig_class__", None), "__args__", [None])[0]
    context, history = Context(declared, state), plain(earlier, "system")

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
            "usage": total((one.input_tokens, one.output_tokens) for one in used),
            "stop_reason": "interrupt" if getattr(result, "interruptions", None) else None,
        }

    return answer
