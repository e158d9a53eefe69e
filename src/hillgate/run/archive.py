"""A folder of dated runs, for watching drift from cron."""

from datetime import datetime, timezone
from pathlib import Path

from hillgate.results.files import load_run
from hillgate.results.on_disk import AnswerFile
from hillgate.results.run import UNFINISHED
from hillgate.run.context import Baseline

_DATED = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]T*"


def next_folder(archive: Path) -> Path:
    """Names sort by time, and hold nothing that a file system objects to."""
    return archive / datetime.now(timezone.utc).strftime("%Y-%m-%dT%H-%M-%S.%fZ")


def find_baseline(archive: Path, *, accepting: bool) -> Baseline:
    """A run that accepts continues from the newest; any other answers to the accepted one."""
    newest = None
    for path in sorted(archive.glob(f"{_DATED}/results.json"), reverse=True):
        run = load_run(path, AnswerFile())
        if run.stopped in UNFINISHED or not run.source.on_base_branch:
            continue
        newest = newest or run
        if accepting:
            return Baseline(run, note="the newest run in the archive")
        if run.source.role == "baseline":
            return Baseline(run, note="the last accepted run in the archive", newest=newest)
    return Baseline(missing="The archive holds no accepted run yet.", newest=newest)
