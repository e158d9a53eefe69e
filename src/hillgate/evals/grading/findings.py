"""What every check is given, and what it gives back."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

import msgspec

from hillgate.evals.options import EvalSettings
from hillgate.results.model import Assertion, Case, Reading, Reply, Route, Scope, Turn
from hillgate.system.errors import CheckError
from hillgate.system.redaction import Redactor
from hillgate.system.resources import Resources

EXPLANATION_NAMES = ("explanation", "reason", "reasoning", "rationale")
_JSON = json.JSONEncoder(ensure_ascii=False, default=str)


class Service:
    """What some checks need for a whole run, such as a model or a process."""

    calls_model = False
    runs_users_code = False
    # Whether it waits on a server or a process, so that grading gains from threads.
    waits = True
    # The optional part of hillgate that it needs installed.
    extra: str | None = None

    def __init__(self, settings: EvalSettings, resources: Resources) -> None:
        """Starts nothing, because most runs will not use it."""

    @staticmethod
    def is_installed() -> bool:
        return True

    def prepare(self, case: Case, assertion: Assertion) -> None:
        """Raises HillgateError now for what would make the check fail on every answer."""
        self.require(f"The {assertion.type} assertion of case '{case.id}'")

    def require(self, user: str) -> None:
        """Like `prepare`, for a service that needs only the name of what will use it."""

    def identity(self) -> dict[str, Any] | None:
        """All that decides its scores, so that runs can tell whether theirs are comparable."""
        return None

    def reads(self, field: str) -> bool:
        """Whether a field of a case's own can change a score."""
        return False

    def close(self) -> None:
        """Only a service with processes has anything to close."""


S = TypeVar("S", bound=Service)


class DoesNotApply(Exception):
    """A metric has no score for this answer, and none is wanted."""


class Exchange(msgspec.Struct, gc=False):
    """One turn and its reply, within their conversation."""

    case: Case
    # Without the reasoning that they begin with, which only `whole_replies` have.
    replies: Sequence[Reply]
    whole_replies: Sequence[Reply]
    index: int
    turn: Turn
    # The turn's reply, or with the scope of the conversation all replies as one.
    reply: Reply
    services: Mapping[type[Service], Service]
    redactor: Redactor
    # Applies another assertion, for a check that is made of them.
    find: Callable[[Assertion, "Exchange"], "Finding"]
    scope: Scope | None = None
    # The check is inverted, by its own `not` or by that of a group around it.
    is_inverted: bool = False
    # Where to search, if the check reads a file or a tool's results.
    texts: list[str] | None = None

    @property
    def in_scope(self) -> slice:
        return slice(None) if self.scope == "conversation" else slice(self.index, self.index + 1)

    @property
    def so_far(self) -> Sequence[Reply]:
        return self.replies[: self.in_scope.stop]

    def searched(self, *, is_wanted: bool) -> list[str]:
        """Where to look for something. What must be absent may not be in the reasoning either."""
        if self.texts is not None:
            return self.texts
        texts = [self.reply.output]
        if self.scope != "conversation" and self.reply is self.whole_replies[self.index]:
            return texts
        turns = self.in_scope
        replies = self.replies[turns]
        if is_wanted == self.is_inverted:
            replies = [*replies, *self.whole_replies[turns]]
        for reply in replies:
            if reply.output not in texts:
                texts.append(reply.output)
        return texts

    def reading(self, key: str, name: str) -> Reading:
        if (reading := self.reply.readings.get(key)) is None:
            raise CheckError(
                f"{name} cannot be checked, because this answer was stored without it; run the "
                "agent with this check"
            )
        if reading.error:
            raise CheckError(f"{name} {reading.error}")
        return reading

    def may_quote_from(self, text: str) -> bool:
        """False if the text holds a secret, since redaction would miss a quoted part of it."""
        return self.redactor.text(text) == text

    def service(self, kind: type[S]) -> S:
        return cast(S, self.services[kind])

    @property
    def reference(self) -> str:
        if self.turn.expected is None:
            raise CheckError('there is nothing to compare the answer with; add "expected"')
        return self.turn.expected


class Finding(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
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
    return _JSON.encode(value)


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
