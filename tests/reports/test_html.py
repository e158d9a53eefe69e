import json
from html.parser import HTMLParser

import pytest
from msgspec.structs import replace

from hillgate.reports.plots import trend_plots
from hillgate.reports.privacy import withhold
from hillgate.results import Gap, Review, Theme, TrendPoint
from hillgate.results.files import load_run
from hillgate.results.habits import Difference
from hillgate.results.model import Reply, RequestChange, ToolCall
from hillgate.system.statistics import wilson_interval
from hillgate.system.text import percent, percent_range, printable
from tests.conftest import Project
from tests.support import runs
from tests.support.controlled import beside
from tests.support.rendering import html_chunks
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
    assert MARKUP in [t["prompt"] for c in page.cases for try_ in c["tries"] for t in try_["turns"]]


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


def test_a_worse_score_is_not_drawn_as_a_clean_pass():
    metric = runs.DigitMetric("delay", higher_is_better=False)
    options = {"cases": [runs.case("a", None), runs.case("b", None)], "grader": metric}
    base = runs.push({"a": ["11"], "b": ["1234"]}, times=3, **options)
    worse, same = Page(render_html(runs.run({"a": ["51"], "b": ["1234"]}, base, **options))).cases
    assert worse["gist"] == "delay rose from 11 to 51, and lower is better"
    assert {each["label"] for each in worse["tries"]} == {"worse score"}
    (check,) = worse["tries"][0]["turns"][0]["checks"]
    assert check["outcome"] == "worse"
    assert same["record"] == ["delay was 1234 on the base, and is 1234 here."]


def test_a_case_that_one_side_did_not_measure_is_neither_unchanged_nor_new():
    base = runs.push({"broke": "P", "mended": "E", "stuck": "E"})
    page = Page(render_html(runs.run({"broke": "E", "mended": "P", "stuck": "E"}, base)))
    assert {case["id"]: case["change"] for case in page.cases} == {
        "broke": "newly in error",
        "mended": "first measured",
        "stuck": "unchanged",
    }


def test_a_try_that_nothing_checked_has_no_mark_that_the_legend_lacks():
    result = runs.run({"a": "P"}, runs.push({"a": "P"}))
    result.cases[0].trials[0].status = "skip"
    assert [each["mark"] for each in Page(render_html(result)).cases[0]["tries"]] == [""]


def test_flaky_cases_are_shown_without_a_baseline():
    page = Page(render_html(runs.run({"a": "PFP", "b": "P"}, repeats=3, min_passes=2)))
    assert [case.get("change") for case in page.cases] == ["flaky", None]
    assert "1 flaky" in page.text


def test_the_page_shows_the_controls_answer_and_tries_without_a_baseline():
    well = dict.fromkeys("abcd", "P")
    worst, *_ = Page(render_html(beside(well | {"a": "F"}, well))).cases
    assert worst["base"] == [{"text": "right"}]
    assert set(worst["strips"]["Base, today"]) == {"P"}


def test_the_page_shows_what_changed_in_the_requests(run):
    change = RequestChange("prompt", before="Be kind.", after=MARKUP)
    comparison = replace(run.comparison, requests=(change,))
    page = Page(render_html(replace(run, comparison=comparison)))
    assert printable(f"- Be kind.\n+ {MARKUP}") in page.text and not page.count("img")


def test_a_case_whose_behaviour_changed_is_a_link():
    result = runs.run({"a": "P"}, runs.push({"a": "P"}))
    result.cases[0].differences = (Difference("fact", "3", "300", "a number changed"),)
    html = render_html(result)
    assert '<td><a href="#case=a">' in html.partition("<h2>Behaviour that changed")[2]


def test_a_thousand_rich_cases_fit_and_the_page_says_what_it_left_out():
    reply = Reply("right " + "word " * 3000, [ToolCall("search", {}, "found " * 1000)])
    result = runs.run({"bad": [Reply("word " * 3000 + "end")], "good": [reply]}, repeats=2)
    bad, good = result.cases
    result.cases = [*(replace(good, id=f"c{n}") for n in range(999)), bad]
    html = render_html(result)
    page = Page(html)
    assert len(html.encode()) <= 15 * 2**20
    assert len(page.cases) == 1000 and "results.json has all" in page.text
    assert page.cases[0]["tries"][1]["turns"][0]["answer"]["text"] == "word " * 3000 + "end"
    assert "left out" in page.cases[-1]["notes"][0]


@pytest.mark.parametrize(
    ("passed", "tries", "shown"),
    [
        (4999, 5000, "99.98%, 99.8% to 100%"),
        (1, 5000, "0.02%, 0% to 0.2%"),
        (0, 7, "0%, 0% to 35.5%"),
        (99_870, 100_000, "99.9%, 99.8% to 99.9%"),
    ],
)
def test_an_interval_holds_its_rate(passed, tries, shown):
    assert f"{percent(passed / tries)}, {percent_range(wilson_interval(passed, tries))}" == shown


def test_each_cause_is_listed_once(run):
    elements = Page(render_html(run)).elements
    listed = [attrs["data-value"] for _, attrs in elements if attrs.get("data-filter") == "theme"]
    assert sorted(listed) == sorted(theme.name for theme in run.themes)


def test_a_commands_stderr_stays_off_the_page_which_is_uploaded():
    page = b"".join(html_chunks(runs.run({"a": "E"}), {"a": "private words"}))
    assert b"scripted agent broke" in page and b"private words" not in page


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
