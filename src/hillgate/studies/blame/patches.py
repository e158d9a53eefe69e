"""The patch that undoes some hunks on the author's branch, in git's format."""

import base64
import difflib
import hashlib
import os
import string
import zlib
from collections.abc import Collection, Iterator

from hillgate.studies.blame.hunks import ChangedFile, Hunk, lines_of, undone

# In a binary patch, a line starts with the letter for how many bytes it holds.
_LENGTHS = string.ascii_uppercase + string.ascii_lowercase


def patch_of(file: ChangedFile, hunks: Collection[Hunk]) -> str:
    path, content = undone(file, hunks, own=True)
    old, new = _quoted(f"a/{file.path}"), _quoted(f"b/{path}")
    mode = "100755" if file.is_executable else "100644"
    lines = [f"diff --git {old} {new}\n"]
    if file.own is None:
        old, lines = "/dev/null", [*lines, f"new file mode {mode}\n"]
    elif content is None:
        new, lines = "/dev/null", [*lines, f"deleted file mode {mode}\n"]
    elif path != file.path:
        lines += f"rename from {_quoted(file.path)}\n", f"rename to {_quoted(path)}\n"
    if file.is_text:
        lines.append(unified_diff(file.own, content, old, new))
    elif content != file.own:
        lines += _binary(file.own, content)
    return "".join(lines)


def unified_diff(before: bytes | None, after: bytes | None, old_name: str, new_name: str) -> str:
    old, new = ([line.decode() for line in lines_of(side)] for side in (before, after))
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in difflib.unified_diff(old, new, old_name, new_name)
    )


def _quoted(path: str) -> str:
    plain = os.fsencode(path)
    spelt = "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03o}" for b in plain)
    return path if spelt == path and " " not in path else f'"{spelt}"'


def _binary(before: bytes | None, after: bytes | None) -> Iterator[str]:
    yield f"index {_blob_id(before)}..{_blob_id(after)}\n"
    yield f"GIT binary patch\nliteral {len(after or b'')}\n"
    packed = zlib.compress(after or b"")
    for start in range(0, len(packed), len(_LENGTHS)):
        part = packed[start : start + len(_LENGTHS)]
        yield f"{_LENGTHS[len(part) - 1]}{base64.b85encode(part, pad=True).decode()}\n"
    yield "\n"


def _blob_id(content: bytes | None) -> str:
    if content is None:
        return "0" * 40
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
