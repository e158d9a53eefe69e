"""Names a case's regression or finding by what is checked, and never by what was answered."""

import hashlib

from hillgate.results import CaseResult, Concern, ConcernKind
from hillgate.results.habits import Difference
from hillgate.results.tries import missed_checks


def collapsed_scores(case: CaseResult) -> set[str]:
    return set(case.evidence.dropped if case.evidence else ())


def version(case: CaseResult) -> str:
    """It changes when the case's question or checks do."""
    parts = case.fingerprint.input + case.fingerprint.checks
    return hashlib.sha256(parts.encode()).hexdigest()[:12]


def about(kind: ConcernKind, case: CaseResult) -> Concern:
    return Concern(kind, case.id, value=version(case))


def failure(case: CaseResult) -> Concern:
    checks = collapsed_scores(case).union(*map(missed_checks, case.trials))
    return Concern("failure", case.id, tuple(sorted(checks)), version(case))


def review_check(case: CaseResult) -> Concern | None:
    """None if one of these checks ended in an error, which nobody can accept."""
    if any(c.status == "error" and c.severity == "review" for t in case.trials for c in t.checks):
        return None
    checks = {name for trial in case.trials for name in missed_checks(trial, blocking=False)}
    return Concern("review-check", case.id, tuple(sorted(checks)), version(case))


def judge(case: CaseResult) -> Concern:
    """Cases with the same judge share one, so a file need not list the whole suite."""
    return Concern("judge-changed", value=case.fingerprint.graders)


def not_comparable(case: CaseResult) -> Concern:
    if case.base and case.base.edits == ("graders",):
        return Concern("not-comparable", value=case.fingerprint.graders)
    return about("not-comparable", case)


def difference(found: Difference) -> Concern:
    return Concern("difference", value=found.cause)


def includes(accepted: Concern, found: Concern) -> bool:
    same = (accepted.kind, accepted.case, accepted.value) == (found.kind, found.case, found.value)
    return same and set(found.checks) <= set(accepted.checks)
