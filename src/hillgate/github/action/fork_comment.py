"""The mode `comment`: posts for a run whose own token could not, as on a fork's pull request.

That run's code wrote its artifacts, so they are parsed, validated and rendered again. Which pull
request they are for comes from GitHub alone.
"""

from hillgate.github import archives
from hillgate.github.action.comment import (
    REPORT_LABELS,
    links_for,
    no_verdict,
    nothing_to_run,
    post,
)
from hillgate.github.action.step import Step
from hillgate.github.calls import GitHubError
from hillgate.github.comments import COMMENT_BYTES, CommentTarget
from hillgate.github.job import PullRequest, Ref, Repository, WorkflowRun
from hillgate.reports.comment import render_comment
from hillgate.reports.description import describe
from hillgate.reports.privacy import withhold
from hillgate.results.files import parse_run
from hillgate.system.errors import HillgateError

_PROVENANCE = "\n\n<sub>The pull request's own code produced these results.</sub>"


def comment_for_fork(step: Step) -> int:
    origin = step.job.event.workflow_run
    if step.job.event_name != "workflow_run" or not origin:
        raise HillgateError(
            "'mode: comment' posts for another workflow, so it needs the workflow_run event."
        )
    try:
        pulls = _pull_requests(step, origin)
        if not pulls:
            step.runner.say("That run is not for the head of an open pull request. Nothing to do.")
            return 0
        targets = [CommentTarget(p.number, step.suite, p.head.sha, origin.id) for p in pulls]
        _post_to(step, origin, targets)
    except GitHubError as error:
        raise HillgateError(f"Could not post the comment: {error}.") from None
    return 0


def _pull_requests(step: Step, origin: WorkflowRun) -> list[PullRequest]:
    # The event lists no pull requests for a fork.
    if origin.event != "pull_request":
        return []
    source = origin.head_repository or Repository()
    owner = (source.owner and source.owner.login) or source.full_name.partition("/")[0]
    if not (owner and origin.head_branch and origin.head_sha):
        raise GitHubError("the event does not name that run's repository, branch and commit")
    return [
        pull
        for pull in step.rest.open_pull_requests(f"{owner}:{origin.head_branch}")
        if pull.head.sha == origin.head_sha and _same(source, pull.head.repo or Repository())
    ]


def _same(one: Repository, other: Repository) -> bool:
    if one.id and other.id:
        return one.id == other.id
    return bool(one.full_name) and one.full_name == other.full_name


def _post_to(step: Step, origin: WorkflowRun, targets: list[CommentTarget]) -> None:
    markdown = None
    try:
        markdown = _render(step, origin)
    finally:
        # Without usable results, an earlier commit's verdict must not go on looking current.
        for target in targets:
            post(step, target, markdown or no_verdict(step, origin.id), create=bool(markdown))


def _render(step: Step, origin: WorkflowRun) -> str | None:
    newest = step.rest.run_artifacts(origin.id)
    names = {kind: archives.artifact_name(kind, step.suite) for kind in REPORT_LABELS}
    if names["results"] not in newest:
        if archives.artifact_name("skipped", step.suite) in newest:
            return nothing_to_run(step, origin.head_sha) + _PROVENANCE
        step.runner.annotate("warning", f"Run {origin.id} uploaded no {names['results']}.")
        return None
    data = step.rest.download(newest[names["results"]])[archives.RESULTS]
    run = parse_run(data, f"Artifact {names['results']} of run {origin.id}")
    if step.settings.privacy.confidential:
        run = withhold(run)
    ids = {kind: newest[name].id for kind, name in names.items() if name in newest}
    head = Ref(origin.head_sha, origin.head_branch or "", origin.head_repository)
    links = links_for(step.job, origin.id, origin.head_sha, ids, head)
    return render_comment(describe(run, links), COMMENT_BYTES) + _PROVENANCE
