"""report.html: one self-contained page for exploring a run."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

import htpy as h
from msgspec.structs import replace

from hillgate.reports import bill, overview, page_figures, tables, wording
from hillgate.reports.blocks import Block, Causes, SharedCause, Step
from hillgate.reports.description import Description
from hillgate.reports.page_cases import CHANGED, UNGUARDED
from hillgate.reports.page_list import case_list, parts_for_script
from hillgate.reports.page_parts import card, document, draw, ids
from hillgate.results import Run, Theme
from hillgate.system.text import one_line, percent, percent_range, plural, printable

_SCRIPTS = ("dom", "address", "diff", "detail", "search", "filters", "cases", "trend")
_THEMES_IN_VIEW, _MOST_THEMES = 5, 50


def html_chunks(described: Description, stderr: Mapping[str, str] | None = None) -> Iterator[bytes]:
    """The page in pieces, so that a large one is never whole in memory."""
    run, themes = described.run, list(_themes(described.run))
    linked = {case.id for case in run.cases}
    figures = {
        "Trend": page_figures.trend(run),
        "Scores": page_figures.scores(run),
        "Routing": page_figures.routing(run),
    }
    main = h.main[
        _summary(described, themes, linked),
        # The Action uploads the page, so it holds no stderr. A callable's is only its traceback.
        case_list(run, stderr if run.source.agent_is_callable else None),
        card("gate", "Release gate", draw(tables.rules(run))),
        list(figures.values()),
        page_figures.tags_and_usage(run),
        page_figures.gaps(run, linked),
        page_figures.origin(run, linked),
    ]
    menu = ["Cases", *(name for name, figure in figures.items() if figure), "Run"]
    body = _header(described, menu), main, parts_for_script(themes)
    page = document(f"hillgate: {run.verdict} · {run.source.dataset}", body, ["report"], _SCRIPTS)
    return (piece.encode(errors="replace") for piece in page.iter_chunks())


def _header(described: Description, menu: Iterable[str]) -> h.Element:
    run = described.run
    verdict, _, cause = described.heading.partition(": ")
    links = [h.a(href=f"#{name.lower()}")[name] for name in menu]
    withheld = "Prompts and answers are withheld." * run.source.confidential
    return h.header(class_=run.verdict)[
        h.div(".bar")[
            h.span[h.b["hillgate"], " ", run.source.suite or run.source.dataset],
            h.nav(aria_label="Sections")[links],
        ],
        h.h1[h.span[f"{verdict}:"], " ", printable(cause)],
        h.p(".soft")[" ".join(filter(None, [_baseline(run), withheld, bill.sentence(run.cost)]))],
    ]


def _baseline(run: Run) -> str:
    if not (base := run.comparison):
        unasked = "Not compared with a baseline. " * (not run.no_baseline)
        return f"{unasked}{overview.without_baseline(run)}".rstrip()
    commit = f" at {base.source.commit[:7]}" if base.source.commit else ""
    note = f", {base.note}" if base.note else ""
    return f"Compared with the run of {base.source.created_at[:10]}{commit}{note}."


def _summary(
    described: Description, themes: Sequence[Theme], linked: Container[str]
) -> Iterator[h.Node]:
    examples = described.example_ids
    theme_of = {id: theme for theme in themes for id in examples.intersection(theme.cases)}

    def drawn(blocks: Iterable[Block]) -> Iterator[h.Node]:
        for block in blocks:
            if isinstance(block, Causes):
                yield [_cause(c, theme_of.get(c.example.id), linked) for c in block.items]
            else:
                yield draw(block, linked)

    if described.news:
        yield h.section("#alerts.card", aria_label="Notices")[drawn(described.news)]
    yield _totals(described.run)
    for section in described.sections:
        if isinstance(section.blocks[0], Step):
            yield card("steps", section.title, drawn([*section.blocks, *described.other_steps]))
        else:
            yield card(
                section.title.lower().replace(" ", "-"), section.title, drawn(section.blocks)
            )
    if others := [theme for theme in themes if examples.isdisjoint(theme.cases)]:
        title = "Other failures by cause" if len(others) < len(themes) else "Failures by cause"
        buttons = [_theme_button(theme, theme.remedy) for theme in others[:_MOST_THEMES]]
        smaller = buttons[_THEMES_IN_VIEW:]
        folded = smaller and h.details[h.summary["Smaller themes"], smaller]
        yield card("themes", title, buttons[:_THEMES_IN_VIEW], folded)
    if described.remarks:
        yield card("remarks", "Take note", drawn(described.remarks))


def _cause(cause: SharedCause, theme: Theme | None, linked: Container[str]) -> h.Node:
    example = cause.example
    alone = h.div(".theme")[h.b(".count")["1"], h.b[one_line(example.problem, 300)]]
    tries = f" · {example.tries}" if example.tries and len(cause.cases) == 1 else ""
    cases = h.p(".cause")[ids(cause.cases, linked), " ", h.small[f"· {example.label}{tries}"]]
    return _theme_button(theme) if theme else alone, cases


def _theme_button(theme: Theme, advice: str = "") -> h.Element:
    return h.button(".theme", data_filter="theme", data_value=theme.name)[
        h.b(".count")[f"{len(theme.cases):,}"],
        " ",
        h.span[h.b[theme.name], " ", h.small[theme.explanation, " ", advice]],
    ]


def _totals(run: Run) -> h.Element:
    totals, detail = run.totals, None
    if shift := run.comparison and run.comparison.pass_rate:
        shared = plural(shift.cases, "shared case")
        detail = h.small[f"{percent(shift.base)} → {percent(shift.here)} on {shared}"]
    elif totals.pass_rate_interval:
        detail = h.small[f"95% interval: {percent_range(totals.pass_rate_interval)}"]
    rate = h.div(".rate")[h.b[percent(totals.pass_rate)], " pass rate ", detail]
    tiles = [
        h.button(
            class_=["tile", value.replace(" ", "-") if count else None],
            data_filter=key,
            data_value=value,
            disabled=not count,
        )[h.b[f"{count:,}"], f" {label}"]
        for key, value, label, count in _tiles(run)
    ]
    return h.section(".card.totals", aria_label="Totals")[rate, tiles]


def _tiles(run: Run) -> list[tuple[str, str, str, int]]:
    """Each count, with the filter and value that list its cases."""
    totals, changes = run.totals, Counter(map(wording.change, run.cases))
    tiles = [
        ("status", "pass", "passed", totals.passed),
        ("status", "fail", "failed", totals.failed),
        ("status", "error", "errored", totals.errors),
        ("status", "skip", "skipped", totals.skipped),
    ]
    tiles += [("status", "watched", "watched", totals.watched)] * bool(totals.watched)
    moves = ["regressed", "flaky", "fixed"] if run.comparison or run.control else ["flaky"]
    moves += ["drifted"] * bool(changes["drifted"])
    tiles += [("change", move, move, changes[move]) for move in moves]
    marks = {
        CHANGED: sum(bool(case.differences) for case in run.cases),
        UNGUARDED: len(run.sight.unguarded) if run.sight else 0,
    }
    return tiles + [("mark", mark, mark, count) for mark, count in marks.items() if count]


def _themes(run: Run) -> Iterator[Theme]:
    """A link names its theme, so no two have one name."""
    seen = Counter[str]()
    for theme in run.themes:
        seen[theme.name] += 1
        yield replace(theme, name=theme.name + f" ({seen[theme.name]})" * (seen[theme.name] > 1))
