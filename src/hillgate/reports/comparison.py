"""What `compare` prints."""

from collections.abc import Iterator
from typing import Any

import msgspec

from hillgate.reports import wording
from hillgate.reports.description import describe
from hillgate.reports.links import Links
from hillgate.reports.terminal import render_summary
from hillgate.results import CaseResult, Run
from hillgate.system.text import log_safe, one_line

_MOST_ROWS = 50


def render_comparison(run: Run, candidate: str) -> str:
    """`candidate` is the path of the results that were held against the base's."""
    moved = [case for case in wording.worst_first(run.cases) if _moved(case)]
    rows = [[wording.change(case) or "", _move(case), case.id] for case in moved]
    rows += [["removed", "", id] for id in _removed(run)]
    width = max([10, *(len(change) for change, _, _ in rows)])
    lines = [f"{change:<{width}} {move:<14} {one_line(id, 100)}" for change, move, id in rows]
    if len(lines) > _MOST_ROWS:
        lines[_MOST_ROWS:] = [f"… and {len(lines) - _MOST_ROWS:,} more; --json lists all"]
    changes = "\n".join(lines) or "No case changed its status."
    summary = render_summary(describe(run, Links(results=candidate)))
    return "\n\n".join([log_safe(changes), log_safe("\n".join(_rules(run))), summary])


def comparison_data(run: Run) -> dict[str, Any]:
    shifts = run.comparison.scores if run.comparison else {}
    metrics = {
        name: {**msgspec.structs.asdict(metric), "change": shifts.get(name)}
        for name, metric in run.metrics.items()
    }
    return {
        "verdict": run.verdict,
        "rules": run.rules,
        "reviews": run.reviews,
        "totals": run.totals,
        "metrics": metrics,
        "cases": [_case(case) for case in run.cases],
        "removed": _removed(run),
    }


def _case(case: CaseResult) -> dict[str, Any]:
    return {
        "id": case.id,
        "change": case.change,
        "base": case.base and {"status": case.base.status, "scores": case.base.scores},
        "candidate": {"status": case.status, "scores": case.scores},
        "evidence": case.evidence,
        "incomparable": case.base and case.base.incomparable,
    }


def _rules(run: Run) -> Iterator[str]:
    for rule in run.rules:
        name, measured = one_line(rule.name, 80), one_line(rule.measured, 80)
        if rule.outcome != "off":
            yield f"{rule.outcome:<10} {name}: {measured} (limit: {one_line(rule.limit, 80)})"


def _moved(case: CaseResult) -> bool:
    return wording.change(case) != "unchanged" or _base_status(case) != case.status


def _move(case: CaseResult) -> str:
    if case.status == _base_status(case) and case.evidence and case.evidence.dropped:
        return "worse score"
    return f"{_base_status(case)} → {case.status}"


def _base_status(case: CaseResult) -> str:
    return case.base.status if case.base else "none"


def _removed(run: Run) -> tuple[str, ...]:
    return run.comparison.removed if run.comparison else ()
