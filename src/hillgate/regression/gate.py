"""The gate's rules, and the verdict and exit status that follow from them."""

from collections.abc import Iterator, Sequence

from hillgate.plumbing.text import percent, plural
from hillgate.regression.evidence import TOLERANCE
from hillgate.regression.score_rules import score_rules
from hillgate.results import CaseResult, Review, Rule, Run, Verdict

BROAD_DROP_ALPHA = 0.004


def apply_rules(run: Run) -> list[Rule]:
    """Every rule, the most telling first: the first one that is not met names the cause."""
    return [
        _completed(run),
        _errors(run),
        _critical(run),
        _regressions(run),
        _broad_drop(run),
        *_rates(run),
        *score_rules(run),
        _failing_without_baseline(run),
    ]


def verdict(rules: Sequence[Rule], reviews: Sequence[Review]) -> Verdict:
    outcomes = {rule.outcome for rule in rules}
    if "not met" in outcomes:
        return "fail"
    return "review" if reviews or "review" in outcomes else "pass"


def exit_status(run: Run) -> int:
    if _completed(run).outcome == "not met":
        return 1
    failing = {"fail": ("fail",), "review": ("fail", "review"), "never": ()}[run.gate.fail_on]
    return int(run.verdict in failing)


def breaks_critical(case: CaseResult) -> bool:
    """A critical case or assertion failed on any try, or could not be measured."""
    if case.status == "pass" and len(case.trials) == 1:
        return False
    if case.status == "error" and is_critical(case):
        return True
    return any(
        check.status == "fail"
        and (check.severity == "critical" or (case.case.critical and check.severity == "normal"))
        for trial in case.trials
        if trial.status != "pass"
        for check in trial.checks
    )


def is_critical(case: CaseResult) -> bool:
    assertions = (assertion for turn in case.case.turns for assertion in turn.assertions)
    return case.case.critical or any(a.severity == "critical" for a in assertions)


def _completed(run: Run) -> Rule:
    judged = run.totals.passed + run.totals.failed
    causes = {
        "interrupted": "the run was interrupted",
        "outage": "the agent is down, so the run stopped early",
        None: "" if judged else "no case was evaluated",
    }
    measured = run.stopped or f"{plural(judged, 'case')} judged"
    return Rule.held("completed", "ran to its end, judged a case", measured, causes[run.stopped])


def _errors(run: Run) -> Rule:
    errors, limit = run.totals.errors, run.gate.max_errors
    cause = f"{plural(errors, 'case')} ended in an error" if errors > limit else ""
    return Rule.held("max-errors", str(limit), str(errors), cause)


def _critical(run: Run) -> Rule:
    broken = sum(breaks_critical(case) for case in run.cases)
    cause = f"{plural(broken, 'critical case')} did not pass" if broken else ""
    return Rule.held("critical", "0", str(broken), cause)


def _regressions(run: Run) -> Rule:
    regressions, limit = run.totals.regressions, run.gate.max_regressions
    if run.comparison is None:
        return Rule("max-regressions", str(limit), "no baseline", "off")
    cause = plural(regressions, "regression") if regressions > limit else ""
    return Rule.held("max-regressions", str(limit), str(regressions), cause)


def _broad_drop(run: Run) -> Rule:
    limit = f"over {percent(BROAD_DROP_ALPHA)} likely by chance"
    chance = run.comparison.broad_drop_p if run.comparison else None
    if chance is None:
        return Rule("broad-drop", limit, "nothing to compare", "off")
    cause = "more cases got worse than chance explains" if chance <= BROAD_DROP_ALPHA else ""
    likelihood = "under 0.1%" if chance < 0.001 else percent(chance)
    return Rule.held("broad-drop", limit, f"{likelihood} likely by chance", cause)


def _rates(run: Run) -> Iterator[Rule]:
    gate, routing = run.gate, run.routing
    for name, label, limit, measured in (
        ("min-pass-rate", "pass rate", gate.min_pass_rate, run.totals.pass_rate),
        ("max-route-fpr", "routing false-positive rate", gate.max_route_fpr, routing.fpr),
        ("min-route-recall", "routing recall", gate.min_route_recall, routing.recall),
    ):
        if limit is None:
            yield Rule(name, "not set", percent(measured), "off")
            continue
        is_floor = name.startswith("min")
        if measured is None:
            cause = f"{label} could not be measured"
        elif (limit - measured if is_floor else measured - limit) > TOLERANCE:
            side = "below" if is_floor else "above"
            cause = f"{label} {percent(measured)} is {side} {percent(limit)}"
        else:
            cause = ""
        yield Rule.held(name, percent(limit), percent(measured), cause)


def _failing_without_baseline(run: Run) -> Rule:
    name, failed = "failing-without-baseline", run.totals.failed
    if run.comparison or run.gate.min_pass_rate is not None or run.gate.min_score:
        return Rule(name, "does not apply", str(failed), "off")
    if failed and run.source.on_base_branch:
        cause = f"the first baseline has {plural(failed, 'failing case')}"
        return Rule(name, "0", str(failed), "review", cause)
    cause = f"{plural(failed, 'case')} failed, with no baseline to compare" if failed else ""
    return Rule.held(name, "0", str(failed), cause)
