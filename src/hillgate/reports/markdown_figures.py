"""A run's baseline, rules and figures in Markdown. `most` bounds each list."""

import re
from collections.abc import Sequence

from hillgate.reports import overview, tables
from hillgate.reports.inert import code, id_list, joined, prose, table
from hillgate.reports.links import Links
from hillgate.reports.markup import left_out
from hillgate.results import Run, Theme
from hillgate.system.text import percent, percent_range, plural

_OUTCOMES = {"met": "✅ met", "not met": "❌ not met", "review": "⚠️ review"}
_BARS = "▁▂▃▄▅▆▇█"
_TREND_ROWS = 8


def commit(sha: str | None, links: Links) -> str:
    if not sha:
        return "an unknown commit"
    is_linkable = links.commits and re.fullmatch("[0-9a-f]{7,64}", sha)
    return f"[`{sha[:7]}`]({links.commits}{sha})" if is_linkable else code(sha[:7])


def baseline_line(run: Run, links: Links) -> str:
    if run.comparison is None:
        return f"**No baseline.** {prose(overview.without_baseline(run), 700)}".strip()
    base, note = run.comparison.source, run.comparison.note
    branch = f"{code(base.branch, 80)} at " if base.branch and base.commit else ""
    origin = f"{branch}{commit(base.commit, links)}" if base.commit else "stored results"
    age = overview.age(base.created_at, run.source.created_at)
    return f"Baseline: {origin}, {age}" + (f" ({prose(note)})." if note else ".")


def rules(run: Run, most: int) -> str:
    in_force = [rule for rule in run.rules if rule.outcome != "off"]
    rows = (
        [prose(r.name, 80), prose(r.limit, 80), prose(r.measured, 80), _OUTCOMES[r.outcome]]
        for r in in_force[: most + 12]
    )
    return table(["Rule", "Limit", "Measured", "Outcome"], rows)


def themes(found: Sequence[Theme], most: int, ids: int) -> str:
    rows = (
        [f"{len(t.cases):,}", prose(t.name, 160), id_list(t.cases, ids), prose(t.remedy, 200)]
        for t in found[:most]
    )
    header = ["Cases", "Theme", "For example", "Next step"]
    return joined([table(header, rows), left_out(len(found) - most, "theme")])


def pass_rate(run: Run) -> str:
    totals, shift = run.totals, run.comparison and run.comparison.pass_rate
    text = f"The pass rate is {percent(totals.pass_rate)}"
    if totals.pass_rate_interval:
        text += f" (95% interval {percent_range(totals.pass_rate_interval)})"
    if shift:
        points = tables.gap(shift, lambda share: f"{100 * share:+.1f}", " points")
        moved = f"went from {percent(shift.base)} to {percent(shift.here)}"
        text += f". On the {plural(shift.cases, 'case')} that both sides measured, it " + (
            f"{moved}: {points}" if shift.base != shift.here else f"stayed at {percent(shift.here)}"
        )
    return text + "."


def table_of(rows: tables.Rows, most: int = 20) -> str:
    """Only the first column holds other people's text."""
    header, *body = rows
    shown = table(header, ([prose(name, 80), *rest] for name, *rest in body[:most]))
    return joined([shown, left_out(len(body) - most, "row")]) if body else ""


def trend(run: Run, links: Links) -> str:
    points = overview.trend(run)
    rates = [point.pass_rate for point in points[-40:] if point.pass_rate is not None]
    if len(rates) < 2:
        return ""
    # At least ten points of range, so that a flat line looks flat.
    top = max(rates)
    span = max(top - min(rates), 0.1)
    bars = "".join(_BARS[round((1 - (top - rate) / span) * (len(_BARS) - 1))] for rate in rates)
    names = list(points[-1].scores)[:4]
    rows = (
        [
            prose(point.created_at[:10]),
            commit(point.commit, links) if point.commit else "n/a",
            percent(point.pass_rate),
        ]
        + [tables.fixed(point.scores.get(name)) for name in names]
        for point in reversed(points[-_TREND_ROWS:])
    )
    return joined(
        [
            f"Pass rate over the last {len(rates)} base-branch runs: "
            f"{percent(rates[0])} `{bars}` {percent(rates[-1])}",
            table(["Date", "Commit", "Pass rate", *(prose(name, 60) for name in names)], rows),
        ]
    )


def gaps(run: Run, most: int) -> str:
    return "\n".join(
        f"- {prose(gap.problem)} {prose(gap.remedy)} {id_list(gap.cases, most)}".rstrip()
        for gap in run.gaps[:20]
    )
