"""The base commit and its ancestors, from whichever of GitHub, git and the event can tell."""

import re
from collections.abc import Iterator

from hillgate.github.calls import GitHubError
from hillgate.github.job import Job
from hillgate.github.rest import Rest
from hillgate.system.checkout import ask_git

# Each step of a walk may cost a request.
_MOST_STEPS = 100


def base_commit(rest: Rest, job: Job) -> str:
    # The event's own base.sha can lag hours behind the merge commit that was checked out.
    if job.event.pull_request:
        return next(iter(_parents(rest, job, job.commit)), job.commit)
    return job.event.merge_group.base_sha if job.event.merge_group else job.commit


def ancestors(rest: Rest, job: Job, base: str) -> Iterator[tuple[int | None, str]]:
    """The commit and its ancestors, nearest first, each after its distance if that is known."""
    yield 0, base
    try:
        yield from enumerate(rest.ancestors(base), start=1)
    except GitHubError as error:
        try:
            yield from _walk(rest, job, base)
        except GitHubError:
            if job.event_name == "push" and job.event.before and not job.event.forced:
                yield None, job.event.before
            raise error from None


def _walk(rest: Rest, job: Job, base: str) -> Iterator[tuple[int, str]]:
    distances, queue = {base: 0}, [base]
    for commit in queue:
        if len(queue) > _MOST_STEPS:
            raise GitHubError("the history is too long to walk")
        for parent in _parents(rest, job, commit):
            if parent not in distances:
                distances[parent] = distances[commit] + 1
                queue.append(parent)
                yield distances[parent], parent


def _parents(rest: Rest, job: Job, commit: str) -> list[str]:
    """A commit names its parents even in a shallow clone, which saves a request."""
    # Naming the folder lets root read a repository that another user owns.
    options = f"--git-dir={job.workspace / '.git'}", "--no-replace-objects"
    header = ask_git(*options, "cat-file", "commit", commit).partition("\n\n")[0]
    return re.findall(r"^parent (\w+)$", header, re.MULTILINE) if header else rest.parents(commit)
