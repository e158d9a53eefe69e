"""hillgate as a required check, with `fail-on: review` and `trust-accepted`."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.fake_github import FORK
from tests.support.fake_github_repo import breaking, dataset
from tests.support.laptop import Laptop

MERGE = {"mode": "merge", "dataset": "", "command": ""}


@pytest.fixture(autouse=True)
def required(repo):
    repo.inputs |= {"fail-on": "review", "trust-accepted": "true"}


def link(github, number=1):
    return urlsplit(re.search(r"\]\((\S+/new/\S+)\)", github.bodies(number)[0])[1])


def linked_file(github, number=1):
    """What GitHub's page would commit."""
    query = parse_qs(link(github, number).query)
    return {query["filename"][0]: query["value"][0]}


def outcome(step):
    return step.status, step.outputs["verdict"]


def test_a_change_is_accepted_once_and_hides_nothing_else(repo, github, base, tmp_path):
    pull = repo.pull_request(breaking("oslo"))
    assert outcome(repo.run(pull)) == (1, "fail")

    laptop = Laptop(repo, tmp_path / "laptop")
    [command] = re.findall(r"^hillgate accept .*", github.bodies()[0], re.MULTILINE)
    assert laptop.shell(command.replace("Why this is intended", "We cook now")).returncode == 0
    [file] = laptop.folder.glob(".hillgate/accepted/*")
    accepted = {str(file.relative_to(laptop.folder)): file.read_text()}
    reworded = {"answers.json": {"oslo": "Try my soup"}}
    assert outcome(repo.run(repo.pull_request(accepted | reworded))) == (0, "pass")
    assert "We cook now" in github.bodies()[0].split("<details>")[0]

    assert outcome(repo.run(repo.pull_request(breaking("oslo", "rome")))) == (1, "fail")
    assert "1 regression" in github.bodies()[0].splitlines()[1]

    pull = repo.pull_request(breaking("oslo"))
    assert outcome(repo.run(pull)) == (0, "pass")
    assert outcome(repo.run(repo.merge_group(pull=pull))) == (0, "pass")
    assert outcome(repo.run(repo.merge(pull))) == (0, "pass")
    assert outcome(repo.run(repo.on_branch("schedule"))) == (0, "pass")
    assert outcome(repo.run(repo.pull_request({"notes.txt": "harmless"}, 2))) == (0, "pass")

    assert outcome(repo.run(repo.push(breaking()))) == (0, "pass")
    again = repo.run(repo.pull_request(breaking("oslo"), 3))
    assert (again.workspace / next(iter(accepted))).exists()
    assert outcome(again) == (1, "fail")

    assert "Deleted" in laptop.shell("hillgate accept --prune --baseline github:main").stdout
    assert not file.exists()


def test_updated_cases_are_accepted_by_the_link_alone(repo, github, base):
    cases = dataset(["lima", "oslo"])
    cases["cases"][1]["assertions"] = [{"type": "contains", "value": "risotto"}]
    assert outcome(repo.run(repo.pull_request({"cases.json": cases, **breaking("oslo")}))) == (
        1,
        "review",
    )
    assert link(github).path == "/acme/agent/new/change-1"
    pull = repo.pull_request(linked_file(github))
    for event in (pull, repo.merge_group(pull=pull), repo.merge(pull)):
        assert outcome(repo.run(event)) == (0, "pass")


def test_a_forks_link_leads_to_the_fork_and_the_working_directory(repo, github, tmp_path):
    files = {f"app/{name}": repo.git("show", f"main:{name}") for name in ("agent.py", "cases.json")}
    repo.inputs["working-directory"] = "app"
    repo.run(repo.push(files | {"app/answers.json": {}}))
    pull = repo.pull_request({"app/answers.json": {"oslo": "rain"}}, source=FORK)
    repo.run(pull, comment="false")
    repo.run(repo.after(pull), mode="comment", working_directory="")
    assert link(github).path == "/outsider/agent/new/change-1"
    laptop = Laptop(repo, tmp_path / "laptop")
    [command] = re.findall(r"^cd app && (hillgate accept .*)", github.bodies()[0], re.MULTILINE)
    assert "Wrote app/.hillgate/accepted/" in laptop.shell(command).stdout
    assert "Wrote .hillgate/accepted/" in laptop.shell(f"cd app && {command}").stdout
    assert outcome(repo.run(repo.pull_request(linked_file(github), source=FORK))) == (0, "pass")


def test_shards_bring_the_file_to_a_merge_job_without_a_checkout(repo, github):
    def sharded(event):
        for share in ("1/2", "2/2"):
            repo.run(event, shard=share, confidential="true")
        step = repo.step(event, **MERGE)
        for file in step.workspace.glob(".hillgate/accepted/*"):
            file.unlink()
        return outcome(step.run())

    sharded(repo.push())
    assert sharded(repo.pull_request(breaking("oslo"))) == (1, "fail")
    pull = repo.pull_request(linked_file(github))
    assert [sharded(pull), sharded(repo.merge(pull))] == [(0, "pass")] * 2
    sharded(repo.push(breaking()))
    assert sharded(repo.pull_request(breaking("oslo"), 2)) == (1, "fail")


def test_with_no_baseline_the_controls_tree_tells_a_spent_file(repo, github):
    repo.inputs |= {"control": "auto", "fail-on": "fail"}
    assert outcome(repo.run(repo.pull_request(breaking("oslo")))) == (1, "fail")
    file = linked_file(github)
    assert outcome(repo.run(repo.pull_request(file))) == (0, "review")
    repo.commit(file)
    assert outcome(repo.run(repo.pull_request(breaking("oslo"), 2))) == (1, "fail")


def test_an_acceptance_is_never_ignored_and_a_malformed_one_stops_the_step(repo):
    repo.inputs["paths-ignore"] = "**"
    repo.run(repo.push())
    step = repo.run(
        repo.pull_request({".hillgate/accepted/a.yaml": "reason: x"}), setup="touch ran"
    )
    assert (step.status, (step.workspace / "ran").exists()) == (2, False)
    assert "a.yaml is not a valid acceptance" in step.said("error")


def test_a_change_that_only_the_schedule_measures_is_accepted_once(repo, github):
    def push(files):
        return repo.run(repo.push(files), tag="smoke")

    def nightly():
        return repo.run(repo.on_branch("schedule"))

    cases = dataset(["lima", "oslo"])
    cases["cases"][0]["tags"] = ["smoke"]
    repo.run(repo.push({"cases.json": cases}))
    repo.run(repo.pull_request(breaking("oslo")))
    steps = [push(breaking("oslo") | linked_file(github)), nightly(), push({"a.txt": "a"})]
    steps += [nightly(), push(breaking()), nightly(), push({"b.txt": "b"})]
    assert [outcome(step) for step in steps] == [(0, "pass")] * 7
    assert outcome(repo.run(repo.pull_request(breaking("oslo"), 2))) == (1, "fail")
