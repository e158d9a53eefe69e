"""The next step for a case that did not pass."""

from hillgate.evals.grading.checks import CHECK_TYPES
from hillgate.evals.grading.declaration import USUAL_REMEDY
from hillgate.reports.themes.causes import SCORE_REMEDY, error_remedy
from hillgate.reports.wording import faults, is_flaky
from hillgate.results import CaseResult

_BY_SKIP = {
    "not sandboxed": "Give the agent harmless tools, then set sandboxed.",
    "no checks": "Add a check to the case, or set reference-check to compare with its reference.",
}


def remedy(case: CaseResult) -> str:
    trial = case.shown_trial
    if case.status == "error" or trial.trace.error:
        return error_remedy(trial)
    if case.skipped:
        return _BY_SKIP[case.skipped]
    if case.excused == "accepted":
        return "The change is accepted, so update the case to expect the new behaviour."
    if case.change == "drifted":
        return "The base fails too, today. Look outside the code: the model, a service, the date."
    if is_flaky(case):
        return "Make the prompt or the check less sensitive to chance."
    missed = faults(trial)
    if not missed or missed[0].metric:
        return SCORE_REMEDY
    kind = CHECK_TYPES.get(missed[0].type)
    return kind.remedy if kind else USUAL_REMEDY
