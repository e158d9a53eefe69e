"""Starts an agent anew, without the files that this run's earlier tries left behind."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from hillgate.agents import open_agent
from hillgate.agents.base import Agent, Launch
from hillgate.system.relocation import Relocation
from hillgate.system.snapshots import Snapshot


class FreshState:
    """Make it before the agent's first try."""

    def __init__(self, launch: Launch, skipped: Collection[Path] = ()) -> None:
        self._launch = launch
        self._folder = Snapshot((launch.cwd or Path()).resolve(), skipped)
        home = launch.environ.get("HOME")
        # A home folder holds credentials, so its files are linked and never copied.
        self._home = Snapshot(Path(home), read=False) if home else None

    @contextmanager
    def agent(self) -> Iterator[Agent]:
        with tempfile.TemporaryDirectory(prefix="hillgate-", ignore_cleanup_errors=True) as name:
            tree, home, scratch = (Path(name, part).resolve() for part in ("tree", "home", "tmp"))
            self._folder.lay_out(tree)
            scratch.mkdir()
            launch = relocated(self._launch, Relocation(self._folder.root, tree))
            environ = {**launch.environ, "TMPDIR": str(scratch)}
            if self._home:
                self._home.lay_out(home)
                environ["HOME"] = str(home)
            agent = open_agent(launch.options, environ, launch.resources, cwd=launch.cwd)
            assert agent, "only an agent that hillgate starts has a fresh state"
            with closing(agent):
                yield agent


def relocated(launch: Launch, moved: Relocation) -> Launch:
    """The same agent, started in a copy of its folder."""
    options = replace(
        launch.options,
        command=tuple(map(moved.text, launch.options.command)),
        agent_function=launch.options.agent_function and moved.text(launch.options.agent_function),
    )
    cwd = moved.tree / (launch.cwd or Path()).resolve().relative_to(moved.checkout)
    # `uv run` would point the user's own environment at the copy.
    environ = {**moved.variables(launch.environ), "UV_NO_SYNC": "1"}
    return replace(launch, options=options, environ=environ, cwd=cwd)
