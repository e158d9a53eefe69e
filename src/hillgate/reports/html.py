"""report.html: one self-contained page for exploring a run.

The template draws what describes the whole run. The cases travel as JSON, and the page's script
draws only those in view.
"""

import base64
import functools
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from hillgate.model import Record, Status, Trial
from hillgate.plumbing import text
from hillgate.reports.overview import headline, judge_models
from hillgate.reports.plots import trend_plots
from hillgate.reports.wording import worst_first
from hillgate.results import BaseSide, CaseResult, Change, Evidence, History, Run

_TEMPLATES = Path(__file__).with_name("templates")
_CASES_PER_BLOCK = 1000
# The rest are in the filter alone.
_THEMES_LISTED = 50


class _Row(Record):
    """A case as cases.js reads it."""

    id: str
    status: Status
    prompts: list[str]
    trials: list[Trial]
    change: Change | None = None
    theme: int | None = None
    critical: bool = False
    tags: Sequence[str] | None = None
    earlier: Sequence[dict[str, Any]] | None = None
    scores: dict[str, float] = {}
    history: History | None = None
    base: BaseSide | None = None
    evidence: Evidence | None = None
    skipped: str | None = None


def html_chunks(run: Run) -> Iterator[bytes]:
    """The page in pieces, so that a large one is never whole in memory."""
    script = "".join(map(_read, ("diff.js", "detail.js", "cases.js")))
    pieces = _template().generate(
        run=run,
        headline=headline(run),
        tiles=_tiles(run),
        regressed=_regressed_by_theme(run),
        off=[rule.name for rule in run.rules if rule.outcome == "off"],
        scores=_scores(run),
        routed=run.routing.tp + run.routing.fp + run.routing.tn + run.routing.fn,
        routes=_routes(run),
        facts=_facts(run),
        plots=trend_plots(run.trend),
        blocks=_blocks(run),
        style=_read("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return (piece.encode(errors="replace") for piece in pieces)


def _read(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")


def _number(value: float | None, sign: str = "") -> str:
    if value is None:
        return "n/a"
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{round(value, 4):{sign}.3g}"


def _some(ids: Sequence[str]) -> str:
    return ", ".join(ids[:8]) + (f" and {len(ids) - 8:,} more" if len(ids) > 8 else "")


def _tiles(run: Run) -> list[tuple[str, str, str, int]]:
    """Each count, with the filter and value that list its cases."""
    totals, changes = run.totals, Counter(case.change for case in run.cases)
    tiles = [
        ("status", "pass", "passed", totals.passed),
        ("status", "fail", "failed", totals.failed),
        ("status", "error", "errored", totals.errors),
        ("status", "skip", "skipped", totals.skipped),
    ]
    moves: tuple[Change, ...] = ("regressed", "flaky", "fixed") if run.comparison else ()
    return tiles + [("change", move, move, changes[move]) for move in moves]


def _regressed_by_theme(run: Run) -> list[int]:
    regressed = {case.id for case in run.cases if case.change == "regressed"}
    return [len(regressed.intersection(theme.cases)) for theme in run.themes[:_THEMES_LISTED]]


def _scores(run: Run) -> list[list[str]]:
    rows = [["Metric", "Mean", "Std. dev.", "Unscored", "Base → here", "95% interval"]]
    for name, metric in run.metrics.items():
        shift = run.comparison.scores.get(name) if run.comparison else None
        interval = shift.interval if shift else None
        rows.append(
            [
                name if metric.higher_is_better else f"{name} (lower is better)",
                _number(metric.mean),
                _number(metric.stdev),
                f"{metric.unscored:,} of {metric.scored + metric.unscored:,}",
                f"{_number(shift.base)} → {_number(shift.here)}" if shift else "n/a",
                " to ".join(_number(end, "+") for end in interval) if interval else "n/a",
            ]
        )
    return rows if run.comparison else [row[:4] for row in rows]


def _routes(run: Run) -> list[list[str]]:
    matrices = [("All routes", run.routing), *run.routing.routes.items()]
    return [["Route", "Precision", "Recall", "False-positive rate"]] + [
        [name, *map(text.percent, (matrix.precision, matrix.recall, matrix.fpr))]
        for name, matrix in matrices
    ]


def _facts(run: Run) -> list[tuple[str, str]]:
    source, cost = run.source, run.cost
    median, p95 = cost.median_latency_seconds, cost.p95_latency_seconds
    facts = {
        "Started": f"{source.created_at[:10]} {source.created_at[11:16]} UTC",
        "Commit": " on ".join(filter(None, (source.commit, source.branch))),
        "Dataset": ", version ".join(filter(None, (source.dataset, source.dataset_version))),
        "Selection": source.selection,
        "Agent": source.agent or "precomputed answers",
        "Judge": ", ".join(judge_models(run)),
        "Agent calls": cost.agent_calls and f"{cost.agent_calls:,}",
        "Latency": median and f"median {_number(median)} s, 95th percentile {_number(p95)} s",
        "Tokens": cost.input_tokens
        and f"{cost.input_tokens:,} in, {cost.output_tokens or 0:,} out",
        "Removed cases": run.comparison and _some(run.comparison.removed),
        "hillgate": source.tool_version,
    }
    return [(label, str(value)) for label, value in facts.items() if value]


def _blocks(run: Run) -> Iterator[str]:
    themes = {case: index for index, theme in enumerate(run.themes) for case in theme.cases}
    cases = worst_first(run.cases)
    for start in range(0, len(cases), _CASES_PER_BLOCK):
        rows = [_row(case, themes.get(case.id)) for case in cases[start : start + _CASES_PER_BLOCK]]
        # Without a "<", no text can end the script element that holds it.
        yield msgspec.json.encode(rows).replace(b"<", rb"\u003c").decode()


def _row(result: CaseResult, theme: int | None) -> _Row:
    case = result.case
    return _Row(
        result.id,
        result.status,
        [turn.prompt for turn in case.turns],
        result.trials,
        change=result.change,
        theme=theme,
        critical=case.critical,
        tags=case.tags or None,
        earlier=case.earlier or None,
        scores=result.scores,
        history=result.history,
        base=result.base,
        evidence=result.evidence,
        skipped=result.skipped,
    )


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=text.percent,
        plural=text.plural,
        printable=text.printable,
        number=_number,
        some=_some,
    )
    return environment.get_template("report.html")
