"""What an acceptance of a finished run would name."""

from collections.abc import Collection

from hillgate.gate import concerns, levels
from hillgate.gate.critical import breaks_critical
from hillgate.results import Acceptance, Concern, Run


def can_accept(run: Run) -> bool:
    """With neither a baseline nor the base's tree, a file could never be told to be spent."""
    has_base = run.comparison or (run.control and run.control.seen is not None)
    return bool(has_base) and not run.stopped


def open_concerns(run: Run) -> list[Concern]:
    """The regressions and review findings that can be accepted, and are not yet."""
    regressed = (case for case in run.cases if case.change == "regressed" and not case.excused)
    found = [concerns.failure(case) for case in regressed]
    found += [concern for review in run.reviews for concern in review.concerns]
    critical = {case.id for case in run.cases if breaks_critical(case)}
    failures = {concern for concern in found if concern.kind == "failure"}
    barred = {concern for concern in failures if concern.case in critical or not concern.checks}
    return [concern for concern in dict.fromkeys(found) if concern not in barred]


def needs_all(run: Run) -> bool:
    """The suite fell as a whole, and naming cases would not cover that."""
    fallen = [drop for drop in run.drops if drop.outcome in ("dropped", "doubtful")]
    if not any(concern.kind == "failure" for concern in open_concerns(run)):
        return bool(fallen)
    # The other tests count the cases that regressed too.
    return not run.gate.max_score_drop and any(drop.metric for drop in fallen)


def propose(run: Run, reason: str, cases: Collection[str] = (), *, wide: bool) -> Acceptance:
    named = [concern for concern in open_concerns(run) if not cases or concern.case in cases]
    if not wide:
        return Acceptance(reason, run.source.created_at, tuple(named))
    level = levels.level_of([case for case in run.cases if case.excused != "known failure"])
    findings = tuple(concern for concern in named if concern.kind != "failure")
    return Acceptance(reason, run.source.created_at, findings, level)
