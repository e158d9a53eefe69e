"""The agent's environment: the job's variables without the runner's, and what `setup` installs."""

import contextlib
import importlib
import importlib.metadata
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from hillgate.action.step import Step
from hillgate.errors import HillgateError
from hillgate.processes import Process, Processes, describe_exit

_RUNNER_PREFIXES = ("INPUT_", "ACTIONS_", "STATE_")
_COMMAND_FILES = (
    "GITHUB_ENV",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
)
# These name the host's interpreters, which a container cannot see.
_HOST_PYTHON = ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONHOME", "UV_PYTHON_INSTALL_DIR")
_USES_UV = re.compile(r"(?<![\w./-])uvx?(?![\w./-])")


def cleaned(environ: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in environ.items()
        if not name.startswith(_RUNNER_PREFIXES)
        and name not in _COMMAND_FILES
        and "file_commands/" not in value
    }


@contextlib.contextmanager
def agent_environment(step: Step, extras: Sequence[str]) -> Iterator[dict[str, str]]:
    """Runs `setup`, and gives the agent's variables. No process outlives the block."""
    # The runner empties its folder and drops a container, so a cancelled step deletes nothing.
    temp = step.environ.get("RUNNER_TEMP")
    on_runner = temp if temp and step.placement != "container" and Path(temp).is_dir() else None
    scratch = Path(tempfile.mkdtemp(prefix="hillgate-", dir=on_runner))
    with contextlib.closing(Processes()) as processes:
        environment = _Environment(step, scratch, processes)
        for extra in extras:
            environment.add_extra(extra)
        environment.set_up()
        yield environment.variables


class _Environment:
    """Everything that it installs goes into `scratch`, outside the workspace."""

    def __init__(self, step: Step, scratch: Path, processes: Processes) -> None:
        self._step, self._scratch, self._processes = step, scratch, processes
        self.variables = cleaned(step.environ)
        # Dropping one would kill what it left in the background.
        self._started: list[Process] = []
        if step.placement == "container":
            for name in _HOST_PYTHON:
                self.variables.pop(name, None)
            # pip will not cache in the container's home, which another user owns.
            self.variables.setdefault("XDG_CACHE_HOME", str(scratch / "cache"))

    def set_up(self) -> None:
        setup, command = self._step.settings.action.setup, self._step.settings.agent.command
        uses_uv = bool(_USES_UV.search(f"{setup} {command[:1]}"))
        if self._step.placement == "host":
            python = self._which("python3") or sys.executable
            if setup and not (Path(python).parent.parent / "pyvenv.cfg").exists():
                self._activate_new(python, "--system-site-packages")
        elif setup or uses_uv:
            self._activate_new(sys.executable)
        if uses_uv and not self._which("uv"):
            # Not in the agent's environment, from which `uv sync` would remove it.
            self._add_to_path(self._install("uv", ["uv"]) / "bin")
        if setup:
            shell = ["bash", "-eo", "pipefail"] if self._which("bash") else ["sh", "-e"]
            self._run("setup", [*shell, "-c", setup])

    def add_extra(self, extra: str) -> None:
        """Makes one of hillgate's own extras importable, here and now."""
        declared = (line.partition(";") for line in importlib.metadata.requires("hillgate") or [])
        requirements = [name for name, _, marker in declared if extra in marker]
        sys.path.append(str(self._install(extra, requirements)))
        importlib.invalidate_caches()

    def _activate_new(self, python: str, *flags: str) -> None:
        venv = self._scratch / "agent"
        self._run("making the agent's environment", [python, "-m", "venv", *flags, str(venv)])
        self._add_to_path(venv / "bin")
        # Without the second, uv would use or replace the project's own .venv.
        self.variables |= {"VIRTUAL_ENV": str(venv), "UV_PROJECT_ENVIRONMENT": str(venv)}

    def _install(self, name: str, requirements: Sequence[str]) -> Path:
        # hillgate's own environment may have no pip.
        venv, target = self._scratch / "installer", self._scratch / name
        if not venv.exists():
            self._run("making an installer", [sys.executable, "-m", "venv", str(venv)])
        pip = [str(venv / "bin/python"), "-I", "-m", "pip", "--disable-pip-version-check"]
        self._run(f"installing {name}", [*pip, "install", "--target", str(target), *requirements])
        return target

    def _which(self, program: str) -> str | None:
        return shutil.which(program, path=self.variables.get("PATH"))

    def _add_to_path(self, folder: Path) -> None:
        self.variables["PATH"] = f"{folder}{os.pathsep}{self.variables.get('PATH', os.defpath)}"

    def _run(self, what: str, argv: Sequence[str]) -> None:
        """What the command leaves in the background lives on until the step ends."""
        log = self._scratch / f"{what}.log"
        to_log = ["/bin/sh", "-c", 'exec "$@" >"$0" 2>&1 </dev/null', str(log)]
        process = self._processes.start([*to_log, *argv], self.variables)
        self._started.append(process)
        while process.returncode is None and not self._step.stop.is_set():
            process.pump(time.monotonic() + 0.1)
        # Shown whole, because a secret may span lines.
        if output := log.exists() and log.read_text(encoding="utf-8", errors="replace").strip():
            if process.returncode == 0:
                self._step.runner.fold(what.capitalize(), output)
            else:
                self._step.runner.quote(output)
        if process.returncode is None:
            raise HillgateError(f"The job was cancelled during {what}.")
        if process.returncode:
            ending = describe_exit(process.returncode)
            raise HillgateError(f"No case ran: {what} {ending}. Its output is in the log.")
