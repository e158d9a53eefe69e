"""The files that a run leaves behind."""

from hillgate.outputs.folder import (
    Paths,
    clear_outputs,
    last_results,
    lock_outputs,
    output_paths,
    write_outputs,
)

__all__ = [
    "Paths",
    "clear_outputs",
    "last_results",
    "lock_outputs",
    "output_paths",
    "write_outputs",
]
