"""What an audit found: the content of audit.json."""

from typing import Literal

import msgspec

from hillgate.studies.audit.mutants import Kind
from hillgate.studies.audit.search import MutantOutcome

Ending = Literal["interrupted", "budget", "errors"]


class Example(msgspec.Struct):
    case: str
    prompt: str
    before: str
    after: str
    # An assertion that tells the two apart, if a plain one does.
    check: dict[str, str | bool] | None = None


class MutantResult(msgspec.Struct):
    text: str
    outcome: MutantOutcome
    # Those that caught it, or else those whose answers it changed.
    cases: list[str]
    kind: Kind
    # What was done, in words.
    change: str
    # Its place in `lines`, from 1. None for a tool.
    line: int | None
    example: Example | None


class AuditFindings(msgspec.Struct):
    mutants: list[MutantResult]
    # The prompt file's lines, or else the distinct lines of the system prompts that were seen.
    lines: list[str]
    caught_share: float | None
    min_caught: float | None
    case_count: int
    agent_calls: int
    stopped: Ending | None
    warnings: list[str]
    confidential: bool = False
    # It writes cases for the lines and tools that none guards.
    draft_command: str = ""

    def count(self, outcome: MutantOutcome) -> int:
        return sum(mutant.outcome == outcome for mutant in self.mutants)

    @property
    def falls_short(self) -> bool:
        return self.min_caught is not None and (self.caught_share or 0) < self.min_caught
