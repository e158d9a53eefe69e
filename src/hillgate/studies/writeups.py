"""The files of audit, calibrate and models: NAME.json, NAME.md and NAME.html."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from hillgate.reports.writeup import Writeup, writeup_markdown, writeup_page
from hillgate.system.errors import HillgateError
from hillgate.system.files import unwritable, write_atomically

_SUFFIXES = (".json", ".md", ".html")


def clear_writeup(folder: Path, command: str, inputs: Iterable[str | Path | None]) -> None:
    """So that a command that breaks down leaves no older report to be taken for its own."""
    paths = [folder / f"{command}{suffix}" for suffix in _SUFFIXES]
    read = {Path(name).resolve() for name in inputs if name}
    if clash := next((path for path in paths if path.resolve() in read), None):
        raise HillgateError(f"{clash} is both an input and a report. Write the report elsewhere.")
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise unwritable(folder, error) from None


def write_writeup(folder: Path, writeup: Writeup, figures: msgspec.Struct) -> list[Path]:
    paths = [folder / f"{writeup.command}{suffix}" for suffix in _SUFFIXES]
    data = msgspec.json.format(msgspec.json.encode(figures)).decode() + "\n"
    contents = (data, writeup_markdown(writeup), writeup_page(writeup))
    for path, content in zip(paths, contents, strict=True):
        write_atomically(path, content)
    return paths
