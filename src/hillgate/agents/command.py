"""Mistakes in an agent's command that would otherwise show up once for every case."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from hillgate.system.errors import HillgateError

_INTERPRETER = re.compile(r"python[0-9.]*|node|ruby|bash|sh")
_SCRIPT = re.compile(r"[^-].*\.(py|[cm]?js|rb|sh)")


def require_command(argv: Sequence[str], environ: Mapping[str, str], cwd: Path | None) -> None:
    program, folder = argv[0], (cwd or Path()).absolute()
    path = os.pathsep.join(str(folder / entry) for entry in os.get_exec_path(environ))
    if not shutil.which(str(folder / program) if os.sep in program else program, path=path):
        raise HillgateError(_why_not_runnable(program, folder))
    script = argv[1] if argv[1:] and _INTERPRETER.fullmatch(Path(program).name) else ""
    # bash also looks for its script on the PATH.
    found = os.access(folder / script, os.F_OK) or shutil.which(script, path=path)
    if _SCRIPT.fullmatch(script) and not found:
        raise HillgateError(
            f"The agent's script '{script}' was not found. Give its path from {folder}."
        )


def _why_not_runnable(program: str, folder: Path) -> str:
    if re.match(r"\w+=", program):
        return (
            f"The agent's command starts by setting {program.partition('=')[0]}, but no shell "
            "reads it. Put 'env' first, or set the variable in the environment."
        )
    if os.access(folder / program, os.F_OK):
        return (
            f"The agent's command '{program}' is not an executable on the PATH. Put its "
            "interpreter first, as in 'python agent.py', or make it executable and give its path, "
            "as in './agent.py'."
        )
    return (
        f"The agent's command '{program}' was not found. "
        "Check its spelling, and that it is installed and on the PATH."
    )
