"""Acceptances: what one says in its file, and what became of them in a run."""

from typing import Literal

import msgspec

from hillgate.results.model import Record

ConcernKind = Literal[
    "failure",
    "suite-drop",
    "checks-edited",
    "critical-edited",
    "judge-changed",
    "not-comparable",
    "nothing-compared",
    "metric-removed",
    "case-removed",
    "case-not-run",
    "case-skipped",
    "review-check",
    "looser-gate",
    "no-agent",
    "known-failure",
    "difference",
]


class Concern(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A regression or review finding, as an acceptance names it. It holds none of an answer."""

    kind: ConcernKind
    case: str = ""
    # The checks that may fail.
    checks: tuple[str, ...] = ()
    # What is new: a setting's value, or a hash of the case or the judge.
    value: str = ""


class MeanChange(Record, forbid_unknown_fields=True):
    """How far a metric's mean was from the base's, give or take a 95% margin."""

    change: float
    margin: float


class Level(Record, forbid_unknown_fields=True):
    """How the whole suite did in an accepted run."""

    # The cases that did not pass.
    missed: tuple[str, ...]
    scores: dict[str, MeanChange] = {}
    # By case, the checks that it missed and the scores that collapsed. None if not recorded.
    checks: dict[str, tuple[str, ...]] | None = None


class Acceptance(Record, forbid_unknown_fields=True):
    """The content of a file."""

    reason: str
    # When the run began, which tells this from an earlier acceptance of the same thing.
    run: str
    accepts: tuple[Concern, ...] = ()
    all: Level | None = None


class AcceptanceFile(Record):
    name: str
    # A hash of all but the reason, so that a renamed or reworded copy is known for what it is.
    key: str
    content: Acceptance
    spent: bool = False
    # What it covered in this run.
    used: tuple[Concern, ...] = ()


class Seen(Record):
    """A file that a run has seen, which is spent for any run that is compared with that one."""

    name: str
    key: str
    # The cases that it covers and that have not been measured since. It is not spent for those.
    waiting: tuple[str, ...] = ()
