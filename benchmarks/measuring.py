"""Runs a command, and says what it cost."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
CACHE = Path(os.environ["HILLGATE_TEST_CACHE"])
HILLGATE = CACHE / "hillgate/bin/hillgate"

_QUIET = {"LOGFIRE_SEND_TO_LOGFIRE": "false", "LANGSMITH_TRACING": "false", "DO_NOT_TRACK": "1"}
# A child's peak memory starts at its parent's, so a small process does the starting.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
silenced = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=silenced)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float


class Target(NamedTuple):
    name: str
    measured: float
    most: float


Costs = dict[str, Cost]


def measure(command: list[object], folder: Path, variables: Mapping[str, str] = {}) -> Cost:
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    environ = {**os.environ, **_QUIET, **variables}
    done = subprocess.run(launcher, cwd=folder, env=environ, stdout=subprocess.PIPE, check=True)
    return Cost(*map(float, done.stdout.split()))


def time_ratio(costs: Costs, first: str, second: str, most: float) -> Target:
    return Target(f"Time: {first} / {second}", costs[first].seconds / costs[second].seconds, most)


def memory(costs: Costs, name: str, most: float) -> Target:
    return Target(f"Memory: {name}, in MB", costs[name].megabytes, most)
