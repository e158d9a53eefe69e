"""The control on a laptop, with real git and scripted agents."""

import subprocess

import pytest

from tests.support.model_server import ModelServer

AGENT = """
import os
asked, broken = input(), open("broken.txt").read().split() + os.environ.get("DRIFTED", "").split()
print("cloudy" if asked in broken else "sunny")
"""
CASES = [
    {"id": id, "prompt": id, "assertions": [{"type": "contains", "value": "sunny"}]}
    for id in ("lima", "oslo", "rome", "bern")
]


def git(project, *words):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    done = subprocess.run(["git", *who, *words], cwd=project.root, capture_output=True, check=True)
    return done.stdout


@pytest.fixture
def run(project):
    flags = "--dataset", project.dataset(*CASES), "--command", project.agent(AGENT)
    project.write("broken.txt", "")
    git(project, "init", "--initial-branch=main")
    git(project, "add", "--all")
    git(project, "commit", "--message", "Start")
    return lambda *more, **env: project.hillgate("run", *flags, *more, env=env)


def changed(project):
    changes = {id: case["change"] for id, case in project.cases().items()}
    return {id: change for id, change in changes.items() if change in ("regressed", "drifted")}


def test_a_ref_convicts_with_no_baseline_and_leaves_the_checkout_alone(project, run):
    project.write("broken.txt", "rome")
    before = git(project, "status", "--porcelain"), git(project, "worktree", "list")
    assert run("--control", "main").returncode == 1
    assert changed(project) == {"rome": "regressed"}
    assert (git(project, "status", "--porcelain"), git(project, "worktree", "list")) == before


def test_the_baselines_commit_clears_drift_only_with_its_own_setup(project, run):
    run("--as-baseline", "--out", "base")
    against = "--baseline", "base", "--control", "auto"
    shared = run(*against, DRIFTED="oslo")
    assert (shared.returncode, changed(project)) == (1, {"oslo": "regressed"})
    assert "control-setup" in shared.stdout
    isolated = run(*against, "--control-setup", "touch installed", DRIFTED="oslo")
    assert (isolated.returncode, changed(project)) == (0, {"oslo": "drifted"})
    assert not (project.root / "installed").exists()


def test_a_function_is_imported_from_the_bases_tree_by_the_controls_own_python(project):
    source = "import sys\nanswer = lambda asked: 'sunny' if {} else 'cloudy'"
    project.write("before/bot.py", source.format("'hillgate-' in sys.prefix"))
    project.write("bot.py", source.format("asked != 'rome'"))
    flags = (
        "--dataset",
        project.dataset(*CASES),
        "--agent-function",
        f"{project.root}/bot.py:answer",
    )
    done = project.hillgate("run", *flags, "--control", "before", "--control-setup", "true")
    assert (done.returncode, changed(project)) == (1, {"rome": "regressed"})


def test_a_folder_serves_as_the_base(project, run):
    project.agent(AGENT, "before/agent.py")
    project.write("before/broken.txt", "")
    project.write("broken.txt", "rome")
    assert (run("--control", "before").returncode, changed(project)) == (1, {"rome": "regressed"})


@pytest.mark.parametrize(("named", "cure"), [("mian", "neither a git ref"), (".", "under test")])
def test_a_control_that_names_no_base_is_refused(run, named, cure):
    done = run("--control", named)
    assert done.returncode == 2
    assert cure in done.stderr


def test_with_capture_a_control_whose_model_calls_are_not_seen_clears_nothing(project, run):
    run("--as-baseline", "--out", "base")
    flags = "--baseline", "base", "--control", "auto", "--control-setup", "true", "--capture"
    with ModelServer() as model:
        done = run(*flags, DRIFTED="oslo", OPENAI_BASE_URL=model.url)
    assert (done.returncode, changed(project)) == (1, {"oslo": "regressed"})
    assert project.results()["control"]["flaws"] == ["calls not seen"]


def test_an_agent_behind_http_needs_a_server_of_its_own_to_clear(project):
    cloudy = set()
    with (
        ModelServer(lambda asked: "cloudy" if asked.text in cloudy | broken else "sunny") as here,
        ModelServer(lambda asked: "cloudy" if asked.text in cloudy else "sunny") as base,
    ):
        broken = set()
        flags = "run", "--dataset", project.dataset(*CASES), "--agent-url", here.url
        project.hillgate(*flags, "--as-baseline", "--out", "base")
        cloudy.add("oslo")
        broken.add("rome")
        flags = *flags, "--baseline", "base", "--control", "auto", "--control-agent-url"
        project.hillgate(*flags, base.url)
        assert changed(project) == {"oslo": "drifted", "rome": "regressed"}
        project.hillgate(*flags, here.url.replace("127.0.0.1", "localhost") + "/")
        assert changed(project) == {"oslo": "regressed", "rome": "regressed"}
        assert project.results()["control"]["flaws"] == ["shared server"]
