"""The pull request's tree with some hunks undone, in a temporary folder."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hillgate.agents.base import Launch
from hillgate.results import Control
from hillgate.run.control.base_code import BaseCode
from hillgate.run.control.preparation import BaseAgent
from hillgate.run.fresh_state import relocated
from hillgate.run.variants import Prepared
from hillgate.studies.blame.hunks import ChangedFile, Hunk, undone
from hillgate.system.relocation import Relocation
from hillgate.system.resources import Resources
from hillgate.system.snapshots import Snapshot

# Through links to these, Python would reuse another tree's bytecode, and git the user's repository.
_NEVER_LINKED = ("__pycache__", ".git")


class CheckoutCopy(Struct, frozen=True):
    """It runs on the packages and generated files that the pull request's agent has."""

    snapshot: Snapshot
    # The files under version control.
    names: Collection[str]
    launch: Launch
    hunks: Collection[Hunk]
    source: str = "the pull request"

    @contextmanager
    def prepare(self, resources: Resources) -> Iterator[Prepared]:
        with tempfile.TemporaryDirectory(prefix="hillgate-", ignore_cleanup_errors=True) as scratch:
            checkout, tree = self.snapshot.root, Path(scratch, "tree").resolve()
            self.snapshot.lay_out(tree)
            _own_folder(tree.parent, Path(tree.name))
            # A snapshot links to what is large, and a linked program would import the checkout's.
            for name in self.names:
                if (checkout / name).is_file() or (checkout / name).is_symlink():
                    _own_folder(tree, Path(name).parent)
                    if (tree / name).is_symlink():
                        (tree / name).unlink()
                        shutil.copy(checkout / name, tree / name, follow_symlinks=False)
            for folder, _, _ in os.walk(tree):
                for link in filter(Path.is_symlink, (Path(folder, n) for n in _NEVER_LINKED)):
                    link.unlink()
            _write({hunk.file for hunk in self.hunks}, self.hunks, tree)
            launch = relocated(self.launch, Relocation(checkout, tree))
            yield Prepared(launch, Control(self.source))


def set_up_anew(
    control: BaseAgent, base: Path, files: Sequence[ChangedFile], hunks: Collection[Hunk]
) -> BaseAgent:
    """A clean tree that installs its own dependencies, as the control does."""

    def fetch(tree: Path) -> None:
        shutil.copytree(base, tree, symlinks=True)
        _write(files, hunks, tree)

    return replace(control, code=BaseCode("the pull request", fetch))


def _write(files: Collection[ChangedFile], hunks: Collection[Hunk], tree: Path) -> None:
    for name in {name for file in files for name in (file.path, file.base_path)}:
        _own_folder(tree, Path(name).parent)
        (tree / name).unlink(missing_ok=True)
    for file in files:
        name, content = undone(file, hunks)
        if content is not None:
            (tree / name).write_bytes(content)
            (tree / name).chmod(0o755 if file.is_executable else 0o644)


def _own_folder(tree: Path, folder: Path) -> None:
    """Replaces each link on the way by a folder of links, so that nothing is written through it."""
    for part in folder.parts:
        if (tree := tree / part).is_symlink():
            entries = list(tree.resolve().iterdir())
            tree.unlink()
            tree.mkdir()
            for entry in entries:
                (tree / entry.name).symlink_to(entry)
        tree.mkdir(exist_ok=True)
