"""The files that a pull request or a merge group changes."""

import contextlib
from collections.abc import Iterable

from hillgate.github.calls import GitHubError
from hillgate.github.history import base_commit
from hillgate.github.job import Job, PullRequest
from hillgate.github.rest import ChangedFile, Rest

# GitHub ends a comparison's list here, without saying so.
_MOST_COMPARED = 300


def changed_files(rest: Rest, job: Job) -> dict[str, str] | None:
    """GitHub's status, such as "added", by path from the top. A rename is under both names.

    None if the list is unknown or cut short, and for any other event.
    """
    with contextlib.suppress(GitHubError):
        if job.pull_request:
            return _of_pull_request(rest, job, job.pull_request)
        if job.event.merge_group and job.base_branch:
            # Its base may be another queued change, and this group's check can merge them both.
            own = _between(rest, job.event.merge_group.base_sha, job.commit)
            return own | _between(rest, job.base_branch, job.commit)
    return None


def _of_pull_request(rest: Rest, job: Job, pull: PullRequest) -> dict[str, str] | None:
    with contextlib.suppress(GitHubError):
        # A checkout that is no merge commit has only its last commit between it and its parent.
        if job.commit != pull.head.sha:
            return _between(rest, base_commit(rest, job), job.commit)
    # This list can be ten times as long, but is of the newest commit, which may not be ours.
    files = rest.pull_request_files(pull.number)
    now = rest.pull_request(pull.number)
    whole = now.head.sha == pull.head.sha and now.changed_files == len(files)
    return _by_name(files) if whole else None


def _between(rest: Rest, base: str, commit: str) -> dict[str, str]:
    files = rest.compared_files(base, commit)
    if len(files) >= _MOST_COMPARED:
        raise GitHubError("the list of changed files is cut short")
    return _by_name(files)


def _by_name(files: Iterable[ChangedFile]) -> dict[str, str]:
    return {name: f.status for f in files for name in (f.filename, f.previous_filename) if name}
