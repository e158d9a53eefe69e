"""What an acceptance of a finished run would name."""

from collections.abc import Collection, Iterable

from hillgate.gate import concerns, levels
from hillgate.gate.trials import breaks_critical
from hillgate.results import Acceptance, Concern, Run
from hillgate.results.habits import Difference


def can_accept(run: Run) -> bool:
    """With neither a baseline nor the base's tree, a file could never be told to be spent."""
    has_base = run.comparison or (run.control and run.control.seen is not None)
    return bool(has_base) and not run.stopped


def open_concerns(run: Run) -> list[Concern]:
    """The regressions and review findings that can be accepted, and are not yet."""
    regressed = (case for case in run.cases if case.change == "regressed" and not case.excused)
    found = [concerns.failure(case) for case in regressed]
    found += [concern for review in run.reviews for concern in review.concerns]
    found += _differences(run.all_differences if run.on_change == "fail" else ())
    critical = {case.id for case in run.cases if breaks_critical(case)}
    failures = {concern for concern in found if concern.kind == "failure"}
    barred = {concern for concern in failures if concern.case in critical or not concern.checks}
    return [concern for concern in dict.fromkeys(found) if concern not in barred]


def _differences(found: Iterable[Difference]) -> list[Concern]:
    return [concerns.difference(one) for one in found if not one.accepted]


def needs_all(run: Run) -> bool:
    """Whether an acceptance that names cases would not last."""
    if any(drop.outcome == "dropped" for drop in run.drops):
        # A limit counts the cases that regressed too, so naming them may be enough.
        is_named = any(concern.kind == "failure" for concern in open_concerns(run))
        return not (is_named and run.gate.max_score_drop)
    # Where several cases fell only in part, the next run would catch others.
    regressed = (case for case in run.cases if case.change == "regressed" and not case.excused)
    return sum(bool(c.evidence and c.evidence.good and c.status == "fail") for c in regressed) > 1


def propose(run: Run, reason: str, cases: Collection[str] = (), *, wide: bool) -> Acceptance:
    named = [concern for concern in open_concerns(run) if not cases or concern.case in cases]
    chosen = (one for case in run.cases if case.id in cases for one in case.differences)
    named = [*dict.fromkeys(named + _differences(chosen if cases else run.all_differences))]
    if not wide:
        return Acceptance(reason, run.source.created_at, tuple(named))
    level = levels.level_of(run)
    findings = tuple(concern for concern in named if concern.kind not in ("failure", "difference"))
    return Acceptance(reason, run.source.created_at, findings, level)
