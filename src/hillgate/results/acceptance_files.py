"""The files of the `accepted` folder."""

import hashlib
import math
import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from hillgate.results import Acceptance, AcceptanceFile
from hillgate.system.documents import read_config
from hillgate.system.errors import HillgateError

_SUFFIXES = (".yaml", ".yml", ".json")
_HEADER = "# An intended change, for hillgate. It is spent once the base branch has run with it.\n"


def read_acceptances(folder: Path) -> tuple[AcceptanceFile, ...]:
    """Other files, such as a README, may share the folder."""
    if folder.exists() and not folder.is_dir():
        raise HillgateError(f"accepted: {folder} is not a folder. Name the folder of acceptances.")
    paths = sorted(folder.glob("[!.]*"))
    return tuple(_read(path) for path in paths if path.suffix.lower() in _SUFFIXES)


def _read(path: Path) -> AcceptanceFile:
    on_the_way = [path, *(() if path.is_absolute() else path.parents)]
    # CODEOWNERS guards a path, and not what a link at that path leads to.
    if link := next(filter(Path.is_symlink, on_the_way), None):
        raise HillgateError(f"{link} is a link, and acceptances must not be. Put a copy there.")
    try:
        content = msgspec.convert(read_config(path), Acceptance, strict=False)
        _check(content)
    except (msgspec.ValidationError, ValueError) as error:
        raise HillgateError(
            f"{path} is not a valid acceptance: {error}. Correct it, or delete it and run "
            "'hillgate accept' again."
        ) from None
    return AcceptanceFile(path.name, _key(content), content)


def _check(content: Acceptance) -> None:
    if not content.reason.strip():
        raise ValueError("its reason is empty")
    if not (content.accepts or content.all):
        raise ValueError("it has neither 'accepts' nor 'all'")
    if any(c.kind == "failure" and not (c.case and c.checks and c.value) for c in content.accepts):
        raise ValueError("a failure needs its case, checks and value")
    scores = content.all.scores.values() if content.all else ()
    if not all(math.isfinite(score.change + score.margin) for score in scores):
        raise ValueError("a score's change and margin must be numbers")


def _key(content: Acceptance) -> str:
    encoded = msgspec.json.encode(replace(content, reason=""), order="sorted")
    return hashlib.sha256(encoded).hexdigest()[:10]


def file_name(content: Acceptance) -> str:
    """No two changes get the same one, so that pull requests never conflict."""
    subject = next((c.case or c.kind for c in content.accepts if not content.all), "all")
    words = re.findall(r"[a-z0-9]+", f"{content.run[:10]} {subject.lower()[:30]}")
    return f"{'-'.join(words)}-{_key(content)}.yaml"


def file_text(content: Acceptance) -> str:
    import yaml  # PyYAML is slow to import.

    fields = msgspec.json.decode(msgspec.json.encode(content))
    return _HEADER + yaml.safe_dump(
        fields, default_flow_style=None, sort_keys=False, allow_unicode=True, width=100
    )
