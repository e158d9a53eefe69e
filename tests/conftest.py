import compileall
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

import hillgate
from tests.support.forked import leave_pip_out, needs_pip, run_forked, shorten_pauses

_MAIN = Path(hillgate.__file__).with_name("__main__.py")
# Python reads these as it starts, so a fork would not see them.
_START_UP_VARIABLE = re.compile("PYTHON|LC_|LANG|TZ")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    # Under PYTHONDONTWRITEBYTECODE, every process that a test starts would compile hillgate anew.
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(config.rootpath / "src", quiet=2)


def _variables(env):
    return {k: v for k, v in os.environ.items() if not k.startswith("GITHUB_")} | (env or {})


class Project:
    """A scratch folder in which the real CLI runs as a process."""

    def __init__(self, root):
        self.root = root

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
        return name

    def dataset(self, *cases, name="cases.json"):
        return self.write(name, {"version": "1", "cases": list(cases)})

    def agent(self, source, name="agent.py"):
        """Writes a scripted agent, and returns the command that runs it."""
        return f"{sys.executable} -S {self.write(name, source)}"

    def start(self, *args, env=None, **popen):
        return subprocess.Popen(
            [sys.executable, "-m", "hillgate", *map(str, args)],
            cwd=self.root,
            env=_variables(env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **popen,
        )

    def hillgate(self, *args, env=None, **popen):
        if popen or any(map(_START_UP_VARIABLE.match, env or {})):
            process = self.start(*args, env=env, **popen)
            stdout, stderr = process.communicate(timeout=300)
            status = process.returncode
        else:
            with tempfile.TemporaryDirectory() as folder:
                logs = Path(folder, "stdout"), Path(folder, "stderr")
                argv = [_MAIN, *map(str, args)]
                status = run_forked(argv, self.root.absolute(), _variables(env), *logs)
                stdout, stderr = (log.read_text() for log in logs)
        assert "Traceback (most recent" not in stderr, stderr
        return subprocess.CompletedProcess(args, status, stdout, stderr)

    def read(self, name, out="hillgate-results"):
        return (self.root / out / name).read_text()

    def results(self, out="hillgate-results"):
        return json.loads(self.read("results.json", out))

    def cases(self, out="hillgate-results"):
        return {case["id"]: case for case in self.results(out)["cases"]}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    shorten_pauses(monkeypatch.setattr)


@pytest.fixture(autouse=True)
def every_answer_on_disk(monkeypatch):
    """Few tests have long answers. Runs in other processes still keep short ones in memory."""
    monkeypatch.setattr("hillgate.results.on_disk.SHORTEST_BYTES", 0)


@pytest.fixture(scope="session")
def _home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(autouse=True)
def empty_home(request, monkeypatch, _home):
    """A try with fresh state lays out the home folder anew, which takes seconds for a full one."""
    # The real parts keep their caches there.
    if not request.path.is_relative_to(request.config.rootpath / "tests/real"):
        monkeypatch.setenv("HOME", str(_home))


@pytest.fixture(autouse=True)
def quick_environments(monkeypatch):
    if not needs_pip():
        leave_pip_out(monkeypatch.setattr)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
