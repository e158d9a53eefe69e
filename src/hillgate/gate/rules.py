"""The gate's rules. One declaration gives a rule its option, its outcome and its docs."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct

from hillgate.gate import change_rules, limit_rules
from hillgate.gate.habits import has_one_answer, was_compared
from hillgate.gate.trials import breaks_critical
from hillgate.results import ACCEPTED_FOLDER, CaseResult, Comparison, Rule, Run
from hillgate.system import globs, values
from hillgate.system.text import plural


class Limit(Struct, frozen=True):
    """The option that sets a rule, under the rule's name."""

    default: Any
    parse: values.Parser
    metavar: str
    help: str
    # Given the baseline's value and this run's: whether this run's lets more through.
    is_looser: Callable[[Any, Any, Comparison], bool]
    repeatable: bool = False


class GateRule(Struct, frozen=True):
    name: str
    # Given the run and the value of the rule's limit.
    apply: Callable[[Run, Any], Iterable[Rule]]
    met_when: str
    in_force: str = "off"
    limit: Limit | None = None


def floor_fell(before: float | None, now: float | None, _: Comparison) -> bool:
    return before is not None and (now is None or now < before)


def ceiling_rose(before: float | None, now: float | None, _: Comparison) -> bool:
    return before is not None and (now is None or now > before)


def _baseline_lookup(run: Run, _: None) -> Iterator[Rule]:
    if run.lookup_failed:
        cause = "the baseline could not be read, so nothing was compared"
        yield Rule.held("baseline-lookup", "succeeds", "failed", cause)


def _control_setup(run: Run, _: None) -> Iterator[Rule]:
    if run.control and "set-up reached this side" in run.control.flaws:
        cause = "cases failed until control-setup ran, which may have replaced this run's files"
        yield Rule.held("control-setup", "changes only its own tree", "changed this run", cause)


def _judged(run: Run) -> int:
    """A base run owes no comparison, since it is what the next run is compared with."""
    if has_one_answer(run.cases):
        return 0
    watched = (case for case in run.cases if case.status == "watched" and _has_answered(case))
    judged = sum(run.source.on_base_branch or was_compared(case) for case in watched)
    return run.totals.passed + run.totals.failed + judged


def _has_answered(case: CaseResult) -> bool:
    return any(
        reply.output.strip() or reply.tool_calls or reply.changed_files
        for trial in case.trials
        for reply in trial.trace.replies
    )


def why_incomplete(run: Run) -> str:
    nothing = "no case was evaluated"
    if run.totals.watched:
        nothing = "no case has a check, or habits on the base to compare with"
        if not any(map(_has_answered, run.cases)):
            nothing = "every answer was empty"
        elif has_one_answer(run.cases):
            nothing = "every case got the same answer, and no check says that it is right"
    return {
        "interrupted": "the run was interrupted",
        "outage": "the agent is down or the judge refuses, so the run stopped early",
        "max-calls": "max-calls was spent before the run reached a verdict",
        "max-usd": "max-usd was spent before the run reached a verdict",
        None: "" if _judged(run) else nothing,
    }[run.stopped]


def _completed(run: Run, _: None) -> Iterator[Rule]:
    measured = run.stopped or f"{plural(_judged(run), 'case')} judged"
    yield Rule.held("completed", "ran to its end, judged a case", measured, why_incomplete(run))


def _errors(run: Run, limit: int) -> Iterator[Rule]:
    errors = run.totals.errors
    cause = f"{plural(errors, 'case')} ended in an error" if errors > limit else ""
    yield Rule.held("max-errors", str(limit), str(errors), cause)


def _critical(run: Run, _: None) -> Iterator[Rule]:
    broken = sum(breaks_critical(case) for case in run.cases)
    cause = f"{plural(broken, 'critical case')} did not pass" if broken else ""
    yield Rule.held("critical", "0", str(broken), cause)


def _rate_rule(
    name: str, label: str, help: str, measure: Callable[[Run], float | None]
) -> GateRule:
    is_floor = name.startswith("min")
    side = "below" if is_floor else "above"

    def apply(run: Run, limit: float | None) -> Iterator[Rule]:
        yield limit_rules.held_to(name, label, measure(run), limit)

    limit = Limit(None, values.rate, "RATE", help, floor_fell if is_floor else ceiling_rose)
    return GateRule(name, apply, f"The {label} is not {side} this.", limit=limit)


def _a_floor_fell(before: limit_rules.Floors, now: limit_rules.Floors, base: Comparison) -> bool:
    floors = limit_rules.floors_of(now)
    return any(
        floor_fell(old, floors.get(tag), base) for tag, old in limit_rules.floors_of(before).items()
    )


def _per_metric(
    before: Mapping[str, float], now: Mapping[str, float]
) -> Iterator[tuple[str, float | None, float | None]]:
    for name in before.keys() | now.keys():
        yield name, before.get(name, before.get("*")), now.get(name, now.get("*"))


def _min_score_eased(before: Any, now: Any, base: Comparison) -> bool:
    def higher_is_better(name: str) -> bool:
        if name in base.metrics:
            return base.metrics[name].higher_is_better
        return not base.metrics or any(metric.higher_is_better for metric in base.metrics.values())

    return any(
        (floor_fell if higher_is_better(name) else ceiling_rose)(old, new, base)
        for name, old, new in _per_metric(before, now)
    )


def _score_drop_eased(before: Any, now: Any, base: Comparison) -> bool:
    return any(ceiling_rose(old, new, base) for _, old, new in _per_metric(before, now))


_ON_CHANGE = ("show", None, "review", "fail")
# The most telling first: the first one that is not met names the cause.
# fmt: off
RULES = (
    GateRule(
        "baseline-lookup", _baseline_lookup,
        "The search for a baseline worked, whether or not it found one.", "in the Action"),
    GateRule(
        "completed", _completed,
        "The run reached its end, and judged or compared at least one case.", "always"),
    GateRule(
        "control-setup", _control_setup,
        "No failing case began to pass once `control-setup` had run, as if that had replaced this "
        "run's files.", "with a control"),
    GateRule(
        "max-errors", _errors, "At most this many cases are errors.", "0",
        Limit(0, values.count(0), "N", "The most cases that may end in an error.", ceiling_rose)),
    GateRule(
        "critical", _critical,
        "No critical case or assertion failed on any try, or ended in an error.", "always"),
    GateRule(
        "max-regressions", change_rules.regressions, "At most this many cases regressed.", "0",
        Limit(0, values.count(0), "N", "The most cases that may regress.", ceiling_rose)),
    GateRule(
        "nothing-passes", change_rules.nothing_passes,
        "At least one try passed, unless no case has ever passed on the base.", "with a baseline"),
    GateRule(
        "broad-drop", change_rules.broad_drop,
        "The other cases, taken together, pass as often as before, within noise. A base run "
        "also looks back over several merges.", "with a baseline or a control"),
    GateRule(
        "score-drop", change_rules.score_drop,
        "No metric's mean is proved to have lost 5% of its range, or 10% if it has no range.",
        "for each metric without a `max-score-drop`"),
    GateRule(
        "on-change", change_rules.on_change,
        "Nothing [differs](differences.md) from the base's habits, unless it is accepted.", "off",
        Limit(None, values.choice("show", "review", "fail"), "ACTION",
              "What differences do: show, review or fail. If unset, review with a control, and "
              "show without.",
              lambda before, now, _: _ON_CHANGE.index(now) < _ON_CHANGE.index(before))),
    GateRule(
        "min-pass-rate", limit_rules.min_pass_rate,
        "The pass rate, of all cases or of a tag's, is not below this.", "off",
        Limit(None, values.rates, "[TAG=]RATE",
              "The lowest pass rate, such as 0.9 or 90%, of all cases or of those with a tag.",
              _a_floor_fell, repeatable=True)),
    _rate_rule(
        "max-route-fpr", "routing false-positive rate",
        "The highest false-positive rate of routing.", lambda run: run.routing.fpr),
    _rate_rule(
        "min-route-recall", "routing recall", "The lowest recall of routing.",
        lambda run: run.routing.recall),
    GateRule(
        "min-score", limit_rules.min_score, "Each metric's mean is no worse than this.", "off",
        Limit(None, values.per_metric(), "[METRIC=]X",
              "The worst mean that a scored metric may have.", _min_score_eased, repeatable=True)),
    GateRule(
        "max-score-drop", limit_rules.max_score_drop,
        "Each metric's mean lost at most this many points, over the cases that both sides scored.",
        "off",
        Limit(None, values.per_metric(0), "[METRIC=]X",
              "The most points that a metric's mean may lose against the base.", _score_drop_eased,
              repeatable=True)),
    GateRule(
        "max-token-increase", limit_rules.max_token_increase,
        "Input and output tokens rose by at most this share, over the cases that both sides ran.",
        "off",
        Limit(None, values.increase, "SHARE",
              "The most that tokens may rise against the base, such as 25%.", ceiling_rose)),
    GateRule(
        "max-cost-increase", limit_rules.max_cost_increase, "The same, for the cost in dollars.",
        "off",
        Limit(None, values.increase, "SHARE",
              "The most that the cost may rise against the base, such as 25%.", ceiling_rose)),
    GateRule(
        "failing-without-baseline", change_rules.failing_without_baseline,
        "No case fails. A first base-branch run only asks for review.",
        "if no case can be compared, and there is no isolated control, `min-pass-rate` or "
        "`min-score`"),
)

_STRICTNESS = ("never", "fail", "review")
# Every setting of the gate, by its option's name.
LIMITS = {rule.name: rule.limit for rule in RULES if rule.limit} | {
    "fail-on": Limit(
        "fail", values.choice("fail", "review", "never"), "VERDICT",
        "The verdict that gives exit status 1: fail, review or never.",
        lambda before, now, _: _STRICTNESS.index(now) < _STRICTNESS.index(before)),
    "paths-ignore": Limit(
        None, values.words, "GLOB",
        "In the Action, a pull request that changes only such files passes without a run.",
        lambda before, now, _: globs.widens(before or (), now or ()), repeatable=True),
    "accepted": Limit(
        None, lambda value: os.path.normpath(values.word(value)), "DIR",
        f"The folder of the files that 'hillgate accept' writes; {ACCEPTED_FOLDER} if unset.",
        lambda _, now, base: bool(base.gate.limit("trust-accepted"))
        and (now or ACCEPTED_FOLDER) != base.gate.accepted_folder),
    "trust-accepted": Limit(
        None, values.boolean, "",
        "Accepted findings pass, and ask for no review. It counts once the baseline has it too.",
        lambda before, now, _: bool(now and not before)),
}
# fmt: on
