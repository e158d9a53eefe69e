"""The ways of calling an agent."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from hillgate.agents.adk import AdkAgent
from hillgate.agents.base import Agent, Launch
from hillgate.agents.function import FunctionAgent
from hillgate.agents.json_endpoint import JsonEndpointAgent
from hillgate.agents.jsonl import JsonlAgent
from hillgate.agents.openai import OpenAiAgent
from hillgate.agents.options import AgentOptions
from hillgate.agents.text import TextAgent
from hillgate.system.resources import Resources

_BY_API: dict[str, Callable[[Launch], Agent]] = {
    "openai": OpenAiAgent,
    "adk": AdkAgent,
    "http": JsonEndpointAgent,
}


def open_agent(
    options: AgentOptions,
    environ: Mapping[str, str],
    resources: Resources | None = None,
    *,
    cwd: Path | None = None,
) -> Agent | None:
    """Without `resources` the agent has its own, which its `close` ends."""
    if not options.names_an_agent:
        return None
    with ExitStack() as owned:
        resources = resources or owned.enter_context(Resources(environ))
        agent = _started(Launch(options, dict(environ), cwd, resources))
        # Workers get to exit cleanly before the keeper process kills what is left.
        owned.enter_context(agent.owned)
        agent.owned = owned.pop_all()
    return agent


def _started(launch: Launch) -> Agent:
    if not (launch.options.capture or launch.options.replay or launch.resources.has_stubs):
        return _kind(launch.options)(launch)
    # Only a run that captures pays for importing a server.
    from hillgate.agents.captured import CapturedAgent

    return CapturedAgent(launch, _kind(launch.options))


def _kind(options: AgentOptions) -> Callable[[Launch], Agent]:
    if options.command:
        return JsonlAgent if options.protocol == "jsonl" else TextAgent
    return FunctionAgent if options.agent_function else _BY_API[options.agent_api]
