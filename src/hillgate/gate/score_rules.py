"""The gate's rules on scored metrics. One that errored or vanished meets neither."""

from collections.abc import Iterator, Mapping

from hillgate.gate.evidence import TOLERANCE
from hillgate.results import Comparison, Drop, Metric, Rule, Run
from hillgate.system.text import figure, plural

_AGAINST = {
    "history": "",
    "anchor": " over several merges",
    "doubted": " since before the base's latest fall",
    "control": " beside the control",
}
_DOUBTS = {"anchor": "though not in this change", "doubted": "which is still in doubt"}


def min_score(run: Run, limits: Mapping[str, float]) -> Iterator[Rule]:
    if not limits:
        yield Rule("min-score", "not set", "–", "off")
    for name, limit in _by_metric(limits, run):
        yield _min_score(name, limit, run.metrics.get(name))


def score_drop(run: Run, _: None) -> Iterator[Rule]:
    limits = run.gate.max_score_drop
    for drop in run.drops:
        if drop.metric is None or drop.metric in limits or "*" in limits:
            continue
        title = f"score-drop ({drop.metric})"
        limit = f"{figure(drop.least)} worse, beyond chance"
        measured = _moved(drop) + _AGAINST[drop.against]
        cause = f"{drop.metric} mean {_verb(drop)} {measured}"
        # These means can differ from those in the table of scores, so say what they cover.
        measured += " against the base's recent scores" * (drop.against == "history")
        measured += ", regressed cases aside" * bool(run.totals.regressions)
        if drop.outcome == "doubtful":
            doubt = _DOUBTS.get(drop.against, "which may yet be chance")
            yield Rule(title, limit, measured, "review", f"{cause}, {doubt}")
        else:
            measured += ", which drifted" * (drop.outcome == "drifted")
            measured += ", and accepted" * (drop.outcome == "accepted")
            yield Rule.held(title, limit, measured, cause * (drop.outcome == "dropped"))


def _moved(drop: Drop) -> str:
    return f"{drop.base:.3f} → {drop.here:.3f}"


def _verb(drop: Drop) -> str:
    return "dropped" if drop.here < drop.base else "rose"


def max_score_drop(run: Run, limits: Mapping[str, float]) -> Iterator[Rule]:
    if not limits:
        yield Rule("max-score-drop", "not set", "–", "off")
    for name, limit in _by_metric(limits, run):
        title = f"max-score-drop ({name})"
        drop = next((drop for drop in run.drops if drop.metric == name), None)
        if _is_accepted(name, drop, run) and not _missing(name, run):
            yield Rule.held(title, f"{limit:g}", "accepted", "")
        elif drop and drop.against == "control" and not _missing(name, run):
            measured = f"{_moved(drop)} beside the control"
            cause = f"{name} mean {_verb(drop)} {measured}" if drop.outcome == "dropped" else ""
            yield Rule.held(title, f"{limit:g}", measured, cause)
        elif run.comparison is None:
            cause = "max-score-drop has no baseline to compare with"
            yield Rule(title, f"{limit:g}", "no baseline", "review", cause)
        else:
            measured, problem = _drop(name, limit, run, run.comparison)
            yield Rule.held(title, f"{limit:g}", measured, problem and f"{name} {problem}")


def _is_accepted(name: str, drop: Drop | None, run: Run) -> bool:
    excuses = {case.excused for case in run.cases if name in case.scores}
    return excuses == {"accepted"} or bool(drop and drop.outcome == "accepted")


def _by_metric(limits: Mapping[str, float], run: Run) -> list[tuple[str, float]]:
    names = run.metrics.keys() | (run.comparison.metrics.keys() if run.comparison else ())
    named = {name: limit for name, limit in limits.items() if name != "*"}
    if "*" in limits:
        # A limit with nothing to hold is itself a rule that is not met.
        named = dict.fromkeys(names or ["every metric"], limits["*"]) | named
    return sorted(named.items())


def _min_score(name: str, limit: float, metric: Metric | None) -> Rule:
    title = f"min-score ({name})"
    if metric is None or metric.mean is None:
        return Rule.held(title, f"{limit:g}", "n/a", f"{name} has no scores")
    shortfall = limit - metric.mean if metric.higher_is_better else metric.mean - limit
    cause = ""
    if metric.unscored:
        cause = f"{name} has no score for {plural(metric.unscored, 'case')}"
    elif shortfall > TOLERANCE:
        side = "below" if metric.higher_is_better else "above"
        cause = f"{name} mean {metric.mean:.3f} is {side} {limit:g}"
    return Rule.held(title, f"{limit:g}", f"{metric.mean:.3f}", cause)


def _missing(name: str, run: Run) -> int:
    return sum(
        name in case.unscored
        or bool(case.base and name in case.base.scores and name not in case.scores)
        for case in run.cases
    )


def _drop(name: str, limit: float, run: Run, comparison: Comparison) -> tuple[str, str]:
    """What was measured, and what is wrong with it, if anything."""
    metric, shift = run.metrics.get(name), comparison.scores.get(name)
    if metric is None or metric.mean is None:
        return "n/a", "has no scores"
    if missing := _missing(name, run):
        return "incomplete", f"has no score for {plural(missing, 'case')}"
    if shift is None:
        only_new_cases = not any(case.base for case in run.cases if name in case.scores)
        if only_new_cases and name not in comparison.metrics:
            return "new metric", ""
        return "n/a", "cannot be compared with the base"
    loss = shift.base - shift.here if metric.higher_is_better else shift.here - shift.base
    measured = f"{shift.base:.3f} → {shift.here:.3f}"
    moved = "dropped" if metric.higher_is_better else "rose"
    return measured, f"mean {moved} {measured}" if loss > limit + TOLERANCE else ""
