"""A try's own copy of its case's folder. Nothing that is compared or stored holds its path."""

import tempfile
from pathlib import Path

import msgspec

from hillgate.results.model import Reply
from hillgate.system.errors import AgentError
from hillgate.system.folders import Listing
from hillgate.system.processes.keeper import remove_tree
from hillgate.system.text import printable

# What stands for a copy's path in replies and recordings.
STAND_IN = "/hillgate-workspace"
# The path of any copy, on any machine.
ANY_PATH = r"(?<![\w./-])[\w./-]*/hillgate-\w{8}/\w{8}/workspace"
_MOST_CHANGES = 50


def variables(workspace: Path | None) -> dict[str, str]:
    return {"HILLGATE_WORKSPACE": str(workspace)} if workspace else {}


def path_in_json(workspace: Path) -> bytes:
    return msgspec.json.encode(str(workspace))[1:-1]


def with_path(document: bytes, workspace: Path | None) -> bytes:
    """JSON, with this copy's path where it has the stand-in."""
    return document.replace(STAND_IN.encode(), path_in_json(workspace)) if workspace else document


def refuse_over_http(workspace: Path | None) -> None:
    if workspace:
        raise AgentError(
            "An agent behind HTTP cannot be handed this case's workspace, which is a folder on "
            "this machine. Run the agent with command or agent-function.",
            retryable=False,
        )


class Copy:
    """Leaving its block removes it. If that never happens, it goes with the scratch folder."""

    def __init__(self, source: Listing, scratch: Path) -> None:
        # Its name is the same in every try, and what an agent puts beside it is removed too.
        self.path = Path(tempfile.mkdtemp(prefix="", dir=scratch), "workspace")
        self._source = source
        source.copy_to(self.path)
        self.path.touch()
        self._finished_ns = self.path.stat().st_ctime_ns

    def __enter__(self) -> "Copy":
        return self

    def __exit__(self, _kind: object, error: object, _traceback: object) -> None:
        remove_tree(str(self.path.parent))
        if isinstance(error, AgentError):
            error.args = (str(error).replace(str(self.path), STAND_IN),)

    def is_there(self) -> bool:
        return self.path.is_dir() and not self.path.is_symlink()

    def changed_files(self) -> tuple[str, ...]:
        if not self.is_there():
            return ("removed the workspace",)
        changes = self._source.changes_in(self.path, self._finished_ns)
        # A virtual environment's thousands of new files must not hide the edits.
        lines = [f"{changes[n]} {n}" for n in sorted(changes, key=lambda n: changes[n] == "added")]
        more = [f"and {len(lines) - _MOST_CHANGES:,} more"] * (len(lines) > _MOST_CHANGES)
        return (*map(printable, lines[:_MOST_CHANGES]), *more)

    def hidden_in(self, reply: Reply) -> Reply:
        hidden = msgspec.json.encode(reply).replace(path_in_json(self.path), STAND_IN.encode())
        return msgspec.json.decode(hidden, type=Reply)
