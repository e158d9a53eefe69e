"""The plain words that every report uses for a case."""

import statistics
from collections.abc import Iterable, Set
from functools import lru_cache
from typing import Any

import msgspec

from hillgate.gate.trials import breaks_critical
from hillgate.reports.themes.failures import was_not_run
from hillgate.results import CaseResult, Run
from hillgate.results.model import Check, Reply, ToolCall, Trial
from hillgate.results.tries import counted, is_pinned, named_checks
from hillgate.system.text import figure, one_line

REGRADED = "The base's answer was graded again, with this run's checks and judge."
_RANKS = {"regressed": 0, "error": 1, "fail": 2, "flaky": 3, "skip": 4, "watched": 5, "pass": 5}


def is_flaky(case: CaseResult) -> bool:
    """It missed a try here that chance may explain. A clean pass is not flaky, whatever it was."""
    if case.change == "flaky":
        return bool(case.evidence and case.evidence.good < case.evidence.tries)
    if len(case.trials) < 2 or case.change in ("regressed", "fixed", "drifted"):
        return False
    return {"pass", "fail"} <= {trial.status for trial in case.trials}


def change(case: CaseResult) -> str | None:
    """What reports file the case under. It can be flaky without a baseline."""
    if case.change in (None, "flaky", "unchanged") and is_flaky(case):
        return "flaky"
    if case.base is None or case.change == "changed":
        return case.change
    was_measured = bool(case.base.history.outcomes)
    if case.status in ("pass", "fail") and not was_measured:
        return "first measured"
    if case.status in ("error", "skip") and (was_measured or case.base.status != case.status):
        word = "in error" if case.status == "error" else "skipped"
        return f"{'still' if case.base.status == case.status else 'newly'} {word}"
    return "unchanged" if case.change == "flaky" else case.change


def fails_on_base_too(case: CaseResult) -> bool:
    return case.status == "fail" and case.change == "unchanged" and not is_flaky(case)


def is_proved(case: CaseResult) -> bool:
    """The control, or a replay, ruled out that the model is why it regressed."""
    return is_pinned(case) or bool(case.evidence and case.evidence.by_control)


def is_unexplained(case: CaseResult) -> bool:
    """It counts as a regression, but the base failed it too, on a control that may not clear it."""
    if case.change != "regressed" or not case.control or is_proved(case):
        return False
    statuses = [trial.status for trial in counted(case, case.control)]
    return bool(case.unproved) or statuses.count("fail") > statuses.count("pass")


def has_fault(case: CaseResult) -> bool:
    if case.status == "error" or case.change in ("regressed", "drifted"):
        return True
    for trial in case.trials:
        for check in trial.checks:
            if check.status != "pass":
                return True
    return False


def urgent_cases(run: Run) -> list[CaseResult]:
    return worst_first(cases_at_fault(run))


def cases_at_fault(run: Run) -> list[CaseResult]:
    """Those that are why the gate failed or asks for review."""
    cases = [case for case in run.cases if not case.excused]
    urgent = list(filter(_needs_action, cases))
    unmet = {rule.name for rule in run.rules if rule.outcome == "not met"}
    if "broad-drop" in unmet and not run.totals.regressions:
        urgent += (case for case in cases if _slipped(case) and not _needs_action(case))
    if unmet and not urgent:
        urgent = [case for case in cases if case.status == "fail" and _weighs_on(unmet, case)]
    return [case for case in urgent if not was_not_run(case)] or urgent


def _needs_action(case: CaseResult) -> bool:
    """It is not a failure that the base had, nor one that chance explains."""
    if case.change == "regressed" or case.status == "error" or breaks_critical(case):
        return True
    return case.status == "fail" and case.change not in ("unchanged", "drifted", "flaky")


def _slipped(case: CaseResult) -> bool:
    """It missed here, though it mostly did well on the base."""
    seen = case.evidence if case.change == "flaky" else None
    return seen is not None and seen.good < seen.tries and 2 * seen.base_good > seen.base_tries


def _weighs_on(rules: Set[str], case: CaseResult) -> bool:
    """One of these rules counts the case's failure, whatever the base did."""
    counting = {"nothing-passes", "min-pass-rate"}
    counting.update(f"min-pass-rate ({tag})" for tag in case.case.tags)
    if any(check.routes for check in faults(case.shown_trial)):
        counting |= {"max-route-fpr", "min-route-recall"}
    return not counting.isdisjoint(rules)


def worst_first(cases: Iterable[CaseResult]) -> list[CaseResult]:
    return sorted(cases, key=_badness)


def _badness(case: CaseResult) -> tuple[float, ...]:
    rank = _RANKS["regressed" if case.change == "regressed" else case.status]
    if rank > _RANKS["flaky"] and is_flaky(case):
        rank = _RANKS["flaky"]
    if rank == _RANKS["pass"]:
        return (rank,)
    if not (evidence := case.evidence):
        return rank, not case.case.is_critical, False, 0, 0
    losses = (abs(u - case.scores.get(m, u)) / (abs(u) or 1) for m, u in evidence.dropped.items())
    loss, share = max(losses, default=0), evidence.good / max(evidence.tries, 1)
    return rank, not case.case.is_critical, bool(evidence.unconfirmed), -loss, share


def faults(trial: Trial) -> list[Check]:
    """The checks that did not pass, those that decided the trial first."""
    missed = [check for check in trial.checks if check.status != "pass"]
    return sorted(missed, key=lambda c: (c.severity == "review", c.status != trial.status))


def changed_files(trial: Trial) -> str:
    replies = trial.trace.replies
    return ", ".join(replies[-1].changed_files) if replies else ""


def check_name(check: Check) -> str:
    return "not " * check.negated + (check.metric or check.type)


def reason(check: Check) -> str:
    """To follow the check's name, so without that."""
    return check.reason.strip().removeprefix(f"{check_name(check)} ")


def fault_line(check: Check, case: CaseResult) -> str:
    return _fault_line(check, case.case.most_turns > 1)


@lru_cache(maxsize=1024)
def _fault_line(check: Check, names_turn: bool) -> str:
    turn = f"turn {check.turn + 1}, " if names_turn else ""
    severity = "" if check.severity == "normal" else f" ({check.severity})"
    first = reason(check).partition("\n")[0]
    return f"{turn}{check_name(check)}{severity}: {first}"


def problems(case: CaseResult) -> list[str]:
    """What is wrong with the case, a line for each thing."""
    trial = case.shown_trial
    if trial.trace.error:
        return [trial.trace.error]
    missed = faults(trial)
    if not (evidence := case.evidence):
        return [fault_line(check, case) for check in missed]
    # What got worse comes before what the base missed too.
    fell = [check for name, check in named_checks(trial) if name in evidence.checks]
    missed.sort(key=lambda check: check not in fell)
    lines = [fault_line(check, case) for check in missed]
    failed = {check.metric for check in missed}
    return lines + [line for metric, line in score_moves(case).items() if metric not in failed]


def score_moves(case: CaseResult) -> dict[str, str]:
    """For each score that got worse, a line that says which way it went."""
    moves = {}
    for metric, usual in case.evidence.dropped.items() if case.evidence else ():
        scores = [trial.scores[metric] for trial in case.trials if metric in trial.scores]
        # Where only some tries collapsed, the median has not moved.
        now = statistics.median(scores or [usual])
        now = statistics.mean(scores) if scores and now == usual else now
        move = f"from {figure(usual)} to {figure(now)}"
        moves[metric] = f"{metric} " + (
            f"rose {move}, and lower is better" if now > usual else f"fell {move}"
        )
    return moves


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
    if was_not_run(case):
        label = "not run"
    elif case.status == "error" and case.shown_trial.trace.error_kind == "simulator":
        label = "simulated user error"
    elif case.status == "error":
        label = "agent error" if case.shown_trial.trace.error else "grading error"
    elif case.change == "regressed":
        label = "fails here and on the base" if is_unexplained(case) else "regression"
    elif case.change == "drifted":
        label = "fails on the base too, today"
    elif is_flaky(case):
        label = "flaky"
    elif case.status == "fail":
        kinds = {"unchanged": "fails on the base too", None: "failure"}
        label = kinds.get(change(case), f"failure in a {change(case)} case")
    else:
        label = "skipped" if case.status == "skip" else "review check"
    if case.excused:
        return f"{label}, {case.excused}"
    return f"{label}, critical" if breaks_critical(case) else label


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def tool_call(call: ToolCall) -> str:
    mark = " [stubbed]" if call.stubbed else " [planted]" if call.planted else ""
    return f"{call.name}({msgspec.json.encode(call.args).decode() if call.args else ''}){mark}"


def tool_calls(reply: Reply) -> list[str] | None:
    """None if the agent cannot report calls."""
    return None if reply.tool_calls is None else list(map(tool_call, reply.tool_calls))
