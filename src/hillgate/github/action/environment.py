"""The agent's environment: the job's variables without the runner's, and what `setup` installs."""

import contextlib
import importlib
import importlib.metadata
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from hillgate.github.action.step import Step
from hillgate.system.errors import HillgateError
from hillgate.system.processes import Processes
from hillgate.system.processes.installer import Installer, InstallError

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


def job_variables(step: Step, scratch: Path) -> dict[str, str]:
    """What an agent gets before anything is installed."""
    variables = cleaned(step.environ)
    if step.placement == "container":
        variables = {name: v for name, v in variables.items() if name not in _HOST_PYTHON}
        # pip will not cache in the container's home, which another user owns.
        variables.setdefault("XDG_CACHE_HOME", str(scratch / "cache"))
    return variables


@contextlib.contextmanager
def agent_environment(step: Step, extras: Sequence[str]) -> Iterator[Installer]:
    """Runs `setup`, outside the workspace. No process outlives the block."""
    # The runner empties its folder and drops a container, so a cancelled step deletes nothing.
    temp = step.environ.get("RUNNER_TEMP")
    on_runner = temp if temp and step.placement != "container" and Path(temp).is_dir() else None
    scratch = Path(tempfile.mkdtemp(prefix="hillgate-", dir=on_runner))

    def show(what: str, output: str) -> None:
        step.runner.fold(what.capitalize(), output)

    with contextlib.closing(Processes()) as processes:
        installer = Installer(job_variables(step, scratch), scratch, processes, step.stop, show)
        try:
            for extra in extras:
                _add_extra(installer, extra)
            _set_up(installer, step)
        except InstallError as error:
            if error.output:
                step.runner.quote(error.output)
            raise HillgateError(f"No case ran: {error}. Its output is in the log.") from None
        yield installer


def _set_up(installer: Installer, step: Step) -> None:
    setup, agent = step.settings.action.setup, step.settings.agent
    uses_uv = bool(_USES_UV.search(f"{setup} {agent.command[:1]} {agent.agent_python[:1]}"))
    if step.placement == "host":
        python = installer.which("python3") or sys.executable
        if setup and not (Path(python).parent.parent / "pyvenv.cfg").exists():
            installer.activate_new(python, "--system-site-packages")
    elif setup or uses_uv:
        installer.activate_new(sys.executable)
    if uses_uv and not installer.which("uv"):
        # Not in the agent's environment, from which `uv sync` would remove it.
        installer.add_to_path(installer.install("uv", ["uv"]) / "bin")
    if setup:
        installer.run_script("setup", setup)


def _add_extra(installer: Installer, extra: str) -> None:
    """Makes one of hillgate's own extras importable, here and now."""
    declared = (line.partition(";") for line in importlib.metadata.requires("hillgate") or [])
    requirements = [name for name, _, marker in declared if extra in marker]
    sys.path.append(str(installer.install(extra, requirements)))
    importlib.invalidate_caches()
