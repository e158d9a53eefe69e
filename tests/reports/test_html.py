import json
from html.parser import HTMLParser

import pytest
from msgspec.structs import replace

from hillgate.reports.html import html_chunks
from hillgate.reports.plots import trend_plots
from hillgate.reports.privacy import withhold
from hillgate.results import Gap, Review, Theme, TrendPoint
from hillgate.storage import load_run
from tests.conftest import Project
from tests.support.story import MARKUP, tell


def render_html(run):
    return b"".join(html_chunks(run)).decode()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.cases, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.cdata_elem is None:
            self.text += data
        elif self.elements[-1][1].get("class") == "cases":
            self.cases += json.loads(data)

    def count(self, tag):
        return sum(name == tag for name, _ in self.elements)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("story"))
    tell(project, base_runs=2)
    return load_run(project.root / "hillgate-results")


def test_the_page_holds_every_case_worst_first_with_its_theme(run):
    cases = Page(render_html(run)).cases
    assert sorted(case["id"] for case in cases) == sorted(case.id for case in run.cases)
    assert cases[0]["change"] == "regressed"
    assert cases[0]["id"] in run.themes[cases[0]["theme"]].cases
    assert cases[-1]["status"] == "pass"


def test_markup_stays_text_wherever_it_appears(run):
    source = replace(run.source, dataset=MARKUP, agent=MARKUP, reproduce=MARKUP, branch=MARKUP)
    page = Page(
        render_html(
            replace(
                run,
                source=source,
                themes=[Theme(MARKUP, ("crash",), "crash", MARKUP, MARKUP)],
                gaps=[Gap(MARKUP, MARKUP, (MARKUP,))],
                reviews=[Review(MARKUP)],
                trend=[TrendPoint(MARKUP, '"><img>', 1, {MARKUP: 1})] * 2,
            )
        )
    )
    assert (page.count("img"), page.count("script")) == (0, 3)
    assert MARKUP in page.text
    assert [MARKUP] in [case["prompts"] for case in page.cases]


def test_nothing_is_loaded_from_elsewhere(run):
    elements = Page(render_html(run)).elements
    links = {attrs.get("src") or attrs.get("href") or "#" for _, attrs in elements}
    assert all(link.startswith(("#", "data:")) for link in links)


def test_a_confidential_page_has_no_prompt_or_answer(run):
    html = render_html(withhold(run))
    assert "Prompts and answers are withheld" in html
    assert not any(text in html for text in ("Lima", "sunny", "Closed", "database"))


def test_a_run_without_cases_or_baseline_still_has_a_page(run):
    page = Page(render_html(replace(run, cases=[], themes=[], trend=[], comparison=None)))
    assert "Not compared with a baseline" in page.text
    assert not page.count("svg")


def points(*rates):
    return [TrendPoint("2026-01-01T00:00", None, rate, {}) for rate in rates]


def test_a_plot_spans_its_values_and_skips_gaps():
    (plot,) = trend_plots(points(1, None, 0.75, 0.5, 0))
    assert (plot.top, plot.bottom) == ("100%", "0%")
    assert [(dot.x, dot.y) for dot in plot.dots] == [(0, 0), (50, 25), (75, 50), (100, 100)]


@pytest.mark.parametrize("rates", [(0, 0), (1, 1), (0.99, 0.98)])
def test_a_flat_trend_looks_flat(rates):
    (plot,) = trend_plots(points(*rates))
    assert all(0 <= dot.y <= 100 for dot in plot.dots)
    assert abs(plot.dots[0].y - plot.dots[1].y) < 15


def test_one_point_is_no_trend():
    assert trend_plots(points(1, None)) == []
