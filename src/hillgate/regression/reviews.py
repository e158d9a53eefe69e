"""What asks for a person's look: above all, a change that weakens its own evals."""

from collections.abc import Callable, Iterator

from hillgate.plumbing.text import plural
from hillgate.regression.change_rules import control_stands_in
from hillgate.regression.critical import is_critical
from hillgate.results import CaseResult, Comparison, Doubt, Edit, Review, Run

_UNMATCHED = ("new", "changed", None)

Finder = tuple[str, Callable[[CaseResult], object]]


def find_reviews(run: Run) -> list[Review]:
    reviews: list[Review] = []
    if run.comparison:
        reviews += _about_the_suite(run, run.comparison)
    elif run.source.role == "pull_request" and not _control_saw_all(run):
        reviews.append(Review("there is no baseline, so regressions could not be looked for"))
    repeats = run.sampling.repeats
    hiccups: list[Finder] = [
        (
            "{} did worse than on the control, which may yet be chance",
            _doubted("behind the control"),
        ),
        ("{} marked critical did not run", lambda case: case.skipped and is_critical(case)),
        ("{} missed a check of severity review", _missed_review_check),
        ("{} hit an error that a retry cured", _was_retried),
        ("{} hit an error in a re-run", lambda case: _rerun_errored(case, repeats)),
    ]
    return reviews + list(_about_cases(run, (_AGAINST_BASE if run.comparison else []) + hiccups))


def _control_saw_all(run: Run) -> bool:
    return control_stands_in(run) and not run.sampling.exhausted


def _about_cases(run: Run, finders: list[Finder]) -> Iterator[Review]:
    for reason, applies in finders:
        if ids := tuple(case.id for case in run.cases if applies(case)):
            yield Review(reason.format(plural(len(ids), "case")), ids)


def _edited(case: CaseResult, part: Edit) -> bool:
    return case.base is not None and part in case.base.edits


def _newly(case: CaseResult, status: str) -> bool:
    return case.status == status and (case.base is None or case.base.status != status)


def _doubted(doubt: Doubt) -> Callable[[CaseResult], bool]:
    return lambda case: case.evidence is not None and case.evidence.doubt == doubt


def _newly_errors(case: CaseResult) -> bool:
    """Against its history, since the base's last run may have met an outage."""
    has_answered = case.base is not None and bool(case.base.history.outcomes)
    return _newly(case, "error") or (case.status == "error" and has_answered)


def _missed_review_check(case: CaseResult) -> bool:
    return any(c.status != "pass" and c.severity == "review" for t in case.trials for c in t.checks)


def _was_retried(case: CaseResult) -> bool:
    return any(trial.trace.retried and not trial.trace.error for trial in case.trials)


def _rerun_errored(case: CaseResult, repeats: int) -> bool:
    return len(case.trials) > repeats and any(t.status == "error" for t in case.trials[repeats:])


_AGAINST_BASE: list[Finder] = [
    ("{} failed, being new or changed", lambda c: c.status == "fail" and c.change in _UNMATCHED),
    (
        "{} that usually passed did not pass once, which may yet be chance",
        _doubted("thin history"),
    ),
    (
        "{} failed, after a fall on the base that is still in doubt",
        _doubted("fall in doubt"),
    ),
    ("{} newly skipped", lambda case: _newly(case, "skip")),
    ("{} newly ended in an error", _newly_errors),
    ("the checks of {} were edited", lambda case: _edited(case, "checks")),
    ("the critical mark of {} was edited", lambda case: _edited(case, "critical")),
    ("the judge or metrics changed for {}", lambda c: _edited(c, "graders")),
    ("{} not comparable with the base", lambda case: case.base and case.base.incomparable),
]


def _about_the_suite(run: Run, base: Comparison) -> Iterator[Review]:
    if base.pass_rate is None and run.totals.total:
        yield Review("no case could be compared with the base")
    if vanished := [name for name in base.metrics if name not in run.metrics]:
        yield Review(f"nothing is scored any more for {', '.join(vanished)}")
    if base.removed:
        yield Review(f"{plural(len(base.removed), 'case')} removed", base.removed)
    if base.unselected:
        yield Review(f"{plural(len(base.unselected), 'case')} of the base not run", base.unselected)
    if base.loosened:
        yield Review("the gate is looser than the baseline's: " + ", ".join(base.loosened))
    if run.source.role == "pull_request" and base.source.agent and not run.source.agent:
        yield Review("precomputed answers stand in for the agent that the base ran")
