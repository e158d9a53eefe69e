"""What `run --estimate` prints."""

from collections.abc import Iterator
from functools import partial

from hillgate.cli.local import baseline_for, failed_before, local_context, only_failed
from hillgate.reports.bill import priced
from hillgate.run.estimate import Amount, Estimate, estimate
from hillgate.run.options import Settings
from hillgate.system.text import plural


def render_estimate(settings: Settings) -> str:
    choose = partial(only_failed, failed=failed_before(settings))
    context, baseline = baseline_for(settings, local_context(settings))
    found = estimate(settings, context, baseline, choose)
    return "\n".join(
        [
            f"Estimate for {plural(found.cases, 'case')}. Nothing was called.",
            f"  Least:  {_amount(found.least)}",
            f"  Likely: {_amount(found.likely)}",
            *_notes(found, settings),
        ]
    )


def _amount(amount: Amount) -> str:
    return priced(round(amount.calls), amount.usd)


def _notes(found: Estimate, settings: Settings) -> Iterator[str]:
    if found.replayable:
        cases = plural(found.replayable, "case")
        yield f"The least is with {cases} replayed. The likely is for a change to every request."
    if found.unknown == found.cases:
        yield "With no baseline to go by, each message to the agent is taken for one call."
    elif found.unknown:
        yield f"The baseline has no try of {plural(found.unknown, 'case')}."
    if found.likely.usd is None:
        yield "Dollars need a baseline that was run with capture, prices and the same judge."
    if found.rerun_budget:
        yield f"Confirming a regression takes more: at most {found.rerun_budget:,} re-runs in all."
        if settings.control.blame and settings.sampling.max_reruns is None:
            yield "Blame may then take as many tries again."
    caps = settings.caps
    if caps.max_usd and found.likely.usd is None:
        yield "With max-usd, the run exits 2 if it meets a call whose price is unknown."
    for name, cap, likely in (
        ("max-calls", caps.max_calls, round(found.likely.calls)),
        ("max-usd", caps.max_usd, round(found.likely.usd or 0, 10)),
    ):
        if cap and likely > cap:
            yield f"{name} may stop the run before its verdict."
