"""Runs the tutorial's own commands, and holds their output to what the page shows."""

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


def test_the_tutorial_goes_from_red_to_green(tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text().replace("8765", str(free_port()))
    steps = re.findall(r"```sh\n(.*?)```(?:\s*```text\n(.*?)```)?", page, re.DOTALL)
    script = f"echo {END_OF_STEP}\n".join(commands for commands, _ in steps)
    script, red_checks = re.subn(r"# exits 1", "&& exit 9 || test $? = 1", script)
    assert red_checks == 1
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    log = tmp_path / "log"
    with log.open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-ec", script],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        assert shell.wait(timeout=300) == 0, log.read_text()
    finally:
        # A failed step would leave the stand-in model running.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    for (_, shown), printed in zip(steps, log.read_text().split(END_OF_STEP), strict=True):
        for line in set(shown.splitlines()) - {"…", ""}:
            assert line in printed.splitlines(), printed
    assert steps[-1][1].startswith("Passed")
