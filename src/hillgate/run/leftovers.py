"""Clears what earlier commands left in a confidential run's output folder."""

import csv
from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec

from hillgate.reports.privacy import withhold
from hillgate.results.files import load_run, run_chunks
from hillgate.system.errors import HillgateError
from hillgate.system.files import unwritable, write_atomically

_REPORTS = ("junit.xml", "report.md", "comment.md", "report.html")
# Each study's figures, and the other files that it writes with them.
_STUDIES = {
    **{f"{name}.json": (f"{name}.md", f"{name}.html") for name in ("audit", "calibrate", "models")},
    "optimize.json": (
        *("best-prompt.txt", "prompt.diff"),
        *(f"holdout/{name}" for name in (*_REPORTS, "results.json", "previous-results.json")),
    ),
}


class _Study(msgspec.Struct):
    # Every study's figures have these, which tells them from a user's file of the same name.
    warnings: list[str]
    confidential: bool = False


def clear_leftovers(set_aside: Path, inputs: Collection[Path]) -> list[str]:
    """Returns a line of the log for each file. `set_aside` is the folder's previous results."""
    notes = []
    try:
        for path in _holding_texts(set_aside):
            if path.resolve() in inputs:
                notes.append(f"{path} holds prompts or answers. It stays, as this run reads it.")
            elif path.suffix == ".csv" and _has_labels(path):
                notes.append(f"{path} holds prompts and answers. It stays, as it has your labels.")
            elif path == set_aside and _withheld_in_place(path):
                notes.append(f"Took the prompts and answers out of {path}.")
            else:
                path.unlink()
                notes.append(f"Deleted {path}, which may hold prompts or answers.")
    except OSError as error:
        raise unwritable(set_aside.parent, error) from None
    return notes


def _holding_texts(set_aside: Path) -> Iterator[Path]:
    folder = set_aside.parent
    names = [*_REPORTS, "traces.jsonl"]
    for figures, others in _STUDIES.items():
        if _is_open_study(folder / figures):
            names += [figures, *others]
    paths = [folder / name for name in names]
    paths += (path for path in sorted(folder.glob("labels*.csv")) if _is_sheet(path))
    # A killed run leaves the file that it was writing.
    for name in (*names, "results.json"):
        paths += folder.glob(f".{name}.*.tmp")
    if set_aside.is_file() and not _is_confidential(set_aside):
        paths.append(set_aside)
    return (path for path in paths if path.is_file() and not path.is_symlink())


def _is_open_study(figures: Path) -> bool:
    try:
        return not msgspec.json.decode(figures.read_bytes(), type=_Study).confidential
    except (OSError, ValueError, RecursionError):
        return False


def _is_confidential(results: Path) -> bool:
    try:
        return load_run(results).source.confidential
    except HillgateError:
        return False


def _withheld_in_place(results: Path) -> bool:
    """They may be the only copy of a baseline, and serve as one without their texts."""
    try:
        run = load_run(results)
    except HillgateError:
        return False
    write_atomically(results, run_chunks(withhold(run)))
    return True


def _is_sheet(path: Path) -> bool:
    return path.stem == "labels" or path.stem.removeprefix("labels-").isdecimal()


def _has_labels(sheet: Path) -> bool:
    """True also if it cannot be read as hillgate wrote it, since someone has then worked on it."""
    try:
        with sheet.open(encoding="utf-8-sig", newline="") as file:
            return any(row["label"] for row in csv.DictReader(file))
    except (ValueError, KeyError, csv.Error):
        return True
