"""What the Action says in the pull request's comment and the step summary."""

from collections.abc import Mapping

from hillgate.github.action.step import Step
from hillgate.github.calls import GitHubError
from hillgate.github.comments import CommentTarget, keep_comment
from hillgate.github.job import Job, Ref
from hillgate.github.named_baseline import PREFIX
from hillgate.reports.inert import code
from hillgate.reports.links import Links

# The artifacts that people open, by kind, with their labels in the comment.
REPORT_LABELS = {"report": "Full report", "junit": "JUnit", "results": "Results"}


def links_for(
    job: Job, run_id: int, commit: str, artifact_ids: Mapping[str, int], head: Ref | None
) -> Links:
    """Naming the commit lets a reader see when a comment is out of date."""
    places = {
        label: job.artifact_url(run_id, artifact_ids[kind])
        for kind, label in REPORT_LABELS.items()
        if kind in artifact_ids
    }
    places[f"Commit {commit[:7]}"] = job.commits_url + commit
    new_file = job.new_file_url(head) if head else None
    return Links(job.run_url(run_id), job.commits_url, places, f"{PREFIX}{run_id}", new_file)


def no_verdict(step: Step, run_id: int) -> str:
    """It quotes no error, which could hold text that must stay in the log."""
    url = step.job.run_url(run_id)
    return f"### ⚠️ hillgate has no verdict\n\nThe run hit an error. [Its log]({url}) says why.\n"


def nothing_to_run(step: Step, commit: str) -> str:
    suite = f" {code(step.suite, 60)}" if step.suite else ""
    return (
        f"### ✅ hillgate{suite} passed: skipped, with nothing to evaluate\n\nEvery changed file "
        "matches `paths-ignore`, so no case ran.\n\n"
        f"[Commit {commit[:7]}]({step.job.commits_url}{commit})\n"
    )


def comment_on_pull_request(step: Step, markdown: str, *, create: bool = True) -> None:
    """Failing to comment is only a warning, and does not change the verdict."""
    pull = step.job.pull_request
    if not (pull and pull.number and step.settings.action.comment):
        return
    target = CommentTarget(pull.number, step.suite, pull.head.sha, step.job.run_id)
    try:
        post(step, target, markdown, create)
    except GitHubError as error:
        from_fork = (pull.head.repo and pull.head.repo.id) != (pull.base.repo and pull.base.repo.id)
        if error.refused and from_fork:
            reason = (
                "pull requests from forks get a read-only token. A second workflow "
                "with 'mode: comment' can post for them"
            )
        elif error.refused and step.job.actor == "dependabot[bot]":
            reason = (
                "Dependabot's token is read-only unless the workflow has 'permissions' with "
                "'pull-requests: write'. Add that, or post from a workflow with 'mode: comment'"
            )
        else:
            reason = str(error)
        step.runner.annotate("warning", f"Could not comment: {reason}. See the step summary.")


def post(step: Step, target: CommentTarget, markdown: str, create: bool) -> None:
    done = keep_comment(step.rest, target, markdown, create=create)
    if done == "written":
        step.runner.say(f"The comment on pull request {target.number} is up to date.")
    elif done == "superseded":
        step.runner.say("The comment is about a newer commit, so it stays as it is.")
