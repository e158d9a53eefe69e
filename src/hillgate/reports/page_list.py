"""The page's list of cases. They travel as JSON, and its script draws only those in view."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import htpy as h
from markupsafe import Markup

from hillgate.reports.page_budget import PageBudget, script_json
from hillgate.reports.page_cases import views
from hillgate.reports.page_parts import card, command
from hillgate.reports.wording import worst_first
from hillgate.results import Run, Theme
from hillgate.system.text import plural

# Writing a block makes several copies of it, so one of long cases must stay small.
_CASES_PER_BLOCK = 50
_FILTERS = ("status", "change", "mark", "tag", "theme")
_MARKS = {"P": "passed", "W": "passed with a worse score", "F": "failed", "E": "error"}
_NO_SCRIPT = "The list of cases needs JavaScript. report.md holds the failures as text."
_LOOSE = "No case has that phrase. These have each of its words."


def case_list(run: Run, tracebacks: Mapping[str, str] | None) -> h.Element:
    search = h.input(
        name="search", type="search", aria_label="Search", placeholder="Search the cases  ( / )"
    )
    choices = [
        h.select(name=name, aria_label=name.title())[h.option(value="")[f"Any {name}"]]
        for name in _FILTERS
    ]
    clear = h.button(type="reset")["Clear"]
    pager = h.button("#previous")["Previous"], h.span("#page"), h.button("#next")["Next"]
    return card(
        "cases",
        ("Cases ", h.small("#shown", role="status")),
        h.form("#filters", role="search", autocomplete="off")[search, choices, clear],
        h.noscript[h.p(".note")[_NO_SCRIPT]],
        _cases(run, tracebacks),
        h.p("#loose.note.soft", hidden=True)[_LOOSE],
        h.p("#missing.note"),
        h.div("#list"),
        h.p("#none", hidden=True)["No case matches these filters."],
        h.nav("#pager", aria_label="Pages of cases", hidden=True)[pager],
        is_in_menu=True,
    )


def _cases(run: Run, tracebacks: Mapping[str, str] | None) -> Iterator[h.Node]:
    budget = PageBudget(len(run.cases))
    cases = map(budget.pack, views(run, worst_first(run.cases), tracebacks))
    while block := b",".join(islice(cases, _CASES_PER_BLOCK)):
        yield h.script(type="application/json", class_="cases")[Markup(f"[{block.decode()}]")]
        yield "\n"
    if budget.cut:
        yield h.p("#cut.note.soft")[
            "To keep this page small, it leaves out the other tries or the middle of long texts "
            f"for {plural(budget.cut, 'case')}, and search does not see those parts. results.json "
            "has all."
        ]


def parts_for_script(themes: Sequence[Theme]) -> h.Node:
    gone = h.span[h.span(".gone")["Dashed"], " is only on the base."]
    added = h.span[h.span(".added")["Underlined"], " is only in this run."]
    marks = [h.span[h.i(class_=mark), f" {meaning}"] for mark, meaning in _MARKS.items()]
    texts = script_json([{"name": t.name, "explanation": t.explanation} for t in themes])
    return (
        h.template("#command")[command("")],
        h.template("#diff-legend")[h.p(".legend")[gone, " ", added]],
        h.template("#history-legend")[h.p(".legend")[marks, h.span["Oldest first."]]],
        h.script(type="application/json", id="theme-texts")[Markup(texts.decode())],
    )
