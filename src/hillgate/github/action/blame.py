"""Blame in the Action: the author's branch, an annotation, and a suggested change."""

from collections.abc import Iterator
from functools import partial

from hillgate.github.action.step import Step
from hillgate.github.calls import GitHubError
from hillgate.github.trees import download_tree
from hillgate.reports import blame
from hillgate.reports.blame import Cause
from hillgate.reports.inert import id_list, suggestion
from hillgate.results import Run
from hillgate.results.blame import Blamed
from hillgate.results.storable import digest
from hillgate.run.control.preparation import BaseAgent
from hillgate.run.evaluation import Explain
from hillgate.system.text import one_line

# Each suggestion sends a notification.
_MOST_SUGGESTIONS = 3


def blame_for(step: Step, control: BaseAgent | None) -> Explain | None:
    if not step.settings.control.blame:
        return None
    from hillgate.studies.blame.study import Blame

    # The checkout is a test merge, in which `setup` may have written anything.
    return Blame(step.settings, control, partial(download_tree, step.rest, step.job.head_commit))


def annotations(run: Run) -> Iterator[tuple[Blamed, str]]:
    """Each blamed hunk, with its message."""
    for cause in blame.causes(run):
        for hunk in cause.hunks:
            others = ", ".join(blame.place(other) for other in cause.hunks if other is not hunk)
            said = f"{cause.proof}: {one_line(', '.join(cause.case_ids), 600)}."
            yield hunk, said + (f" It goes with {others}." if others else "")


def suggest(step: Step, run: Run) -> None:
    """A refusal, as for a fork, loses only the suggestion."""
    pull = step.job.pull_request
    # Committing one hunk of several could leave a tree that does not run.
    single = [c for c in blame.causes(run) if len(c.hunks) == 1 and _suggested(c)]
    if not (single and pull and pull.number and step.settings.action.comment):
        return
    try:
        made = [comment.body or "" for comment in step.rest.review_comments(pull.number)]
    except GitHubError as error:
        step.runner.say(f"Could not suggest a change: {error}.")
        return
    for cause in single[:_MOST_SUGGESTIONS]:
        [hunk] = cause.hunks
        # Without its line numbers, which a later push may shift.
        marker = f"<!-- hillgate-blame {digest((hunk.path, hunk.diff))} -->"
        if any(body.startswith(marker) for body in made):
            continue
        body = f"{marker}\n{cause.proof}: {id_list(cause.case_ids, 5)}.\n\n{_suggested(cause)}"
        try:
            lines = hunk.path, hunk.start, hunk.end
            step.rest.create_review_comment(pull.number, pull.head.sha, *lines, body)
        except GitHubError as error:
            step.runner.say(f"Could not suggest a change: {error}.")


def _suggested(cause: Cause) -> str | None:
    replacement = cause.hunks[0].replacement
    return None if replacement is None else suggestion(replacement)
