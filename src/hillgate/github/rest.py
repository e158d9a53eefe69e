"""The parts of GitHub's REST API that hillgate uses, for one repository."""

import contextlib
import io
from collections.abc import Iterator, Sized
from contextlib import AbstractContextManager
from typing import IO, Any, NamedTuple, TypeVar
from urllib.parse import quote, urljoin

import msgspec

from hillgate.github import archives
from hillgate.github.calls import GitHubError, call_once, decode, retrying
from hillgate.github.job import Account, Job, PullRequest, WorkflowRun
from hillgate.system.net.client import HttpClient
from hillgate.system.net.replies import HttpReply

T = TypeVar("T", bound=Sized)

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_MAX_PAGES = 200
_PER_PAGE = 100
_ACTIONS = "actions: read"
_CONTENTS = "contents: read"
_PULL_REQUESTS = "pull-requests: write"


class Address(NamedTuple):
    api_url: str
    # OWNER/NAME
    repository: str


class ArtifactOrigin(msgspec.Struct):
    id: int = 0
    repository_id: int | None = None
    head_repository_id: int | None = None
    head_branch: str | None = None
    head_sha: str = ""


class Artifact(msgspec.Struct):
    id: int
    name: str
    expired: bool = False
    created_at: str | None = None
    digest: str | None = None
    workflow_run: ArtifactOrigin | None = None


class Comment(msgspec.Struct):
    id: int
    user: Account | None = None
    body: str | None = None


class ChangedFile(msgspec.Struct):
    filename: str
    previous_filename: str | None = None
    status: str = ""


class _Compared(msgspec.Struct):
    files: list[ChangedFile]


class _Artifacts(msgspec.Struct):
    artifacts: list[Artifact]
    total_count: int = 0

    def __len__(self) -> int:
        return len(self.artifacts)


class _Commit(msgspec.Struct):
    sha: str


class _GitCommit(msgspec.Struct):
    parents: list[_Commit]


class Rest:
    def __init__(
        self,
        address: Address | Job,
        token: str | None,
        http: HttpClient,
        token_name: str = "github-token",
    ) -> None:
        self.http = http
        self._token, self._token_name = token, token_name
        self._api = address.api_url
        self._repo = f"{address.api_url}/repos/{address.repository}"

    def artifact_pages(self, name: str) -> Iterator[list[Artifact]]:
        for page in self._pages("/actions/artifacts", _ACTIONS, _Artifacts, name=name):
            yield [artifact for artifact in page.artifacts if artifact.name == name]

    def run_artifacts(self, run_id: int) -> dict[str, Artifact]:
        """The newest of each name that has not expired. Ids do not grow with time."""
        pages = self._pages(f"/actions/runs/{run_id}/artifacts", _ACTIONS, _Artifacts)
        listed = (artifact for page in pages for artifact in page.artifacts)
        oldest_first = sorted(listed, key=lambda artifact: (artifact.created_at or "", artifact.id))
        return {artifact.name: artifact for artifact in oldest_first if not artifact.expired}

    def download(self, artifact: Artifact) -> dict[str, bytes]:
        with self._archive(f"/actions/artifacts/{artifact.id}/zip", _ACTIONS) as archive:
            return archives.unpack(archive, artifact.digest)

    def tarball(self, ref: str) -> AbstractContextManager[IO[bytes]]:
        return self._archive(f"/tarball/{quote(ref)}", _CONTENTS)

    def workflow_run(self, run_id: int) -> WorkflowRun:
        return decode(self._call("GET", f"/actions/runs/{run_id}", _ACTIONS), WorkflowRun)

    def parents(self, sha: str) -> list[str]:
        commit = decode(self._call("GET", f"/git/commits/{sha}", _CONTENTS), _GitCommit)
        return [parent.sha for parent in commit.parents]

    def commits(self, ref: str) -> Iterator[str]:
        """The commit or the branch's tip, and its ancestors, newest first."""
        for page in self._pages("/commits", _CONTENTS, list[_Commit], sha=ref):
            yield from (commit.sha for commit in page)

    def ancestors(self, sha: str) -> Iterator[str]:
        return (commit for commit in self.commits(sha) if commit != sha)

    def compared_files(self, base: str, sha: str) -> list[ChangedFile]:
        # The pages are of commits, and the first one has the files.
        path = f"/compare/{quote(base)}...{sha}"
        return decode(self._call("GET", path, _CONTENTS, params={"per_page": 1}), _Compared).files

    def pull_request_files(self, number: int) -> list[ChangedFile]:
        pages = self._pages(f"/pulls/{number}/files", _PULL_REQUESTS, list[ChangedFile])
        return [file for page in pages for file in page]

    def pull_request(self, number: int) -> PullRequest:
        return decode(self._call("GET", f"/pulls/{number}", _PULL_REQUESTS), PullRequest)

    def open_pull_requests(self, head: str) -> list[PullRequest]:
        pages = self._pages("/pulls", _PULL_REQUESTS, list[PullRequest], head=head, state="open")
        return [pull for page in pages for pull in page]

    def comments(self, number: int) -> list[Comment]:
        pages = self._pages(f"/issues/{number}/comments", _PULL_REQUESTS, list[Comment])
        return [comment for page in pages for comment in page]

    def create_comment(self, number: int, body: str) -> None:
        """Tries once: a POST that seemed to fail may have worked."""
        path = f"/issues/{number}/comments"
        self._call_once("POST", self._repo + path, _PULL_REQUESTS, json={"body": body})

    def edit_comment(self, comment_id: int, body: str) -> None:
        self._call("PATCH", f"/issues/comments/{comment_id}", _PULL_REQUESTS, json={"body": body})

    def review_comments(self, number: int) -> list[Comment]:
        pages = self._pages(f"/pulls/{number}/comments", _PULL_REQUESTS, list[Comment])
        return [comment for page in pages for comment in page]

    def create_review_comment(
        self, number: int, commit: str, path: str, start: int, end: int, body: str
    ) -> None:
        """On these lines of the commit's file. Like `create_comment`, it tries once."""
        comment = {"body": body, "commit_id": commit, "path": path, "line": end, "side": "RIGHT"}
        if start < end:
            comment |= {"start_line": start, "start_side": "RIGHT"}
        url = f"{self._repo}/pulls/{number}/comments"
        self._call_once("POST", url, _PULL_REQUESTS, json=comment)

    def own_login(self) -> str:
        """REST names only a person's token; GraphQL names an app's too."""
        with contextlib.suppress(GitHubError):
            user = decode(self._call("GET", f"{self._api}/user", _PULL_REQUESTS), Account)
            if user.login:
                return user.login
        url, query = self._api.removesuffix("/v3") + "/graphql", {"query": "{viewer{login}}"}
        with contextlib.suppress(GitHubError, LookupError, TypeError):
            data = decode(self._call("POST", url, _PULL_REQUESTS, json=query), dict[str, Any])
            return str(data["data"]["viewer"]["login"]).removesuffix("[bot]") + "[bot]"
        return "github-actions[bot]"

    def _archive(self, path: str, permission: str) -> AbstractContextManager[IO[bytes]]:
        reply = self._call("GET", path, permission)
        if location := reply.headers.get("location"):
            return archives.fetch(self.http, urljoin(self._api, location))
        return io.BytesIO(reply.body)

    def _pages(self, path: str, permission: str, kind: type[T], **query: str) -> Iterator[T]:
        """Asks by number, so no link can lead the token to another host, and none is needed."""
        previous, count = None, 0
        for number in range(1, _MAX_PAGES + 1):
            params = {**query, "per_page": _PER_PAGE, "page": number}
            reply = self._call("GET", path, permission, params=params)
            page = decode(reply, kind)
            # A server that does not page gives the whole list each time.
            if not page or page == previous:
                return
            yield page
            previous, count = page, count + len(page)
            linked = 'rel="next"' in reply.headers.get("link", "")
            if not (linked or len(page) >= _PER_PAGE or count < getattr(page, "total_count", 0)):
                return
        raise GitHubError(f"the list has more than {_MAX_PAGES} pages")

    def _call(self, method: str, path_or_url: str, permission: str, **more: Any) -> HttpReply:
        url = self._repo + path_or_url if path_or_url.startswith("/") else path_or_url
        return retrying(self.http, lambda: self._call_once(method, url, permission, **more))

    def _call_once(self, method: str, url: str, permission: str, **more: Any) -> HttpReply:
        if not self._token:
            raise GitHubError("github-token is empty. Leave it out to use the workflow's token")
        try:
            return call_once(self.http, method, url, token=self._token, headers=_HEADERS, **more)
        except GitHubError as error:
            if not error.refused:
                raise
            raise GitHubError(
                f"GitHub refused ({error}). {self._token_name} needs the permission '{permission}'",
                error.status,
            ) from None
