"""An agent of smolagents."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

from .shared import Answer, Json, plain, total


def from_agent(agent: Any, earlier: list[Json], state: Json) -> Answer:
    from smolagents import ActionStep, TaskStep, Timing

    calls: list[Json] = []
    used: list[Any] = []
    agent = _copied(agent, calls, used)
    agent.memory.steps += [
        TaskStep(message["content"])
        if message["role"] == "user"
        else ActionStep(0, Timing(0, 0), model_output=message["content"])
        for message in plain(earlier)
    ]

    def answer(prompt: str) -> Json:
        del calls[:], used[:]
        output = agent.run(prompt, reset=False, additional_args=state)
        usage = total((one.input_tokens, one.output_tokens) for one in used if one)
        return {"output": getattr(output, "output", output), "tool_calls": calls, "usage": usage}

    return answer


def _copied(original: Any, calls: list[Json], used: list[Any]) -> Any:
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
        name: reporting(_copied(managed, calls, used), "run", ["task"])
        for name, managed in agent.managed_agents.items()
    }
    return agent
