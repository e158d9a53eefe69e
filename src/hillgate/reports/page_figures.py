"""The page's cards about the whole run: its trend, scores, routing, usage, gaps and origin."""

from collections.abc import Container

import htpy as h
from msgspec.structs import replace

from hillgate.reports import notices, overview, tables
from hillgate.reports.page_parts import card, command, draw, ids
from hillgate.reports.plots import Plot, trend_plots
from hillgate.reports.terminal import some_ids
from hillgate.results import Run

_MOST_TAGS = 50
_IDS_LISTED = 8


def trend(run: Run) -> h.Node:
    if not (plots := trend_plots(overview.trend(run))):
        return None
    title = "Trend ", h.small["on the base branch"]
    return card("trend", title, h.div(".plots")[[*map(_plot, plots)]], is_in_menu=True)


def _plot(plot: Plot) -> h.Element:
    first, last = plot.dots[0], plot.dots[-1]
    line = h.polyline(points=" ".join(f"{dot.x},{dot.y}" for dot in plot.dots))
    circles = [
        h.circle(cx=f"{x}%", cy=f"{y}%", r=3)[h.title[f"{value} on {date} {commit}"]]
        for x, y, value, date, commit in plot.dots
    ]
    rows = [h.tr[h.td[dot.date], h.td[dot.commit], h.td[dot.value]] for dot in plot.dots[::-1]]
    return h.figure[
        h.figcaption[plot.title, " ", h.b[f"{first.value} → {last.value}"]],
        h.div(".axis.y")[h.span[plot.top], h.span[plot.bottom]],
        h.svg(role="img", tabindex=0, aria_label=f"{plot.title}. The arrow keys read its points.")[
            h.svg(viewBox="0 0 100 100", preserveAspectRatio="none")[line], circles
        ],
        h.div(".axis.x")[h.span[first.date], h.span[last.date]],
        h.div(".readout", aria_live="polite"),
        h.details[h.summary["All values"], h.table[rows]],
    ]


def scores(run: Run) -> h.Node:
    if not run.metrics:
        return None
    described = [f"{name}: {m.description}" for name, m in run.metrics.items() if m.description]
    notes = [h.p(".note")[h.small[text]] for text in described]
    return card("scores", "Scores", draw(tables.metrics(run)), notes, is_in_menu=True)


def routing(run: Run) -> h.Node:
    if not (routes := tables.routes(run)).rows:
        return None

    def cell(count: int, name: str) -> h.Element:
        tone = "pass" if name.startswith("true") else "fail" if count else None
        return h.td(class_=tone)[h.b[f"{count:,}"], f" {name}"]

    counts, side = run.routing, h.th(scope="row")
    expected = cell(counts.tp, "true positive"), cell(counts.fn, "false negative")
    unexpected = cell(counts.fp, "false positive"), cell(counts.tn, "true negative")
    matrix = h.table(".matrix")[
        h.tr[h.td, h.th["Taken"], h.th["Not taken"]],
        h.tr[side["Expected"], expected],
        h.tr[side["Not expected"], unexpected],
    ]
    return card("routing", "Routing", h.div(".columns")[matrix, draw(routes)], is_in_menu=True)


def tags_and_usage(run: Run) -> h.Node:
    tags, costs, cards = tables.tags(run), tables.costs(run), []
    if run.tags:
        cards.append(card("tags", "By tag", draw(replace(tags, rows=tags.rows[:_MOST_TAGS]))))
    if costs.rows:
        cards.append(card("usage", "Latency and usage", draw(costs)))
    return cards and h.div(".columns")[cards]


def gaps(run: Run, linked: Container[str]) -> h.Node:
    notes = [
        h.p(".note")[gap.problem, " ", h.small[gap.remedy, " ", ids(gap.cases, linked)]]
        for gap in run.gaps
    ]
    return notes and card("gaps", "Coverage gaps", notes)


def origin(run: Run, linked: Container[str]) -> h.Node:
    source = run.source
    facts: dict[str, h.Node] = {
        "Started": f"{source.created_at[:10]} {source.created_at[11:16]} UTC",
        "Commit": " on ".join(filter(None, (source.commit, source.branch))),
        "Dataset": ", version ".join(filter(None, (source.dataset, source.dataset_version))),
        "Selection": source.selection,
        "Agent": source.agent or "precomputed answers",
        "Judge": ", ".join(overview.judge_models(run.judge)),
        "Control": run.control.source if run.control else None,
        "Removed cases": some_ids(run.comparison.removed, _IDS_LISTED) if run.comparison else None,
        "hillgate": source.tool_version,
        "Reproduce": source.reproduce and command(source.reproduce),
    }
    listed = h.dl[[(h.dt[label], h.dd[fact]) for label, fact in facts.items() if fact]]
    routine = [draw(notice, linked) for notice in notices.routine(run)]
    return card("run", "Run", listed, routine, is_in_menu=True)
