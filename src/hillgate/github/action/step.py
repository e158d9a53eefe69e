"""The step's job, settings and clients, which every part of the Action takes."""

import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from hillgate.github.artifacts import RunArtifacts
from hillgate.github.job import Job
from hillgate.github.rest import Rest
from hillgate.github.runner import StepLog
from hillgate.run.options import Settings
from hillgate.system.private import Private
from hillgate.system.redaction import Redactor

# `container` is the image, `host` is host/action.yml, and `bare` is entrypoint run by hand.
Placement = Literal["container", "host", "bare"]


class Step(Private, Struct, frozen=True):
    job: Job
    settings: Settings
    placement: Placement
    # All of it, with the tokens. Children get environment.cleaned(environ).
    environ: Mapping[str, str]
    redactor: Redactor
    runner: StepLog
    rest: Rest
    artifacts: RunArtifacts
    stop: threading.Event
    began: float = field(default_factory=time.time)

    @property
    def checkout(self) -> Path:
        """The top of the repository, which actions/checkout may have put in a subfolder."""
        here, workspace = Path.cwd(), self.job.workspace
        inside = (folder for folder in (here, *here.parents) if folder.is_relative_to(workspace))
        return next((folder for folder in inside if (folder / ".git").exists()), workspace)

    @property
    def suite(self) -> str | None:
        return self.settings.action.suite

    @property
    def shard(self) -> tuple[int, int] | None:
        given: tuple[int, int] | None = self.settings.given.get("shard")
        return given if self.settings.action.mode == "run" else None
