"""A graded case as words for a model, and as one number for a search. Both take redacted cases."""

import json
from collections.abc import Collection

from hillgate.model import Check, Reply, Trial
from hillgate.plumbing.text import shorten
from hillgate.regression.statistics import mean
from hillgate.reports.wording import shown_trial
from hillgate.results import CaseResult

_MOST_CHARS = 3000


def account(result: CaseResult) -> dict[str, str]:
    """What was asked, what came back, and what was wrong with it."""
    trial, case = shown_trial(result), result.case
    earlier = [f"{message['role']}: {message.get('content')}" for message in case.earlier]
    findings = [_finding(check) for check in trial.checks if check.status != "pass" or check.metric]
    if trial.trace.error:
        findings.append(f"No answer: {trial.trace.error}")
    parts = {
        "Input": [*earlier, *(turn.prompt for turn in case.turns)],
        "Answer": [_said(reply) for reply in trial.trace.replies],
        "Feedback": findings or ["Every check passed."],
    }
    return {
        name: "\n".join(shorten(line, _MOST_CHARS) for line in lines)
        for name, lines in parts.items()
    }


def merit(result: CaseResult, lower_is_better: Collection[str], repeats: int) -> float:
    """From 0 to 1. Any pass beats any failure, and a near miss beats a far one."""
    return mean([_merit(trial, lower_is_better) for trial in result.trials[:repeats]])


def _merit(trial: Trial, lower_is_better: Collection[str]) -> float:
    if trial.status == "fail":
        return 0.5 * mean([_credit(c) for c in trial.checks if c.severity != "review"])
    if trial.status != "pass":
        return 0.0
    # A score without a threshold has no known best value, so more is always a little better.
    open_ended = [
        -check.score if check.metric in lower_is_better else check.score
        for check in trial.checks
        if check.metric and check.score is not None and check.threshold is None
    ]
    return mean([0.75 + 0.25 * score / (1 + abs(score)) for score in open_ended] or [1.0])


def _credit(check: Check) -> float:
    if check.status == "pass":
        return 1.0
    if check.score is None or check.threshold is None:
        return 0.0
    return 0.9 / (1 + abs(check.score - check.threshold))


def _said(reply: Reply) -> str:
    calls = [
        f"(called {call.name} with {json.dumps(call.args, ensure_ascii=False)})"
        for call in reply.tool_calls or ()
    ]
    return "\n".join([*calls, reply.output])


def _finding(check: Check) -> str:
    outcome = {"pass": "passed", "fail": "failed", "error": "could not be judged"}[check.status]
    score = "" if check.score is None else f" with score {check.score:.3g}"
    finding = f"{check.metric or check.type} {outcome}{score}: {check.reason}"
    if check.status == "fail" and check.expected and check.expected not in check.reason:
        return f"{finding} (expected: {check.expected})"
    return finding
