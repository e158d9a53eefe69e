"""How far a judge's verdicts agree with people's labels. Pure."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hillgate.system.statistics import mean

_DRAWS = 4000


class LabelCounts(NamedTuple):
    """Counts of answers. The labels are taken as the truth."""

    true_pass: float
    false_fail: float
    false_pass: float
    true_fail: float

    @property
    def pass_labels(self) -> int:
        return int(self.true_pass + self.false_fail)

    @property
    def fail_labels(self) -> int:
        return int(self.false_pass + self.true_fail)


def count_labels(pairs: Iterable[tuple[bool, bool]]) -> LabelCounts:
    """Each pair says whether the person, and whether the judge, passed an answer."""
    counts = Counter(pairs)
    return LabelCounts(
        *(counts[label, verdict] for label in (True, False) for verdict in (True, False))
    )


def kappa(counts: LabelCounts) -> float | None:
    """Cohen's. With labels of one class it says nothing about the judge, so there is none."""
    return _kappa(*counts) if counts.pass_labels and counts.fail_labels else None


def _kappa(a: float, b: float, c: float, d: float) -> float:
    return 2 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d))


def kappa_interval(counts: LabelCounts) -> tuple[float, float] | None:
    """The middle 95% of kappa when the four shares are drawn from Jeffreys' posterior.

    The usual standard error is zero for a judge that made no mistake, however few the labels.
    """
    if (seen := kappa(counts)) is None:
        return None
    gamma = random.Random(0).gammavariate
    draws = sorted(_kappa(*(gamma(count + 0.5, 1) for count in counts)) for _ in range(_DRAWS))
    return min(seen, draws[_DRAWS // 40]), max(seen, draws[-_DRAWS // 40])


def self_agreement(repeats: Iterable[Sequence[bool]]) -> float | None:
    """The chance that two verdicts on one answer are the same."""
    shares = []
    for verdicts in repeats:
        if (count := len(verdicts)) > 1:
            passes = sum(verdicts)
            shares.append(1 - 2 * passes * (count - passes) / (count * (count - 1)))
    return mean(shares) if shares else None


def best_threshold(
    scores: Sequence[tuple[bool, float]], present: float | None, *, higher_is_better: bool
) -> tuple[float, float] | None:
    """The one with the highest kappa, and that kappa. A tie goes to the nearest to `present`."""
    sign = 1 if higher_is_better else -1
    labels = Counter(label for label, _ in scores)
    if len(labels) < 2:
        return None
    # Walking up from the worst score, each threshold fails what lies below it.
    waiting = sorted(scores, key=lambda pair: -sign * pair[1])
    candidates = {score for _, score in scores} | ({present} if present is not None else set())
    failed: Counter[bool] = Counter()
    kappas = {}
    for limit in sorted(candidates, key=lambda score: sign * score):
        while waiting and sign * waiting[-1][1] < sign * limit:
            failed[waiting.pop()[0]] += 1
        passed = labels - failed
        kappas[limit] = _kappa(passed[True], failed[True], passed[False], failed[False])
    best = max(kappas, key=lambda limit: (round(kappas[limit], 12), -abs(limit - (present or 0))))
    return best, kappas[best]
