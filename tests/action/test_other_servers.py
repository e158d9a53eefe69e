"""Servers and runners that offer less than github.com, or say it differently."""

import pytest

from hillgate.github.artifacts import RunArtifacts
from hillgate.github.job import read_job
from hillgate.github.rest import Rest
from hillgate.system.net.client import HttpClient
from tests.support.fake_github import FORK, TOKEN
from tests.support.fake_github_repo import breaking
from tests.support.fake_github_server import Reply

ABSENT = Reply(404, {"message": "Not Found"})
NO_GIT = {"PATH": ""}


def test_a_shallow_checkout_names_the_base_without_the_api(repo, github, base):
    github.api.fail("/commits", ABSENT, times=-1)
    step = repo.run(repo.pull_request(breaking("lima")))
    assert (step.status, step.compared_with) == (1, base.sha)


def test_without_git_the_api_names_the_base_and_without_both_nothing_does(repo, github, base):
    assert repo.run(repo.pull_request(), env=NO_GIT).compared_with == base.sha
    github.api.fail("/commits", ABSENT, times=-1)
    assert repo.run(repo.pull_request(), env=NO_GIT).status == 2


def test_ancestors_are_walked_when_they_cannot_be_listed(repo, github, base):
    github.api.fail("/commits$", ABSENT, times=-1)
    repo.commit()
    repo.commit()
    assert repo.run(repo.pull_request()).compared_with == base.sha
    assert "2 commits before the base" in github.bodies()[0]


@pytest.mark.parametrize("forced", [False, True])
def test_a_push_falls_back_on_the_previous_tip_unless_it_was_forced(repo, github, base, forced):
    github.api.fail("/commits", ABSENT, times=-1)
    repo.commit()
    push = repo.push(breaking("lima"))
    push.payload |= {"before": base.sha, "forced": forced}
    step = repo.run(push)
    assert (step.status, step.compared_with) == ((2, None) if forced else (1, base.sha))


@pytest.mark.parametrize("payload", [{}, {"pull_request": {"number": 1, "head": {}, "base": {}}}])
def test_variables_fill_in_a_thin_event(repo, github, base, payload):
    pull = repo.pull_request(breaking("lima"))
    pull.payload = payload
    step = repo.run(pull, env={"GITHUB_BASE_REF": "main"})
    assert (step.status, step.compared_with, len(github.bodies())) == (1, base.sha, 1)
    assert "name the base branch" in repo.run(pull, attempt=2).said("error")


def test_a_merge_groups_branch_names_its_base(repo, base):
    group = repo.merge_group(breaking("lima"))
    del group.payload["merge_group"]["base_ref"]
    assert repo.run(group).compared_with == base.sha


@pytest.mark.parametrize(
    "env", [{"GITHUB_REF": ""}, {"GITHUB_EVENT_PATH": ""}, {"RUNNER_TEMP": "/no/such/folder"}]
)
def test_a_push_stores_its_baseline_despite_a_missing_variable(repo, env):
    push = repo.push()
    push.payload |= {"ref": push.ref, "repository": {"owner": {"name": "acme"}}}
    assert (repo.run(push, env=env).status, len(repo.baselines())) == (0, 1)


def test_another_servers_token_never_goes_to_github_com(repo):
    variables = repo.step(repo.push()).variables | {"GITHUB_API_URL": ""}
    assert read_job(variables).api_url == "https://github.example/api/v3"


@pytest.mark.parametrize(
    ("field", "ours", "other"), [("path", "a", "b"), ("workflow_id", 1, 2), ("name", "a", "b")]
)
def test_the_workflow_is_vetted_by_whatever_names_it(repo, base, field, ours, other):
    pull = repo.pull_request()
    env = {"GITHUB_WORKFLOW_REF": "", "GITHUB_WORKFLOW": "a"}
    pull.run[field], base.run["path"] = ours, None
    assert repo.run(pull, env=env).status == 2
    base.run[field] = other
    assert "stored one, but only" in repo.run(pull, env=env).results["no_baseline"]
    base.run[field] = ours
    assert repo.run(pull, env=env).compared_with == base.sha


def test_an_artifact_of_unknown_origin_is_not_trusted_and_not_hidden(repo, github, base):
    listed = [{"id": repo.baselines()[0].id, "name": "hillgate-baseline", "workflow_run": None}]
    github.api.fail("GET .*/actions/artifacts$", Reply(200, {"artifacts": listed}))
    step = repo.run(repo.pull_request())
    assert (step.outputs["verdict"], step.compared_with) == ("review", None)
    assert "can be trusted" in step.results["no_baseline"]


def test_lists_are_read_to_their_end_without_links_or_paging(repo, github):
    rest = Rest(read_job(repo.step(repo.push()).variables), TOKEN, HttpClient({}))
    comments = [github.add_comment(1, "reviewer", "hello") for _ in range(150)]
    github.links = False
    assert len(rest.comments(1)) == 150
    github.api.fail("comments", Reply(200, comments), times=-1)
    assert len(rest.comments(1)) == 150

    github.page_size = 1
    for run in github.runs:
        for name in "abc":
            github.artifacts.add(name, run).replace_content(b"never read")
        assert len(rest.run_artifacts(run)) == 3


@pytest.mark.parametrize("reply", [ABSENT, Reply(400), Reply(200, {})])
def test_the_comment_is_edited_when_only_the_comment_endpoints_work(repo, github, reply):
    github.api.fail("/user|/graphql|/pulls", reply, times=-1)
    repo.run(repo.pull_request(breaking("lima")))
    repo.run(repo.pull_request(breaking()))
    [comment] = github.bodies()
    assert "risotto" not in comment


def test_a_redirected_write_is_not_taken_for_done(repo, github):
    github.api.fail("POST .*/comments", Reply(307, headers={"Location": "/moved"}))
    assert "Could not comment: HTTP 307" in repo.run(repo.pull_request()).said("warning")


def test_a_download_may_be_redirected_to_a_relative_address(repo, github, base):
    github.api.fail("/zip", Reply(302, headers={"Location": "/stored"}))
    github.api.fail("/stored", Reply(200, repo.baselines()[0].content))
    assert repo.run(repo.pull_request()).compared_with == base.sha
    assert "Authorization" not in github.api.asked("/stored")[0].headers


def test_the_artifact_service_may_reply_in_camel_case(repo, github):
    github.api.fail("ListArtifacts", Reply(200, {"artifacts": [{"name": "a", "databaseId": "7"}]}))
    artifacts = RunArtifacts(repo.step(repo.push()).variables, HttpClient({}))
    assert artifacts.newest()["a"].database_id == 7


def test_comment_mode_knows_a_fork_by_its_full_name_and_says_when_it_cannot(repo, github):
    pull = repo.pull_request(source=FORK | {"full_name": "outsider/agent"})
    repo.run(pull, comment="false")
    for source, status in (({"full_name": "outsider/agent"}, 0), (None, 2)):
        event = repo.after(pull)
        event.payload["workflow_run"] = pull.run | {"head_repository": source}
        assert (repo.run(event, mode="comment").status, len(github.bodies())) == (status, 1)
