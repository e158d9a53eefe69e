"""How checks add up to a trial, and trials to a case's status."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hillgate.gate.statistics import mean
from hillgate.results import CaseResult, Sampling
from hillgate.results.model import Check, Status, Trace, Trial


def graded(trace: Trace, checks: tuple[Check, ...] = ()) -> Trial:
    if trace.error:
        return Trial("error", trace)
    blocking = {check.status for check in checks if check.severity != "review"}
    status: Status = "pass"
    if not checks:
        status = "skip"
    elif "error" in blocking or (not blocking and all(c.status == "error" for c in checks)):
        status = "error"
    elif "fail" in blocking:
        status = "fail"
    scored = [check for check in checks if check.metric]
    if not scored:
        return Trial(status, trace, checks)
    # A mean of the checks that happened to work would flatter the metric.
    broken = {check.metric for check in scored if check.status == "error"}
    scores = _means((c.metric, c.score) for c in scored if c.metric not in broken)
    return Trial(status, trace, checks, scores)


def outcome(trials: Sequence[Trial], min_passes: int) -> tuple[Status, dict[str, float]]:
    """The status and scores of a case with these first tries."""
    if len(trials) == 1:
        return trials[0].status, trials[0].scores
    statuses = [trial.status for trial in trials]
    scores = _means(pair for trial in trials for pair in trial.scores.items())
    scores = {m: s for m, s in scores.items() if all(m in trial.scores for trial in trials)}
    if "error" in statuses:
        return "error", scores
    if "skip" in statuses:
        return "skip", scores
    return ("pass" if statuses.count("pass") >= min_passes else "fail"), scores


def settled(case: CaseResult, sampling: Sampling, metric_names: Iterable[str]) -> CaseResult:
    """The case with its status and scores, once its first tries are in."""
    status, scores = outcome(case.trials[: sampling.repeats], sampling.min_passes)
    # A metric that neither scored nor broke did not apply.
    unscored = tuple(n for n in metric_names if n not in scores) if status == "error" else ()
    skipped = "no checks" if status == "skip" else None
    return replace(case, status=status, scores=scores, unscored=unscored, skipped=skipped)


def _means(scores: Iterable[tuple[str | None, float | None]]) -> dict[str, float]:
    grouped: dict[str, list[float]] = {}
    for metric, score in scores:
        if metric and score is not None:
            grouped.setdefault(metric, []).append(score)
    return {metric: mean(values) for metric, values in grouped.items()}
