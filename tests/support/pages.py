"""Runs the commands of a page of the manual, and holds their output to what the page shows."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
END_OF_STEP = "--- end of step ---"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def follow(name, folder):
    """Runs each `sh` block in a stand-in for a clone. Returns the output that is shown."""
    page = (ROOT / "docs" / name).read_text().replace("8765", str(free_port()))
    steps = re.findall(r"```sh\n(.*?)```(?:\s*```text\n(.*?)```)?", page, re.DOTALL)
    script = f"echo {END_OF_STEP}\n".join(commands for commands, _ in steps)
    script = script.replace("# exits 1", "&& exit 9 || test $? = 1")
    clone, log = folder / "hillgate", folder / "log"
    clone.mkdir()
    (clone / "examples").symlink_to(ROOT / "examples")
    (folder / ".gitconfig").write_text("[user]\nname = Reader\nemail = reader@example.test\n")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with log.open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-ec", script],
            cwd=clone,
            env={"PATH": path, "HOME": str(folder)},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        assert shell.wait(timeout=300) == 0, log.read_text()
    finally:
        # A failed step would leave the scripted model running.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    for (_, shown), printed in zip(steps, log.read_text().split(END_OF_STEP), strict=True):
        for line in set(shown.splitlines()) - {"…", ""}:
            assert line in printed.splitlines(), printed
    return "".join(shown for _, shown in steps)
