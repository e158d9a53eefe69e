"""Parts of a run in Markdown, shared by the comment and the report. `most` bounds each list."""

import re
from collections.abc import Container, Iterable, Sequence

from hillgate.reports import overview, tables
from hillgate.reports.case_views import left_out
from hillgate.reports.inert import block, code, id_list, joined, prose, table
from hillgate.reports.links import Links
from hillgate.reports.next_steps import NextStep
from hillgate.reports.notice import Notice
from hillgate.results import Run, Theme
from hillgate.results.summary import score_pairs
from hillgate.system.text import figure, percent, plural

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


def reviews(found: Sequence[Notice], most: int) -> str:
    return "\n".join(f"- ⚠️ {_about(notice, most)}" for notice in found[:20])


def notices(found: Iterable[Notice], most: int) -> str:
    return joined(_about(notice, most) for notice in found)


def news(found: Iterable[Notice], most: int) -> str:
    """All in one paragraph."""
    return " ".join(_about(notice, most) + "." * bool(notice.cases) for notice in found)


def _about(notice: Notice, most: int) -> str:
    parts = notice.text.split(f" {notice.name} ", 1) if notice.name else [notice.text]
    text = f" {code(notice.name)} ".join(prose(part, 900) for part in parts)
    return text + (f": {id_list(notice.cases, most)}" if notice.cases else "")


def steps(found: Iterable[NextStep]) -> str:
    """A command has a block of its own, which GitHub gives a button for copying."""
    parts = []
    for step in found:
        link = " [{}]({})".format(*step.link) if step.link else ""
        parts.append(f"**{step.label}:** {_about(Notice(step.text, name=step.name), 0)}{link}")
        parts.append(step.command and block(step.command, 8000, "sh"))
    return joined(parts)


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
        low, high = map(percent, totals.pass_rate_interval)
        text += f" (95% interval {low} to {high})"
    if shift:
        points = tables.gap(shift, lambda share: f"{100 * share:+.1f}", " points")
        moved = f"went from {percent(shift.base)} to {percent(shift.here)}"
        text += f". On the {plural(shift.cases, 'case')} that both sides measured, it " + (
            f"{moved}: {points}" if shift.base != shift.here else f"stayed at {percent(shift.here)}"
        )
    return text + "."


def figures(rows: tables.Rows, most: int = 20) -> str:
    """Only the first column holds other people's text."""
    header, *body = rows
    shown = table(header, ([prose(name, 80), *rest] for name, *rest in body[:most]))
    return joined([shown, left_out(len(body) - most, "row")]) if body else ""


def score_changes(run: Run, most: int, metrics: Container[str]) -> str:
    """Each case's change in these metrics, worst first."""
    changes = [
        ((here - base) * (1 if run.metrics[name].higher_is_better else -1), name, case, base, here)
        for name, pairs in score_pairs(run.cases).items()
        for case, base, here in pairs
        if name in run.metrics and name in metrics
    ]
    moved = sorted((change for change in changes if change[0]), key=lambda change: change[0])
    rows = (
        [code(case.id, 80), prose(name, 60), figure(base), figure(here), figure(here - base, "+")]
        for _, name, case, base, here in moved[:most]
    )
    parts = [table(["Case", "Metric", *tables.side_names(run), "Change"], rows)] if moved else []
    if ties := len(changes) - len(moved):
        parts.append(f"{plural(ties, 'score')} tied with the base.")
    return joined([*parts, left_out(len(moved) - most, "score change")])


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
