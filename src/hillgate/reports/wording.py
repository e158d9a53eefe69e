"""The plain words that every report uses for a case."""

from collections.abc import Iterable, Sequence

import msgspec

from hillgate.model import Check, Reply, Trial
from hillgate.plumbing.text import one_line
from hillgate.regression.critical import breaks_critical, is_critical
from hillgate.results import CaseResult, Run

_RANKS = {"regressed": 0, "error": 1, "fail": 2, "flaky": 3, "skip": 4, "pass": 5}


def is_flaky(case: CaseResult) -> bool:
    if case.change in ("flaky", "regressed", "fixed") or len(case.trials) < 2:
        return case.change == "flaky"
    return {"pass", "fail"} <= {trial.status for trial in case.trials}


def needs_action(case: CaseResult, run: Run) -> bool:
    """The case is why the gate failed or asks for review, and not a failure that the base had."""
    if case.change == "regressed" or case.status == "error" or breaks_critical(case):
        return True
    if case.change == "flaky":
        return _slipped(case) and _only_a_broad_drop(run)
    return case.status == "fail" and case.change != "unchanged"


def _slipped(case: CaseResult) -> bool:
    """It missed here, though it mostly did well on the base."""
    seen = case.evidence
    return seen is not None and seen.good < seen.tries and 2 * seen.base_good > seen.base_tries


def _only_a_broad_drop(run: Run) -> bool:
    unmet = (rule.name for rule in run.rules if rule.outcome == "not met")
    return not run.totals.regressions and "broad-drop" in unmet


def worst_first(cases: Iterable[CaseResult]) -> list[CaseResult]:
    return sorted(cases, key=_badness)


def _badness(case: CaseResult) -> tuple[float, ...]:
    rank = min(_RANKS[case.status], _RANKS.get(case.change or "", _RANKS["pass"]))
    if rank == _RANKS["pass"]:
        return (rank,)
    evidence = case.evidence
    dropped = evidence.dropped if evidence else {}
    loss = max(
        (abs(u - case.scores.get(m, u)) / (abs(u) or 1) for m, u in dropped.items()), default=0
    )
    share = evidence.good / max(evidence.tries, 1) if evidence else 0
    return rank, not is_critical(case), bool(evidence and evidence.unconfirmed), -loss, share


def faults(trial: Trial) -> list[Check]:
    """The checks that did not pass, those that decided the trial first."""
    missed = [check for check in trial.checks if check.status != "pass"]
    return sorted(missed, key=lambda c: (c.severity == "review", c.status != trial.status))


def fault_line(check: Check, case: CaseResult) -> str:
    turn = f"turn {check.turn + 1}, " if len(case.case.turns) > 1 else ""
    severity = "" if check.severity == "normal" else f" ({check.severity})"
    reason = check.reason.strip().partition("\n")[0]
    name = check.metric or check.type
    return f"{turn}{name}{severity}: {reason.removeprefix(f'{name} ')}"


def problems(case: CaseResult) -> list[str]:
    """What is wrong with the case, a line for each thing."""
    trial = case.shown_trial
    if trial.trace.error:
        return [trial.trace.error]
    missed = faults(trial)
    lines = [fault_line(check, case) for check in missed]
    for metric, usual in (case.evidence.dropped if case.evidence else {}).items():
        if all(check.metric != metric for check in missed):
            scores = [t.scores[metric] for t in case.trials if metric in t.scores] or [usual]
            worst = max(scores, key=lambda score: abs(score - usual))
            lines.append(f"{metric}: scored {worst:.3g}, against a usual {usual:.3g} on the base")
    return lines


def problem(case: CaseResult) -> str:
    lines = problems(case)
    more = f" (and {len(lines) - 1} more)" if len(lines) > 1 else ""
    return one_line(lines[0], 300) + more if lines else skip_reason(case)


def skip_reason(case: CaseResult) -> str:
    if case.skipped == "not sandboxed":
        return "its side-effect risk is high, and sandboxed is not set"
    return "nothing checks or scores it" if case.skipped else ""


def is_only_scored(case: CaseResult) -> bool:
    checks = case.trials[0].checks if case.scores and case.trials else ()
    return bool(checks) and all(c.metric and c.threshold is None for c in checks)


def classification(case: CaseResult) -> str:
    if case.status == "error":
        label = "agent error" if case.shown_trial.trace.error else "grading error"
    elif case.change == "regressed":
        label = "regression"
    elif is_flaky(case):
        label = "flaky"
    elif case.status == "fail":
        kinds = {"unchanged": "known failure", None: "failure"}
        label = kinds.get(case.change, f"failure in a {case.change} case")
    else:
        label = "skipped" if case.status == "skip" else "review check"
    return f"{label}, critical" if breaks_critical(case) else label


def counts(case: CaseResult) -> str:
    """Good tries on both sides, as in "base 14/20, here 3/5"."""
    evidence = case.evidence
    if evidence is None:
        tries = [trial.status for trial in case.trials if trial.status != "error"]
        return f"here {tries.count('pass')}/{len(tries)}" if len(tries) > 1 else ""
    text = f"base {evidence.base_good}/{evidence.base_tries}, here {evidence.good}/{evidence.tries}"
    return text + (", unconfirmed" if evidence.unconfirmed else "")


def tool_calls(replies: Sequence[Reply]) -> list[str] | None:
    """Each call as `name(arguments)`. None if the agent cannot report calls."""
    if all(reply.tool_calls is None for reply in replies):
        return None
    return [
        f"{call.name}({msgspec.json.encode(call.args).decode() if call.args else ''})"
        for reply in replies
        for call in reply.tool_calls or ()
    ]
