"""Adapters that let a framework's own object be the agent.

They run in the user's Python, which has no hillgate, so this package imports only from itself. An
adapter starts one conversation, which shares no memory with another. It returns the function that
answers each prompt with a worker's reply.
"""

from __future__ import annotations

from typing import Any

from . import adk, crewai, langchain, openai_agents, pydantic_ai, smolagents
from .shared import Adapter

_ADAPTERS: dict[str, Adapter] = {
    "langgraph.Pregel": langchain.from_graph,
    "langchain_core.Runnable": langchain.from_runnable,
    "agents.Agent": openai_agents.from_agent,
    "pydantic_ai.Agent": pydantic_ai.from_agent,
    "pydantic_ai.AbstractAgent": pydantic_ai.from_agent,
    "google.BaseAgent": adk.from_agent,
    "google.BaseNode": adk.from_agent,
    "google.App": adk.from_agent,
    "crewai.Crew": crewai.from_crew,
    "crewai.Agent": crewai.from_agent,
    "smolagents.MultiStepAgent": smolagents.from_agent,
}


def adapter_for(agent: Any) -> Adapter | None:
    """Goes by the names of the object's classes, so that no framework has to be imported."""
    names = (f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(agent).__mro__)
    adapter = next((_ADAPTERS[name] for name in names if name in _ADAPTERS), None)
    # A project may have an agents.Agent of its own.
    is_own = adapter is openai_agents.from_agent and not hasattr(agent, "handoffs")
    return None if is_own else adapter
