"""Finds a branch's stored results, trusting only that branch's own runs."""

import abc
import functools
import itertools
from collections.abc import Iterator

from msgspec import Struct

from hillgate.github import archives
from hillgate.github.calls import GitHubError
from hillgate.github.job import WorkflowRun
from hillgate.github.rest import Artifact, Rest

MAX_ANCESTORS = 1000
_BASE_EVENTS = ("push", "schedule", "workflow_dispatch")
_GONE = 410


class FoundBaseline(Struct, frozen=True):
    # Names the artifact for a person who may have to delete it.
    label: str
    branch: str
    commit: str
    # The file name of the workflow that stored it; empty if GitHub does not say.
    workflow: str
    # Commits between the base and the one that these results are for, if known.
    distance: int | None
    newest: bytes
    # The latest push or manual run's results, if a scheduled run has stored newer ones.
    accepted: bytes | None


class NoBaseline(Struct, frozen=True):
    reason: str


class Candidate(Struct, frozen=True):
    artifact: Artifact
    run_id: int
    branch: str
    commit: str
    created_at: str


class BaselineSearch(abc.ABC):
    """A subclass says where the search starts, and whose workflow counts."""

    # How many of the branch's uploads to list, even when the first is the one.
    _least_listed = 0

    def __init__(self, rest: Rest, name: str, branch: str | None) -> None:
        self._rest, self._name, self._branch = rest, name, branch
        self._run = functools.cache(rest.workflow_run)
        self._saw_unknown_origin = self._expired = False

    @property
    @abc.abstractmethod
    def _base(self) -> str:
        """The commit whose results would be best."""

    @abc.abstractmethod
    def _history(self) -> Iterator[tuple[int | None, str]]:
        """The base and its ancestors, nearest first, each after its distance if that is known."""

    @abc.abstractmethod
    def _counts(self, run: WorkflowRun) -> bool:
        """Whether that run's workflow is one whose results are wanted."""

    def _in_time(self, candidate: Candidate) -> bool:
        return True

    def _is_own(self, candidate: Candidate) -> bool:
        return False

    @functools.cached_property
    def _candidates(self) -> list[Candidate]:
        """The uploads from this repository's branches, newest first."""
        listed: list[Candidate] = []
        times: list[str] = []
        for page in self._rest.artifact_pages(self._name):
            trusted = [candidate for artifact in page if (candidate := self._candidate(artifact))]
            listed += trusted
            times += [artifact.created_at or "" for artifact in page]
            # GitHub documents no order. If the list is newest first, later pages are older.
            descending = times == sorted(times, reverse=True) and len(set(times)) > 1
            enough = len(self._on_branch(listed)) >= self._least_listed
            timely = filter(self._in_time, self._on_branch(trusted))
            at_base = (candidate for candidate in timely if candidate.commit == self._base)
            if descending and enough and any(map(self._usable, at_base)):
                break
        return sorted(listed, key=lambda c: (c.created_at, c.artifact.id), reverse=True)

    def _on_branch(self, listed: list[Candidate]) -> list[Candidate]:
        return [candidate for candidate in listed if candidate.branch == self._branch]

    def _candidate(self, artifact: Artifact) -> Candidate | None:
        origin = artifact.workflow_run
        if not self._branch:
            raise GitHubError("neither the event nor the runner's variables name the base branch")
        if not (origin and origin.id and origin.repository_id and origin.head_sha):
            self._saw_unknown_origin = True
        # A fork's branch can be called main too.
        elif origin.head_repository_id == origin.repository_id and origin.head_branch:
            created_at = artifact.created_at or ""
            found = Candidate(artifact, origin.id, origin.head_branch, origin.head_sha, created_at)
            return None if self._is_own(found) else found
        return None

    def _nearest(self, listed: list[Candidate], *, with_accepted: bool) -> FoundBaseline | None:
        listed = list(filter(self._in_time, listed)) or listed
        for distance, commit in self._ancestors({c.commit for c in listed}):
            stored = [candidate for candidate in listed if candidate.commit == commit]
            self._expired |= any(candidate.artifact.expired for candidate in stored)
            for candidate in filter(self._usable, stored):
                if files := self._download(candidate):
                    return FoundBaseline(
                        self._label(candidate),
                        candidate.branch,
                        commit,
                        workflow_file(self._run(candidate.run_id)).rpartition("/")[2],
                        distance,
                        files[archives.RESULTS],
                        self._accepted(candidate, files, stored) if with_accepted else None,
                    )
                self._expired = True
        return None

    def _ancestors(self, wanted: set[str]) -> Iterator[tuple[int | None, str]]:
        for distance, commit in itertools.islice(self._history() if wanted else (), MAX_ANCESTORS):
            yield distance, commit
            wanted = wanted - {commit}
            if not wanted:
                return

    def _usable(self, candidate: Candidate) -> bool:
        if candidate.artifact.expired:
            return False
        run = self._run(candidate.run_id)
        if not run.event:
            raise GitHubError(f"GitHub does not say what started run {candidate.run_id}")
        return run.event in _BASE_EVENTS and self._counts(run)

    def _download(self, candidate: Candidate) -> dict[str, bytes] | None:
        try:
            return self._rest.download(candidate.artifact)
        except GitHubError as error:
            if error.status == _GONE:
                return None
            raise GitHubError(f"{self._label(candidate)}: {error}") from None

    def _accepted(
        self, newest: Candidate, files: dict[str, bytes], stored: list[Candidate]
    ) -> bytes | None:
        # A manual run may have accepted a change while that scheduled run was still going.
        for candidate in filter(self._usable, stored):
            if self._run(candidate.run_id).event != "schedule":
                if candidate is newest:
                    return None
                if accepted := self._download(candidate):
                    return accepted[archives.RESULTS]
        return files.get(archives.ACCEPTED)

    def _label(self, candidate: Candidate) -> str:
        return f"artifact {self._name} of run {candidate.run_id}"


def workflow_file(run: WorkflowRun) -> str:
    return (run.path or "").partition("@")[0]
