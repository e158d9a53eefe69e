"""Blame through `entrypoint`, with no git on the PATH. The agent is scripted."""

import signal
import time

import pytest

from tests.support.fake_github import FORK
from tests.support.fake_github_repo import dataset

AGENT = """
import json, sys
rules = open("prompt.txt").read()
for line in sys.stdin:
    id = json.loads(line)["id"]
    skipped = f"Skip {id}" in rules or "Skip all" in rules
    print(json.dumps({"output": "no" if skipped else "sunny"}), flush=True)
"""
PROMPT = "".join(f"Rule {n}.\n" for n in range(1, 13))
NO_GIT = {"PATH": ""}


@pytest.fixture(autouse=True)
def blaming(repo):
    repo.inputs |= {"control": "auto", "blame": "true", "sandboxed": "true", "concurrency": 2}
    repo.commit({"agent.py": AGENT, "prompt.txt": PROMPT.replace("Rule 8.", "Say ``` @acme.")})


def edited(line):
    return {"prompt.txt": PROMPT.replace("Rule 8.", line).replace("Rule 10", "Rule ten")}


def named(step):
    return [(h["path"], h["start"], *h["case_ids"]) for h in step.results.get("blame", [])]


def test_the_line_is_annotated_and_suggested_once_where_the_branch_has_it(repo, github, tmp_path):
    repo.commit(edited("Skip oslo."), "change-1")
    # The base moves on, so the test merge has the line further down than the branch has.
    repo.commit({"prompt.txt": "New.\n" + repo.git("show", "main:prompt.txt") + "\n"})
    event = repo.pull_request()
    step = repo.step(event, env=NO_GIT)
    (step.workspace / ".env").write_text("MADE_BY=a step\n")
    step.run()
    assert (step.status, named(step)) == (1, [("prompt.txt", 8, "oslo")])
    [note] = [a for a in step.annotations("error") if a.properties.get("file") == "prompt.txt"]
    assert note.properties["line"] == "8" and "this case passes again: oslo" in note.message
    assert "`prompt.txt:8`" in github.bodies()[0] and "````diff" in github.bodies()[0]
    [made] = github.review_comments
    assert (made["commit_id"], made["line"]) == (event.run["head_sha"], 8)
    assert made["body"].endswith("\n````suggestion\nSay ``` @acme.\n````")

    patch = tmp_path / "revert.patch"
    patch.write_text(repo.uploads(event)["hillgate-report"]["revert.patch"])
    repo.git("switch", "change-1")
    repo.git("apply", "--check", patch)

    moved = edited("Skip oslo.")["prompt.txt"].replace("Rule 5.", "Rule 5.\nAnd more.")
    again = repo.run(repo.pull_request({"prompt.txt": moved}))
    assert (named(again), len(github.review_comments)) == ([("prompt.txt", 9, "oslo")], 1)


def test_a_fork_loses_only_the_suggestion(repo, github):
    github.permissions.discard("pull-requests: write")
    event = repo.pull_request(edited("Skip oslo."), source=FORK)
    step = repo.run(event)
    assert (step.status, github.review_comments) == (1, [])
    assert "prompt.txt:8" in step.summary and "this case passes again" in step.said("error")
    github.permissions.add("pull-requests: write")
    repo.run(repo.after(event), mode="comment")
    assert "prompt.txt:8" in github.bodies()[0]


def test_a_secret_in_the_line_gives_no_patch_or_suggestion(repo, github):
    event = repo.pull_request(edited(f"Skip oslo. ghp_{'a' * 36}"))
    step = repo.run(event)
    assert (named(step), github.review_comments) == ([("prompt.txt", 8, "oslo")], [])
    files = {name: data for each in repo.uploads(event).values() for name, data in each.items()}
    assert "revert.patch" not in files and not any("ghp_a" in data for data in files.values())


def test_a_job_that_is_cancelled_during_blame_still_posts_the_red_comment(repo, github, tmp_path):
    # Only a tree that nobody committed has the one edit without the other.
    hanging = f"""if ("Skip" in rules) != ("ten" in rules):
    open({str(tmp_path / "hanging")!r}, "w").close()
    __import__("time").sleep(600)
for line"""
    repo.commit({"agent.py": AGENT.replace("for line", hanging), "prompt.txt": PROMPT})
    event = repo.pull_request(edited("Skip oslo."))
    running = repo.step(event, timeout_seconds=600).start()
    while not (tmp_path / "hanging").exists():
        assert running.process.poll() is None
        time.sleep(0.02)
    running.process.send_signal(signal.SIGINT)
    assert (running.finish().status, named(running)) == (1, [])
    assert "failed: 1 regression" in github.bodies()[0] and "interrupted" in github.bodies()[0]


def test_the_merge_job_joins_what_the_shards_found(repo, github):
    ids = [f"city-{n}" for n in range(4)]
    repo.commit({"cases.json": dataset(ids)})
    event = repo.pull_request(edited("Skip all."))
    shards = [repo.run(event, shard=share) for share in ("1/2", "2/2")]
    assert all(map(named, shards)) and not github.review_comments
    merged = repo.run(event, mode="merge", dataset="", command="", control="", blame="")
    assert (merged.status, named(merged)) == (1, [("prompt.txt", 8, *ids)])
    assert "these 4 cases pass again" in github.bodies()[0]
    assert len(github.review_comments) == 1
    assert "revert.patch" in repo.uploads(event)["hillgate-report"]
