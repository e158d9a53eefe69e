"""Cases that get no benefit of the doubt."""

from hillgate.results import CaseResult


def breaks_critical(case: CaseResult) -> bool:
    """A critical case or assertion failed on any try, or could not be measured."""
    if case.status == "error" and is_critical(case):
        return True
    severities = ("critical", "normal") if case.case.critical else ("critical",)
    for trial in case.trials:
        for check in trial.checks if trial.status != "pass" else ():
            if check.status == "fail" and check.severity in severities:
                return True
    return False


def is_critical(case: CaseResult) -> bool:
    assertions = (assertion for turn in case.case.turns for assertion in turn.assertions)
    return case.case.critical or any(a.severity == "critical" for a in assertions)
