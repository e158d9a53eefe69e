"""A change as hunks without context, any of which can be undone. Nothing here does I/O."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal

from msgspec import Struct

from hillgate.system.limits import MIB
from hillgate.system.private import Private

# Comparing longer files line by line would take minutes.
_MOST_TEXT_BYTES = MIB
_LOCK_FILE = re.compile(r".*[.-]lock(\.(json|yaml|toml))?|npm-shrinkwrap\.json|go\.sum")
_MANIFEST = re.compile(
    r"(.*requirements.*|constraints.*)\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|Pipfile"
    r"|environment\.ya?ml|package\.json|go\.mod|Cargo\.toml|Gemfile|pom\.xml|build\.gradle(\.kts)?"
)


class ChangedFile(Private, Struct, frozen=True, eq=False, dict=True):
    """Paths start at the top of the repository. None is for a side that lacks the file."""

    path: str
    # It differs from `path` if the file was moved.
    base_path: str
    base: bytes | None
    # As it was evaluated, and as the author's branch has it. A test merge makes them differ.
    tested: bytes | None
    own: bytes | None
    is_executable: bool = False

    @property
    def lists_dependencies(self) -> bool:
        path = PurePosixPath(self.path)
        is_named = _LOCK_FILE.fullmatch(path.name) or _MANIFEST.fullmatch(path.name)
        return bool(is_named) or (path.parent.name == "requirements" and path.suffix == ".txt")

    @cached_property
    def is_text(self) -> bool:
        return all(map(_is_text, (self.base, self.tested, self.own)))


class Hunk(Struct, frozen=True, eq=False):
    file: ChangedFile
    # `whole` is all of a file's content, and `move` is only its path.
    kind: Literal["lines", "whole", "move"]
    before: Sequence[bytes] = ()
    after: Sequence[bytes] = ()
    # How many lines come before `after`, in the tested file and in the author's.
    tested_at: int = 0
    own_at: int = 0


def lines_of(content: bytes | None) -> list[bytes]:
    """As git splits them: only at a line feed, which each line keeps."""
    return io.BytesIO(content or b"").readlines()


def hunks_of(file: ChangedFile) -> Iterator[Hunk]:
    """What the author's branch does not have was generated, and is no hunk."""
    if file.path != file.base_path:
        yield Hunk(file, "move")
    if file.base == file.tested:
        return
    is_locked = _LOCK_FILE.fullmatch(PurePosixPath(file.path).name)
    if file.is_text and not is_locked and None not in (file.base, file.tested, file.own):
        yield from _line_hunks(file)
    elif file.tested == file.own:
        before, after = (lines_of(s) if file.is_text else [] for s in (file.base, file.tested))
        yield Hunk(file, "whole", before, after)


def undone(
    file: ChangedFile, hunks: Collection[Hunk], *, own: bool = False
) -> tuple[str, bytes | None]:
    """The path and content of the tested file, or the author's, without these hunks."""
    kinds = {hunk.kind for hunk in hunks if hunk.file is file}
    path = file.base_path if "move" in kinds else file.path
    if "whole" in kinds:
        return path, file.base
    content = file.own if own else file.tested
    if "lines" not in kinds:
        return path, content
    lines = lines_of(content)
    edits = (hunk for hunk in hunks if hunk.file is file and hunk.kind == "lines")
    for hunk in sorted(edits, key=lambda hunk: -hunk.tested_at):
        start = hunk.own_at if own else hunk.tested_at
        lines[start : start + len(hunk.after)] = hunk.before
    return path, b"".join(lines)


def _line_hunks(file: ChangedFile) -> Iterator[Hunk]:
    base, tested, own = map(lines_of, (file.base, file.tested, file.own))
    shared = SequenceMatcher(None, tested, own).get_matching_blocks()
    for tag, base_start, base_end, start, end in SequenceMatcher(None, base, tested).get_opcodes():
        found = (b.b + start - b.a for b in shared if b.a <= start and end <= b.a + b.size)
        own_at = start if tested == own else next(found, None)
        if tag != "equal" and own_at is not None:
            yield Hunk(file, "lines", base[base_start:base_end], tested[start:end], start, own_at)


def _is_text(content: bytes | None) -> bool:
    content = content or b""
    is_utf8 = content.decode(errors="ignore").encode() == content
    return is_utf8 and len(content) <= _MOST_TEXT_BYTES and b"\0" not in content
