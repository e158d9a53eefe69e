"""Finds the stored results that a job is held against, trusting only the base branch's runs."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from hillgate.github import archives, history
from hillgate.github.calls import GitHubError
from hillgate.github.job import Job, WorkflowRun
from hillgate.github.rest import Artifact, Rest

MAX_ANCESTORS = 1000
_BASE_EVENTS = ("push", "schedule", "workflow_dispatch")
_GONE = 410


@dataclass(frozen=True)
class Located:
    # Names the artifact for a person who may have to delete it.
    label: str
    # Commits between the base and the one that these results are for, if known.
    distance: int | None
    newest: bytes
    # The latest push or manual run's results, if a scheduled run has stored newer ones.
    accepted: bytes | None


@dataclass(frozen=True)
class Missing:
    reason: str


@dataclass(frozen=True)
class _Candidate:
    artifact: Artifact
    run_id: int
    commit: str
    created_at: str


class BaselineSearch:
    """It prefers what was stored by the time `until`, so that a matrix's jobs all find the same."""

    def __init__(self, rest: Rest, job: Job, name: str, until: str | None = None) -> None:
        self._rest, self._job, self._name, self._until = rest, job, name, until
        self._run = functools.cache(rest.workflow_run)
        self._other_workflow = ""
        self._unvetted = False

    def find(self, *, with_accepted: bool) -> Located | Missing:
        """Raises GitHubError if it could not look."""
        listed = self._candidates()
        listed = list(filter(self._in_time, listed)) or listed
        if not listed:
            return Missing(self._none_yet())
        expired = False
        for distance, commit in self._ancestors({c.commit for c in listed}):
            stored = [candidate for candidate in listed if candidate.commit == commit]
            expired |= any(candidate.artifact.expired for candidate in stored)
            for candidate in filter(self._usable, stored):
                files = self._download(candidate)
                if files:
                    accepted = self._accepted(candidate, files, stored) if with_accepted else None
                    label = self._label(candidate)
                    return Located(label, distance, files[archives.RESULTS], accepted)
                expired = True
        return Missing(self._expired() if expired else self._none_yet())

    @functools.cached_property
    def _base(self) -> str:
        return history.base_commit(self._rest, self._job)

    def _candidates(self) -> list[_Candidate]:
        """The base branch's artifacts, newest first."""
        listed: list[_Candidate] = []
        times: list[str] = []
        for page in self._rest.artifact_pages(self._name):
            own = [candidate for artifact in page if (candidate := self._candidate(artifact))]
            listed += own
            times += [artifact.created_at or "" for artifact in page]
            # The order is undocumented. Where it shows itself newest first, the rest is no better.
            descending = times == sorted(times, reverse=True) and len(set(times)) > 1
            at_base = (c for c in filter(self._in_time, own) if c.commit == self._base)
            if descending and any(map(self._usable, at_base)):
                break
        return sorted(listed, key=lambda c: (c.created_at, c.artifact.id), reverse=True)

    def _candidate(self, artifact: Artifact) -> _Candidate | None:
        origin, created_at = artifact.workflow_run, artifact.created_at or ""
        if not self._job.base_branch:
            raise GitHubError("neither the event nor the runner's variables name the base branch")
        if not (origin and origin.id and origin.repository_id and origin.head_sha):
            self._unvetted = True
        elif (
            # A fork's branch can be called main too.
            origin.head_repository_id == origin.repository_id
            and origin.head_branch == self._job.base_branch
            # A re-run must not turn green by comparing with its own first attempt.
            and origin.id != self._job.run_id
        ):
            return _Candidate(artifact, origin.id, origin.head_sha, created_at)
        return None

    def _in_time(self, candidate: _Candidate) -> bool:
        return not self._until or candidate.created_at <= self._until

    def _ancestors(self, wanted: set[str]) -> Iterator[tuple[int | None, str]]:
        nearest_first = history.ancestors(self._rest, self._job, self._base)
        for distance, commit in itertools.islice(nearest_first, MAX_ANCESTORS):
            yield distance, commit
            wanted = wanted - {commit}
            if not wanted:
                return

    def _usable(self, candidate: _Candidate) -> bool:
        if candidate.artifact.expired:
            return False
        run = self._run(candidate.run_id)
        if not run.event:
            raise GitHubError(f"GitHub does not say what started run {candidate.run_id}")
        if run.event not in _BASE_EVENTS:
            return False
        theirs, ours = self._workflows(run)
        if theirs != ours:
            self._other_workflow = f"{theirs} stored one, but only {ours} counts"
        return theirs == ours

    def _workflows(self, run: WorkflowRun) -> tuple[str, str]:
        """That run's workflow and this one, in the most exact terms that are known of both."""
        ours = self._job.workflow or _path(self._own_run)
        if _path(run) and ours:
            return _path(run), ours
        if run.workflow_id and self._own_run.workflow_id:
            return f"workflow {run.workflow_id}", f"workflow {self._own_run.workflow_id}"
        if run.name and self._job.workflow_name:
            return run.name, self._job.workflow_name
        raise GitHubError(
            "neither GITHUB_WORKFLOW_REF nor the API tells whether this workflow stored it. "
            "Commit a results file and name it in the 'baseline' input"
        )

    @functools.cached_property
    def _own_run(self) -> WorkflowRun:
        try:
            return self._run(self._job.run_id)
        except GitHubError:
            return WorkflowRun()

    def _download(self, candidate: _Candidate) -> dict[str, bytes] | None:
        try:
            return self._rest.download(candidate.artifact)
        except GitHubError as error:
            if error.status == _GONE:
                return None
            raise GitHubError(f"{self._label(candidate)}: {error}") from None

    def _accepted(
        self, newest: _Candidate, files: dict[str, bytes], stored: list[_Candidate]
    ) -> bytes | None:
        # A manual run may have accepted a change while that scheduled run was still going.
        for candidate in filter(self._usable, stored):
            if self._run(candidate.run_id).event != "schedule":
                if candidate is newest:
                    return None
                if accepted := self._download(candidate):
                    return accepted[archives.RESULTS]
        return files.get(archives.ACCEPTED)

    def _label(self, candidate: _Candidate) -> str:
        return f"artifact {self._name} of run {candidate.run_id}"

    def _none_yet(self) -> str:
        branch = self._job.base_branch
        if self._other_workflow:
            return (
                f"None yet from this workflow: {self._other_workflow}. "
                f"Run this workflow on pushes to {branch} too."
            )
        if self._unvetted:
            return (
                f"None yet that can be trusted: GitHub lists {self._name} without saying which "
                f"run stored it. Run this workflow on {branch}, or commit a 'baseline' file."
            )
        return (
            f"None is stored yet for {branch} at or before this commit. "
            f"This workflow stores one when it runs on {branch}, on a push or by hand."
        )

    def _expired(self) -> str:
        branch = self._job.base_branch
        return (
            f"The last one has expired with its artifact. Run this workflow on {branch} to store "
            "a new one, and give it a weekly schedule to keep it fresh."
        )


def _path(run: WorkflowRun) -> str:
    return (run.path or "").partition("@")[0]
