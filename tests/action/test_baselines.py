import io
import zipfile

import pytest

from tests.support.fake_github import FORK, TOKEN
from tests.support.fake_github_repo import breaking
from tests.support.fake_github_server import Reply

DOWN = Reply(503, {"message": "Unavailable"}, {"Retry-After": 3600})


def zipped(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def test_the_base_is_the_merge_commits_first_parent(repo, github, base):
    repo.commit(branch="change-1")
    parent = repo.push()
    repo.run(parent)
    pull = repo.pull_request()
    assert pull.payload["pull_request"]["base"]["sha"] == base.sha
    repo.run(repo.push())
    assert repo.run(pull).compared_with == parent.sha


@pytest.mark.parametrize("newest_first", [True, False])
def test_the_nearest_ancestor_beats_a_newer_upload(repo, github, newest_first):
    github.page_size, github.newest_first = 1, newest_first
    older, nearer = repo.push(), repo.push()
    repo.run(nearer)
    repo.run(older)
    repo.commit()
    repo.commit()
    assert repo.run(repo.pull_request()).compared_with == nearer.sha
    assert "2 commits before the base" in github.bodies()[0]


def test_a_long_listing_is_not_read_to_its_end(repo, github):
    latest = repo.push()
    repo.run(latest)
    for _ in range(9):
        old = github.artifacts.add("hillgate-baseline", github.add_run("push", "main", "0")["id"])
        old.replace_content(b"never read")
        old.created_at = "2025-01-01T00:00:00Z"
        github.artifacts.all.insert(0, github.artifacts.all.pop())
    github.page_size, github.api.requests[:] = 2, []
    assert repo.run(repo.pull_request()).compared_with == latest.sha
    assert len(github.api.asked("GET .*/actions/artifacts$")) == 1


def test_other_base_branches_and_merge_groups(repo, github, base):
    release = repo.push(breaking("lima"), branch="release/1")
    repo.run(release)
    into_release = repo.run(repo.pull_request(base="release/1"))
    assert (into_release.status, into_release.compared_with) == (0, release.sha)

    queued = repo.run(repo.merge_group(breaking("lima")))
    assert (queued.status, queued.compared_with) == (1, base.sha)
    assert (len(repo.baselines()), len(github.comments)) == (2, 1)


def test_a_stacked_pull_request_is_held_against_the_trunk(repo):
    trunk = repo.push(breaking("lima"))
    repo.run(trunk)
    lower = repo.pull_request({"notes.txt": "harmless"})
    harmless = repo.run(repo.stacked_on(lower))
    assert (harmless.status, harmless.compared_with) == (0, trunk.sha)
    broken = repo.run(repo.stacked_on(lower, breaking("lima", "oslo")))
    assert (broken.status, broken.outputs["regressions"]) == (1, "1")


def test_a_base_branch_without_results_has_those_of_its_nearest_ancestor(repo, github, base):
    release = repo.push(breaking("lima"), branch="release/1")
    repo.run(release)
    repo.commit(branch="feature", start="release/1")
    repo.run(repo.push())
    forged = github.add_run("push", "feature", repo.git("rev-parse", "feature"), source=FORK)
    github.artifacts.add("hillgate-baseline", forged["id"]).replace_content(b"never read")
    step = repo.run(repo.pull_request(base="feature"))
    assert (step.status, step.compared_with) == (0, release.sha)


def test_the_default_branch_takes_no_other_branchs_results(repo):
    repo.git("branch", "other")
    repo.run(repo.on_branch("push", "other"))
    assert repo.run(repo.pull_request()).compared_with is None


@pytest.mark.parametrize(
    "run",
    [
        {"event": "pull_request", "source": FORK},
        {"event": "push", "source": FORK},
        {"event": "pull_request"},
        {"event": "workflow_run"},
        {"event": "push", "branch": "other"},
        {"event": "push", "path": ".github/workflows/other.yml"},
    ],
)
def test_only_this_workflow_on_the_base_branch_supplies_a_baseline(repo, github, base, run):
    other = github.add_run(**{"branch": "main", "sha": base.sha, **run})
    forged = github.artifacts.add("hillgate-baseline", other["id"])
    forged.replace_content(b"never read")
    step = repo.run(repo.pull_request(breaking("lima")))
    assert (step.status, step.compared_with) == (1, base.sha)
    assert not github.api.asked(f"/{forged.id}/zip")


def test_none_yet_and_expired_are_different_and_ask_for_review(repo, github):
    none_yet = repo.run(repo.pull_request())
    assert (none_yet.status, none_yet.outputs["verdict"]) == (0, "review")
    assert "yet" in github.bodies()[0]

    repo.run(repo.push())
    repo.baselines()[0].expired = True
    expired = repo.run(repo.pull_request())
    assert (expired.status, expired.outputs["verdict"]) == (0, "review")
    assert "expired" in github.bodies()[0]


def test_a_baseline_that_expires_after_it_was_listed(repo, github, base):
    github.api.fail("/zip", Reply(410, {"message": "Gone"}))
    assert "expired" in repo.run(repo.pull_request()).results["no_baseline"]


def test_a_baseline_from_another_workflow_is_explained(repo, github, base):
    pull = repo.pull_request()
    pull.run["path"] = ".github/workflows/pulls.yml"
    assert "evals.yml stored one" in repo.run(pull).results["no_baseline"]


@pytest.mark.parametrize("permission", ["actions: read", "contents: read"])
def test_a_refused_lookup_exits_2_after_the_reports(repo, github, base, permission):
    github.permissions.remove(permission)
    # The checkout names the base, but only GitHub knows what came before it.
    repo.commit()
    pull = repo.pull_request()
    step = repo.run(pull, fail_on="never")
    assert (step.status, step.outputs["verdict"], step.results["verdict"]) == (2, "error", "fail")
    assert f"'{permission}'" in step.said("error")
    assert len(repo.uploads(pull)) == 3
    for shown in (github.bodies()[0], step.summary):
        assert "✅" not in shown.split("<details>")[0]
        assert permission.split()[0] in shown


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"not a zip", "not a readable zip"),
        (zipped("other.json", "{}"), "holds no results.json"),
        (zipped("results.json", '{"format": 1'), "damaged"),
        (zipped("results.json", '{"format": 99}'), "newer"),
        (None, "does not match its digest"),
    ],
    ids=["no zip", "no results", "cut short", "newer", "altered"],
)
def test_a_damaged_baseline_gives_no_verdict(repo, base, content, complaint):
    [stored] = repo.baselines()
    if content:
        stored.replace_content(content)
    else:
        stored.content += b"\0"
    step = repo.run(repo.pull_request())
    assert step.status == 2
    assert complaint in step.said("error")
    assert f"run {base.run['id']}" in step.said("error")


def test_the_storage_host_gets_no_credentials_and_its_urls_stay_secret(repo, github, base):
    step = repo.step(repo.pull_request())
    (step.temp / "_github_home/.netrc").write_text("default login someone password netrc-secret")
    assert step.run().compared_with == base.sha
    assert {request.headers["Authorization"] for request in github.storage.requests} == {None}

    github.storage.fail("", DOWN, times=-1)
    failed = repo.run(repo.pull_request())
    assert failed.status == 2
    assert not any(secret in failed.log for secret in ("sig=", "for-storage", TOKEN))


def test_a_push_that_regresses_fails_and_is_stored_and_a_re_run_stays_red(repo, base):
    push = repo.push(breaking("lima"))
    for attempt in (1, 2):
        step = repo.run(push, attempt=attempt)
        assert (step.status, step.compared_with) == (1, base.sha)
        assert not step.annotations("warning")
    assert len(repo.baselines()) == 3
    assert repo.run(repo.pull_request()).compared_with == push.sha


def test_a_push_whose_lookup_failed_keeps_the_stored_history(repo, github, base):
    github.api.fail("GET .*/actions/artifacts", DOWN)
    assert repo.run(repo.push()).status == 2
    assert [stored.run_id for stored in repo.baselines()] == [base.run["id"]]


def test_failing_to_store_a_baseline_is_an_error(repo, github):
    quota = Reply(403, {"msg": "insufficient usage to create artifact"}, {"Retry-After": 0})
    github.api.fail("CreateArtifact", quota)
    step = repo.run(repo.push())
    assert (step.status, step.outputs["verdict"]) == (2, "error")
    assert "Could not store the baseline" in step.said("error")
    assert "no verdict" in step.summary.splitlines()[0]


def test_tags_other_events_and_partial_runs_store_no_baseline(repo, base):
    tag = repo.on_branch("push")
    tag.ref = "refs/tags/v1"
    steps = [
        repo.run(tag),
        repo.run(repo.on_branch("issue_comment"), as_baseline="true"),
        repo.run(repo.on_branch("workflow_dispatch"), case="lima"),
        repo.run(repo.on_branch("workflow_dispatch"), as_baseline="false"),
        repo.run(repo.pull_request(), as_baseline="true"),
    ]
    assert {(step.status, step.compared_with) for step in steps} == {(0, base.sha)}
    assert len(repo.baselines()) == 1


def test_a_committed_baseline_needs_no_artifact_service(repo, github):
    enterprise = {"ACTIONS_RESULTS_URL": "", "ACTIONS_RUNTIME_TOKEN": ""}
    first = repo.run(repo.push(), env=enterprise)
    assert first.status == 2
    assert "'baseline' input" in first.said("error")

    github.permissions.remove("actions: read")
    push = repo.push({"base.json": first.results})
    assert repo.run(push, env=enterprise, baseline="base.json").status == 0
    pull = repo.run(repo.pull_request(breaking("lima")), env=enterprise, baseline="base.json")
    assert (pull.status, pull.outputs["regressions"]) == (1, "1")
    assert "committed file" in github.bodies()[0]
