"""Reads the JSON and YAML files that people write, within limits and losing nothing."""

from collections.abc import Container
from pathlib import Path
from typing import Any

from hillgate.system import limits
from hillgate.system.documents.json_syntax import parse_json
from hillgate.system.documents.tree import Document, settle
from hillgate.system.errors import HillgateError


def read_config(path: Path, unsettled: Container[str] = ()) -> Any:
    """YAML or JSON. Numbers and booleans may arrive as the text that was typed.

    Under the keys in `unsettled` they stay Bare, as in a dataset.
    """
    text = read_text(path)
    is_json = path.suffix.lower() == ".json" and text.strip()
    document = parse_json(text, str(path)) if is_json else parse_yaml(text, str(path))
    if not isinstance(data := document.data, dict):
        return settle(data, str)
    return {key: item if key in unsettled else settle(item, str) for key, item in data.items()}


def read_text(path: Path, limit: int = limits.DATASET_BYTES) -> str:
    """The file's text, with every line ending made a newline."""
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            # A pipe has no size, so it is read up to the limit.
            data = b"" if size > limit else file.read((size or limit) + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise HillgateError(f"Cannot read {path}: {cause}. Check the path.") from None
    if max(size, len(data)) > limit:
        raise HillgateError(
            f"{path} is larger than the limit of {limit // limits.MIB} MiB. Split it up."
        )
    cure = "Save it as UTF-8 text (in a spreadsheet, as 'CSV UTF-8')."
    if b"\0" in data:
        raise HillgateError(f"{path} is not UTF-8 text: it is UTF-16 or a binary file. {cure}")
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise HillgateError(f"{path}:{line}: the text is not UTF-8. {cure}") from None
    # Files that were joined end to end each bring a byte-order mark.
    return text.replace("\n\ufeff", "\n")


def parse_yaml(text: str, name: str) -> Document:
    from hillgate.system.documents import yaml_syntax

    return yaml_syntax.parse_yaml(text, name)
