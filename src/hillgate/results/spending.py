"""What a run's captured model calls cost, and what replay saved."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillgate.results import CaseResult, Cost
from hillgate.results.model import Spending


def with_model_calls(cost: Cost, cases: Sequence[CaseResult]) -> Cost:
    captures = [c for case in cases for t in case.trials + case.control if (c := t.trace.capture)]
    if not any(capture.seen or capture.sent.calls for capture in captures):
        return cost
    replays = [case.replay for case in cases if case.replay]
    sent = sum([c.sent for c in captures] + [r.sent for r in replays], Spending())
    replayed = sum(c.replayed.calls for c in captures) + sum(r.replayed.calls for r in replays)
    firsts = [case.trials[0].trace for case in cases if case.trials]
    saved = sum((trace.capture.replayed for trace in firsts if trace.capture), Spending())
    # A stream may come without its tokens, and a sum that left it out would pass for the whole.
    unpriced = any(
        trace.capture and trace.capture.seen and {r.cost_usd for r in trace.replies} == {None}
        for trace in firsts
    )
    paid = None if cost.usd is None or unpriced else max(0, cost.usd - (saved.usd or 0))
    return replace(
        cost,
        usd=_rounded(paid),
        model_calls=sent.calls,
        replayed_calls=replayed,
        total_usd=_rounded(sent.usd),
        saved_calls=saved.calls,
        saved_usd=_rounded(saved.usd) if saved.calls else None,
    )


def _rounded(usd: float | None) -> float | None:
    return None if usd is None else round(usd, 10)
