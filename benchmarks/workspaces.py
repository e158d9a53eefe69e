"""What a workspace of 1,000 files costs a try, beside `cp -r`."""

import os
import random
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measuring import Costs, Target
from hillgate.agents.workspaces import Copy
from hillgate.system.folders import list_folder

ROUNDS = 21


def run(folder: Path) -> tuple[Costs, list[Target]]:
    dice, source, taken = random.Random(0), folder / "source", defaultdict(list)
    for n in range(1000):
        (parent := source / f"package{n % 10}/part{n % 50}").mkdir(parents=True, exist_ok=True)
        (parent / f"file{n}.py").write_bytes(dice.randbytes(dice.randrange(8192)))
    os.sync()
    # A run lists the folder once, however many tries it makes.
    listing = list_folder(source)

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        taken[name].append(time.perf_counter() - started)

    for _ in range(ROUNDS):
        with timed("cp and rm"):
            with timed("cp"):
                subprocess.run(["cp", "-r", source, folder / "copy"], check=True)
            subprocess.run(["rm", "-r", folder / "copy"], check=True)
        with timed("whole"):
            with timed("copy"):
                copy = Copy(listing, folder)
            with copy:
                copy.changed_files()
    seconds = {name: statistics.median(times) for name, times in taken.items()}
    return {}, [
        Target("Time: Copying a workspace / cp -r", seconds["copy"] / seconds["cp"], 1.5),
        Target(
            "Time: Copying, comparing and removing it / cp -r and rm -r",
            seconds["whole"] / seconds["cp and rm"],
            1.5,
        ),
    ]
