"""What asks for a person's look: above all, a change that weakens its own evals."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from hillgate.gate import concerns
from hillgate.gate.acceptances import is_trusted
from hillgate.gate.change_rules import control_stands_in, what_changed
from hillgate.gate.habits import was_compared
from hillgate.gate.trials import has_run_out, last_day
from hillgate.results import CaseResult, Comparison, Concern, ConcernKind, Edit, Review, Run
from hillgate.system.text import plural

_UNMATCHED = ("new", "changed", None)


class Finder(NamedTuple):
    reason: str
    applies: Callable[[CaseResult], object]
    # What an acceptance must name. With none, nothing can cover it.
    concern: Callable[[CaseResult], Concern | None] = lambda case: None
    # A case that is excused in one of these ways is passed over.
    unless: Collection[str] = ()


def find_reviews(run: Run) -> list[Review]:
    """Leaves out what the run's acceptances were used for."""
    reviews: list[Review] = []
    accepted = {concern for file in run.acceptances for concern in file.used}
    if run.comparison:
        reviews += _about_the_suite(run, run.comparison, accepted)
    elif run.source.role == "pull_request" and not _control_saw_all(run):
        reviews.append(Review("there is no baseline, so regressions could not be looked for"))
    elif run.source.edits_unseen:
        reviews.append(Review("there is no baseline to show how the cases or config were edited"))
    finders = (_AGAINST_BASE if run.comparison else []) + _in_any_run(run)
    reviews += (review for finder in finders for review in _about_cases(run, finder, accepted))
    if run.on_change == "review" and (changed := what_changed(run)):
        found = (concerns.difference(one) for one in run.all_differences if not one.accepted)
        reviews.append(Review(changed, (), tuple(dict.fromkeys(found))))
    if run.cases and not run.source.shard and all(c.excused == "known failure" for c in run.cases):
        reviews.append(Review("every case is a known failure, so nothing is guarded"))
    if accepted and not is_trusted(run):
        reviews.append(Review(f"{plural(len(accepted), 'finding')} accepted"))
    return reviews


def _control_saw_all(run: Run) -> bool:
    return control_stands_in(run) and not run.sampling.exhausted


def _about_cases(run: Run, finder: Finder, accepted: Collection[Concern]) -> Iterator[Review]:
    cases = (c for c in filter(finder.applies, run.cases) if c.excused not in finder.unless)
    found = {c.id: concern for c in cases if (concern := finder.concern(c)) not in accepted}
    if found:
        named = tuple(dict.fromkeys(filter(None, found.values())))
        yield Review(finder.reason.format(plural(len(found), "case")), tuple(found), named)


def _edited(case: CaseResult, part: Edit) -> bool:
    return case.base is not None and part in case.base.edits


def _newly(case: CaseResult, status: str) -> bool:
    return case.status == status and (case.base is None or case.base.status != status)


def _lost_its_checks(case: CaseResult) -> bool:
    return case.status == "watched" and bool(case.base and case.base.history.outcomes)


def _newly_errors(case: CaseResult) -> bool:
    """Against its history, since the base's last run may have met an outage."""
    has_answered = case.base is not None and case.base.history.has_tries
    return _newly(case, "error") or (case.status == "error" and has_answered)


def _missed_review_check(case: CaseResult) -> bool:
    for trial in case.trials:
        for check in trial.checks:
            if check.severity == "review" and check.status != "pass":
                return True
    return False


def _was_retried(case: CaseResult) -> bool:
    return any(trial.trace.retried and not trial.trace.error for trial in case.trials)


def _rerun_errored(case: CaseResult) -> bool:
    reruns = case.trials[case.repeats :]
    return bool(reruns) and any(trial.status == "error" for trial in reruns)


def _erring(reason: str, applies: Callable[[CaseResult], object]) -> Finder:
    return Finder(reason, applies, unless=("known failure",))


# fmt: off
_AGAINST_BASE = [
    # It may be a regression in the next run, so it is accepted as one.
    Finder("this change adds or edits {} that failed",
           lambda case: case.status == "fail" and case.change in _UNMATCHED,
           concerns.failure, unless=("accepted", "known failure")),
    Finder("{} newly skipped", lambda case: _newly(case, "skip"),
           partial(concerns.about, "case-skipped")),
    Finder("{} lost every check", _lost_its_checks, partial(concerns.about, "case-skipped")),
    _erring("{} newly ended in an error", _newly_errors),
    Finder("the checks of {} were edited", lambda case: _edited(case, "checks"),
           partial(concerns.about, "checks-edited")),
    Finder("the critical mark of {} was edited", lambda case: _edited(case, "critical"),
           lambda case: Concern("critical-edited", case.id, value=str(case.case.critical).lower())),
    Finder("the repeats or min_passes of {} were eased", lambda case: _edited(case, "tries"),
           lambda c: Concern("looser-gate", c.id, value=f"{c.min_passes} of {c.repeats}")),
    Finder("the judge or metrics changed for {}", lambda case: _edited(case, "graders"),
           concerns.judge),
    Finder("{} not comparable with the base", lambda case: case.base and case.base.incomparable,
           concerns.not_comparable),
]


def _in_any_run(run: Run) -> list[Finder]:
    def is_newly_marked(case: CaseResult) -> bool:
        """The base's case has no mark, or one that ends sooner."""
        if case.excused != "known failure" or not (run.comparison or case.control):
            return False
        return ((case.base and case.base.known_until) or "") < last_day(case)

    def is_uncompared(case: CaseResult) -> bool:
        if not (case.status == "watched" and case.base and run.source.role == "pull_request"):
            return False
        return not (_edited(case, "input") or _lost_its_checks(case) or was_compared(case))

    return [
        Finder("{} had no check, and no habits to compare with", is_uncompared,
               concerns.not_comparable),
        Finder("the known_failure mark of {} was added or extended", is_newly_marked,
               lambda case: Concern("known-failure", case.id, value=last_day(case))),
        Finder("the known_failure date of {} has passed, with no fix", has_run_out),
        Finder("{} marked critical did not run", lambda c: c.skipped and c.case.is_critical),
        Finder("{} marked critical had no check",
               lambda case: case.status == "watched" and case.case.is_critical),
        Finder("{} missed a check of severity review", _missed_review_check, concerns.review_check,
               unless=("known failure",)),
        _erring("{} hit an error that a retry cured", _was_retried),
        _erring("{} hit an error in a re-run", _rerun_errored),
    ]
# fmt: on


def _about_the_suite(run: Run, base: Comparison, accepted: Collection[Concern]) -> Iterator[Review]:
    def still_open(found: Iterable[Concern]) -> tuple[Concern, ...]:
        return tuple(concern for concern in found if concern not in accepted)

    def absent(kind: ConcernKind, ids: Iterable[str], words: str) -> Iterator[Review]:
        if found := still_open(Concern(kind, id) for id in ids):
            yield Review(
                f"{plural(len(found), 'case')} {words}", tuple(c.case for c in found), found
            )

    uncompared = Concern("nothing-compared", value=run.source.dataset_hash[:12])
    is_compared = base.pass_rate or any(map(was_compared, run.cases))
    if not is_compared and run.totals.total and uncompared not in accepted:
        yield Review("no case could be compared with the base", (), (uncompared,))
    vanished = (name for name in base.metrics if name not in run.metrics)
    if found := still_open(Concern("metric-removed", value=name) for name in vanished):
        yield Review(
            f"nothing is scored any more for {', '.join(c.value for c in found)}", (), found
        )
    yield from absent("case-removed", base.removed, "removed")
    yield from absent("case-not-run", base.unselected, "of the base not run")
    looser = {Concern("looser-gate", value=f"{k} {v}"): k for k, v in base.loosened_to.items()}
    if found := still_open(looser):
        names = ", ".join(looser[concern] for concern in found)
        yield Review(f"the gate is looser than the baseline's: {names}", (), found)
    lost_its_agent = (
        run.source.role == "pull_request" and base.source.agent and not run.source.agent
    )
    if lost_its_agent and (found := still_open([Concern("no-agent")])):
        yield Review("precomputed answers stand in for the agent that the base ran", (), found)
