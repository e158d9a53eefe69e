"""What a push replays, caps among shards, and retention, through `entrypoint`."""

from datetime import datetime, timedelta, timezone

from tests.support import captured
from tests.support.fake_github_repo import dataset
from tests.support.provider import Provider


def in_shards(repo, event, **more):
    for share in ("1/2", "2/2"):
        repo.run(event, shard=share, **more)
    return repo.run(event, mode="merge", dataset="", command="")


def histories(step):
    return [case["history"] for case in step.results["cases"]]


def test_only_a_push_replays_also_in_shards(repo):
    repo.inputs |= {"replay": "true"}
    with Provider() as provider:
        env = provider.environ()
        files = {"agent.py": captured.AGENT, "cases.json": {"cases": captured.CASES}}
        first = repo.run(repo.push(files), env=env)
        provider.take()
        merged = in_shards(repo, repo.push({"README.md": "Docs."}), env=env)
        assert (merged.status, provider.take(), histories(merged)) == (0, [], histories(first))
        assert len(repo.baselines()) == 2

        provider.script = lambda _: "I have drifted."
        assert repo.run(repo.on_branch("schedule"), env=env).status == 1


def test_shards_share_a_cap_and_a_capped_merge_is_red_and_stores_nothing(repo, github):
    repo.commit({"cases.json": dataset([f"city-{n}" for n in range(12)])})
    merged = in_shards(repo, repo.push(), max_calls=24, fail_on="never", retention_days=3)
    assert (merged.status, merged.results["stopped"], repo.baselines()) == (1, "max-calls", [])
    assert sum(part["calls"] for part in merged.results["cost"]["parts"].values()) == 24
    kept = [each.expires_at for each in github.artifacts.all if "shard" in each.name]
    assert len(kept) == 2 and all(kept)


def test_retention_days_is_for_the_reports_alone(repo, github):
    assert repo.run(repo.push(), retention_days=3).status == 0
    expiry = {artifact.name: artifact.expires_at for artifact in github.artifacts.all}
    assert expiry.pop("hillgate-baseline") is None and len(expiry) == 3
    for text in expiry.values():
        left = datetime.fromisoformat(text.replace("Z", "+00:00")) - datetime.now(timezone.utc)
        assert timedelta(2.9) < left <= timedelta(3)

    github.artifacts.all.clear()
    repo.run(repo.push({"a": "b"}), retention_days=30, env={"GITHUB_RETENTION_DAYS": "7"})
    assert {artifact.expires_at for artifact in github.artifacts.all} == {None}
