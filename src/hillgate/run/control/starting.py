"""Starts the base's agent when a round first needs it."""

from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Protocol

from hillgate.agents import open_agent
from hillgate.agents.base import Agent, Launch
from hillgate.results import Control, Flaw, Seen
from hillgate.system.errors import HillgateError
from hillgate.system.processes.installer import InstallError
from hillgate.system.resources import Resources


@dataclass(frozen=True)
class Prepared:
    launch: Launch
    flaws: tuple[Flaw, ...]
    seen: tuple[Seen, ...] | None
    set_up: bool


class ControlSource(Protocol):
    @property
    def source(self) -> str: ...

    def prepare(self, resources: Resources) -> AbstractContextManager[Prepared]:
        """Raises HillgateError if the base cannot be fetched or set up."""


@dataclass(frozen=True)
class Started:
    control: Control
    agent: Agent | None = None
    # Redacted output of a set-up that failed.
    output: str = ""


def start_control(source: ControlSource, resources: Resources, stack: ExitStack) -> Started:
    """A control that cannot start is no error of the run: it only clears nothing."""
    redacted = resources.redactor.text
    name = redacted(source.source)
    try:
        prepared = stack.enter_context(source.prepare(resources))
        launch = prepared.launch
        agent = open_agent(launch.options, launch.environ, resources, cwd=launch.cwd)
    except (HillgateError, OSError) as error:
        output = error.output if isinstance(error, InstallError) else ""
        return Started(
            Control(name, True, ("cannot start",), redacted(str(error))), None, redacted(output)
        )
    assert agent, "only a run with an agent has a control"
    stack.callback(agent.close)
    control = Control(name, True, prepared.flaws, seen=prepared.seen, set_up=prepared.set_up)
    return Started(control, agent)
