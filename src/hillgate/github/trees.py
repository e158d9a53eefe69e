"""A commit's files in a folder, from GitHub's archive of it. This needs no git."""

import shutil
import tarfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from hillgate.github.calls import GitHubError
from hillgate.github.rest import Rest
from hillgate.system import limits
from hillgate.system.files import real_path

TREE_BYTES = 2048 * limits.MIB
TREE_ENTRIES = 500_000


def download_tree(rest: Rest, commit: str, folder: Path) -> None:
    """`folder` must be new or empty. Submodules and export-ignore files are not in an archive."""
    with rest.tarball(commit) as archive:
        extract(archive, folder)


def extract(archive: IO[bytes], folder: Path) -> None:
    """Keeps files, folders, the executable bit, and the links that stay inside `folder`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tarfile.open(fileobj=archive, mode="r:gz") as opened:
            links = _write_files(opened, folder)
        _make_links(links, folder.resolve())
    except (tarfile.TarError, zlib.error, EOFError, ValueError):
        raise GitHubError("the commit's archive is not a readable tar file") from None
    except OSError as error:
        cause = error.strerror or error
        raise GitHubError(f"the commit's archive could not be unpacked ({cause})") from None


def _write_files(archive: tarfile.TarFile, folder: Path) -> dict[Path, str]:
    """Returns the links. They are made last, so that nothing is written through one."""
    links, size = {}, 0
    for count, member in enumerate(archive, start=1):
        size += member.size
        if size > TREE_BYTES or count > TREE_ENTRIES:
            raise GitHubError(
                f"the commit is over the limit of {TREE_BYTES // limits.MIB:,} MiB "
                f"or {TREE_ENTRIES:,} files"
            )
        path = _place(member.name, folder)
        (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
        if member.issym():
            links[path] = member.linkname
        elif member.isfile() and (content := archive.extractfile(member)):
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
            path.chmod(0o755 if member.mode & 0o100 else 0o644)
    return links


def _place(name: str, folder: Path) -> Path:
    """GitHub puts everything in one folder, named for the repository and the commit."""
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts:
        raise GitHubError("the commit's archive has a path that leads out of its folder")
    return folder.joinpath(*path.parts[1:])


def _make_links(links: dict[Path, str], folder: Path) -> None:
    for path, target in links.items():
        path.symlink_to(target)
    # Where a link leads can depend on the others, so all are made before any is judged.
    leaving = [path for path in links if not real_path(path).is_relative_to(folder)]
    for path in leaving:
        path.unlink()
