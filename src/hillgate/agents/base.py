"""What every way of calling an agent has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, field

from hillgate.agents import function_worker, workspaces
from hillgate.agents.options import AgentOptions
from hillgate.agents.relay.playback import Playback
from hillgate.results.model import Case, Reply, Side
from hillgate.system.net.ledger import Account
from hillgate.system.private import Private
from hillgate.system.processes import Process
from hillgate.system.resources import Resources

if TYPE_CHECKING:
    from hillgate.agents.relay.addresses import RelayAddress
    from hillgate.agents.relay.attempt import RelayedAttempt
    from hillgate.agents.relay.server import Relay


class Launch(Private, Struct, frozen=True):
    """Which agent to run, and where."""

    options: AgentOptions
    environ: Mapping[str, str]
    cwd: Path | None
    resources: Resources
    relay: "Relay | None" = None

    @property
    def command(self) -> tuple[str, ...]:
        function = self.options.agent_function
        return (*self.options.program, *((function_worker.__file__, function) if function else ()))

    def new_address(self) -> "RelayAddress | None":
        return self.relay.new_address() if self.relay else None

    def start(
        self, address: "RelayAddress | None", workspace: Path | None = None, **defaults: str
    ) -> Process:
        """`defaults` are variables that the agent's own environment may override."""
        environ = {**defaults, **self.environ, **(address.variables() if address else {})}
        environ |= workspaces.variables(workspace)
        process = self.resources.processes.start(self.command, environ, self.cwd)
        if address:
            process.excused = address.held_seconds
        return process


class Attempt(Struct, frozen=True):
    """One pass through a case. `number` counts the case's tries on this side, from 1."""

    case: Case
    side: Side = "here"
    number: int = 1
    playback: Playback = field(default_factory=Playback)
    # With capture, each session that is opened for the attempt adds its model calls here.
    relayed: "list[RelayedAttempt]" = []
    # The copy of the case's workspace that this session works in.
    workspace: Path | None = None
    account: Account = field(default_factory=Account)


class Session(Struct, frozen=True):
    # Takes the user's next message.
    answer: Callable[[str], Reply]
    # With capture, the relay's address for the process that answers.
    address: "RelayAddress | None" = None


class Agent(ABC):
    @cached_property
    def owned(self) -> ExitStack:
        """What `close` ends."""
        return ExitStack()

    @abstractmethod
    def session(self, attempt: Attempt) -> AbstractContextManager[Session]:
        """A new conversation. Thread-safe; opening it and each answer may raise AgentError."""

    def close(self) -> None:
        """Idempotent, and safe from any thread."""
        self.owned.close()
