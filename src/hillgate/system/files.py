"""Writing files so that no reader ever sees half of one, and no two runs share one."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from hillgate.system.errors import HillgateError


def real_path(path: Path) -> Path:
    """Unlike Path.resolve, it raises no error for a loop of links."""
    return Path(os.path.realpath(path))


def write_atomically(path: Path, content: str | bytes | Iterable[bytes]) -> None:
    if isinstance(content, str):
        content = content.encode(errors="replace")
    chunks = [content] if isinstance(content, bytes) else content
    # Renaming onto a link or a device, such as /dev/stdout, would replace that itself.
    in_place = path.is_symlink() or path.is_char_device() or path.is_fifo()
    draft = path if in_place else path.parent / f".{path.name}.{os.getpid()}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.writelines(chunks)
        if not in_place:
            draft.replace(path)
    except OSError as error:
        raise unwritable(path, error) from None
    finally:
        if not in_place:
            with contextlib.suppress(OSError):
                draft.unlink()


@contextlib.contextmanager
def locked(folder: Path, name: str, cure: str) -> Iterator[None]:
    """Refuses a second holder of `name`. The system lifts the lock however its holder ends."""
    from filelock import FileLock, Timeout

    path = folder / f".{name}.lock"
    with contextlib.ExitStack() as stack:
        # A place without locks, such as /dev or some network drives, may still take the output.
        with contextlib.suppress(OSError):
            try:
                stack.enter_context(FileLock(path, blocking=False, fallback_to_soft=False))
            except Timeout:
                message = f"Another run is writing {folder / name}. Wait for it, or {cure}."
                raise HillgateError(message) from None
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                path.unlink()


def unwritable(path: Path, error: OSError) -> HillgateError:
    return HillgateError(
        f"Cannot write {path}: {error.strerror}. Free some space, or choose a path you can write."
    )
