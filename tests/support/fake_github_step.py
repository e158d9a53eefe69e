"""One step of a job: its folders and variables, and what the runner makes of its output."""

import fcntl
import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from tests.support.forked import run_forked

ROOT = Path(__file__).parents[2]
ENTRYPOINT = [sys.executable, str(ROOT / "entrypoint")]
ON_HOST = [*ENTRYPOINT, "--host"]
# What package managers need to reach their index from this machine.
_INHERITED = re.compile(r"PATH|LANG|PIP_.*|UV_.*INDEX.*|.*_(CERT|CA)(_.*)?|.*_proxy", re.IGNORECASE)


def inherited():
    kept = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    # The job has a virtual environment in force.
    return kept | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{kept['PATH']}"}


@dataclass
class Command:
    name: str
    properties: dict
    message: str


class Step:
    def __init__(self, folder, payload, variables):
        self.workspace, self.temp = folder / "workspace", folder / "temp"
        files = self.temp / "_runner_file_commands"
        for made in (self.workspace, files, self.temp / "_github_home"):
            made.mkdir(parents=True)
        (self.temp / "event.json").write_text(json.dumps(payload))
        self.variables = {
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "HOME": str(self.temp / "_github_home"),
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_WORKSPACE": str(self.workspace),
            "GITHUB_EVENT_PATH": str(self.temp / "event.json"),
        }
        for name in ("OUTPUT", "STEP_SUMMARY", "ENV", "PATH", "STATE"):
            (files / name).touch()
            self.variables[f"GITHUB_{name}"] = str(files / name)
        self.variables |= variables

    def start(self, argv=ENTRYPOINT):
        self.process = subprocess.Popen(
            argv,
            cwd=self.workspace,
            env=inherited() | self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        return self

    def wait_for_file(self, name):
        while not (self.workspace / name).exists():
            assert self.process.poll() is None, self.finish().log
            time.sleep(0.02)

    def run(self, argv=ENTRYPOINT):
        """As start() and finish(), but in a process that has its imports done."""
        log = self.temp.parent / "log"
        status = run_forked(argv[1:], self.workspace, inherited() | self.variables, log, log)
        return self._ended(status, log.read_bytes())

    def finish(self):
        output = self.process.communicate(timeout=900)[0]
        return self._ended(self.process.returncode, output)

    def _ended(self, status, output):
        self.status, self.log = status, output.decode()
        print(self.log)
        assert "hillgate has a bug" not in self.log
        return self

    @property
    def outputs(self):
        lines = Path(self.variables["GITHUB_OUTPUT"]).read_text().splitlines()
        return dict(line.split("=", 1) for line in lines)

    @property
    def summary(self):
        return Path(self.variables["GITHUB_STEP_SUMMARY"]).read_text()

    @property
    def results(self):
        return json.loads((self.workspace / self.outputs["results-path"]).read_text())

    @property
    def compared_with(self):
        comparison = self.results["comparison"]
        return comparison and comparison["source"]["commit"]

    @property
    def commands(self):
        """The workflow commands that the runner would obey."""
        found, resume = [], None
        for line in re.split("\r\n|\r|\n", self.log):
            match = re.match(r"\s*::([\w-]+) ?(.*?)::(.*)", line) or re.search(
                r"##\[([\w-]+) ?(.*?)\](.*)", line
            )
            if not match:
                continue
            name, listed, message = match.groups()
            if resume:
                resume = None if name == resume else resume
            elif name == "stop-commands":
                resume = message
            else:
                pairs = (item.split("=", 1) for item in listed.split(",") if item)
                found.append(Command(name, {k: unquote(v) for k, v in pairs}, unquote(message)))
        assert not resume, "commands were left switched off"
        return found

    def annotations(self, level):
        return [command for command in self.commands if command.name == level]

    def said(self, level):
        return "\n".join(command.message for command in self.annotations(level))


def is_locked(path):
    """Whether a process that took this file's lock is still alive, in whatever namespace."""
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
