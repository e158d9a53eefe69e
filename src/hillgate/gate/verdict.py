"""Applies the rules, and gives the verdict and exit status that follow from them."""

import json
from collections.abc import Sequence

from hillgate.gate.rules import LIMITS, RULES, why_incomplete
from hillgate.results import Comparison, Gate, Review, Rule, Run, Sampling, Verdict


def apply_rules(run: Run, counted: Run | None = None) -> list[Rule]:
    """`counted` is the run without what is excused. An excused case still was judged."""
    of_all = ("completed", "on-change")
    subjects = ((rule, run if rule.name in of_all else counted or run) for rule in RULES)
    return [line for rule, seen in subjects for line in rule.apply(seen, run.gate.limit(rule.name))]


def verdict(rules: Sequence[Rule], reviews: Sequence[Review]) -> Verdict:
    outcomes = {rule.outcome for rule in rules}
    if "not met" in outcomes:
        return "fail"
    return "review" if reviews or "review" in outcomes else "pass"


def exit_status(run: Run) -> int:
    failing = {"fail": ("fail",), "review": ("fail", "review"), "never": ()}[run.gate.fail_on]
    return int(bool(why_incomplete(run)) or run.verdict in failing)


def loosened(base: Comparison, gate: Gate, sampling: Sampling) -> dict[str, str]:
    """The settings that let more through than the baseline's did, with their new values."""
    looser = {
        name: limit.is_looser(base.gate.limit(name), gate.limit(name), base)
        for name, limit in LIMITS.items()
    }
    old = base.sampling
    looser["min-passes"] = sampling.min_passes * old.repeats < old.min_passes * sampling.repeats
    now = {name: json.dumps(gate.limit(name), sort_keys=True) for name in LIMITS}
    now["min-passes"] = f"{sampling.min_passes} of {sampling.repeats}"
    return {name: now[name] for name, is_looser in looser.items() if is_looser}
