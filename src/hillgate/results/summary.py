"""The figures of a whole run, from its cases."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from hillgate.results import CaseResult, Cost, History, Metric, Routing, Shift, Totals
from hillgate.results.bill import rounded
from hillgate.results.confusion import confusion
from hillgate.results.model import MetricDefinition, Spending
from hillgate.results.tries import comparable_history
from hillgate.system import statistics


def totals(cases: Sequence[CaseResult]) -> Totals:
    count = Counter(case.status for case in cases)
    evaluated = len(cases) - count["skip"] - count["watched"]
    return Totals(
        total=len(cases),
        passed=count["pass"],
        failed=count["fail"],
        errors=count["error"],
        skipped=count["skip"],
        regressions=sum(case.change == "regressed" for case in cases),
        pass_rate=count["pass"] / evaluated if evaluated else None,
        pass_rate_interval=statistics.wilson_interval(count["pass"], evaluated),
        watched=count["watched"],
    )


def by_tag(cases: Sequence[CaseResult]) -> dict[str, Totals]:
    tagged = defaultdict(list)
    for case in cases:
        for tag in set(case.case.tags):
            tagged[tag].append(case)
    return {tag: totals(tagged[tag]) for tag in sorted(tagged)}


def metrics(
    cases: Sequence[CaseResult], definitions: Mapping[str, MetricDefinition]
) -> dict[str, Metric]:
    scores = defaultdict(list)
    for case in cases:
        for name, score in case.scores.items():
            scores[name].append(score)
    unscored = Counter(name for case in cases for name in case.unscored)
    summary = {}
    for name in sorted(scores.keys() | unscored.keys()):
        definition, values = definitions.get(name, MetricDefinition("")), scores[name]
        summary[name] = Metric(
            mean=statistics.mean(values) if values else None,
            stdev=statistics.stdev(values),
            scored=len(values),
            unscored=unscored[name],
            description=definition.description,
            higher_is_better=definition.higher_is_better,
            range=definition.range,
        )
    return summary


def routing(cases: Sequence[CaseResult]) -> Routing:
    judged = (case.trials[0] for case in cases if case.status in ("pass", "fail"))
    return confusion(c.routes for trial in judged for c in trial.checks if c.routes)


def cost(cases: Sequence[CaseResult], bill: Cost) -> Cost:
    """The bill, with the figures of the first tries."""
    firsts = [case.trials[0].trace for case in cases if case.trials]
    replies = [reply for trace in firsts for reply in trace.replies]
    latencies = sorted(r.latency_seconds for r in replies if r.latency_seconds is not None)
    # A sum that left out the tokens of unknown price would pass for the whole.
    prices = [r.cost_usd for r in replies if r.usage or r.cost_usd is not None]
    known = [price for price in prices if price is not None]
    usages = [reply.usage for reply in replies if reply.usage]

    def latency_at(share: float) -> float | None:
        return latencies[math.ceil(share * len(latencies)) - 1] if latencies else None

    saved = sum((trace.capture.replayed for trace in firsts if trace.capture), Spending())
    # A stream may come without its tokens.
    is_priced = (
        known
        and known == prices
        and not any(
            trace.capture and trace.capture.seen and {r.cost_usd for r in trace.replies} == {None}
            for trace in firsts
        )
    )
    return replace(
        bill,
        median_latency_seconds=latency_at(0.5),
        p95_latency_seconds=latency_at(0.95),
        input_tokens=sum(usage.input_tokens for usage in usages) if usages else None,
        output_tokens=sum(usage.output_tokens for usage in usages) if usages else None,
        usd=rounded(max(0, math.fsum(known) - (saved.usd or 0))) if is_priced else None,
        saved_calls=saved.calls,
        saved_usd=rounded(saved.usd) if saved.calls else None,
    )


def pass_rate_shift(cases: Sequence[CaseResult]) -> Shift | None:
    """The base run's pass rate and ours. History stands in for a case that it did not measure."""
    shift = _shift(
        [
            (_passed_on_base(case, history), float(case.status == "pass"))
            for case in cases
            if (history := _history_if_replayed(case) or comparable_history(case))
        ]
    )
    if not (shift and shift.interval):
        return shift
    # With few cases the interval would reach past 0% or 100%.
    low, high = shift.interval
    return replace(shift, interval=(max(low, -shift.base), min(high, 1 - shift.base)))


def _history_if_replayed(case: CaseResult) -> History | None:
    base = case.base if case.replay and case.replay.finding != "live" else None
    return base.history if base and base.history.outcomes else None


def _passed_on_base(case: CaseResult, history: History) -> float:
    if case.base and case.base.status in ("pass", "fail"):
        return float(case.base.status == "pass")
    return history.outcomes.count("P") / len(history.outcomes)


def score_pairs(cases: Sequence[CaseResult]) -> dict[str, list[tuple[CaseResult, float, float]]]:
    """For each metric, the cases that both sides scored alike, with the base's score and ours."""
    pairs = defaultdict(list)
    for case in cases:
        if case.scores and case.base and case.change != "changed":
            for name in case.scores.keys() & case.base.scores.keys():
                pairs[name].append((case, case.base.scores[name], case.scores[name]))
    return dict(sorted(pairs.items()))


def score_shifts(cases: Sequence[CaseResult]) -> dict[str, Shift]:
    return {
        name: shift
        for name, pairs in score_pairs(cases).items()
        if (shift := _shift([(base, here) for _, base, here in pairs]))
    }


def _shift(pairs: Sequence[tuple[float, float]]) -> Shift | None:
    if not pairs:
        return None
    return Shift(
        base=statistics.mean([base for base, _ in pairs]),
        here=statistics.mean([here for _, here in pairs]),
        cases=len(pairs),
        interval=statistics.paired_interval([here - base for base, here in pairs]),
    )
