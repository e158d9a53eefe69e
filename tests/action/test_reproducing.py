"""`--baseline github:BRANCH`, from a laptop. Each command is given the fake's address."""

import json
import re
import subprocess

import pytest

from hillgate.github import remote
from hillgate.system.errors import HillgateError
from tests.support.fake_github import FORK, REPOSITORY, TOKEN
from tests.support.fake_github_repo import breaking
from tests.support.laptop import Laptop

RUN = "hillgate run --dataset cases.json --command 'python agent.py' --protocol jsonl"


@pytest.fixture
def laptop(repo, tmp_path):
    return Laptop(repo, tmp_path / "laptop")


def compared_with(laptop):
    results = json.loads((laptop.folder / "hillgate-results/results.json").read_text())
    return results["comparison"]["source"]["commit"]


def test_the_comments_command_runs_the_regressed_cases_against_the_same_base(repo, github, laptop):
    repo.inputs |= {"suite": "py 3.12", "fail-on": "review"}
    base = repo.push()
    repo.run(base)
    pull = repo.pull_request(breaking("oslo"))
    repo.run(pull)
    [command] = re.findall(r"```sh\n(hillgate run .*)\n```", github.bodies()[0])
    repo.run(repo.push(breaking("oslo")))
    laptop.check_out(pull)
    done = laptop.shell(command)
    assert (done.returncode, compared_with(laptop)) == (1, base.sha)
    assert "0 of 1 passed" in done.stdout
    (laptop.folder / "answers.json").write_text("{}")
    assert laptop.shell(command).returncode == 0


def test_with_no_baseline_the_command_runs_the_base_branch_as_its_control(repo, github, laptop):
    pull = repo.pull_request(breaking("oslo"))
    repo.run(pull, control="auto")
    [command] = re.findall(r"```sh\n(hillgate run .*)\n```", github.bodies()[0])
    laptop.check_out(pull)
    done = laptop.shell(command)
    assert (done.returncode, "14 of 14 on the base today" in done.stdout) == (1, True)


def test_a_branch_gives_its_newest_vetted_results(repo, github, base, laptop):
    tip = repo.commit()
    for run in ({"event": "push", "source": FORK}, {"event": "pull_request"}):
        forged = github.add_run(branch="main", sha=tip, path="other.yml", **run)
        github.artifacts.add("hillgate-baseline", forged["id"]).replace_content(b"never read")
    assert laptop.shell(f"{RUN} --baseline github:main").returncode == 0
    assert compared_with(laptop) == base.sha


def test_it_asks_which_workflow_if_several_stored_results(repo, base, laptop):
    nightly = repo.push()
    nightly.run["path"] = ".github/workflows/nightly.yml"
    repo.run(nightly)
    asked = laptop.shell(f"{RUN} --baseline github:main")
    assert (asked.returncode, "evals.yml, nightly.yml" in asked.stderr) == (2, True)
    laptop.shell(f"{RUN} --baseline github:main --baseline-workflow evals.yml")
    assert compared_with(laptop) == base.sha


def test_the_token_may_come_from_gh_and_a_want_of_anything_is_an_error(repo, base, laptop):
    command = f"{RUN} --baseline github:main"
    assert "gh auth login" in laptop.shell(command, GH_TOKEN="").stderr
    assert "Bad credentials" in laptop.shell(command, GH_TOKEN="wrong").stderr
    assert "No run on other" in laptop.shell(f"{RUN} --baseline github:other").stderr
    laptop.gh.write_text(f'#!/bin/sh\n[ "$*" = "auth token" ] && echo {TOKEN}')
    assert laptop.shell(command, GH_TOKEN="").returncode == 0


def test_in_the_action_a_named_baseline_does_not_stop_the_branch_storing_its_own(repo):
    repo.inputs["baseline"] = "github:main"
    push = repo.push()
    repo.run(push)
    pull = repo.pull_request(breaking("lima"))
    pull.run["path"] = ".github/workflows/pulls.yml"
    assert repo.run(pull).compared_with == push.sha


@pytest.mark.parametrize(
    ("url", "found"),
    [
        ("git@github.com:acme/agent.git", True),
        ("https://x:secret@github.com/acme/agent/", True),
        ("ssh://git@ssh.github.com:443/acme/agent.git", True),
        ("github.com-work:acme/agent", True),
        ("https://gitlab.example/acme/agent.git", False),
    ],
)
def test_the_repository_is_read_from_a_remote_on_github(tmp_path, monkeypatch, url, found):
    monkeypatch.chdir(tmp_path)
    subprocess.run(["sh", "-c", 'git init -q && git remote add origin "$0"', url], check=True)
    if found:
        assert remote.repository_of({}) == REPOSITORY
    else:
        with pytest.raises(HillgateError, match="GITHUB_REPOSITORY"):
            remote.repository_of({})
