"""The gate's rules on what changed against the base, or against the control."""

from collections.abc import Iterator

from hillgate.results import CaseResult, Drop, Rule, Run
from hillgate.results.tries import is_live, is_pinned
from hillgate.system.text import figure, plural

_AGAINST = {"anchor": " over several merges", "control": " beside the control"}


def control_stands_in(run: Run) -> bool:
    """An isolated control can say what a missing baseline would have."""
    return bool(run.control and not run.control.flaws and run.sampling.rerun_budget)


def regressions(run: Run, limit: int) -> Iterator[Rule]:
    count = run.totals.regressions
    if run.comparison is None and not (count or control_stands_in(run)):
        yield Rule("max-regressions", str(limit), "no baseline", "off")
        return
    cause = plural(count, "regression") if count > limit else ""
    yield Rule.held("max-regressions", str(limit), str(count), cause)


def nothing_passes(run: Run, _: None) -> Iterator[Rule]:
    # It adds nothing once max-regressions has failed, and a shard may hold only known failures.
    if run.totals.regressions > run.gate.max_regressions or run.source.shard:
        return
    if any(trial.status == "pass" for case in run.cases for trial in case.trials):
        return
    # An edited prompt does not excuse this: nothing shows that the agent works at all.
    live = (case for case in run.cases if is_live(case) or is_pinned(case))
    if worked := sum(_used_to_pass(case) for case in live if not case.excused):
        cause = f"no try passed, though {plural(worked, 'case')} used to"
        yield Rule.held("nothing-passes", "some try passes", "none did", cause)


def _used_to_pass(case: CaseResult) -> bool:
    return bool(case.base and case.base.history.has_passed)


def broad_drop(run: Run, _: None) -> Iterator[Rule]:
    name, limit = "broad-drop", "no more failures than chance explains"
    drop = next((drop for drop in run.drops if drop.metric is None), None)
    if drop is None:
        yield Rule(name, limit, "nothing to compare", "off")
    elif drop.outcome == "dropped":
        where = _AGAINST.get(drop.against, "")
        cause = f"more cases got worse than chance explains{where and ','}{where}"
        yield Rule.held(name, limit, f"beyond chance{where and ','}{where}", cause)
    else:
        shown = {"drifted": "fell on the control too", "accepted": "beyond chance, and accepted"}
        measured = shown.get(drop.outcome, "within chance")
        yield Rule.held(name, limit, measured, "")


def score_drop(run: Run, _: None) -> Iterator[Rule]:
    limits = run.gate.max_score_drop
    for drop in run.drops:
        if drop.metric is None or drop.metric in limits or "*" in limits:
            continue
        measured = moved(drop) + _AGAINST.get(drop.against, "")
        cause = f"{drop.metric} mean {verb(drop)} {measured}" * (drop.outcome == "dropped")
        # These means can differ from those in the table of scores, so say what they cover.
        measured += " against the base's recent scores" * (drop.against == "history")
        measured += ", regressed cases aside" * bool(run.totals.regressions)
        measured += ", which drifted" * (drop.outcome == "drifted")
        measured += ", and accepted" * (drop.outcome == "accepted")
        limit = f"{figure(drop.least)} worse, beyond chance"
        yield Rule.held(f"score-drop ({drop.metric})", limit, measured, cause)


def on_change(run: Run, _: str | None) -> Iterator[Rule]:
    if run.on_change == "fail":
        changed = what_changed(run)
        yield Rule.held("on-change", "no difference", changed or "none", changed)


def what_changed(run: Run) -> str:
    """Empty if every difference is accepted."""
    cases = len({case.id for case in run.cases for one in case.differences if not one.accepted})
    places = [f"in {plural(cases, 'case')}"] * bool(cases)
    places += ["across the suite"] * any(not one.accepted for one in run.differences)
    return f"behaviour changed {' and '.join(places)}" if places else ""


def moved(drop: Drop) -> str:
    return f"{drop.base:.3f} → {drop.here:.3f}"


def verb(drop: Drop) -> str:
    return "dropped" if drop.here < drop.base else "rose"


def _is_unruled(case: CaseResult) -> bool:
    """Neither a history nor the control had a say, and it is not known to have failed before."""
    return case.change in (None, "new") or (case.change == "changed" and _used_to_pass(case))


def failing_without_baseline(run: Run, _: None) -> Iterator[Rule]:
    failing = (c for c in run.cases if c.status == "fail" and not c.excused)
    unruled = (c for c in failing if _is_unruled(c))
    floors = run.gate.limit("min-pass-rate")
    floored_tags = set(floors) if isinstance(floors, dict) else set()
    failed = sum(floored_tags.isdisjoint(case.case.tags) for case in unruled)
    name, has_floor = "failing-without-baseline", run.gate.min_pass_rate is not None
    # A baseline that shares no case with this run is as good as none.
    is_compared = run.comparison and (run.comparison.pass_rate or run.source.shard or not failed)
    if is_compared or has_floor or run.gate.min_score or (control_stands_in(run) and not failed):
        yield Rule(name, "does not apply", str(run.totals.failed), "off")
    elif failed and run.source.on_base_branch and not run.comparison:
        cause = f"the first baseline has {plural(failed, 'failing case')}"
        yield Rule(name, "0", str(failed), "review", cause)
    else:
        cause = f"{plural(failed, 'case')} failed, with no baseline to compare" if failed else ""
        yield Rule.held(name, "0", str(failed), cause)
