"""The one comment that a suite keeps on a pull request."""

import re
from typing import Literal

from msgspec import Struct

from hillgate.github.archives import suite_suffix
from hillgate.github.calls import GitHubError, retrying
from hillgate.github.rest import Comment, Rest

# GitHub refuses more than 65,536 characters. The rest is room for the marker and a heading.
COMMENT_BYTES = 60_000


class CommentTarget(Struct, frozen=True):
    """The pull request, suite and commit that a comment is for."""

    number: int
    suite: str | None
    # The pull request's head commit, and the workflow run that evaluated it.
    commit: str
    run_id: int


def keep_comment(
    rest: Rest, target: CommentTarget, markdown: str, *, create: bool = True
) -> Literal["written", "superseded", "absent"]:
    prefix = f"<!-- hillgate{suite_suffix(target.suite)} "
    marker = re.compile(re.escape(prefix) + r"commit=(\w+) run=(\d+) -->")
    body = f"{prefix}commit={target.commit} run={target.run_id} -->\n{markdown}"

    # Each attempt looks again, so a POST whose reply was lost is not sent twice.
    def attempt() -> Literal["written", "superseded", "absent"]:
        found = _own_comment(rest, target.number, marker)
        if not found:
            if not create:
                return "absent"
            rest.create_comment(target.number, body)
            return "written"
        comment, marked = found
        if _superseded(rest, target, commit=marked[1], run_id=int(marked[2])):
            return "superseded"
        rest.edit_comment(comment.id, body)
        return "written"

    return retrying(rest.http, attempt)


def _own_comment(
    rest: Rest, number: int, marker: re.Pattern[str]
) -> tuple[Comment, re.Match[str]] | None:
    marked = [(c, found) for c in rest.comments(number) if (found := marker.match(c.body or ""))]
    login = rest.own_login() if marked else None
    return next((pair for pair in marked if pair[0].user and pair[0].user.login == login), None)


def _superseded(rest: Rest, target: CommentTarget, commit: str, run_id: int) -> bool:
    """Whether the comment that is there, for `commit`, is more current than ours."""
    if commit == target.commit:
        return False
    try:
        head = rest.pull_request(target.number).head.sha
    except GitHubError:
        head = None
    # Run ids grow and a re-run keeps its id, which orders two commits when neither is the head.
    return head != target.commit and (head == commit or run_id > target.run_id)
