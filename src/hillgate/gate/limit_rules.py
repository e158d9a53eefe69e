"""The rules on limits that the maintainers set. One that cannot be measured is not met."""

from collections.abc import Iterator, Mapping, Sequence

from hillgate.gate.change_rules import moved, verb
from hillgate.gate.numbers import TOLERANCE
from hillgate.results import Comparison, Drop, Metric, Rule, Run
from hillgate.results.consumption import used_by
from hillgate.system.text import percent, plural

# One floor for all cases, or floors by tag with `*` for all cases.
Floors = float | Mapping[str, float] | None


def held_to(name: str, label: str, measured: float | None, limit: float | None) -> Rule:
    if limit is None:
        return Rule(name, "not set", percent(measured), "off")
    is_floor, cause = name.startswith("min"), ""
    if measured is None:
        cause = f"{label} could not be measured"
    elif (limit - measured if is_floor else measured - limit) > TOLERANCE:
        side = "below" if is_floor else "above"
        cause = f"{label} {percent(measured)} is {side} {percent(limit)}"
    return Rule.held(name, percent(limit), percent(measured), cause)


def floors_of(limit: Floors) -> Mapping[str, float]:
    if limit is None:
        return {}
    return limit if isinstance(limit, Mapping) else {"*": limit}


def min_pass_rate(run: Run, limit: Floors) -> Iterator[Rule]:
    floors = floors_of(limit)
    yield held_to("min-pass-rate", "pass rate", run.totals.pass_rate, floors.get("*"))
    for tag in sorted(floors.keys() - {"*"}):
        name, floor = f"min-pass-rate ({tag})", floors[tag]
        if tag in run.tags:
            yield held_to(name, f"{tag} pass rate", run.tags[tag].pass_rate, floor)
        elif run.source.selection or run.source.shard:
            yield Rule(name, percent(floor), "not selected", "off")
        else:
            yield Rule.held(name, percent(floor), "n/a", f"no case has the tag {tag}")


def min_score(run: Run, limits: Mapping[str, float]) -> Iterator[Rule]:
    if not limits:
        yield Rule("min-score", "not set", "–", "off")
    for name, limit in _by_metric(limits, run):
        yield _min_score(name, limit, run.metrics.get(name))


def max_score_drop(run: Run, limits: Mapping[str, float]) -> Iterator[Rule]:
    if not limits:
        yield Rule("max-score-drop", "not set", "–", "off")
    for name, limit in _by_metric(limits, run):
        title = f"max-score-drop ({name})"
        drop = next((drop for drop in run.drops if drop.metric == name), None)
        if _is_accepted(name, drop, run) and not _missing(name, run):
            yield Rule.held(title, f"{limit:g}", "accepted", "")
        elif drop and drop.against == "control" and not _missing(name, run):
            measured = f"{moved(drop)} beside the control"
            cause = f"{name} mean {verb(drop)} {measured}" if drop.outcome == "dropped" else ""
            yield Rule.held(title, f"{limit:g}", measured, cause)
        elif run.comparison is None:
            yield _uncompared(
                title, f"{limit:g}", "max-score-drop has no baseline to compare with", run
            )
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
    way = "dropped" if metric.higher_is_better else "rose"
    return measured, f"mean {way} {measured}" if loss > limit + TOLERANCE else ""


def max_token_increase(run: Run, limit: float | None) -> Iterator[Rule]:
    yield _increase(
        "max-token-increase", "token use", ("input_tokens", "output_tokens"), run, limit
    )


def max_cost_increase(run: Run, limit: float | None) -> Iterator[Rule]:
    yield _increase("max-cost-increase", "cost", ("usd",), run, limit)


def _increase(
    name: str, label: str, measures: Sequence[str], run: Run, limit: float | None
) -> Rule:
    if limit is None:
        return Rule(name, "not set", "n/a", "off")
    allowed = percent(limit)
    compared = run.comparison.consumption if run.comparison else {}
    parts = [compared[measure] for measure in measures if measure in compared]
    if not any(measures[0] in used_by(case.trials) for case in run.cases):
        return Rule.held(name, allowed, "n/a", f"the agent does not report its {label}")
    if not parts:
        return _uncompared(name, allowed, f"there is no {label} of a base to compare with", run)
    if count := parts[0].unreported:
        cause = f"the {label} of {plural(count, 'case')} is no longer reported"
        return Rule.held(name, allowed, "n/a", cause)
    base, here = sum(part.base for part in parts), sum(part.here for part in parts)
    rise = f"{here / base - 1:+.1%}" if base else "up from nothing" if here else "+0.0%"
    is_over = here > base * (1 + limit + TOLERANCE)
    cause = f"{label} rose by more than {allowed} ({rise})"
    return Rule.held(name, allowed, rise, cause if is_over else "")


def _uncompared(name: str, limit: str, cause: str, run: Run) -> Rule:
    """A base-branch run is what the next run will be compared with, so it owes no comparison."""
    if run.source.on_base_branch:
        return Rule(name, limit, "no baseline", "off")
    return Rule.held(name, limit, "no baseline", cause)
