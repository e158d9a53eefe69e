"""The stored results that `github:BRANCH` names, which any one workflow may have stored."""

import functools
import re
from collections.abc import Iterator

from msgspec import Struct

from hillgate.github.baselines import BaselineSearch, FoundBaseline, NoBaseline, workflow_file
from hillgate.github.job import WorkflowRun
from hillgate.github.rest import Rest
from hillgate.system.errors import HillgateError

PREFIX = "github:"


class BranchRef(Struct, frozen=True):
    branch: str
    # The results are those at or before this commit, if there is one, and else the branch's tip.
    commit: str | None = None


def parse_branch_ref(baseline: str | None) -> BranchRef | None:
    """None for a baseline that is a path."""
    if not (baseline and baseline.startswith(PREFIX)):
        return None
    match = re.fullmatch(r"(\S+?)(?:@([0-9a-f]{7,64}))?", baseline.removeprefix(PREFIX))
    if not match:
        raise HillgateError(f"baseline: '{baseline}' names no branch. Write it as github:main.")
    return BranchRef(match[1], match[2])


class BranchSearch(BaselineSearch):
    # Each one costs a request, to learn which workflow stored it.
    _least_listed = 20

    def __init__(self, rest: Rest, name: str, named: BranchRef, workflow: str | None) -> None:
        super().__init__(rest, name, named.branch)
        self._start = named.commit or named.branch
        self._workflow = workflow and workflow.rpartition("/")[2]
        self._seen: set[str] = set()

    def find(self) -> FoundBaseline | NoBaseline:
        """Raises HillgateError if it could not look, or if it cannot tell which are wanted."""
        listed = self._on_branch(self._candidates)
        if not self._workflow:
            for candidate in listed[: self._least_listed]:
                self._usable(candidate)
        found = self._nearest(listed, with_accepted=False)
        if not self._workflow and len(self._seen) > 1:
            raise HillgateError(
                f"Several workflows store results for {self._branch}: {self._list_seen()}. "
                f"Say which one, as in --baseline-workflow {min(self._seen)}"
            )
        return found or NoBaseline(self._why_none())

    @functools.cached_property
    def _base(self) -> str:
        return next(self._rest.commits(self._start), self._start)

    def _history(self) -> Iterator[tuple[int, str]]:
        return enumerate(self._rest.commits(self._base))

    def _counts(self, run: WorkflowRun) -> bool:
        name = workflow_file(run).rpartition("/")[2] or str(run.workflow_id or run.name)
        self._seen.add(name)
        return self._workflow in (None, name)

    def _list_seen(self) -> str:
        return ", ".join(sorted(self._seen))

    def _why_none(self) -> str:
        branch = self._branch
        if self._workflow and self._seen - {self._workflow}:
            return f"{self._workflow} has stored no results for {branch}. Try {self._list_seen()}."
        if self._expired:
            return f"The results for {branch} have expired. Run the workflow on {branch} again."
        return (
            f"No run on {branch} has stored {self._name} at or before that commit. Check the "
            f"branch, give --suite if the workflow sets one, or run the workflow on {branch}."
        )
