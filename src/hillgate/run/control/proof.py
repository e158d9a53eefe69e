"""What must be shown before the control may clear a case. Nothing here does I/O."""

from collections.abc import Sequence
from itertools import cycle, islice, takewhile

from hillgate.gate.draft import Draft, Try
from hillgate.results import CaseResult, Flaw, Unproved
from hillgate.results.model import Trial
from hillgate.results.tries import counted, known_tries, missed_checks, named_checks
from hillgate.run.divergence import cause_of, new_reply

# Tries of cases that pass here, to see that a control that is vouched for works at all.
HEALTH_TRIES = 6
_MISSES_BEFORE_A_CURE = 3


def why_unproved(case: CaseResult, old: CaseResult | None, draft: Draft) -> Unproved | None:
    """None if every try on which the control did worse than the base had is the model's doing."""
    tries = counted(case, case.control)
    stored = known_tries(old) if old else []
    if not (old and stored):
        is_sound = any(trial.status == "pass" for trial in tries) and not case.scores
        return None if is_sound else "nothing to compare"
    fewest = min(len(missed_checks(trial)) for trial in stored)
    best = [trial for trial in stored if len(missed_checks(trial)) == fewest]
    # What the base never got right, the control need not.
    never_held = set() if old.history and old.history.has_passed else missed_checks(best[0])
    traces, new_replies = [trial.trace for trial in best], dict[str, str]()
    for trial in tries:
        is_lower = any(scored_worse(trial, other, draft) for other in best)
        if not (missed_checks(trial) - never_held or is_lower):
            continue
        cause = cause_of(trial.trace, traces)
        if cause == "unseen":
            is_seen = trial.trace.capture and trial.trace.capture.requests
            return "nothing to compare" if is_seen else "calls not seen"
        # On the very same answer, only a judge can have changed its mind.
        unjudged = {name for name, check in named_checks(trial) if check.score is None}
        lost = (missed_checks(trial) - missed_checks(best[0])) & unjudged
        if cause == "code" or (cause == "none" and lost):
            return "not the model"
        # A reply that varies anyway explains nothing, and hides every request after it.
        if (call := new_reply(trial.trace, traces)) and new_replies.setdefault(*call) != call[1]:
            return "replies vary"
    return None


def scored_worse(trial: Trial, other: Trial, draft: Draft) -> bool:
    shared = trial.scores.keys() & other.scores.keys()
    return any(draft.definition(m).sign * (trial.scores[m] - other.scores[m]) < 0 for m in shared)


def has_stumbled(case: CaseResult, paths: Sequence[Trial], draft: Draft) -> bool:
    """On some try, the control did worse than on one of these paths of the base."""
    return any(
        missed_checks(trial) - missed_checks(path) or scored_worse(trial, path, draft)
        for trial in counted(case, case.control)
        for path in paths
    )


def health_tries(cases: Sequence[CaseResult]) -> list[Try]:
    """Empty if the control has been seen to work."""
    good = _good_status(cases)
    passing = [] if _works(cases) else [case for case in cases if case.status == good]
    steadiest = sorted(passing, key=lambda c: c.base.history.outcomes.count("F") if c.base else 0)
    return [Try(case.id, "control") for case in islice(cycle(steadiest), HEALTH_TRIES)]


def flaws_shown(draft: Draft) -> list[Flaw]:
    """The flaws of the whole control that its tries show."""
    control, flaws = draft.control, list[Flaw]()
    if control and control.trusted and not _works(draft.cases):
        flaws.append("does not work")
    if control and control.set_up and _cured_by_setup(draft.cases):
        flaws.append("set-up reached this side")
    return flaws


def _works(cases: Sequence[CaseResult]) -> bool:
    """The control passed some case that also passes here."""
    good = _good_status(cases)
    passing = (c for c in cases if c.control and any(t.status == good for t in c.trials))
    return any(trial.status == good for case in passing for trial in case.control)


def _good_status(cases: Sequence[CaseResult]) -> str:
    """An answer shows that an agent works only where there is no check to pass."""
    return "pass" if any(case.status in ("pass", "fail") for case in cases) else "watched"


def _cured_by_setup(cases: Sequence[CaseResult]) -> bool:
    """Cases that always passed failed until the control was set up, and then on neither side."""

    def is_cured(case: CaseResult) -> bool:
        misses = len(list(takewhile(lambda trial: trial.status == "fail", case.trials)))
        later = [{trial.status for trial in side} for side in (case.trials[misses:], case.control)]
        return misses >= _MISSES_BEFORE_A_CURE and later == [{"pass"}] * 2

    steady = (case for case in cases if not (case.base and "F" in case.base.history.outcomes))
    missed = [case for case in steady if any(trial.status == "fail" for trial in case.trials)]
    # Where other such cases miss too, the provider is the likelier cause.
    return bool(missed) and all(map(is_cured, missed))
