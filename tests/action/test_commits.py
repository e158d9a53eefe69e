"""A commit's files, and the list of those that a change touches."""

import io
import os
import tarfile

import pytest

from hillgate.github import trees
from hillgate.github.calls import GitHubError
from hillgate.github.changes import changed_files
from hillgate.github.history import base_commit
from hillgate.github.job import read_job
from hillgate.github.rest import Rest
from hillgate.system.net.client import HttpClient
from tests.support.fake_github import TOKEN
from tests.support.fake_github_server import Reply


def connect(repo, event):
    job = read_job(repo.step(event).variables)
    return Rest(job, TOKEN, HttpClient({})), job


def archive(*members):
    """Each member is a name, then its bytes or where it links to."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as opened:
        for name, content in members:
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            opened.addfile(member, io.BytesIO(content))
    return io.BytesIO(buffer.getvalue())


def test_the_base_of_a_pull_request_arrives_with_its_modes_and_links(repo, tmp_path):
    origin = tmp_path / "origin"
    (origin / "agent.py").chmod(0o755)
    (origin / "link").symlink_to("a b/é.txt")
    repo.commit({"a b/é.txt": "base"})
    rest, job = connect(repo, repo.pull_request({"a b/é.txt": "changed"}))
    trees.download_tree(rest, base_commit(rest, job), tree := tmp_path / "tree")
    assert ((tree / "link").is_symlink(), (tree / "link").read_text()) == (True, "base")
    assert [os.access(tree / name, os.X_OK) for name in ("agent.py", "cases.json")] == [True, False]


def test_links_that_lead_out_are_left_out(tmp_path):
    links = {"far": "../../x", "whole": str(tmp_path), "here": ".", "chained": "here/.."}
    tree = tmp_path / "a/tree"
    trees.extract(archive(*((f"top/{name}", to) for name, to in links.items())), tree)
    assert [path.name for path in tree.iterdir()] == ["here"]


@pytest.mark.parametrize(
    "members",
    [[("top/../../out", b"x")], [("top/up", ".."), ("top/up/out", b"x")]],
    ids=["dots", "through a link"],
)
def test_nothing_is_written_outside_the_folder(tmp_path, members):
    with pytest.raises(GitHubError, match="archive"):
        trees.extract(archive(*members), tmp_path / "a/tree")
    assert not {"out"} & {path.name for path in [*tmp_path.iterdir(), *tmp_path.glob("a/*")]}


def test_an_archive_that_is_cut_short_or_too_large_is_refused(tmp_path, monkeypatch):
    whole = archive(("top/big", os.urandom(50_000)))
    for damaged in (b"<html>", whole.getvalue()[:30_000]):
        with pytest.raises(GitHubError, match="not a readable"):
            trees.extract(io.BytesIO(damaged), tmp_path)
    monkeypatch.setattr(trees, "TREE_BYTES", 1000)
    with pytest.raises(GitHubError, match="limit"):
        trees.extract(whole, tmp_path)


@pytest.mark.parametrize("most_compared", [300, 0])
def test_a_rename_counts_under_both_names(repo, github, most_compared):
    repo.commit({"old.txt": "a prompt"})
    repo.commit({"first.md": "x"}, "change-1")
    repo.commit({"only-on-main.txt": "y"})
    if not most_compared:
        github.api.fail("/compare/", Reply(404))
    pull = repo.pull_request({"old.txt": None, "docs/new.md": "a prompt"})
    assert changed_files(*connect(repo, pull)).keys() == {"first.md", "old.txt", "docs/new.md"}


def test_a_long_list_is_whole_or_unknown(repo, github):
    pull = repo.pull_request({f"docs/{n}.md": str(n) for n in range(301)})
    assert len(changed_files(*connect(repo, pull))) == 301
    github.most_pull_files = 300
    assert changed_files(*connect(repo, pull)) is None


def test_a_re_run_never_takes_the_list_of_a_newer_commit(repo, github):
    earlier = repo.pull_request({"prompt.txt": "x"})
    repo.pull_request({"prompt.txt": None, "notes.md": "y"})
    assert changed_files(*connect(repo, earlier)).keys() == {"prompt.txt"}
    github.api.fail("/compare/", Reply(404))
    assert changed_files(*connect(repo, earlier)) is None


def test_a_merge_group_includes_what_is_queued_ahead_of_it(repo):
    repo.merge_group({"prompt.txt": "x"})
    behind = repo.merge_group({"notes.md": "y"})
    assert changed_files(*connect(repo, behind)).keys() == {"prompt.txt", "notes.md"}
    assert changed_files(*connect(repo, repo.push())) is None
