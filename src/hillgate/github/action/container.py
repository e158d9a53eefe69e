"""What a container needs from a program that runs as root and as process 1."""

import contextlib
import os
import signal
from collections.abc import Iterable
from pathlib import Path


def fork_under_init() -> None:
    """Forks, and returns only in the child. The parent passes on signals and reaps orphans."""
    child = os.fork()
    if not child:
        return
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: os.kill(child, received))
    while True:
        pid, status = os.wait()
        if pid == child:
            code = os.waitstatus_to_exitcode(status)
            os._exit(code if code >= 0 else 128 - code)


def restore_owners(folders: Iterable[Path], since: float) -> None:
    """Gives what root made in each folder to the folder's owner, who must be able to delete it."""
    for folder in filter(Path.is_dir, folders):
        owner = folder.stat()
        if owner.st_uid == 0:
            continue
        for parent, subfolders, files in os.walk(folder):
            for name in (*subfolders, *files):
                path = Path(parent, name)
                with contextlib.suppress(OSError):
                    found = path.lstat()
                    if found.st_uid == 0 and found.st_ctime >= since:
                        os.lchown(path, owner.st_uid, owner.st_gid)
