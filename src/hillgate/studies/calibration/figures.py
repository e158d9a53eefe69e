"""What a calibration found: the content of calibrate.json. Pure."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec

from hillgate.results.model import Check, MetricDefinition
from hillgate.studies.calibration import agreement
from hillgate.studies.calibration.judging import Judging, Stop
from hillgate.studies.calibration.labels import Labelled
from hillgate.system.statistics import wilson_interval
from hillgate.system.text import plural

Interval = tuple[float, float] | None
Verdict = Literal["pass", "fail"]

# With fewer, one more mistake moves a rate by over ten points.
FEWEST_OF_A_CLASS = 10
FEWEST_LABELS = 30


class Disagreement(msgspec.Struct):
    id: str
    label: Verdict
    verdict: Verdict
    score: float | None
    reason: str
    prompt: str
    answer: str


class MetricAgreement(msgspec.Struct):
    kappa: float | None
    kappa_interval: Interval
    false_pass_rate: float | None
    false_pass_interval: Interval
    false_fail_rate: float | None
    false_fail_interval: Interval
    self_agreement: float | None
    # The commonest one, if cases differ.
    threshold: float | None
    best_threshold: float | None
    best_threshold_kappa: float | None
    # Of the answers that got a verdict.
    pass_labels: int
    fail_labels: int
    # The answers for which the judge gave no verdict, with the cause.
    errors: dict[str, str]
    disagreements: list[Disagreement]


class Calibration(msgspec.Struct):
    file: str
    labelled: int
    unlabelled: int
    # Labelled answers that the judge was never asked about, because the work was stopped.
    unjudged: int
    repeats: int
    calls: int
    stopped: Stop | None
    metrics: dict[str, MetricAgreement]
    warnings: list[str] = []
    min_kappa: float | None = None
    # Why min-kappa is not met. Empty if it is, or is not set.
    shortfalls: list[str] = []
    confidential: bool = False


class _Judged(NamedTuple):
    labelled: Labelled
    # The check that decides each repeat, where the judge gave a verdict.
    verdicts: list[Check]


def compare(
    labelled: Sequence[Labelled], judging: Judging, definitions: Mapping[str, MetricDefinition]
) -> dict[str, MetricAgreement]:
    rising = defaultdict(lambda: True, {n: d.higher_is_better for n, d in definitions.items()})
    deciding: dict[str, dict[int, list[Check]]] = {name: {} for name in definitions}
    for index, repeats in enumerate(judging.repeats):
        for checks in repeats:
            for name in dict.fromkeys(map(_name, checks)):
                worst = _worst([check for check in checks if _name(check) == name], rising[name])
                deciding.setdefault(name, {}).setdefault(index, []).append(worst)
    return {
        name: _metric([(labelled[n], checks) for n, checks in by_answer.items()], rising[name])
        for name, by_answer in deciding.items()
    }


def _name(check: Check) -> str:
    return check.metric or check.type


def _worst(checks: Sequence[Check], higher_is_better: bool) -> Check:
    """A label is for the whole answer, which passes only if each of a metric's checks does."""
    sign, order = (1 if higher_is_better else -1), ("error", "fail", "pass")
    return min(checks, key=lambda check: (order.index(check.status), sign * (check.score or 0)))


def _metric(asked: Sequence[tuple[Labelled, list[Check]]], rising: bool) -> MetricAgreement:
    every = [_Judged(one, [c for c in checks if c.status != "error"]) for one, checks in asked]
    # A run acts on one verdict, so the first is the one that is held to the label.
    firsts = [(one, verdicts[0]) for one, verdicts in every if verdicts]
    counts = agreement.count_labels((one.passed, c.status == "pass") for one, c in firsts)
    thresholds = Counter(check.threshold for _, check in firsts).most_common(1)
    threshold = thresholds[0][0] if thresholds else None
    scores = [(one.passed, check.score) for one, check in firsts if check.score is not None]
    best = agreement.best_threshold(scores, threshold, higher_is_better=rising) or (None, None)
    passes, fails = counts.pass_labels, counts.fail_labels
    return MetricAgreement(
        kappa=agreement.kappa(counts),
        kappa_interval=agreement.kappa_interval(counts),
        false_pass_rate=counts.false_pass / fails if fails else None,
        false_pass_interval=wilson_interval(int(counts.false_pass), fails),
        false_fail_rate=counts.false_fail / passes if passes else None,
        false_fail_interval=wilson_interval(int(counts.false_fail), passes),
        self_agreement=agreement.self_agreement(
            [check.status == "pass" for check in judged.verdicts] for judged in every
        ),
        threshold=threshold,
        best_threshold=best[0],
        best_threshold_kappa=best[1],
        pass_labels=passes,
        fail_labels=fails,
        errors={
            one.case.id: checks[0].reason
            for one, checks in asked
            if all(check.status == "error" for check in checks)
        },
        disagreements=[
            _disagreement(one, check)
            for one, check in sorted(firsts, key=lambda first: first[0].passed)
            if one.passed != (check.status == "pass")
        ],
    )


def _disagreement(labelled: Labelled, check: Check) -> Disagreement:
    words: tuple[Verdict, Verdict] = ("pass", "fail") if labelled.passed else ("fail", "pass")
    prompt, answer = labelled.case.turns[check.turn].prompt, labelled.replies[check.turn].output
    return Disagreement(labelled.case.id, *words, check.score, check.reason, prompt, answer)


def warnings_about(found: Calibration) -> Iterator[str]:
    if found.stopped:
        cause = (
            "max-calls or max-usd is spent" if found.stopped == "budget" else "it was interrupted"
        )
        left = plural(found.unjudged, "answer") if found.unjudged else "some repeats"
        yield f"This is partial, because {cause}: {left} went unjudged."
    if found.unlabelled:
        yield f"Left out {plural(found.unlabelled, 'case')} with no label."
    for name, metric in found.metrics.items():
        yield from (f"{name}: {warning}" for warning in _metric_warnings(metric))


def _metric_warnings(metric: MetricAgreement) -> Iterator[str]:
    passes, fails = metric.pass_labels, metric.fail_labels
    if metric.errors:
        count, cause = plural(len(metric.errors), "answer"), next(iter(metric.errors.values()))
        yield f"the figures leave out {count} with an error, such as: {cause}"
    if not passes + fails:
        return
    if not (passes and fails):
        has, lacks = ("pass", "fail") if passes else ("fail", "pass")
        yield f"only one class of label ({has}), so there is no kappa. Label answers that {lacks}."
    if 0 < min(passes, fails) < FEWEST_OF_A_CLASS or passes + fails < FEWEST_LABELS:
        yield (
            f"too few labels to trust these figures: {passes:,} pass and {fails:,} fail. Label "
            f"at least {FEWEST_LABELS}, with {FEWEST_OF_A_CLASS} of each."
        )
    if metric.threshold is None and metric.best_threshold is not None:
        yield f"it has no threshold, so every answer passes. Try {metric.best_threshold:g}."


def shortfalls(found: Calibration) -> Iterator[str]:
    """What was not measured cannot meet the gate."""
    if found.min_kappa is None:
        return
    if found.unjudged:
        yield f"{plural(found.unjudged, 'labelled answer')} went unjudged"
    for name, metric in found.metrics.items():
        if metric.kappa is None:
            yield f"{name} has no kappa"
        elif round(metric.kappa, 12) < found.min_kappa:
            yield f"{name} has a kappa of {metric.kappa:.3f}"
        elif metric.errors:
            yield f"{name} gave no verdict on {plural(len(metric.errors), 'answer')}"
