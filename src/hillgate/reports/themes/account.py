"""A graded, redacted case as words for a model."""

import json

from hillgate.results import CaseResult
from hillgate.results.model import Check, Reply
from hillgate.system.text import shorten

_MOST_CHARS = 3000


def account(result: CaseResult) -> dict[str, str]:
    """What was asked, what came back, and what was wrong with it."""
    trial, case = result.shown_trial, result.case.played(result.shown_trial.trace.replies)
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
