"""The ways of calling an agent."""

from collections.abc import Callable, Mapping
from pathlib import Path

from hillgate.agents.adk import AdkAgent
from hillgate.agents.base import Agent, Launch
from hillgate.agents.jsonl import JsonlAgent
from hillgate.agents.openai import OpenAiAgent
from hillgate.agents.text import TextAgent
from hillgate.options import AgentOptions
from hillgate.resources import Resources

__all__ = ["Agent", "open_agent"]


def open_agent(
    options: AgentOptions,
    environ: Mapping[str, str],
    resources: Resources | None = None,
    *,
    cwd: Path | None = None,
) -> Agent | None:
    """Without `resources` the agent has its own, which its `close` ends."""
    if not (options.command or options.agent_url):
        return None
    launch = Launch(options, dict(environ), cwd, resources or Resources(environ))
    agent = _kind(options)(launch)
    if not resources:
        agent.owned.enter_context(launch.resources)
    return agent


def _kind(options: AgentOptions) -> Callable[[Launch], Agent]:
    if options.command:
        return JsonlAgent if options.protocol == "jsonl" else TextAgent
    return AdkAgent if options.agent_api == "adk" else OpenAiAgent
