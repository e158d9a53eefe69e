"""What cases use in tokens, dollars and tool calls, against what they used on the base."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from hillgate.results import CaseResult, Consumption
from hillgate.results.model import Reply, Trial
from hillgate.system import statistics

NOTABLE_RISE = 0.25
# Each gives None for a reply that does not report it.
_MEASURES: dict[str, Callable[[Reply], float | None]] = {
    "input_tokens": lambda reply: reply.usage.input_tokens if reply.usage else None,
    "output_tokens": lambda reply: reply.usage.output_tokens if reply.usage else None,
    "usd": lambda reply: reply.cost_usd,
    "tool_calls": lambda reply: None if reply.tool_calls is None else len(reply.tool_calls),
}


def used_by(trials: Sequence[Trial]) -> dict[str, float]:
    """The mean of each measure, over the tries that reported it for every turn.

    Give it first tries. Later ones are mostly made, or kept, because something failed.
    """
    totals = defaultdict(list)
    for replies in (t.trace.replies for t in trials if t.trace.replies and not t.trace.error):
        for name, measure in _MEASURES.items():
            known = [amount for amount in map(measure, replies) if amount is not None]
            if len(known) == len(replies):
                totals[name].append(sum(known))
    return {name: statistics.mean(amounts) for name, amounts in totals.items()}


def consumption(cases: Sequence[CaseResult]) -> dict[str, Consumption]:
    """By measure, over the cases that both sides ran with the same input."""
    pairs = defaultdict(list)
    unreported: dict[str, int] = defaultdict(int)
    for case in cases:
        base = case.base
        if base and "input" not in base.edits and case.status in ("pass", "fail", "watched"):
            here = used_by(case.trials[: case.repeats])
            for name, before in base.used.items():
                if name in here:
                    pairs[name].append((before, here[name]))
                else:
                    unreported[name] += 1
    return {
        name: Consumption(
            base=sum(before for before, _ in pairs[name]),
            here=sum(now for _, now in pairs[name]),
            cases=len(pairs[name]),
            rose=_rose(pairs[name]),
            unreported=unreported[name],
        )
        for name in _MEASURES
        if pairs[name] or unreported[name]
    }


def _rose(pairs: Sequence[tuple[float, float]]) -> bool:
    # As shares, so that the chance ups and downs of one long case do not hide the others' rise.
    shares = [(now - before) / (now + before or 1) for before, now in pairs]
    interval = statistics.paired_interval(shares)
    return interval is not None and interval[0] > 0


def is_notable(used: Consumption) -> bool:
    return used.rose and used.here >= used.base * (1 + NOTABLE_RISE)
