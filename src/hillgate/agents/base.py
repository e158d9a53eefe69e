"""What every way of calling an agent has in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from hillgate.model import Case, Reply
from hillgate.options import AgentOptions
from hillgate.resources import Resources


@dataclass(frozen=True)
class Launch:
    """Which agent to run, and where."""

    options: AgentOptions
    environ: Mapping[str, str] = field(repr=False)
    cwd: Path | None
    resources: Resources


class Agent(ABC):
    @cached_property
    def owned(self) -> ExitStack:
        """What `close` ends."""
        return ExitStack()

    @abstractmethod
    def converse(self, case: Case) -> tuple[Reply, ...]:
        """One attempt, with a reply for each turn. Thread-safe; raises AgentError."""

    def close(self) -> None:
        """Idempotent, and safe from any thread."""
        self.owned.close()
