"""`paths-ignore`: a change to nothing but ignored files passes without a run."""

from collections.abc import Collection
from pathlib import Path

from hillgate.github import archives
from hillgate.github.action.comment import comment_on_pull_request, nothing_to_run
from hillgate.github.action.interface import COUNTS, OUTPUTS
from hillgate.github.action.own_files import OwnFiles
from hillgate.github.action.step import Step
from hillgate.github.calls import GitHubError
from hillgate.github.changes import changed_files
from hillgate.run.context import Baseline
from hillgate.system import globs
from hillgate.system.errors import HillgateError
from hillgate.system.text import one_line

_MARKER = {"skipped.txt": b"Every changed file matches paths-ignore.\n"}


def can_skip(step: Step, base: Baseline, read: Collection[Path]) -> bool:
    job, ignored = step.job, step.settings.gate.paths_ignore
    if not ignored or not (job.pull_request or job.event.merge_group) or base.lookup_failed:
        return False
    changed = changed_files(step.rest, job)
    if not changed:
        step.runner.say("paths-ignore does not apply: GitHub gave no whole list of changed files.")
        return False
    # With no baseline these are the base's globs too, if the workflow and config are unchanged.
    before = (base.run.gate.limit("paths-ignore") or ()) if base.run else ignored
    own = OwnFiles(step, read)
    for name in sorted(changed):
        if not globs.matches(name, ignored):
            return False
        if own.has(name) or not globs.matches(name, before):
            why = "the evals depend on it" if own.has(name) else "the baseline does not ignore it"
            step.runner.say(f"paths-ignore does not apply to {one_line(name, 200)}: {why}.")
            return False
    return True


def refuse_skipping_own_files(step: Step) -> None:
    """The merge job may read files that its shards know nothing of."""
    own = OwnFiles(step, ())
    for name in filter(own.has, sorted(changed_files(step.rest, step.job) or ())):
        raise HillgateError(
            f"The shards ran nothing, but this job reads {name}, which has changed. "
            "Take that file out of paths-ignore."
        )


def publish_skip(step: Step) -> int:
    """The marker tells the merge job, or the workflow that comments for a fork."""
    shard = step.shard
    name = (
        archives.shard_name(shard, step.suite, "skipped")
        if shard
        else archives.artifact_name("skipped", step.suite)
    )
    try:
        step.artifacts.upload(name, _MARKER, days=step.settings.action.retention_days)
    except GitHubError as error:
        if shard:
            raise HillgateError(f"Could not upload this shard: {error}.") from None
        step.runner.say(f"Could not upload {name}: {error}.")
    verdict = {"verdict": "" if shard else "pass"}
    step.runner.set_outputs(dict.fromkeys(OUTPUTS, "") | dict.fromkeys(COUNTS, 0) | verdict)
    step.runner.annotate("notice", "No case ran: every changed file matches paths-ignore.")
    if not shard:
        notice = nothing_to_run(step, step.job.head_commit)
        step.runner.add_summary(notice)
        comment_on_pull_request(step, notice)
    return 0
