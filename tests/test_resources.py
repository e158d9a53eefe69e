import os
import time

import pytest

from hillgate.run.settings import load_settings, redactor_for
from hillgate.system.errors import HillgateError
from hillgate.system.resources import Resources


def ends(process, seconds):
    deadline = time.monotonic() + seconds
    while process.pump(deadline):
        pass
    return process.returncode is not None


def test_closing_one_owner_leaves_the_others_processes_alone():
    with Resources({}) as first, Resources({}) as second:
        mine, theirs = (r.processes.start(["cat"], os.environ) for r in (first, second))
        first.close()
        assert ends(mine, 30)
        theirs.send(b"alive", last=True)
        assert ends(theirs, 30)
        assert (theirs.returncode, theirs.stdout) == (0, b"alive")
        mine.close()
        theirs.close()
        with pytest.raises(HillgateError, match="the run has ended"):
            first.processes.start(["cat"], os.environ)


def test_a_process_gets_its_folder_and_environment(tmp_path):
    with Resources({}) as resources:
        argv = ["/bin/sh", "-c", 'echo "$WHO" "$(pwd -P)"']
        finished = resources.processes.start(argv, {"WHO": "me"}, tmp_path).finish(b"", seconds=30)
    assert finished.stdout == f"me {tmp_path.resolve()}\n"


@pytest.mark.parametrize(
    "options",
    [
        {"command": "agent --api-key plum-pudding"},
        {"agent-url": "http://localhost", "agent-header": ["X-Team=TEAM"]},
        {"redact": ["plum-\\w+"]},
    ],
)
def test_the_redactor_knows_the_secrets_in_the_settings(options):
    redactor = redactor_for({"TEAM": "plum-pudding"}, load_settings(options))
    assert redactor.text("a plum-pudding") == "a [REDACTED]"
