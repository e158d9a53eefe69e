"""Gives results of an earlier format what today's gate reads. A file itself opens unchanged."""

from msgspec.structs import replace

from hillgate.results import FORMAT, CaseResult, History, Run, Sampling
from hillgate.results.tries import check_outcomes, samples


def upgraded(run: Run) -> Run:
    if run.format == FORMAT:
        return run
    cases, carried = ([_case(c, run.sampling) for c in each] for each in (run.cases, run.carried))
    return replace(run, format=FORMAT, cases=cases, carried=carried)


def _case(case: CaseResult, sampling: Sampling) -> CaseResult:
    # The control's tries ran beside the last of the case's own.
    alone = max(sampling.repeats, len(case.trials) - len(case.control))
    trials = [replace(trial, paired=n >= alone) for n, trial in enumerate(case.trials)]
    history = case.history
    if history and "F" in history.outcomes:
        # Single checks had no history, so it begins with the tries that the file holds.
        history = replace(history, checks=check_outcomes(samples(trials), History()))
    return replace(
        case,
        trials=trials,
        history=history,
        repeats=sampling.repeats,
        min_passes=sampling.min_passes,
        # No control was proved then.
        unproved="nothing to compare" if case.control else None,
    )
