"""Builds the real Dockerfile with buildah, and runs it with the runner's mounts and variables."""

import json
import os
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import captured
from tests.support.fake_github import FORK
from tests.support.fake_github_repo import AGENT, HANGING_AGENT, Repo, breaking, dataset
from tests.support.fake_github_step import ROOT, is_locked
from tests.support.provider import Provider

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
RUNNER_UID = 1001
# hillgate itself cannot work with this version.
OLD_CLICK = "import click; assert click.__version__ == '7.1.2'\n"


class Image:
    def __init__(self, store):
        self._buildah = ["buildah", "--storage-driver=vfs", f"--root={store}/root"]
        self._buildah.append(f"--runroot={store}/run")
        self._isolation = ["--isolation=chroot", f"--volume={CERTIFICATES}:{CERTIFICATES}:ro"]

    def buildah(self, *args):
        done = subprocess.run([*self._buildah, *args], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def build(self):
        base = self.buildah("from", "scratch")
        self.buildah("add", base, Path(os.environ["HILLGATE_TEST_CACHE"], "base.tar"), "/")
        self.buildah("config", "--env=PATH=/usr/local/bin:/usr/bin:/bin", base)
        # The official Python image has this name too.
        python = ["ln", "-s", "/usr/bin/python3", "/usr/local/bin/python"]
        self.buildah("run", *self._isolation, base, "--", *python)
        self.buildah("commit", "--rm", base, "localhost/base")
        options = ["--pull=never", "--build-arg=BASE_IMAGE=localhost/base", "--tag=localhost/built"]
        self.buildah("bud", *self._isolation, *options, ROOT)
        config = json.loads(self.buildah("inspect", "localhost/built"))["OCIv1"]["config"]
        self._entrypoint = config["Entrypoint"]
        self._container = self.buildah("from", "--pull=never", "localhost/built")

    def start(self, step):
        """As the first process of its own namespace, which Docker makes it."""
        subprocess.run(["chown", "-R", str(RUNNER_UID), step.workspace, step.temp], check=True)
        mounts = {str(step.workspace): "/github/workspace", str(step.temp): "/github/runner_temp"}
        variables = step.variables | dict.fromkeys(["PIP_CERT", "SSL_CERT_FILE"], CERTIFICATES)
        options = [f"--volume={host}:{inside}" for host, inside in mounts.items()]
        for name, value in variables.items():
            for host, inside in mounts.items():
                value = inside + value.removeprefix(host) if value.startswith(host) else value
            options.append(f"--env={name}={value}")
        options += ["--workingdir=/github/workspace", "--cap-add=CAP_SYS_ADMIN", *self._isolation]
        first = ["unshare", "--pid", "--fork", "--mount-proc", *self._entrypoint]
        return step.start([*self._buildah, "run", *options, self._container, "--", *first])


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    made = Image(tmp_path_factory.mktemp("buildah"))
    made.build()
    yield made
    made.buildah("rm", "--all")
    made.buildah("rmi", "--all", "--force")


@pytest.fixture
def repo(tmp_path):
    made = Repo(tmp_path)
    made.inputs["command"] = "python agent.py"
    with closing(made.github):
        yield made


def owned_by_root(step):
    paths = (*step.workspace.rglob("*"), *step.temp.rglob("*"))
    return [path for path in paths if path.lstat().st_uid == 0]


def first_process(pid):
    """The descendant of `pid` that is process 1 of a namespace."""
    if Path(f"/proc/{pid}/status").read_text().split("NSpid:")[1].split("\n")[0].endswith("\t1"):
        return pid
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for listed in lists for child in listed.read_text().split()]
    return next(filter(None, map(first_process, children)), None)


def test_the_pull_request_story_with_a_conflicting_dependency(image, repo):
    repo.inputs["setup"] = "pip install -r requirements.txt\nmkdir -p build/deep ~/.made"
    push = repo.push({"agent.py": OLD_CLICK + AGENT, "requirements.txt": "click==7.1.2"})
    assert image.start(repo.step(push)).finish().outputs["passed"] == "3"

    pull = repo.pull_request({**breaking("oslo"), "lib/msgspec.py": "raise SystemExit(9)"})
    step = repo.step(pull)
    step.variables["PYTHONPATH"] = str(step.workspace / "lib")
    image.start(step).finish()
    assert (step.status, step.outputs["regressions"]) == (1, "1")
    assert "Try my risotto" in repo.github.bodies()[0]
    assert "oslo" in repo.uploads(pull)["hillgate-report"]["report.html"]
    assert not owned_by_root(step)

    assert image.start(repo.step(repo.pull_request(breaking()))).finish().status == 0
    [comment] = repo.github.bodies()
    assert "risotto" not in comment


def test_a_control_installs_the_bases_own_dependencies_with_no_git(image, repo):
    """The scripted agent breaks on a newer package, and DRIFTED stands for the provider."""
    needs_old = (
        "import click\nif click.__version__ != '7.1.2': answers['rome'] = 'No idea'\nfor line"
    )
    repo.inputs |= {"setup": "pip install -r requirements.txt", "control": "auto"}
    repo.inputs["trust-control"] = "true"
    files = {"agent.py": AGENT.replace("for line", needs_old), "requirements.txt": "click==7.1.2"}
    assert image.start(repo.step(repo.push(files))).finish().status == 0

    pull = repo.pull_request({"requirements.txt": "click==8.0.4"})
    step = image.start(repo.step(pull, env={"DRIFTED": '{"oslo": "No idea"}'})).finish()
    changes = {case["id"]: case["change"] for case in step.results["cases"]}
    assert changes == {"lima": "unchanged", "oslo": "drifted", "rome": "regressed"}
    assert not owned_by_root(step)


def test_uv_and_text_metrics_are_installed_on_demand(image, repo):
    cases = dataset(["lima"])
    cases["cases"][0] |= {"expected": "sunny in lima"}
    cases["cases"][0]["assertions"] = [{"type": "rouge1", "value": 0.9}]
    files = {
        "agent.py": OLD_CLICK + AGENT,
        "cases.json": cases,
        "pyproject.toml": "[project]\nname = 'a'\nversion = '1'\ndependencies = ['click==7.1.2']",
        ".venv/pyvenv.cfg": "home = /on/the/host",
    }
    step = repo.step(repo.push(files), setup="uv sync")
    step.variables["VIRTUAL_ENV"] = str(step.workspace / ".venv")
    image.start(step).finish()
    assert step.results["cases"][0]["scores"] == {"rouge1": 1}
    assert (step.workspace / ".venv/pyvenv.cfg").read_text() == "home = /on/the/host"


def test_cancellation_stops_the_agent_and_writes_what_there_is(image, repo):
    step = repo.step(repo.push({"agent.py": HANGING_AGENT}), protocol="text", timeout_seconds=600)
    image.start(step)
    step.wait_for_file("hanging")
    os.kill(first_process(step.process.pid), signal.SIGINT)
    step.finish()
    assert (step.status, step.results["stopped"], step.outputs["passed"]) == (1, "interrupted", "1")
    assert not is_locked(step.workspace / "alive")
    assert not owned_by_root(step)
    assert not repo.baselines()


def test_a_forks_refactoring_passes_with_no_key(image, repo):
    example = (ROOT / "examples/python_agent/agent.py").read_text()
    repo.inputs |= {"protocol": "text", "replay": "true", "setup": "pip install openai"}
    repo.inputs |= {"timeout-seconds": 120, "max-reruns": 0}
    with Provider() as provider:
        push = repo.push({"agent.py": example, "cases.json": {"cases": captured.CASES}})
        assert image.start(repo.step(push, env=provider.environ())).finish().status == 0
        assert provider.take()
        refactored = captured.rewritten(example, {"SKIES": "WEATHER"})
        pull = repo.pull_request({"agent.py": refactored}, source=FORK)
        step = image.start(repo.step(pull, env=provider.environ(key=""))).finish()
        assert (step.status, step.outputs["verdict"], provider.questions) == (0, "pass", [])
