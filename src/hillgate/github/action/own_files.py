"""The files that hillgate itself reads, so that an edit of one always runs the cases."""

import contextlib
import os
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from hillgate.evals.datasets.locate import may_hold_cases, top_folder
from hillgate.evals.grading.metric_config import read_metrics
from hillgate.github.action.step import Step
from hillgate.results import ACCEPTED_FOLDER
from hillgate.results.files import results_file
from hillgate.system import globs
from hillgate.system.files import real_path

_JAVASCRIPT = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")
# The job's workflow may call the others, and local actions.
_WORKFLOWS = (".github/workflows/**", ".github/actions/**")


@contextlib.contextmanager
def recording_reads() -> Iterator[set[Path]]:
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


class OwnFiles:
    """`read` holds the files that the dataset and the graders were loaded from, and workspaces."""

    def __init__(self, step: Step, read: Collection[Path]) -> None:
        settings, self._top = step.settings, step.checkout
        self._dataset = settings.dataset.dataset
        baseline = settings.baseline.baseline and results_file(Path(settings.baseline.baseline))
        named = [Path(name) for name in (settings.config, baseline) if name]
        files = {real_path(path) for path in (*read, *named)}
        # A link or a submodule on the way to a file is listed as one changed path.
        self._paths = files | {folder for file in files for folder in file.parents}
        self._workspaces = set(filter(Path.is_dir, files))
        self._accepted = real_path(Path(settings.gate.accepted or ACCEPTED_FOLDER))
        self._folders = {file.parent for file in files}
        self._runs_javascript = any(file.suffix in _JAVASCRIPT for file in files)
        self._runs_python = any(
            file.suffix == ".py" and file.is_relative_to(self._top) for file in files
        ) or any(metric.custom_function for metric in read_metrics(settings))

    def has(self, name: str) -> bool:
        path = real_path(self._top / name)
        return (
            globs.matches(name, _WORKFLOWS)
            or self.defines_the_evals(name)
            or path.is_relative_to(self._accepted)
            # A check or a metric may import any module.
            or (self._runs_python and path.suffix == ".py")
            or (self._runs_javascript and path.suffix in _JAVASCRIPT)
        )

    def defines_the_evals(self, name: str) -> bool:
        path = real_path(self._top / name)
        if self.is_in_a_workspace(name):
            return True
        # A file that is gone was not read, though it would have been.
        return path in self._paths or (not path.exists() and self._was_near_cases(path))

    def is_in_a_workspace(self, name: str) -> bool:
        return any(map(real_path((self._top / name).parent).is_relative_to, self._workspaces))

    def _was_near_cases(self, path: Path) -> bool:
        if not may_hold_cases(path):
            return False
        return path.parent in self._folders or (
            self._dataset is not None and path.is_relative_to(real_path(top_folder(self._dataset)))
        )
