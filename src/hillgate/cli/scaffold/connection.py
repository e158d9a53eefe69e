"""Decides which agent `hillgate init` connects, and how the workflow installs it."""

import json
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from hillgate.agents.options import AgentOptions
from hillgate.cli.scaffold.entry_points import EntryPoint, find_entry_points
from hillgate.cli.scaffold.toolchains import (
    Install,
    is_node_program,
    node_install,
    python_install,
)
from hillgate.system.text import plural

_PROGRAMS = {".py": "python3", ".mjs": "node", ".js": "node", ".cjs": "node", ".ts": "npx tsx"}
_PROGRAM_NAMES = ("agent", "worker", "bot", "main", "index", "cli")
_READS_STDIN = re.compile(r"\b(sys|process)\.stdin\b|\binput\(\)|readFileSync\(0")
_IS_A_WORKER = re.compile(r"""(json\.loads|JSON\.parse)\((?s:.*)\boutput["']?:""")
_MOST_LISTED = 5
# Importing a framework and one turn with several tool calls both outlast the default.
_FRAMEWORK_SECONDS = 120


class Connection(Struct):
    # Empty if no agent was named or found.
    options: dict[str, Any] = {}
    notes: list[str] = []
    is_node: bool = False
    install: Install | None = None


def connect(agent: AgentOptions, sources: Mapping[Path, str]) -> Connection:
    if agent.names_an_agent:
        found, folder = Connection(_given(agent)), Path()
        if agent.agent_function:
            folder = Path(agent.agent_function.rpartition(":")[0]).parent
    else:
        entries, unparsed = find_entry_points(sources)
        found, folder = _best_of(entries) if entries else _program_in(sources)
        if unparsed:
            found.notes.append(
                f"Could not parse {plural(len(unparsed), 'file')}, such as {unparsed[0]}. If the "
                "syntax is newer than hillgate's Python, name the agent with --agent-function."
            )
    program = shlex.split(found.options.get("command", "")) or [""]
    python = python_install(sources, folder)
    has_python = python or "agent-function" in found.options or "python" in program[0]
    # Many Python projects have a package.json for their pages.
    found.is_node = is_node_program(program[0]) or bool(node_install(sources) and not has_python)
    found.install = node_install(sources) if found.is_node else python
    if python and python.python and "agent-function" in found.options:
        found.options["agent-python"] = found.options.get("agent-python") or python.python
    elif python and python.python and program[0] == "python3" and not agent.command:
        found.options["command"] = f"{python.python} {shlex.join(program[1:])}"
    return found


def _given(agent: AgentOptions) -> dict[str, Any]:
    if agent.command:
        return {"command": shlex.join(agent.command), "protocol": agent.protocol}
    if agent.agent_function:
        python = shlex.join(agent.agent_python)
        return {"agent-function": agent.agent_function, "agent-python": python}
    names = ("url", "api", "name", "body", "output", "tool-calls")
    return {f"agent-{name}": getattr(agent, f"agent_{name.replace('-', '_')}") for name in names}


def _best_of(entries: list[EntryPoint]) -> tuple[Connection, Path]:
    best, *others = entries
    notes = [f"Took {best} for your agent: it is {best.kind}."]
    if others:
        notes.append("If that is the wrong one, set agent-function to another:")
        notes += [f"  {other}, {other.kind}" for other in others[:_MOST_LISTED]]
    if others[_MOST_LISTED:]:
        notes.append(f"  and {len(others) - _MOST_LISTED} more")
    options: dict[str, Any] = {"agent-function": str(best), "timeout-seconds": _FRAMEWORK_SECONDS}
    if best.state:
        options["defaults"] = {"state": best.state}
        notes.append(
            f"Each case gives it the inputs that your code does: {json.dumps(best.state)}. "
            "Change them under defaults in the config, or in a case's state."
        )
    return Connection(options, notes), best.file.parent


def _program_in(sources: Mapping[Path, str]) -> tuple[Connection, Path]:
    named = (file for file in sources if file.suffix in _PROGRAMS and file.stem in _PROGRAM_NAMES)
    for file in sorted(named, key=lambda file: (_PROGRAM_NAMES.index(file.stem), len(file.parts))):
        if _READS_STDIN.search(sources[file]):
            protocol = "jsonl" if _IS_A_WORKER.search(sources[file]) else "text"
            command = f"{_PROGRAMS[file.suffix]} {shlex.quote(str(file))}"
            note = (
                f"Took {file} for your agent: it reads stdin. Its protocol seems to be {protocol}."
            )
            return Connection({"command": command, "protocol": protocol}, [note]), file.parent
    return Connection(), Path()
