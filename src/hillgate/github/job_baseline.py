"""The stored results that a workflow job is compared with: those of its own workflow."""

import functools
from collections.abc import Iterator

from hillgate.github import history
from hillgate.github.baselines import (
    BaselineSearch,
    Candidate,
    FoundBaseline,
    NoBaseline,
    workflow_file,
)
from hillgate.github.calls import GitHubError
from hillgate.github.job import Job, WorkflowRun
from hillgate.github.rest import Rest


class JobSearch(BaselineSearch):
    """It prefers what was stored by the time `until`, so that a matrix's jobs all find the same."""

    def __init__(self, rest: Rest, job: Job, name: str, until: str | None = None) -> None:
        super().__init__(rest, name, job.base_branch)
        self._job, self._until = job, until
        self._other_workflow = ""

    def find(self, *, with_accepted: bool) -> FoundBaseline | NoBaseline:
        """Raises GitHubError if it could not look."""
        own = self._nearest(self._on_branch(self._candidates), with_accepted=with_accepted)
        return own or self._inherited() or NoBaseline(self._why_none())

    def _inherited(self) -> FoundBaseline | None:
        """A base branch without results has those of the branch that it was cut from."""
        job = self._job
        if not (job.pull_request or job.event.merge_group) or self._branch == job.default_branch:
            return None
        others = [candidate for candidate in self._candidates if candidate.branch != self._branch]
        others.sort(key=lambda candidate: candidate.branch != job.default_branch)
        return self._nearest(others, with_accepted=False)

    @functools.cached_property
    def _base(self) -> str:
        return history.base_commit(self._rest, self._job)

    def _history(self) -> Iterator[tuple[int | None, str]]:
        return history.ancestors(self._rest, self._job, self._base)

    def _in_time(self, candidate: Candidate) -> bool:
        return not self._until or candidate.created_at <= self._until

    def _is_own(self, candidate: Candidate) -> bool:
        # A re-run must not turn green by comparing with its own first attempt.
        return candidate.run_id == self._job.run_id

    def _counts(self, run: WorkflowRun) -> bool:
        theirs, ours = self._workflows(run)
        if theirs != ours:
            self._other_workflow = f"{theirs} stored one, but only {ours} counts"
        return theirs == ours

    def _workflows(self, run: WorkflowRun) -> tuple[str, str]:
        """That run's workflow and this one, in the most exact terms that are known of both."""
        ours = self._job.workflow or workflow_file(self._own_run)
        if workflow_file(run) and ours:
            return workflow_file(run), ours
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

    def _why_none(self) -> str:
        branch = self._branch
        if self._expired:
            return (
                f"The last one has expired with its artifact. Run this workflow on {branch} to "
                "store a new one, and give it a weekly schedule to keep it fresh."
            )
        if self._other_workflow:
            return (
                f"None yet from this workflow: {self._other_workflow}. "
                f"Run this workflow on pushes to {branch} too."
            )
        if self._saw_unknown_origin:
            return (
                f"None yet that can be trusted: GitHub lists {self._name} without saying which "
                f"run stored it. Run this workflow on {branch}, or commit a 'baseline' file."
            )
        return (
            f"None is stored yet for {branch} at or before this commit. "
            f"This workflow stores one when it runs on {branch}, on a push or by hand."
        )
