"""The other files that a promptfoo config refers to."""

import glob
import re
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from hillgate.evals.datasets.drafts import FieldError
from hillgate.evals.grading.scripts import Scripts
from hillgate.system.documents import parse_yaml, read_text
from hillgate.system.documents.json_syntax import parse_json
from hillgate.system.documents.tree import Document
from hillgate.system.errors import HillgateError

_CODE = re.compile(r"\.([cm]?[jt]s|py|rb|sh|go)(:[\w.]+)?$|^(exec|package):")
_MEDIA = re.compile(r"\.(png|jpe?g|gif|webp|bmp|pdf|mp[34]|wav|m4a|ogg|webm)$", re.IGNORECASE)
_DATA_SUFFIXES = (".json", ".jsonl", ".yaml", ".yml")


def is_file_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("file://")


class Folder(Struct):
    """Where paths start, and every file that has been named from there."""

    path: Path
    scripts: Scripts | None
    named: set[Path] = field(default_factory=set)
    # The code that would have made tests, had there been `scripts` to run it.
    not_run: list[str] = []

    def find(self, reference: str, place: str) -> list[Path]:
        name = reference.removeprefix("file://")
        if _CODE.search(name):
            problem = f"{name} is code of a kind, or in a place, that hillgate does not run"
            raise FieldError(place, f"{problem}. Save what it makes in a file, and name that.")
        if _MEDIA.search(name):
            raise FieldError(place, f"{name}: images, audio and files are not supported.")
        if "://" in name:
            raise FieldError(place, f"{name} is never fetched. Download it, and name the file.")
        # A sheet's name may follow.
        name = re.sub(r"(?<=\.xlsx)#.*", "", name)
        matches = glob.glob(name, root_dir=self.path, recursive=True) or [name]  # noqa: PTH207
        paths = [self.path / match for match in sorted(matches)]
        if not (files := [path for path in paths if path.is_file()]):
            raise FieldError(place, f"there is no file {self.path / name}. Check the path.")
        self.named.update(file.resolve() for file in files)
        return files

    def load(self, reference: str, place: str) -> Any:
        """The data of one JSON or YAML file, or the text of any other."""
        path, *others = self.find(reference, place)
        if others:
            raise FieldError(place, f"{reference} matches several files. Name one.")
        try:
            return parse(path).data if path.suffix in _DATA_SUFFIXES else read_text(path).strip()
        except HillgateError as error:
            raise FieldError(place, str(error)) from None


def parse(path: Path) -> Document:
    read = parse_json if path.suffix.startswith(".json") else parse_yaml
    return read(read_text(path), str(path))
