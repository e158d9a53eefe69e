"""Hands a finished run to GitHub: artifacts, comment, step summary, annotations and outputs."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from hillgate.gate.verdict import exit_status
from hillgate.github import archives
from hillgate.github.action.annotations import annotate_run, in_workspace
from hillgate.github.action.blame import suggest
from hillgate.github.action.comment import comment_on_pull_request, links_for, no_verdict
from hillgate.github.action.step import Step
from hillgate.github.artifacts import NameTakenError
from hillgate.github.calls import GitHubError
from hillgate.github.comments import COMMENT_BYTES
from hillgate.github.runner import SUMMARY_BYTES
from hillgate.reports.comment import render_comment
from hillgate.reports.description import Description, describe
from hillgate.reports.links import Links
from hillgate.reports.markdown import render_report
from hillgate.reports.terminal import render_summary
from hillgate.results import Run
from hillgate.results.blame import PATCH_FILE
from hillgate.results.files import run_chunks
from hillgate.run.context import Outcome
from hillgate.run.outputs import Paths, write_outputs

NO_VERDICT = 2


def publish(
    step: Step, outcome: Outcome, problem: str | None, baseline: archives.Files | None
) -> int:
    """`problem` says why there can be no verdict. `baseline` holds the files to store as one."""
    run, job = outcome.run, step.job
    commit, head = job.head_commit, job.pull_request.head if job.pull_request else None
    links = links_for(job, job.run_id, commit, {}, head)
    paths, described = _write(step, outcome, links)
    heading = ""
    if baseline:
        try:
            _upload(step, "baseline", baseline)
            step.runner.say(f"Stored the baseline for {job.branch}.")
        except GitHubError as error:
            problem = f"Could not store the baseline: {error}."
            heading = no_verdict(step, job.run_id) + "\n"
    uploaded = _upload_reports(step, described, paths)
    described = describe(run, links_for(job, job.run_id, commit, uploaded, head))

    # The runner's own masking can lengthen a summary, and it drops one that is too long.
    step.runner.add_summary(heading + render_comment(described, SUMMARY_BYTES * 9 // 10))
    _set_outputs(step, run, paths, "error" if problem else run.verdict)
    if problem:
        step.runner.annotate("error", problem)
    else:
        annotate_run(step, run)
    comment_on_pull_request(step, render_comment(described, COMMENT_BYTES))
    suggest(step, run)
    return NO_VERDICT if problem else exit_status(run)


def publish_shard(step: Step, shard: tuple[int, int], outcome: Outcome, problem: str | None) -> int:
    run = outcome.run
    paths, _ = _write(step, outcome, Links())
    interrupted = run.stopped == "interrupted"
    if not (problem or interrupted):
        problem = _upload_shard(step, shard, run)
    _set_outputs(step, run, paths, "error" if problem or interrupted else "")
    if problem or interrupted:
        step.runner.annotate("error", problem or "This shard was interrupted. Run it again.")
        return NO_VERDICT if problem else exit_status(run)
    step.runner.annotate(
        "notice", f"Shard {shard[0]}/{shard[1]} is uploaded. The merge job gives the verdict."
    )
    return 0


def _write(step: Step, outcome: Outcome, links: Links) -> tuple[Paths, Description]:
    paths, described = write_outputs(outcome, step.settings.output, links)
    # An agent's stderr often repeats its prompt, and a log is as public as an artifact.
    stderr = {} if step.settings.privacy.confidential else outcome.stderr
    step.runner.quote(render_summary(described, paths, stderr))
    return paths, described


def _upload_shard(step: Step, shard: tuple[int, int], run: Run) -> str | None:
    def upload(name: str, *, replace: bool) -> None:
        files, days = {archives.RESULTS: run_chunks(run)}, step.settings.action.retention_days
        step.artifacts.upload(name, files, replace=replace, days=days)

    name = archives.shard_name(shard, step.suite)
    try:
        with contextlib.suppress(NameTakenError):
            upload(name, replace=False)
            return None
        # So that the merge job, which is the required check, refuses it too.
        upload(archives.shard_name(shard, step.suite, "again"), replace=True)
    except GitHubError as error:
        return f"Could not upload this shard: {error}."
    return (
        f"Another job has already uploaded {name}. Give each job its own shard, and each "
        "matrix its own suite."
    )


def _upload_reports(step: Step, described: Description, paths: Paths) -> dict[str, int]:
    """Returns the ids of those that arrived, by kind."""
    run = described.run
    contents: dict[str, archives.Files] = {
        "results": {archives.RESULTS: run_chunks(run)},
        "junit": {"junit.xml": _streamed(paths.junit)} if paths.junit.is_file() else {},
        # Not the local report.md, which holds the agent's stderr.
        "report": {
            "report.md": render_report(described).encode(errors="replace"),
            "report.html": _streamed(paths.html),
            **({PATCH_FILE: run.revert.patch.encode()} if run.revert else {}),
        },
    }
    ids = {}
    for kind, files in contents.items():
        try:
            if files:
                ids[kind] = _upload(step, kind, files)
        except GitHubError as error:
            step.runner.annotate("warning", f"Could not upload {' and '.join(files)}: {error}.")
    return ids


def _streamed(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from archives.blocks(file)


def _upload(step: Step, kind: str, files: archives.Files) -> int:
    name = archives.artifact_name(kind, step.suite)
    days = None if kind == "baseline" else step.settings.action.retention_days
    upload = step.artifacts.upload(name, files, days=days)
    if upload.replaced:
        step.runner.annotate(
            "warning",
            f"This replaced {name}, which another step or job of this run had uploaded. "
            "Give each its own 'suite' to keep them apart.",
        )
    return upload.artifact_id


def _set_outputs(step: Step, run: Run, paths: Paths, verdict: str) -> None:
    totals = run.totals
    step.runner.set_outputs(
        {
            "verdict": verdict,
            "total": totals.total,
            "passed": totals.passed,
            "failed": totals.failed,
            "errors": totals.errors,
            "regressions": totals.regressions,
            "drifted": sum(case.change == "drifted" for case in run.cases),
            "differences": sum(bool(case.differences) for case in run.cases),
            "pass-rate": "" if totals.pass_rate is None else totals.pass_rate,
            "results-path": in_workspace(step, paths.results),
            "junit-path": in_workspace(step, paths.junit),
            "report-path": in_workspace(step, paths.report),
        }
    )
