"""Writing files so that no reader ever sees half of one."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from hillgate.errors import HillgateError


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


def unwritable(path: Path, error: OSError) -> HillgateError:
    return HillgateError(
        f"Cannot write {path}: {error.strerror}. Free some space, or choose a path you can write."
    )
