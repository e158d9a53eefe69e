"""The workflow job, as the runner's variables and event file describe it."""

import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

import msgspec
from msgspec import Struct

from hillgate.system.errors import HillgateError

_GITHUB = "https://github.com"


class Account(msgspec.Struct):
    login: str = ""


class Repository(msgspec.Struct):
    id: int | None = None
    full_name: str = ""
    owner: Account | None = None
    default_branch: str | None = None


class Ref(msgspec.Struct):
    sha: str = ""
    ref: str = ""
    # None once a fork is deleted.
    repo: Repository | None = None


class Stack(msgspec.Struct):
    # The branch that the whole stack of pull requests is for.
    base: Ref | None = None


class PullRequest(msgspec.Struct):
    number: int = 0
    head: Ref = msgspec.field(default_factory=Ref)
    base: Ref = msgspec.field(default_factory=Ref)
    changed_files: int | None = None
    stack: Stack | None = None


class MergeGroup(msgspec.Struct):
    base_sha: str
    base_ref: str = ""


class WorkflowRun(msgspec.Struct):
    id: int = 0
    event: str = ""
    path: str | None = None
    workflow_id: int | None = None
    name: str | None = None
    head_sha: str = ""
    head_branch: str | None = None
    head_repository: Repository | None = None
    run_started_at: str | None = None


class Event(msgspec.Struct):
    repository: Repository | None = None
    pull_request: PullRequest | None = None
    merge_group: MergeGroup | None = None
    workflow_run: WorkflowRun | None = None
    ref: str | None = None
    # Of a push: the branch's previous tip, and whether the new one may not descend from it.
    before: str | None = None
    forced: bool = False


class Job(Struct, frozen=True):
    event_name: str
    event: Event
    repository: str
    server_url: str
    api_url: str
    commit: str
    # None when the run is for a tag or a pull request's merge commit.
    branch: str | None
    run_id: int
    # Such as .github/workflows/evals.yml. Either is empty if the runner does not say.
    workflow: str
    workflow_name: str
    workspace: Path
    actor: str = ""

    @property
    def pull_request(self) -> PullRequest | None:
        """The pull request whose merge commit this job evaluates."""
        return self.event.pull_request if self.event_name == "pull_request" else None

    @property
    def gets_secrets(self) -> bool:
        """GitHub withholds them from the pull requests of forks and of Dependabot."""
        if not (pull := self.pull_request):
            return True
        is_own = pull.head.repo and pull.base.repo and pull.head.repo.id == pull.base.repo.id
        return bool(is_own) and self.actor != "dependabot[bot]"

    @property
    def head_commit(self) -> str:
        """The commit that people know the change by, which a test merge is not."""
        return self.pull_request.head.sha if self.pull_request else self.commit

    @property
    def base_branch(self) -> str | None:
        """The branch whose stored results this job is compared with."""
        if pull := self.event.pull_request:
            return (pull.stack and pull.stack.base and pull.stack.base.ref) or pull.base.ref
        if self.event.merge_group:
            return self.event.merge_group.base_ref.removeprefix("refs/heads/")
        return self.branch or self.default_branch

    @property
    def default_branch(self) -> str | None:
        return (self.event.repository or Repository()).default_branch

    @property
    def commits_url(self) -> str:
        return f"{self.server_url}/{self.repository}/commit/"

    def run_url(self, run_id: int) -> str:
        return f"{self.server_url}/{self.repository}/actions/runs/{run_id}"

    def new_file_url(self, head: Ref) -> str | None:
        """The page that adds a file to a pull request's branch, which may be a fork's."""
        source = head.repo or Repository()
        name = self.repository.partition("/")[2]
        repository = source.full_name or (source.owner and f"{source.owner.login}/{name}")
        if not (repository and head.ref):
            return None
        return f"{self.server_url}/{repository}/new/{quote(head.ref)}"

    def artifact_url(self, run_id: int, artifact_id: int) -> str:
        return f"{self.run_url(run_id)}/artifacts/{artifact_id}"


def read_job(environ: Mapping[str, str]) -> Job:
    environ = {name: value for name, value in environ.items() if value}
    try:
        repository, event = environ["GITHUB_REPOSITORY"], _read_event(environ)
        ref = environ.get("GITHUB_REF", event.ref or "")
        workflow = environ.get("GITHUB_WORKFLOW_REF", "").removeprefix(f"{repository}/")
        return Job(
            event_name=environ["GITHUB_EVENT_NAME"],
            event=event,
            repository=repository,
            server_url=_server_url(environ),
            api_url=api_url(environ),
            commit=environ["GITHUB_SHA"],
            branch=ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None,
            run_id=int(environ["GITHUB_RUN_ID"]),
            workflow=workflow.partition("@")[0],
            workflow_name=environ.get("GITHUB_WORKFLOW", ""),
            workspace=Path(environ.get("GITHUB_WORKSPACE", ".")).resolve(),
            actor=environ.get("GITHUB_ACTOR", ""),
        )
    except KeyError as name:
        raise HillgateError(
            f"{name} is not set, so this is not a GitHub Actions job. "
            "Anywhere else, use 'hillgate run'."
        ) from None
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise HillgateError(f"The runner's description of this job is unusable: {error}") from None


def api_url(environ: Mapping[str, str]) -> str:
    server = _server_url(environ)
    # Another server's token must not go to github.com.
    usual = "https://api.github.com" if server == _GITHUB else f"{server}/api/v3"
    return (environ.get("GITHUB_API_URL") or usual).rstrip("/")


def _server_url(environ: Mapping[str, str]) -> str:
    return (environ.get("GITHUB_SERVER_URL") or _GITHUB).rstrip("/")


def _read_event(environ: Mapping[str, str]) -> Event:
    """The variables fill in what the file leaves out, as one written by hand for act does."""
    path, ref = environ.get("GITHUB_EVENT_PATH"), environ.get("GITHUB_REF", "")
    event = msgspec.json.decode(Path(path).read_bytes(), type=Event) if path else Event()
    if environ["GITHUB_EVENT_NAME"] == "pull_request":
        pull = event.pull_request = event.pull_request or PullRequest()
        if numbered := re.match(r"refs/pull/(\d+)/", ref):
            pull.number = pull.number or int(numbered[1])
        pull.base.ref = pull.base.ref or environ.get("GITHUB_BASE_REF", "")
        pull.head.ref = pull.head.ref or environ.get("GITHUB_HEAD_REF", "")
        pull.head.sha = pull.head.sha or environ["GITHUB_SHA"]
    if event.merge_group and (queue := re.match(r"refs/heads/gh-readonly-queue/(.+)/", ref)):
        event.merge_group.base_ref = event.merge_group.base_ref or queue[1]
    return event
