"""A folder as it was at one moment, so that it can be laid out again after programs wrote to it."""

import contextlib
import os
import shutil
from collections import deque
from collections.abc import Collection
from itertools import islice
from pathlib import Path

# These bounds keep a snapshot quick. What lies beyond them is linked, and so shared.
_MOST_ENTRIES = 3000
_MOST_BYTES = 32 << 20
_LINKED = {".git", "node_modules", "site-packages", "__pycache__"}
# No program changes these as it runs, so they are copied only when they are needed.
_SOURCES = (".py", ".js", ".mjs", ".cjs", ".ts", ".tsx", ".rb", ".go", ".rs", ".java", ".sh")


class Snapshot:
    def __init__(self, root: Path, skipped: Collection[Path] = (), *, read: bool = True) -> None:
        """With `read` off it notes only which files there are."""
        self.root = root
        # Plain text, because making a Path for every entry would hold up the run's start.
        self._folders: list[str] = []
        self._sources: list[str] = []
        self._links: list[str] = []
        self._contents: dict[str, tuple[bytes, int]] = {}
        self._room = _MOST_BYTES * read
        waiting, entries, left_out = deque([str(root)]), 0, set(map(str, skipped))
        while waiting:
            folder = waiting.popleft()
            listed = _listing(folder) if entries < _MOST_ENTRIES else None
            if listed is None or any(entry.name == "pyvenv.cfg" for entry in listed):
                self._links.append(folder)
                continue
            self._folders.append(folder)
            entries += len(listed)
            for entry in (entry for entry in listed if entry.path not in left_out):
                if entry.is_dir(follow_symlinks=False) and entry.name not in _LINKED:
                    waiting.append(entry.path)
                else:
                    self._note(entry)

    def _note(self, entry: os.DirEntry[str]) -> None:
        with contextlib.suppress(OSError):
            if self._room and entry.is_file(follow_symlinks=False):
                if entry.name.endswith(_SOURCES):
                    return self._sources.append(entry.path)
                if (stat := entry.stat()).st_size < self._room:
                    self._contents[entry.path] = Path(entry).read_bytes(), stat.st_mode
                    self._room -= stat.st_size
                    return None
        return self._links.append(entry.path)

    def lay_out(self, copy: Path) -> None:
        """`copy` must not exist yet."""

        def there(path: str) -> Path:
            return copy / Path(path).relative_to(self.root)

        for path in self._folders:
            there(path).mkdir()
        for path in self._links:
            there(path).symlink_to(path)
        for path in filter(os.path.exists, self._sources):
            shutil.copy(path, there(path))
        for path, (content, mode) in self._contents.items():
            there(path).write_bytes(content)
            there(path).chmod(mode)


def _listing(folder: str) -> list[os.DirEntry[str]] | None:
    """None if it cannot be read, or is too long."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        listed = list(islice(entries, _MOST_ENTRIES))
        return listed if len(listed) < _MOST_ENTRIES else None
    return None
