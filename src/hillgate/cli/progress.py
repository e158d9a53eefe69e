"""A progress bar for a person at a terminal. Logs get none."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hillgate.run.context import Progress, silent
from hillgate.system.text import log_safe

_LAYOUT = "{bar:24} {n:,}/{total:,} {desc} [{elapsed}<{remaining}]"


def say(line: str) -> None:
    """At a terminal, the line goes above the bar."""
    from tqdm import tqdm

    tqdm.write(log_safe(line), file=sys.stderr)


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty() or os.environ.get("CI") or os.environ.get("TERM") == "dumb":
        yield silent
        return
    from tqdm import tqdm

    # tqdm would draw nothing on a terminal that reports no size, as some containers' do.
    columns, rows = (size or 80 for size in shutil.get_terminal_size())
    style: dict[str, Any] = {"bar_format": _LAYOUT, "ncols": columns - 1, "nrows": rows}
    with tqdm(desc="Starting", total=1, leave=False, miniters=0, **style) as bar:

        def draw(stage: str, done: int, total: int) -> None:
            if (stage, total or 1) != (bar.desc, bar.total):
                bar.desc = stage
                bar.reset(total or 1)
            bar.update(done - bar.n)

        yield draw
