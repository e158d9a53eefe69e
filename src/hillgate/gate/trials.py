"""How checks add up to a trial, trials to a status, and what a case's marks make of that."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hillgate.results import CaseResult, Source
from hillgate.results.model import Case, Check, Status, Trace, Trial
from hillgate.system.net.ledger import CAP_REASONS
from hillgate.system.statistics import mean


def graded(trace: Trace, checks: tuple[Check, ...] = ()) -> Trial:
    if trace.capture and trace.capture.refused and not trace.error:
        trace = replace(trace, error=f"A model call failed ({trace.capture.refused}).")
    if trace.error:
        return Trial("error", trace)
    blocking, scored = set(), []
    for check in checks:
        if check.severity != "review":
            blocking.add(check.status)
        if check.metric:
            scored.append(check)
    status: Status = "pass"
    if not checks:
        status = "watched"
    elif "error" in blocking or (not blocking and all(c.status == "error" for c in checks)):
        status = "error"
    elif "fail" in blocking:
        status = "fail"
    if not scored:
        return Trial(status, trace, checks)
    # A mean of the checks that happened to work would flatter the metric.
    broken = {check.metric for check in scored if check.status == "error"}
    scores = _means((c.metric, c.score) for c in scored if c.metric not in broken)
    return Trial(status, trace, checks, scores)


def outcome(trials: Sequence[Trial], min_passes: int) -> tuple[Status, dict[str, float]]:
    """The status and scores of a case with these first tries."""
    if len(trials) == 1 and trials[0].status != "watched":
        return trials[0].status, trials[0].scores
    statuses = [trial.status for trial in trials]
    scores = _means(pair for trial in trials for pair in trial.scores.items())
    scores = {m: s for m, s in scores.items() if all(m in trial.scores for trial in trials)}
    if "error" in statuses:
        return "error", scores
    if "skip" in statuses or "watched" in statuses:
        return "skip", scores
    return ("pass" if statuses.count("pass") >= min_passes else "fail"), scores


def settled(case: CaseResult, metric_names: Iterable[str], *, watched: bool = False) -> CaseResult:
    """The case with its status and scores, once its first tries are in.

    With no checks it is skipped, unless it may be `watched`.
    """
    status, scores = outcome(case.trials[: case.repeats], case.min_passes)
    if watched and all(trial.status == "watched" for trial in case.trials[: case.repeats]):
        return replace(case, status="watched", skipped=None)
    # A metric that neither scored nor broke did not apply.
    unscored = tuple(n for n in metric_names if n not in scores) if status == "error" else ()
    skipped = "no checks" if status == "skip" else None
    return replace(case, status=status, scores=scores, unscored=unscored, skipped=skipped)


def breaks_critical(case: CaseResult) -> bool:
    """A critical case or assertion failed on any try, replayed or live, or was not measured."""
    for trial in case.trials:
        if trial.status != "pass" and critical_misses(case.case, trial):
            return True
    return case.status == "error" and case.case.is_critical


def critical_misses(case: Case, trial: Trial) -> list[Check]:
    severities = ("critical", "normal") if case.critical else ("critical",)
    return [c for c in trial.checks if c.status == "fail" and c.severity in severities]


def is_cut_short(trial: Trial) -> bool:
    """A cap kept one of its checks from being judged."""
    errors = (check.reason for check in trial.checks if check.status == "error")
    return any(reason in error for error in errors for reason in CAP_REASONS.values())


def is_known_failure(case: CaseResult, source: Source) -> bool:
    """The mark holds to the end of its last day in UTC, as of when the run began."""
    if case.case.known_failure is None or case.case.is_critical:
        return False
    return source.created_at[:10] <= last_day(case)


def last_day(case: CaseResult) -> str:
    mark = case.case.known_failure
    # It sorts after any date.
    return (mark and mark.until) or "never"


def has_run_out(case: CaseResult) -> bool:
    """Its mark has. The base fails too by now, so no other rule would notice."""
    return bool(case.case.known_failure) and not case.excused and case.status == "fail"


def _means(scores: Iterable[tuple[str | None, float | None]]) -> dict[str, float]:
    grouped: dict[str, list[float]] = {}
    for metric, score in scores:
        if metric and score is not None:
            grouped.setdefault(metric, []).append(score)
    return {metric: mean(values) for metric, values in grouped.items()}
