"""The next step for a case that did not pass."""

from hillgate.reports.wording import faults, is_flaky
from hillgate.results import CaseResult

_TOOLS = "Check the tool's description, and the instruction that says when to call it."
_LEXICAL = "This is a lexical proxy: read the answer before trusting the number."
_FORMAT = "Make the prompt or the output parser insist on the format."
_BY_CHECK = {
    "route": "Sharpen the description that decides this route, or correct expected_route.",
    "tool_called": _TOOLS,
    "tool_not_called": _TOOLS,
    "tool_trajectory": _TOOLS,
    "min_token_overlap": _LEXICAL,
    "min_semantic_similarity_proxy": _LEXICAL,
    "is_json": _FORMAT,
    "json_schema": _FORMAT,
    "max_latency_seconds": "Find the slow step, or raise the limit.",
}


def remedy(case: CaseResult) -> str:
    trial = case.shown_trial
    if error := trial.trace.error:
        if error.startswith("not run"):
            return "Run again once the cause is gone."
        if "timed out" in error:
            return "Find what hangs, or raise timeout-seconds."
        return "Run this case alone with --case, and read the agent's stderr."
    if case.status == "error":
        return "Repair the judge or the check; the answer was not found wanting."
    if is_flaky(case):
        return "Make the prompt or the check less sensitive to chance."
    missed = faults(trial)
    if not missed or missed[0].metric:
        return "Read the score's reason, and compare the answer with the base's."
    return _BY_CHECK.get(missed[0].type, "Fix the agent, or the check if the answer is right.")
