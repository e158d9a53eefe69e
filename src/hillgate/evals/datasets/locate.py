"""Finds the files that a `dataset` option names."""

import glob
import itertools
import os
from collections.abc import Callable
from pathlib import Path

from hillgate.system.errors import HillgateError

SUFFIXES = {".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".csv", ".tsv", ".xlsx"}
_TOOL_FOLDERS = {"node_modules", "__pycache__", "site-packages", "hillgate-results"}


def locate(spec: str) -> list[Path]:
    """A file, the data files under a folder, or what a glob matches, in a stable order."""
    # os.path answers False where Path raises, as for a name that is too long.
    is_literal = os.path.exists(spec)  # noqa: PTH110
    matches = [spec] if is_literal else glob.glob(spec, recursive=True)  # noqa: PTH207
    paths = [Path(match) for match in matches]
    files = {
        file for path in paths for file in (data_files(path, _refuse) if path.is_dir() else [path])
    }
    if files:
        return sorted(files)
    if paths:
        raise HillgateError(
            f"{spec} holds no JSON, YAML, CSV, TSV or Excel file. Give one with cases."
        )
    raise HillgateError(
        f"The dataset {spec} does not exist. Give a file, a folder or a glob, starting from "
        "the working directory."
    )


def data_files(folder: Path, on_error: Callable[[OSError], None] | None) -> list[Path]:
    files = []
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = [name for name in folders if name[0] != "." and name not in _TOOL_FOLDERS]
        # Spreadsheet programs keep a lock file named ~$name beside an open one.
        files += [Path(parent, name) for name in names if not name.startswith((".", "~$"))]
    return [file for file in files if may_hold_cases(file)]


def may_hold_cases(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES


def top_folder(spec: str) -> Path:
    """The path itself, or the part of a glob that has no wildcard."""
    return Path(*itertools.takewhile(lambda part: not glob.has_magic(part), Path(spec).parts))


def _refuse(error: OSError) -> None:
    raise HillgateError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.")
