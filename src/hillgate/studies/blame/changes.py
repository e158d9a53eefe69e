"""Which files a change touched, from the base's tree and the checkout."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from hillgate.studies.blame.hunks import ChangedFile, lines_of
from hillgate.system import globs
from hillgate.system.checkout import ask_git
from hillgate.system.files import real_path

# As for git, a file that keeps this share of a deleted one's lines is that file, moved.
_ALIKE = 0.5
_NEVER_SOURCE = ("**/.*", "**/.*/", "**/__pycache__/", "**/node_modules/")


def committed_names(checkout: Path, base: Path, branch: Path | None) -> set[str]:
    """The files under version control on either side. `branch` is a clean copy of the author's."""
    if branch:
        own = set(_names_in(branch))
    else:
        own = set(filter(None, ask_git("-C", str(checkout), "ls-files", "-z").split("\0")))
    # The base may be a folder in which somebody has worked.
    return own | {name for name in _names_in(base) if name in own or not _is_ignored(name, base)}


def changed_files(
    names: Collection[str], checkout: Path, base: Path, branch: Path | None
) -> list[ChangedFile]:
    files = []
    for name in sorted(names):
        paths = base / name, checkout / name, (branch or checkout) / name
        if any(real_path(path) != path for path in paths):
            continue
        if (before := _read(paths[0])) != (tested := _read(paths[1])):
            is_executable = os.access(paths[0 if tested is None else 1], os.X_OK)
            files.append(ChangedFile(name, name, before, tested, _read(paths[2]), is_executable))
    return _with_moves(files)


def _with_moves(files: list[ChangedFile]) -> list[ChangedFile]:
    """Joins a deleted file with the added one that is most like it."""
    gone = {f: set(lines_of(f.base)) for f in files if f.base and f.tested is f.own is None}
    moved: dict[ChangedFile, ChangedFile] = {}
    for added in (f for f in files if f.base is None and f.tested and f.own):
        lines = set(lines_of(added.tested))
        shares = {f: len(lines & old) / max(len(lines), len(old)) for f, old in gone.items()}
        if shares and shares[source := max(shares, key=shares.__getitem__)] >= _ALIKE:
            moved[added] = source
            del gone[source]
    return [
        replace(f, base_path=moved[f].path, base=moved[f].base) if f in moved else f
        for f in files
        if f not in moved.values()
    ]


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _names_in(top: Path) -> Iterator[str]:
    for folder, _, files in os.walk(top):
        yield from (Path(folder, name).relative_to(top).as_posix() for name in files)


def _is_ignored(name: str, top: Path) -> bool:
    path = PurePosixPath(name)
    return globs.matches(name, _NEVER_SOURCE) or any(
        globs.matches(str(path.relative_to(folder)), list(_ignored_in(top / folder)))
        for folder in path.parents
    )


def _ignored_in(folder: Path) -> Iterator[str]:
    """Its .gitignore as globs. Exceptions are left out, since ignoring too much is safe."""
    for line in (_read(folder / ".gitignore") or b"").decode("utf-8-sig", "replace").splitlines():
        if (pattern := line.strip().rstrip("/")) and pattern[0] not in "#!":
            anchored = pattern if "/" in pattern else f"**/{pattern}"
            yield from (anchored, f"{anchored}/")
