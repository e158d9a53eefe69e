"""GitHub's REST API on loopback, over a real git repository.

It sends only some of each reply's fields. tests/real/test_openapi.py holds those, and the requests
that it gets, to GitHub's published schemas.
"""

import itertools
import re
from datetime import datetime, timedelta
from urllib.parse import unquote, urlencode

from tests.support import fake_github_git
from tests.support.fake_github_artifacts import SERVICE, ArtifactService
from tests.support.fake_github_server import Reply, Server

REPOSITORY = "acme/agent"
OWN = {"id": 1, "owner": {"login": "acme"}, "default_branch": "main"}
FORK = {"id": 2, "owner": {"login": "outsider"}, "default_branch": "main"}
WORKFLOW = ".github/workflows/evals.yml"
TOKEN = "workflow-token-0123456789"
BOT = "github-actions[bot]"
NOT_ACCESSIBLE = Reply(403, {"message": "Resource not accessible by integration"})


class FakeGitHub:
    def __init__(self, git):
        self.runs, self.pulls, self.comments = {}, {}, []
        self.review_comments = []
        self.permissions = {"contents: read", "actions: read", "pull-requests: write"}
        self.login = BOT
        self.page_size = 100
        # GitHub ends these two lists of files early, and does not say so.
        self.most_compared, self.most_pull_files = 300, 3000
        self.newest_first = self.links = True
        self._git, self._ids, self._ticks = git, itertools.count(101), itertools.count()
        self.artifacts = ArtifactService(self.now)
        self.api, self.storage = Server(self._respond), self.artifacts.storage
        self.codeload = Server(self._archive)

    def close(self):
        for server in (self.api, self.storage, self.codeload):
            server.close()

    def now(self):
        return f"{(datetime(2026, 1, 1) + timedelta(minutes=next(self._ticks))).isoformat()}Z"

    def add_run(self, event, branch, sha, source=OWN, path=WORKFLOW):
        run = {
            "id": next(self._ids),
            "event": event,
            "path": path,
            "head_branch": branch,
            "head_sha": sha,
            "head_repository": {"id": source["id"], "owner": source["owner"]},
            "run_started_at": self.now(),
        }
        self.runs[run["id"]] = run
        return run

    def add_comment(self, number, login, body):
        comment = {"id": next(self._ids), "user": {"login": login}, "body": body}
        self.comments.append((number, comment))
        return comment

    def bodies(self, number=1):
        return [comment["body"] for on, comment in self.comments if on == number]

    def _respond(self, request):
        if request.path.startswith(SERVICE):
            return self.artifacts.respond(request)
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return Reply(401, {"message": "Bad credentials"})
        line = f"{request.method} {request.path.removeprefix(f'/repos/{REPOSITORY}')}"
        for pattern, permission, handler in (
            (r"GET /actions/artifacts", "actions: read", self._list_artifacts),
            (r"GET /actions/runs/(\d+)/artifacts", "actions: read", self._list_artifacts),
            (r"GET /actions/artifacts/(\d+)/zip", "actions: read", self._download),
            (r"GET /actions/runs/(\d+)", "actions: read", self._run),
            (r"GET /git/commits/(\w+)", "contents: read", self._commit),
            (r"GET /commits", "contents: read", self._commits),
            (r"GET /compare/(.+)\.\.\.(.+)", "contents: read", self._compare),
            (r"GET /tarball/(.+)", "contents: read", self._tarball),
            (r"GET /pulls/(\d+)/files", None, self._pull_files),
            (r"GET /pulls", None, self._list_pulls),
            (r"GET /pulls/(\d+)", None, self._pull),
            (r"GET /pulls/(\d+)/comments", None, self._list_review_comments),
            (r"POST /pulls/(\d+)/comments", "pull-requests: write", self._create_review_comment),
            (r"GET /issues/(\d+)/comments", None, self._list_comments),
            (r"POST /issues/(\d+)/comments", "pull-requests: write", self._create_comment),
            (r"PATCH /issues/comments/(\d+)", "pull-requests: write", self._edit_comment),
            (r"GET /user", None, self._user),
            (r"POST /graphql", None, self._viewer),
        ):
            if match := re.fullmatch(pattern, line):
                allowed = permission in {None, *self.permissions}
                return handler(request, *match.groups()) if allowed else NOT_ACCESSIBLE
        return Reply(404, {"message": "Not Found"})

    def _page(self, request, items, key=None):
        size = min(int(request.query.get("per_page", 30)), self.page_size)
        number = int(request.query.get("page", 1))
        shown, headers = items[(number - 1) * size : number * size], {}
        if self.links and number * size < len(items):
            query = urlencode(request.query | {"page": number + 1})
            headers["Link"] = f'<{self.api.url}{request.path}?{query}>; rel="next"'
        return Reply(200, {"total_count": len(items), key: shown} if key else shown, headers)

    def _list_artifacts(self, request, run_id=None):
        found = self.artifacts.finalized(request.query.get("name"), run_id and int(run_id))
        listed = [self._describe(artifact) for artifact in found]
        return self._page(request, listed[::-1] if self.newest_first else listed, "artifacts")

    def _describe(self, artifact):
        run = self.runs[artifact.run_id]
        return {
            "id": artifact.id,
            "name": artifact.name,
            "size_in_bytes": len(artifact.content),
            "expired": artifact.expired,
            "created_at": artifact.created_at,
            "digest": artifact.digest,
            "workflow_run": {
                "id": run["id"],
                "repository_id": OWN["id"],
                "head_repository_id": run["head_repository"]["id"],
                "head_branch": run["head_branch"],
                "head_sha": run["head_sha"],
            },
        }

    def _download(self, _, artifact_id):
        [artifact] = [a for a in self.artifacts.all if a.id == int(artifact_id)]
        if artifact.expired:
            return Reply(410, {"message": "Artifact has expired"})
        return Reply(302, headers={"Location": self.artifacts.signed_url(artifact)})

    def _run(self, _, run_id):
        return Reply(200, self.runs[int(run_id)])

    def _commit(self, _, sha):
        parents = self._git("rev-parse", f"{sha}^@").split()
        return Reply(200, {"sha": sha, "parents": [{"sha": parent} for parent in parents]})

    def _commits(self, request):
        shas = self._git("rev-list", "--ignore-missing", request.query["sha"], "--").split()
        if not shas:
            return Reply(404, {"message": "Not Found"})
        return self._page(request, [{"sha": sha} for sha in shas])

    def _compare(self, _, base, head):
        files = fake_github_git.changed_files(self._git, unquote(base), head)
        return Reply(200, {"files": files[: self.most_compared]})

    def _tarball(self, _, commit):
        return Reply(302, headers={"Location": f"{self.codeload.url}/{commit}?token=short-lived"})

    def _archive(self, request):
        if "Authorization" in request.headers:
            return Reply(400, b"This host takes no token")
        return Reply(200, fake_github_git.tarball(self._git, request.path[1:]))

    def _files_of(self, number):
        pull = self.pulls[int(number)]
        return fake_github_git.changed_files(self._git, pull["base"]["sha"], pull["head"]["sha"])

    def _pull_files(self, request, number):
        return self._page(request, self._files_of(number)[: self.most_pull_files])

    def _list_pulls(self, request):
        found = [
            pull for pull in self.pulls.values() if request.query["head"] == pull["head"]["label"]
        ]
        return self._page(request, found)

    def _pull(self, _, number):
        return Reply(200, self.pulls[int(number)] | {"changed_files": len(self._files_of(number))})

    def _list_comments(self, request, number):
        return self._page(request, [dict(c) for on, c in self.comments if on == int(number)])

    def _create_comment(self, request, number):
        body = request.json["body"]
        return _too_long(body) or Reply(201, self.add_comment(int(number), self.login, body))

    def _list_review_comments(self, request, _):
        return self._page(request, [dict(comment) for comment in self.review_comments])

    def _create_review_comment(self, request, number):
        asked, base = request.json, self.pulls[int(number)]["base"]["sha"]
        shown = fake_github_git.lines_in_diff(self._git, base, asked["commit_id"], asked["path"])
        if not {asked["line"], asked.get("start_line", asked["line"])} <= shown:
            return Reply(422, {"message": "Validation Failed"})
        self.review_comments.append({"id": next(self._ids), "user": {"login": self.login}} | asked)
        return Reply(201, self.review_comments[-1])

    def _edit_comment(self, request, comment_id):
        [comment] = [c for _, c in self.comments if c["id"] == int(comment_id)]
        if refused := _too_long(request.json["body"]):
            return refused
        comment["body"] = request.json["body"]
        return Reply(200, comment)

    def _user(self, _):
        return NOT_ACCESSIBLE if self.login.endswith("[bot]") else Reply(200, {"login": self.login})

    def _viewer(self, _):
        return Reply(200, {"data": {"viewer": {"login": self.login}}})


def _too_long(body):
    if len(body.encode()) > 65536:
        return Reply(422, {"message": "Body is too long (maximum is 65536 characters)"})
    return None
