import pytest

from tests.support.fake_github_repo import breaking, dataset
from tests.support.fake_github_server import Reply

IDS = [f"city-{n}" for n in range(12)]


@pytest.fixture(autouse=True)
def twelve_cases(repo):
    repo.commit({"cases.json": dataset(IDS)})


def shards(repo, event, *shares, **more):
    return [repo.run(event, shard=share, **more) for share in shares or ("1/2", "2/2")]


def merge(repo, event, **more):
    return repo.run(event, mode="merge", dataset="", command="", **more)


def outcomes(step):
    return [(case["id"], case["status"], case["change"]) for case in step.results["cases"]]


def test_the_merge_job_gates_once_comments_once_and_stores_one_baseline(repo, github):
    push = repo.push()
    shards(repo, push)
    assert not repo.baselines()
    assert merge(repo, push).outputs["total"] == "12"
    assert len(repo.baselines()) == 1

    pull = repo.pull_request(breaking(*IDS[:5]))
    for step in shards(repo, pull):
        assert (step.status, step.outputs["verdict"]) == (0, "")
        assert "merge job gives the verdict" in step.said("notice")
    assert not github.comments
    merged = merge(repo, pull)
    assert (merged.status, len(github.comments)) == (1, 1)

    whole = repo.run(pull, attempt=2)
    assert (merged.outputs, outcomes(merged)) == (whole.outputs, outcomes(whole))


def test_a_baseline_stored_meanwhile_does_not_split_the_matrix(repo, base):
    late = repo.push()
    pull = repo.pull_request(breaking(*IDS[:2]))
    shards(repo, pull, "1/2")
    repo.run(late)
    shards(repo, pull, "2/2")
    assert merge(repo, pull).results["comparison"]["source"]["commit"] == base.sha


@pytest.mark.parametrize(
    ("shares", "complaint"),
    [(["1/2"], "2/2 is missing"), (["1/2", "2/3"], "Mismatched")],
)
def test_missing_or_mismatched_shards_give_no_verdict(repo, shares, complaint):
    push = repo.push()
    shards(repo, push, *shares)
    step = merge(repo, push)
    assert (step.status, step.outputs, repo.baselines()) == (2, {"verdict": "error"}, [])
    assert complaint in step.said("error")


def test_another_suites_shards_are_not_collected(repo):
    push = repo.push()
    shards(repo, push, "1/1", suite="slow")
    assert "no shards to merge" in merge(repo, push).said("error")
    assert merge(repo, push, suite="slow").status == 0


@pytest.mark.parametrize("attempt", [1, 2])
def test_a_repeated_shard_fails_its_job_and_the_merge(repo, github, attempt):
    push = repo.push()
    shards(repo, push, "1/1")
    github.artifacts.rerun_all_jobs(push.run["id"])
    first, second = shards(repo, push, "1/1", "1/1", attempt=attempt)
    merged = merge(repo, push, attempt=attempt)
    assert (first.status, second.status, merged.status) == (0, 2, 2)
    assert "already uploaded" in second.said("error")
    assert "repeated" in merged.said("error")


def test_a_shard_that_another_job_is_still_uploading_is_a_repeat(repo, github):
    push = repo.push()
    github.artifacts.add("hillgate-shard-1of1", push.run["id"], "a slower job")
    assert "already uploaded" in shards(repo, push, "1/1")[0].said("error")


def test_a_config_cannot_turn_the_gate_into_a_shard(repo):
    step = repo.run(repo.pull_request({"evals.yml": "shard: 1/1"}), config="evals.yml")
    assert step.status == 2
    assert "as an input" in step.said("error")


def test_shards_of_chosen_cases_are_not_stored_as_the_baseline(repo):
    manual = repo.on_branch("workflow_dispatch")
    shards(repo, manual, "1/1", case="city-0")
    assert (merge(repo, manual).status, repo.baselines()) == (0, [])


def test_a_re_run_shard_replaces_its_first_attempt(repo):
    pull = repo.pull_request()
    shards(repo, pull, "1/1", env={"DRIFTED": '{"city-0": "rain"}'})
    shards(repo, pull, "1/1", attempt=2)
    assert merge(repo, pull, attempt=2).outputs["failed"] == "0"


@pytest.mark.parametrize("failing", ["CreateArtifact", "GET .*/actions/artifacts"])
def test_a_shard_that_cannot_do_its_job_exits_2(repo, github, failing):
    github.api.fail(failing, Reply(400))
    pull = repo.pull_request()
    [step] = shards(repo, pull, "1/2")
    assert (step.status, repo.uploads(pull), github.comments) == (2, {}, [])
