"""Applies one assertion: chooses what it sees, inverts it if asked, and records the outcome."""

import functools
from typing import Literal

from msgspec.structs import replace

from hillgate.evals.grading.checks import CHECK_TYPES
from hillgate.evals.grading.declaration import Checker
from hillgate.evals.grading.findings import DoesNotApply, Exchange, Finding
from hillgate.evals.grading.replies import joined
from hillgate.evals.grading.sources import find_in_source
from hillgate.results.model import Assertion, Check, Severity
from hillgate.system.errors import CheckError

# Keeps sums of squares finite. NaN fails the comparison with it too.
_LARGEST_SCORE = 1e100
_Status = Literal["pass", "fail", "error"]


def find(assertion: Assertion, exchange: Exchange) -> Finding:
    kind = CHECK_TYPES[assertion.type]
    # A member of a group keeps the group's scope, unless it has its own.
    if scope := assertion.scope or (None if exchange.scope else kind.scope):
        reply = (
            joined(exchange.replies)
            if scope == "conversation"
            else exchange.replies[exchange.index]
        )
        exchange = replace(exchange, reply=reply, scope=scope)
    own = replace(exchange, is_inverted=not exchange.is_inverted) if assertion.negated else exchange
    has_source = "of" in assertion.options
    found = find_in_source(kind, assertion, own) if has_source else kind.check(assertion, own)
    if isinstance(found, str):
        # There was nothing to read. That fails, also once a group around it is inverted.
        lowest = kind.scale.range[0] if kind.scale and kind.scale.range else None
        return Finding(exchange.is_inverted, found, score=lowest)
    if not assertion.negated:
        return found
    reason = f"{found.reason}, which not: true {'forbids' if found.passed else 'asks for'}"
    return Finding(
        not found.passed, reason, found.expected and f"not {found.expected}", found.actual
    )


def outcome(
    checker: Checker, assertion: Assertion, exchange: Exchange, metric: str | None
) -> Check:
    kind = assertion.type
    status: _Status
    try:
        found = checker(assertion, exchange)
        status = "pass" if found.passed else "fail"
        if found.score is not None and not abs(found.score) <= _LARGEST_SCORE:
            raise CheckError(f"{kind} scored {found.score}, which cannot be averaged")
    except DoesNotApply:
        raise
    except CheckError as error:
        status, found = "error", Finding(False, str(error))
    # An odd answer can crash a library. That makes this check an error, and the run goes on.
    except Exception as error:
        status, found = "error", Finding(False, f"{kind} broke down with {type(error).__name__}")
    reads_elsewhere, severity = "of" in assertion.options, assertion.severity
    return _check(
        found, kind, status, severity, metric, exchange.index, assertion.negated, reads_elsewhere
    )


# Many cases end in the very same check, and can share one.
@functools.lru_cache(maxsize=1024)
def _check(
    found: Finding,
    kind: str,
    status: _Status,
    severity: Severity,
    metric: str | None,
    turn: int,
    negated: bool,
    reads_elsewhere: bool,
) -> Check:
    return Check(
        kind,
        status,
        found.reason,
        severity,
        expected=found.expected,
        actual=found.actual,
        metric=metric,
        score=found.score,
        threshold=found.threshold,
        turn=turn,
        routes=found.routes,
        detail=found.detail,
        negated=negated,
        reads_elsewhere=reads_elsewhere,
    )
