"""Sentences about a whole run, in plain text that every report shows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from hillgate.gate.change_rules import what_changed
from hillgate.reports import accepting, behaviour, control, memory, model_calls
from hillgate.reports.blocks import Bullets, Notice, Section
from hillgate.reports.tries import is_unconfirmed
from hillgate.reports.wording import cases_at_fault, skip_reason
from hillgate.results import Run
from hillgate.results.consumption import is_notable
from hillgate.system.text import dollars, plural

_MEASURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "input_tokens": ("Input tokens", "{:,.0f}".format),
    "output_tokens": ("Output tokens", "{:,.0f}".format),
    "usd": ("Cost", dollars),
    "tool_calls": ("Tool calls", "{:,.0f}".format),
}


def alerts(run: Run) -> Iterator[Notice]:
    """News that is in view, even on a green run. An ordinary run has none."""
    yield from behaviour.news(run)
    yield from accepting.accepted(run)
    yield from accepting.lapsed(run)
    yield from accepting.recovered(run)
    yield from _rises(run)
    yield from control.news(run)
    yield from memory.accepted_alert(run)
    yield from memory.new_doubts(run)
    yield from model_calls.warnings(run)
    for gap in run.gaps:
        if gap.is_warning:
            cases = " It affects" if gap.cases else ""
            yield Notice(f"Warning: {gap.problem} {gap.remedy}{cases}", gap.cases)
    if shard := run.source.shard:
        yield Notice(
            "This is shard {} of {} alone; 'hillgate merge' gates them all.".format(*shard)
        )
    yield from _stopped_early(run)


def remarks(run: Run) -> Iterator[Notice]:
    """What the run did not measure, or measured unusually. The comment folds these away."""
    yield from accepting.known_failures(run)
    yield from accepting.spent(run)
    yield from model_calls.facts(run)
    yield from memory.unguarded(run)
    yield from behaviour.uncompared(run)
    if (doubts := list(unconfirmed(run))) and not any(map(is_unconfirmed, cases_at_fault(run))):
        yield from doubts
    if regraded := sum(bool(case.base and case.base.regraded) for case in run.cases):
        yield Notice(
            f"For {plural(regraded, 'case')}, the base's stored answers were graded again with "
            "this run's checks and judge, and compared as such."
        )
    skipped = defaultdict(list)
    for case in run.cases:
        if case.skipped:
            skipped[skip_reason(case)].append(case.id)
    yield from (Notice(f"Skipped, because {reason}", ids) for reason, ids in skipped.items())


def routine(run: Run) -> Iterator[Notice]:
    """What holds for most runs, and so is left to the report and the page."""
    yield from model_calls.routine(run)
    yield from memory.smallest_drop(run)


def other_asks(run: Run) -> Section:
    """On a red run, what would still ask for review once the failures are mended."""
    told = {case.id for case in run.cases if case.status == "error"}
    changed = what_changed(run)
    # Errors and changed behaviour have sections of their own.
    found = [ask for ask in asks(run) if not (ask.cases and told.issuperset(ask.cases))]
    found = [ask for ask in found if ask.text != changed]
    return Section("What needs a look", [Bullets(found)] if found and run.verdict == "fail" else [])


def asks(run: Run) -> list[Notice]:
    """Everything that asks for review."""
    rules = [Notice(rule.cause) for rule in run.rules if rule.outcome == "review"]
    return rules + [Notice(review.reason, review.cases) for review in run.reviews]


def _rises(run: Run) -> Iterator[Notice]:
    for name, used in (run.comparison.consumption if run.comparison else {}).items():
        if name in _MEASURES and is_notable(used):
            label, form = _MEASURES[name]
            share = f" {used.here / used.base - 1:.0%}," if used.base else ""
            yield Notice(
                f"{label} rose{share} from {form(used.base)} to {form(used.here)}, "
                f"over the {plural(used.cases, 'case')} that both sides ran."
            )


def _stopped_early(run: Run) -> Iterator[Notice]:
    firsts: dict[str, str] = {}
    for case in run.cases:
        for trial in case.trials:
            for reply in trial.trace.replies:
                if reply.stop_reason:
                    firsts.setdefault(case.id, reply.stop_reason)
    for reason in dict.fromkeys(firsts.values()):
        ids = [id for id, first in firsts.items() if first == reason]
        why = "" if run.source.confidential else f" ({reason})"
        yield Notice(f"The model stopped early{why}, so a partial answer was graded in", ids)


def unconfirmed(run: Run) -> Iterator[Notice]:
    reasons = Counter(case.evidence.unconfirmed for case in run.cases if case.evidence)
    if count := reasons["no re-runs"]:
        yield Notice(
            f"Re-runs were off or impossible, so {plural(count, 'change')} stand"
            f"{'s' * (count == 1)} unconfirmed and could be noise."
        )
    elif count := reasons["out of re-runs"]:
        yield Notice(
            f"The budget of {plural(run.sampling.rerun_budget, 're-run')} left "
            f"{plural(count, 'change')} unconfirmed, with too few tries to rule out noise. Such a "
            "regression still counts. max-reruns raises the budget."
        )
