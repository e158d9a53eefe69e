"""The next step for a case that did not pass."""

from hillgate.grading.checks import CHECK_TYPES
from hillgate.grading.declaration import CheckType
from hillgate.reports.wording import faults, is_flaky
from hillgate.results import CaseResult

_BY_ERROR = {
    "no_key": "Run this change where the model's key is set.",
    "not_run": "Run again once the cause is gone.",
    "timeout": "Find what hangs, or raise timeout-seconds.",
    "cut_off": "Raise the agent's limit on output tokens, or find what set off the filter.",
    "simulator": "Repair the model that plays the user. The agent is not at fault.",
}
_BY_SKIP = {
    "not sandboxed": "Give the agent harmless tools, then set sandboxed.",
    "no checks": "Add a check to the case.",
}


def remedy(case: CaseResult) -> str:
    trial = case.shown_trial
    if trial.trace.error:
        otherwise = "Run the case alone, and read the agent's stderr."
        return _BY_ERROR.get(trial.trace.error_kind or "", otherwise)
    if case.status == "error":
        return "Repair the judge or the check. The answer itself was never graded."
    if case.skipped:
        return _BY_SKIP[case.skipped]
    if case.change == "drifted":
        return "The base fails too, today. Look outside the code: the model, a service, the date."
    if is_flaky(case):
        return "Make the prompt or the check less sensitive to chance."
    missed = faults(trial)
    if not missed or missed[0].metric:
        return "Read the score's reason, and compare the answer with the base's."
    return CHECK_TYPES.get(missed[0].type, CheckType).remedy
