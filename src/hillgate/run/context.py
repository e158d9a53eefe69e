"""What a job is given by its caller, and what it hands back."""

import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from msgspec import Struct, field

from hillgate.results import SCORED_BY, Role, Run
from hillgate.results.migration import upgraded
from hillgate.system.private import Private
from hillgate.system.redaction import Redactor

# Called with the stage's name, and how many of how many steps are done.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """Shows no progress."""


class Context(Private, Struct, frozen=True):
    # What the agent and custom metrics get.
    environ: Mapping[str, str]
    redactor: Redactor
    role: Role = "local"
    commit: str | None = None
    branch: str | None = None
    progress: Progress = silent
    stop: threading.Event = field(default_factory=threading.Event)
    # False if the job is known to get the repository's secrets.
    may_be_fork: bool = True
    # The Action's run for a push, which is the only base run that may replay.
    is_push: bool = False


class Baseline(Struct):
    run: Run | None = None
    # How the run was chosen, or why there is none.
    note: str = ""
    missing: str | None = None
    # A drift run is held against the accepted run, but continues the newest one's history.
    newest: Run | None = None
    # There may be a baseline that could not be read, so the run cannot pass.
    lookup_failed: bool = False
    # The flags that give `hillgate run` this same base.
    flags: tuple[str, ...] = ()
    # There is none, and the change edits the cases or the config, which only a baseline can judge.
    edits_unseen: bool = False

    def __post_init__(self) -> None:
        self.run, self.newest = (run and upgraded(run) for run in (self.run, self.newest))
        # Against such a run every case would be new, and so none could fail the gate.
        if self.run and not (self.run.has_history or SCORED_BY in self.run.judge):
            self.run, self.missing = None, "The stored run measured no case, so it cannot serve."


class Outcome(Struct, frozen=True):
    run: Run
    # Errored cases' redacted stderr by id, for the console and the local report only.
    stderr: Mapping[str, str] = {}


@contextmanager
def stop_on_signals(stop: threading.Event) -> Iterator[None]:
    """Turns a request to end into `stop`, so that the job can still write what it has."""
    watched = [signal.SIGINT, signal.SIGTERM]
    # Under nohup, a hang-up is meant to be ignored.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        watched.append(signal.SIGHUP)
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in watched}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
