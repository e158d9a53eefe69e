import io
import os
import tracemalloc
import zipfile

import pytest

from hillgate.github import archives
from hillgate.github.artifacts import RunArtifacts
from hillgate.github.calls import GitHubError, wait_after
from hillgate.github.job import read_job
from hillgate.github.rest import Rest
from hillgate.system import limits
from hillgate.system.net.client import HttpClient
from hillgate.system.net.replies import HttpReply
from tests.support import fake_github_server
from tests.support.clocks import Pauses
from tests.support.fake_github import TOKEN


@pytest.fixture
def variables(repo):
    return repo.step(repo.push()).variables


@pytest.mark.parametrize(
    ("status", "headers", "message", "wait"),
    [
        (403, {"x-ratelimit-remaining": "999"}, "Resource not accessible by integration", None),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1030"}, "", 31),
        (429, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "900"}, "", 1),
        (403, {"retry-after": "7", "x-ratelimit-remaining": "0"}, "", 7),
        (403, {}, "You have exceeded a secondary rate limit", 60),
        (429, {}, "", 60),
        (502, {}, "", 0),
        (500, {}, "insufficient usage", None),
        (422, {"retry-after": "1"}, "", None),
    ],
)
def test_how_long_to_wait(status, headers, message, wait):
    reply = HttpReply(status, headers, b'{"message": "%s"}' % message.encode())
    assert wait_after(reply, 1000) == wait


@pytest.mark.parametrize(
    ("headers", "pauses"), [({}, [0.5, 1, 2, 4, 8]), ({"Retry-After": 3600}, [])]
)
def test_retries_back_off_and_end(github, variables, headers, pauses):
    github.api.fail("", fake_github_server.Reply(503, headers=headers), times=-1)
    stop = Pauses()
    with pytest.raises(GitHubError, match="HTTP 503"):
        Rest(read_job(variables), TOKEN, HttpClient({}, stop)).comments(1)
    assert stop.taken == pauses


def test_the_token_follows_no_link_to_another_host(github, variables):
    link = {"Link": f'<{github.storage.url}/more>; rel="next"'}
    github.api.fail("comments", fake_github_server.Reply(200, [{"id": 1}], link))
    Rest(read_job(variables), TOKEN, HttpClient({}, Pauses())).comments(1)
    assert len(github.api.asked("comments")) == 2
    assert not github.storage.requests


def test_a_large_upload_arrives_in_blocks_and_a_download_is_bounded(github, variables, monkeypatch):
    content = os.urandom(9 * limits.MIB)
    artifacts = RunArtifacts(variables, HttpClient({}, Pauses()))
    artifacts.upload("large", {archives.RESULTS: content})
    assert [r.query["comp"] for r in github.storage.requests] == ["block", "block", "blocklist"]
    assert artifacts.download(artifacts.newest()["large"]) == {archives.RESULTS: content}

    monkeypatch.setattr(limits, "ARCHIVE_BYTES", limits.MIB)
    with pytest.raises(GitHubError, match="limit of 1 MiB"):
        artifacts.download(artifacts.newest()["large"])


def test_a_download_stays_out_of_memory(github, variables):
    content = os.urandom(20 * limits.MIB)
    github.storage.fail("large", fake_github_server.Reply(200, content))
    github.storage.fail("small", fake_github_server.Reply(200, b"imports the client"))
    http = HttpClient({}, Pauses())
    with archives.fetch(http, f"{github.storage.url}/small") as archive:
        assert archive.read() == b"imports the client"
    tracemalloc.start()
    with archives.fetch(http, f"{github.storage.url}/large") as archive:
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert archive.read() == content
    assert peak < 5 * limits.MIB


@pytest.mark.parametrize(
    ("method", "complaint"), [(zipfile.ZIP_DEFLATED, "limit"), (zipfile.ZIP_BZIP2, "readable")]
)
def test_unpacking_is_bounded(monkeypatch, method, complaint):
    monkeypatch.setattr(limits, "RESULTS_BYTES", limits.MIB)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.writestr(archives.RESULTS, bytes(limits.MIB + 1))
    with pytest.raises(GitHubError, match=complaint):
        archives.unpack(buffer, None)


def test_different_suites_never_share_a_name():
    suites = [None, "a-b", "a b", "a/b", "A-b", "a--b", "天気", "予報", "x" * 99, "x" * 98]
    assert len({archives.artifact_name("results", s).lower() for s in suites}) == len(suites)
