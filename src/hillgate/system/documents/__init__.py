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
    text = _decoded(read_bytes(path, limit))
    if text is None or "\0" in text:
        raise HillgateError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 (in a "
            "spreadsheet, as 'CSV UTF-8' or .xlsx)."
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files that were joined end to end each bring a byte-order mark.
    return text.replace("\n\ufeff", "\n")


def _decoded(data: bytes) -> str | None:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        # It is not asked about UTF-8: it takes some short UTF-8 files for Windows-1252.
        from charset_normalizer import from_bytes

        match = from_bytes(data, cp_isolation=["utf_16", "cp1252"]).best()
        return None if match is None else str(match)


def read_bytes(path: Path, limit: int = limits.DATASET_BYTES) -> bytes:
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
    return data


def parse_yaml(text: str, name: str) -> Document:
    from hillgate.system.documents import yaml_syntax

    return yaml_syntax.parse_yaml(text, name)
