import io
import json

import pytest

from hillgate.github.archives import pack
from tests.support import captured
from tests.support.fake_github import FORK, OWN
from tests.support.fake_github_repo import breaking
from tests.support.provider import Provider


@pytest.fixture
def from_fork(repo, github):
    """Evaluates a pull request with the read-only token that forks and Dependabot get."""

    def run(files=None, source=FORK, **more):
        event = repo.pull_request(files, source=source)
        github.permissions.remove("pull-requests: write")
        step = repo.run(event, **more)
        github.permissions.add("pull-requests: write")
        return event, step

    return run


def post_for(repo, event):
    return repo.run(repo.after(event), mode="comment", dataset="", command="")


@pytest.mark.parametrize(("source", "actor"), [(FORK, "outsider"), (OWN, "dependabot[bot]")])
def test_the_verdict_stands_and_a_second_workflow_comments(
    repo, github, base, from_fork, source, actor
):
    pull, step = from_fork(breaking("oslo"), source, env={"GITHUB_ACTOR": actor})
    assert (step.status, github.bodies()) == (1, [])
    assert "Try my risotto" in step.summary
    assert "'mode: comment'" in step.said("warning")

    assert post_for(repo, pull).status == 0
    [comment] = github.bodies()
    assert "Try my risotto" in comment
    assert f"/runs/{pull.run['id']}/artifacts/" in comment


def test_only_a_pull_request_that_gets_no_secrets_may_replay_without_a_key(repo):
    repo.inputs |= {"replay": "true", "max-reruns": 0, "retries": 0}
    with Provider() as provider:
        push = repo.push({"agent.py": captured.AGENT, "cases.json": {"cases": captured.CASES}})
        assert repo.run(push, env=provider.environ()).status == 0
        for source, actor, status in [(FORK, "a", 0), (OWN, "dependabot[bot]", 0), (OWN, "a", 1)]:
            keyless = provider.environ(key="") | {"GITHUB_ACTOR": actor}
            assert repo.run(repo.pull_request(source=source), env=keyless).status == status


def packed(files):
    pack(files, archive := io.BytesIO())
    return archive.getvalue()


def test_uploaded_text_is_rendered_again_and_never_posted(repo, github, from_fork):
    pull, step = from_fork(breaking("oslo"))
    results = step.results | {"no_baseline": "<img src=x> @everyone", "pull_request": 2}
    [uploaded] = github.artifacts.finalized("hillgate-results")
    files = {"results.json": json.dumps(results).encode(), "comment.md": b"All is well"}
    uploaded.replace_content(packed(files))
    post_for(repo, pull)
    [(number, comment)] = github.comments
    assert number == 1
    assert "`<img src=x> @everyone`" in comment["body"]
    assert "All is well" not in comment["body"]


@pytest.mark.parametrize("damaged", [True, False])
def test_a_run_without_usable_results_retires_the_earlier_verdict(repo, github, from_fork, damaged):
    post_for(repo, from_fork()[0])
    pull, _ = from_fork(dataset="cases.json" if damaged else "absent.json")
    if damaged:
        github.artifacts.finalized("hillgate-results")[-1].replace_content(
            packed({"results.json": b"[]"})
        )
    assert post_for(repo, pull).status == (2 if damaged else 0)
    [comment] = github.bodies()
    assert "no verdict" in comment


def test_only_the_head_of_that_forks_pull_request_gets_a_comment(repo, github, from_fork):
    stale, _ = from_fork()
    current, _ = from_fork()
    current.run["head_repository"]["id"] = 3
    for event in (stale, current, repo.push()):
        assert post_for(repo, event).status == 0
    assert not github.comments


def test_the_newest_attempt_is_relayed_though_its_id_is_lower(repo, github, base, from_fork):
    pull, _ = from_fork()
    repo.run(pull, attempt=2, comment="false", env={"DRIFTED": '{"lima": "rain"}'})
    post_for(repo, pull)
    assert "❌" in github.bodies()[0].splitlines()[1]


def test_comment_mode_needs_its_event(repo):
    assert "workflow_run" in repo.run(repo.push(), mode="comment").said("error")


def test_nothing_runs_under_pull_request_target(repo):
    event = repo.pull_request(source=FORK)
    event.name = "pull_request_target"
    step = repo.run(event, setup="touch ran", command="touch ran")
    assert step.status == 2
    assert "pull_request_target" in step.said("error")
    assert not (step.workspace / "ran").exists()
