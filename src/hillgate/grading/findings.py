"""What every check is given, and what it gives back."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, cast

import msgspec

from hillgate.errors import CheckError
from hillgate.model import Case, Reply, Route, Turn
from hillgate.resources import Resources

EXPLANATION_NAMES = ("explanation", "reason", "reasoning", "rationale")


class Service:
    """What some checks need for a whole run, such as a model or a process."""

    calls_model = False
    # Whether it waits on a server or a process, so that grading gains from threads.
    waits = True
    # The optional part of hillgate that it needs installed.
    extra: str | None = None

    def __init__(self, resources: Resources) -> None:
        """Starts nothing, because most runs will not use it."""

    @staticmethod
    def is_installed() -> bool:
        return True

    def require(self, user: str) -> None:
        """Raises HillgateError now for what would make `user` fail on every answer."""

    def identity(self) -> dict[str, Any] | None:
        """All that decides its scores, so that runs can tell whether theirs are comparable."""
        return None

    def reads(self, field: str) -> bool:
        """Whether a field of a case's own can change a score."""
        return False

    def close(self) -> None:
        """Only a service with processes has anything to close."""


S = TypeVar("S", bound=Service)


class Exchange(msgspec.Struct, gc=False):
    """One turn and its reply, within their conversation."""

    case: Case
    replies: Sequence[Reply]
    index: int
    turn: Turn
    reply: Reply
    services: Mapping[type[Service], Service]

    def service(self, kind: type[S]) -> S:
        return cast(S, self.services[kind])

    @property
    def reference(self) -> str:
        if self.turn.expected is None:
            raise CheckError('there is nothing to compare the answer with; add "expected"')
        return self.turn.expected


class Finding(msgspec.Struct, gc=False):
    """The part of a Check that depends on its type."""

    passed: bool
    reason: str
    expected: str | None = None
    actual: str | None = None
    score: float | None = None
    threshold: float | None = None
    routes: tuple[Route, Route] | None = None
    detail: str | None = None


def quoted(value: Any) -> str:
    """A value on one line, whole, and escaped in a way that redaction recognises."""
    return json.dumps(value, ensure_ascii=False, default=str)


def explanation_in(verdict: Mapping[str, Any]) -> str:
    """Why a judge or function gave its score, under any of the usual names."""
    said = next(filter(None, map(verdict.get, EXPLANATION_NAMES)), "")
    return said.strip() if isinstance(said, str) else quoted(said)


def shown(score: float, limit: float | None = None) -> str:
    """A short form of a number, unless that would hide on which side of the limit it lies."""
    short = round(score, 3)
    if limit is not None and (short - limit) * (score - limit) <= 0:
        short = score
    return f"{short:.12g}"


def scored(
    label: str,
    score: float,
    limit: float | None,
    explanation: str = "",
    *,
    higher_is_better: bool = True,
) -> Finding:
    actual = shown(score, limit)
    if limit is None:
        passed, wanted, remark = True, None, " (no threshold, so any score passes)"
    else:
        passed = score >= limit if higher_is_better else score <= limit
        wanted = f"{'at least' if higher_is_better else 'at most'} {limit:.12g}"
        remark = "" if passed else f", needs {wanted}"
    reason = f"{label} scored {actual}{remark}" + (f": {explanation}" if explanation else "")
    detail = None if passed else explanation or None
    return Finding(passed, reason, wanted, actual, score, limit, detail=detail)
