"""Builds an agent's environment, and runs the commands that install its dependencies."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from hillgate.system.errors import HillgateError
from hillgate.system.private import Private
from hillgate.system.processes import Process, Processes, describe_exit


class InstallError(HillgateError):
    """The message is a clause, such as "setup exited with status 1"."""

    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


class Installer(Private, Struct):
    """Everything that it makes goes into `scratch`, and into `variables`."""

    variables: dict[str, str]
    scratch: Path
    processes: Processes
    stop: threading.Event
    # Given what was done, and its output.
    show: Callable[[str, str], None]
    cwd: Path = Path()
    # Kept, because closing one would kill the servers that it started in the background.
    started: list[Process] = []

    def activate_new(self, python: str, *flags: str) -> Path:
        venv = self.scratch / "agent"
        self._run("making the agent's environment", [python, "-m", "venv", *flags, str(venv)])
        self.add_to_path(venv / "bin")
        # Without UV_PROJECT_ENVIRONMENT, uv would use or replace the project's own .venv.
        self.variables |= {"VIRTUAL_ENV": str(venv), "UV_PROJECT_ENVIRONMENT": str(venv)}
        return venv

    def install(self, name: str, requirements: Sequence[str]) -> Path:
        """Into a folder of that name, apart from the agent's environment."""
        # hillgate's own environment may have no pip.
        venv, target = self.scratch / "installer", self.scratch / name
        if not venv.exists():
            self._run("making an installer", [sys.executable, "-m", "venv", str(venv)])
        pip = [str(venv / "bin/python"), "-I", "-m", "pip", "--disable-pip-version-check"]
        self._run(f"installing {name}", [*pip, "install", "--target", str(target), *requirements])
        return target

    def run_script(self, name: str, script: str) -> None:
        shell = ["bash", "-eo", "pipefail"] if self.which("bash") else ["sh", "-e"]
        self._run(name, [*shell, "-c", script])

    def which(self, program: str) -> str | None:
        return shutil.which(program, path=self.variables.get("PATH"))

    def add_to_path(self, folder: Path) -> None:
        self.variables["PATH"] = f"{folder}{os.pathsep}{self.variables.get('PATH', os.defpath)}"

    def _run(self, what: str, argv: Sequence[str]) -> None:
        """What the command leaves in the background lives as long as `processes`."""
        log = self.scratch / f"{what}.log"
        to_log = ["/bin/sh", "-c", 'exec "$@" >"$0" 2>&1 </dev/null', str(log)]
        process = self.processes.start([*to_log, *argv], self.variables, self.cwd)
        self.started.append(process)
        while process.returncode is None and not self.stop.is_set():
            process.pump(time.monotonic() + 0.1)
        # Shown whole, because a secret may span lines.
        output = log.read_text(encoding="utf-8", errors="replace").strip() if log.exists() else ""
        if process.returncode is None:
            raise InstallError(f"the job was cancelled during {what}", output)
        if process.returncode:
            raise InstallError(f"{what} {describe_exit(process.returncode)}", output)
        if output:
            self.show(what, output)
