"""What asks for a person's look: above all, a change that weakens its own evals."""

from collections.abc import Callable, Iterator, Mapping

from hillgate.plumbing.text import plural
from hillgate.regression.evidence import was_steady
from hillgate.regression.gate import is_critical
from hillgate.results import CaseResult, Comparison, Edit, Gate, Review, Run, Sampling

_UNMATCHED = ("new", "changed")
_STRICTNESS = ("never", "fail", "review")

Finder = tuple[str, Callable[[CaseResult], object]]


def find_reviews(run: Run) -> list[Review]:
    reviews: list[Review] = []
    if run.comparison:
        reviews += _about_the_suite(run, run.comparison)
    elif run.source.role == "pull_request":
        reviews.append(Review("there is no baseline, so regressions could not be looked for"))
    repeats = run.sampling.repeats
    hiccups: list[Finder] = [
        ("{} marked critical did not run", lambda case: case.skipped and is_critical(case)),
        ("{} missed a check of severity review", _missed_review_check),
        ("{} hit an error that a retry cured", _was_retried),
        ("{} hit an error in a re-run", lambda case: _rerun_errored(case, repeats)),
    ]
    return reviews + list(_about_cases(run, (_AGAINST_BASE if run.comparison else []) + hiccups))


def _about_cases(run: Run, finders: list[Finder]) -> Iterator[Review]:
    notable = [case for case in run.cases if not _is_plain_pass(case)]
    for reason, applies in finders:
        if ids := tuple(case.id for case in notable if applies(case)):
            yield Review(reason.format(plural(len(ids), "case")), ids)


def _is_plain_pass(case: CaseResult) -> bool:
    """Most cases are, and no finder needs to see them."""
    if case.status != "pass" or len(case.trials) > 1 or (case.base and case.base.edits):
        return False
    [trial] = case.trials
    return not trial.trace.retried and {check.status for check in trial.checks} == {"pass"}


def _edited(case: CaseResult, part: Edit) -> bool:
    return case.base is not None and part in case.base.edits


def _newly(case: CaseResult, status: str) -> bool:
    return case.status == status and (case.base is None or case.base.status != status)


def _never_good(case: CaseResult) -> bool:
    """With a thin history or no re-runs, even this is no proof of a regression."""
    seen = case.evidence
    if seen is None or seen.good or case.change != "flaky":
        return False
    return was_steady(seen.base_good, seen.base_tries)


def _missed_review_check(case: CaseResult) -> bool:
    return any(c.status != "pass" and c.severity == "review" for t in case.trials for c in t.checks)


def _was_retried(case: CaseResult) -> bool:
    return any(trial.trace.retried and not trial.trace.error for trial in case.trials)


def _rerun_errored(case: CaseResult, repeats: int) -> bool:
    return len(case.trials) > repeats and any(t.status == "error" for t in case.trials[repeats:])


_AGAINST_BASE: list[Finder] = [
    ("{} failed, being new or changed", lambda c: c.status == "fail" and c.change in _UNMATCHED),
    ("{} that usually passed did not pass once, which may yet be chance", _never_good),
    ("{} newly skipped", lambda case: _newly(case, "skip")),
    ("{} newly ended in an error", lambda case: _newly(case, "error")),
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


def loosened(base: Comparison, gate: Gate, sampling: Sampling) -> tuple[str, ...]:
    """The names of the settings that let more through than the baseline's did."""
    old, tries = base.gate, base.sampling
    looser = {
        "max-errors": gate.max_errors > old.max_errors,
        "max-regressions": gate.max_regressions > old.max_regressions,
        "min-pass-rate": _floor_fell(old.min_pass_rate, gate.min_pass_rate),
        "max-route-fpr": _ceiling_rose(old.max_route_fpr, gate.max_route_fpr),
        "min-route-recall": _floor_fell(old.min_route_recall, gate.min_route_recall),
        "min-score": any(
            (_floor_fell if _higher_is_better(base, name) else _ceiling_rose)(before, now)
            for name, before, now in _per_metric(old.min_score, gate.min_score)
        ),
        "max-score-drop": any(
            _ceiling_rose(before, now)
            for _, before, now in _per_metric(old.max_score_drop, gate.max_score_drop)
        ),
        "fail-on": _STRICTNESS.index(gate.fail_on) < _STRICTNESS.index(old.fail_on),
        "min-passes": sampling.min_passes * tries.repeats < tries.min_passes * sampling.repeats,
    }
    return tuple(name for name, is_looser in looser.items() if is_looser)


def _higher_is_better(base: Comparison, name: str) -> bool:
    if name in base.metrics:
        return base.metrics[name].higher_is_better
    return not base.metrics or any(metric.higher_is_better for metric in base.metrics.values())


def _floor_fell(before: float | None, now: float | None) -> bool:
    return before is not None and (now is None or now < before)


def _ceiling_rose(before: float | None, now: float | None) -> bool:
    return before is not None and (now is None or now > before)


def _per_metric(
    before: Mapping[str, float], now: Mapping[str, float]
) -> Iterator[tuple[str, float | None, float | None]]:
    for name in before.keys() | now.keys():
        yield name, before.get(name, before.get("*")), now.get(name, now.get("*"))
