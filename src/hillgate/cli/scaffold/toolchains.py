"""Whether a project's agent is in Python or in Node, and how its packages are installed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Toolchain:
    program: str
    # The first is the template for a starter. A project's own agent may have any of these names.
    agent_files: tuple[str, ...]

    @property
    def own_agent(self) -> str | None:
        return next((name for name in self.agent_files if Path(name).is_file()), None)


PYTHON = Toolchain("python3", ("agent.py",))
NODE = Toolchain("node", ("agent.mjs", "agent.js", "agent.cjs"))

_NODE_PROGRAMS = {"node", "npm", "npx", "pnpm", "yarn", "tsx", "ts-node"}
_NODE_INSTALLS = {
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "corepack enable && pnpm install --frozen-lockfile",
    "yarn.lock": "corepack enable && yarn install --frozen-lockfile",
    "package.json": "npm install",
}


def toolchain_of(command: Sequence[str]) -> Toolchain:
    """The agent's command tells best. Many Python projects have a package.json for their pages."""
    program = Path(command[0]).name if command else ""
    if program in _NODE_PROGRAMS:
        return NODE
    if program.startswith(("python", "uv")) or not Path("package.json").is_file():
        return PYTHON
    return NODE if NODE.own_agent or not (PYTHON.own_agent or _python_setup()) else PYTHON


def setup_command(toolchain: Toolchain) -> str | None:
    if toolchain is PYTHON:
        return _python_setup()
    return next((install for name, install in _NODE_INSTALLS.items() if Path(name).is_file()), None)


def _python_setup() -> str | None:
    if Path("uv.lock").is_file():
        return "uv sync"
    if Path("requirements.txt").is_file():
        return "pip install -r requirements.txt"
    pyproject = Path("pyproject.toml")
    return (
        "pip install ." if pyproject.is_file() and b"[project]" in pyproject.read_bytes() else None
    )
