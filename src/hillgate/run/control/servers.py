"""What `setup` left running, which both sides could be talking to."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from hillgate.system.processes import keeper
from hillgate.system.processes.installer import Installer

# What these start is no process of ours, so it cannot be seen.
_STARTS_A_SERVICE = re.compile(
    r"\b(docker|podman|docker-compose|systemctl|service|brew)\b.*\b(run|up|start|restart)\b"
)
_LISTENING = "0A"


def could_be_shared(setup: str, installer: Installer, own_port: int | None) -> bool:
    """`own_port` is the pull request's agent's, where the control has a server of its own."""
    pids = list(_descendants(installer.processes.keeper_pid))
    left_running = pids or any(keeper.group_lives(started.pid) for started in installer.started)
    return bool(_STARTS_A_SERVICE.search(setup) or (left_running and _ports(pids) != {own_port}))


def _descendants(pid: int | None) -> Iterator[int]:
    for child in keeper.children_of(pid) if pid else ():
        yield child
        yield from _descendants(child)


def _ports(pids: list[int]) -> set[int]:
    """The TCP ports on which these processes listen, as far as /proc tells."""
    sockets, ports = set(), set()
    for descriptor in (path for pid in pids for path in Path(f"/proc/{pid}/fd").glob("*")):
        with contextlib.suppress(OSError):
            sockets.add(os.readlink(descriptor))  # noqa: PTH115
    for table in Path("/proc/net").glob("tcp*"):
        for row in map(str.split, table.read_text().splitlines()[1:]):
            if row[3] == _LISTENING and f"socket:[{row[9]}]" in sockets:
                ports.add(int(row[1].rpartition(":")[2], 16))
    return ports
