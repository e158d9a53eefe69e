"""The files of audit, calibrate and models: NAME.json, NAME.md and NAME.html."""

from pathlib import Path

import msgspec

from hillgate.plumbing.files import unwritable, write_atomically
from hillgate.reports.writeup import Writeup, writeup_markdown, writeup_page

_SUFFIXES = (".json", ".md", ".html")


def clear_writeup(folder: Path, command: str) -> None:
    """So that a command that breaks down leaves no older report to be taken for its own."""
    for suffix in _SUFFIXES:
        try:
            (folder / f"{command}{suffix}").unlink(missing_ok=True)
        except OSError as error:
            raise unwritable(folder, error) from None


def write_writeup(folder: Path, writeup: Writeup, figures: msgspec.Struct) -> list[Path]:
    paths = [folder / f"{writeup.command}{suffix}" for suffix in _SUFFIXES]
    contents = (as_json(figures), writeup_markdown(writeup), writeup_page(writeup))
    for path, content in zip(paths, contents, strict=True):
        write_atomically(path, content)
    return paths


def as_json(figures: msgspec.Struct) -> str:
    """Also what --json prints."""
    return msgspec.json.format(msgspec.json.encode(figures)).decode() + "\n"
