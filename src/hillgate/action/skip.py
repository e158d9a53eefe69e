"""`paths-ignore`: a change to nothing but ignored files passes without a run."""

import contextlib
import os
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from hillgate.action.comment import comment_on_pull_request, nothing_to_run
from hillgate.action.interface import COUNTS, OUTPUTS
from hillgate.action.step import Step
from hillgate.datasets.locate import may_hold_cases, top_folder
from hillgate.errors import HillgateError
from hillgate.github import archives
from hillgate.github.calls import GitHubError
from hillgate.github.changes import changed_files
from hillgate.grading.metric_config import read_metrics
from hillgate.pipeline import Baseline
from hillgate.plumbing import globs
from hillgate.plumbing.text import one_line
from hillgate.results import ACCEPTED_FOLDER
from hillgate.storage import results_file

# The job's workflow may call the others, and local actions.
_WORKFLOWS = (".github/workflows/**", ".github/actions/**")
_MARKER = {"skipped.txt": b"Every changed file matches paths-ignore.\n"}


@contextlib.contextmanager
def noting_reads() -> Iterator[set[Path]]:
    """The files that the block opens. Python reports them, so no reader can be forgotten."""
    opened: set[Path] = set()
    listening = True

    def note(event: str, arguments: tuple[object, ...]) -> None:
        if listening and event == "open" and isinstance(arguments[0], str | os.PathLike):
            opened.add(Path(arguments[0]))

    sys.addaudithook(note)
    try:
        yield opened
    finally:
        # A hook cannot be removed.
        listening = False


def can_skip(step: Step, base: Baseline, read: Collection[Path]) -> bool:
    """`read` holds the files that the dataset and the graders were loaded from."""
    job, ignored = step.job, step.settings.gate.paths_ignore
    if not ignored or not (job.pull_request or job.event.merge_group) or base.lookup_failed:
        return False
    changed = changed_files(step.rest, job)
    if not changed:
        step.runner.say("paths-ignore does not apply: GitHub gave no whole list of changed files.")
        return False
    # With no baseline these are the base's globs too, if the workflow and config are unchanged.
    before = (base.run.gate.limit("paths-ignore") or ()) if base.run else ignored
    own = _OwnFiles(step, read)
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
    own = _OwnFiles(step, ())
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
        step.artifacts.upload(name, _MARKER)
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


class _OwnFiles:
    """What can never be ignored."""

    def __init__(self, step: Step, read: Collection[Path]) -> None:
        settings, self._top = step.settings, step.checkout
        self._dataset = settings.dataset.dataset
        baseline = settings.baseline.baseline and results_file(Path(settings.baseline.baseline))
        named = [Path(name) for name in (settings.config, baseline) if name]
        files = {_real(path) for path in (*read, *named)}
        # A link or a submodule on the way to a file is listed as one changed path.
        self._paths = files | {folder for file in files for folder in file.parents}
        self._accepted = _real(Path(settings.gate.accepted or ACCEPTED_FOLDER))
        self._folders = {file.parent for file in files}
        self._runs_python = any(
            file.suffix == ".py" and file.is_relative_to(self._top) for file in files
        ) or any(metric.custom_function for metric in read_metrics(settings))

    def has(self, name: str) -> bool:
        path = self._top / name
        real = _real(path)
        return (
            globs.matches(name, _WORKFLOWS)
            or real in self._paths
            or real.is_relative_to(self._accepted)
            # A check or a metric may import any module.
            or (self._runs_python and real.suffix == ".py")
            # A file that is gone was not read, though it would have been.
            or (not path.exists() and self._was_near_cases(real))
        )

    def _was_near_cases(self, path: Path) -> bool:
        if not may_hold_cases(path):
            return False
        return path.parent in self._folders or (
            self._dataset is not None and path.is_relative_to(_real(top_folder(self._dataset)))
        )


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
