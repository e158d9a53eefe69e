"""Listing, hashing and copying a folder, and finding what has changed in the copy."""

import contextlib
import filecmp
import hashlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from hillgate.system.files import real_path
from hillgate.system.limits import MIB

# Tools leave these behind, so they differ between two checkouts of one commit.
_CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"}
_GIT = ".git"
# Every copied file has this date, 2020-01-01, so that a listing is the same in every try.
_DATE_NS = 1_577_836_800 * 10**9


class Listing(Struct):
    """A folder's contents, by their paths inside it. A parent comes before its children."""

    root: Path
    folders: list[str] = []
    # Whether each is executable, which is all of its mode that git keeps.
    files: dict[str, bool] = {}
    # Each target is relative, so that it leads into the copy.
    links: dict[str, str] = {}

    def digest(self) -> bytes:
        """Git's own files are left out, since reading a repository can rewrite them."""
        hashed = hashlib.sha256(ascii(sorted(self.links.items())).encode())
        for name in sorted(filter(_is_outside_git, self.files)):
            hashed.update(ascii((name, self.files[name])).encode())
            hashed.update(hashlib.sha256((self.root / name).read_bytes()).digest())
        return hashed.digest()

    def copy_to(self, copy: Path) -> None:
        for name in ("", *self.folders):
            (copy / name).mkdir()
        for name, is_executable in self.files.items():
            _copy_file(f"{self.root}/{name}", f"{copy}/{name}", 0o777 if is_executable else 0o666)
        for name, target in self.links.items():
            (copy / name).symlink_to(target)

    def changes_in(self, copy: Path, since_ns: int) -> dict[str, str]:
        """How each path differs in a copy that was finished at `since_ns`, by the disk's clock."""
        changes = dict.fromkeys([*self.files, *self.links], "removed")
        for name, entry in _entries(copy, strict=False):
            if entry.is_dir(follow_symlinks=False):
                continue
            if changes.pop(name, None) is None:
                changes[name] = "added"
            elif not self._is_unchanged(name, entry, since_ns):
                changes[name] = "changed"
        return {name: changes[name] for name in sorted(filter(_is_outside_git, changes))}

    def _is_unchanged(self, name: str, entry: os.DirEntry[str], since_ns: int) -> bool:
        with contextlib.suppress(OSError):
            if name in self.links:
                return Path(entry).readlink() == Path(self.links[name])
            found = entry.stat(follow_symlinks=False)
            if stat.S_ISREG(found.st_mode) and _is_executable(found) == self.files[name]:
                is_untouched = found.st_mtime_ns == _DATE_NS and found.st_ctime_ns < since_ns
                return is_untouched or filecmp.cmp(entry, self.root / name, shallow=False)
        return False


def list_folder(folder: Path) -> Listing:
    """Raises OSError, or ValueError with the cause and the cure."""
    listing = Listing(real_path(folder))
    for name, entry in _entries(listing.root, strict=True):
        if entry.is_symlink():
            path = Path(entry)
            if not (target := real_path(path)).is_relative_to(listing.root):
                raise ValueError(
                    f"the link {name} leads out of the folder, so an agent could change what it "
                    "leads to. Put a copy of that in its place."
                )
            listing.links[name] = os.path.relpath(target, path.parent)
        elif entry.is_dir():
            listing.folders.append(name)
        elif not entry.is_file():
            raise ValueError(f"{name} is a pipe, a socket or a device. Remove it.")
        # In a submodule or a worktree, this file would lead git to the source's repository.
        elif entry.name != _GIT:
            listing.files[name] = _is_executable(entry.stat())
    return listing


def _entries(root: Path, *, strict: bool) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Follows no link. Unless `strict`, a folder that cannot be read counts as empty."""
    waiting = [""]
    while waiting:
        parent = waiting.pop()
        with contextlib.suppress(*() if strict else [OSError]), os.scandir(root / parent) as found:
            for entry in found:
                if entry.name not in _CACHES:
                    yield parent + entry.name, entry
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(f"{parent}{entry.name}/")


def _is_outside_git(name: str) -> bool:
    return _GIT not in name or _GIT not in name.split("/")


def _is_executable(found: os.stat_result) -> bool:
    return bool(found.st_mode & stat.S_IXUSR)


def _copy_file(source: str, target: str, mode: int) -> None:
    """shutil takes several times as long for a small file."""
    reader = os.open(source, os.O_RDONLY)
    try:
        writer = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        try:
            while data := os.read(reader, MIB // 16):
                while data:
                    data = data[os.write(writer, data) :]
            os.utime(writer, ns=(_DATE_NS, _DATE_NS))
        finally:
            os.close(writer)
    finally:
        os.close(reader)
