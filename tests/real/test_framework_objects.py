"""Real frameworks' own objects as agents, where they can reach nothing but loopback."""

import subprocess
import sys
from pathlib import Path

from tests.support.programs import LOOPBACK_ONLY

STORIES = Path(__file__).with_name("objects") / "stories.py"


def test_each_frameworks_objects():
    command = [*LOOPBACK_ONLY, sys.executable, "-m", "pytest", "-q", STORIES]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
