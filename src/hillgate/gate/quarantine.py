"""Cases marked `known_failure`. They run and are shown, but the gate does not count them."""

from hillgate.gate.critical import is_critical
from hillgate.results import CaseResult, Source


def is_quarantined(case: CaseResult, source: Source) -> bool:
    """The mark holds to the end of its last day in UTC, as of when the run began."""
    mark = case.case.known_failure
    if mark is None or is_critical(case):
        return False
    return mark.until is None or source.created_at[:10] <= mark.until


def is_newly_marked(case: CaseResult) -> bool:
    """The base's case has no mark, or one that ends sooner."""
    before = case.base.known_until if case.base else None
    return case.excused == "known failure" and (before or "") < last_day(case)


def has_run_out(case: CaseResult) -> bool:
    """The base fails too by now, so no other rule would notice."""
    return bool(case.case.known_failure) and not case.excused and case.status == "fail"


def last_day(case: CaseResult) -> str:
    mark = case.case.known_failure
    # It sorts after any date.
    return (mark and mark.until) or "never"
