"""report.html in headless Chromium, opened from disk as a user would."""

import json
import shutil
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

import hillgate
from tests.conftest import Project
from tests.studies.test_audit import WARRANTY_BOT, WARRANTY_PROMPT, flags
from tests.support.shop import LONG_IDS, ODD_ID, UNSTEADY, write_page
from tests.support.story import MARKUP, tell

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "Run tests/real/install/browser.sh"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("story"))
    tell(project)
    return project


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shop"))
    write_page(project.root)
    return project


@pytest.fixture
def visit(browser):
    """Opens a project's report. The test fails if it logs an error or asks for anything."""
    faults, pages = [], []

    def open_report(project, place="", name="report", **options):
        url = (project.root / f"hillgate-results/{name}.html").as_uri()
        page = browser.new_page(offline=True, **options)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on(
            "request", lambda request: request.url.startswith(url) or faults.append(request.url)
        )
        page.goto(url + place)
        pages.append(page)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert faults == []


def ids(page):
    return page.locator(".case .id").all_text_contents()


def only(page, id):
    page.get_by_label("Search", exact=True).fill(id)
    return page.locator(".case[open]")


def test_markup_stays_text(visit, story):
    page = visit(story)
    case = only(page, "markup-0")
    assert case.locator(".answer").last.text_content() == MARKUP
    expect(case.locator(".id")).to_have_text("markup-0<i>")
    expect(only(page, "crash").locator(".text.error")).to_contain_text("<b>bold</b>")
    assert page.evaluate("window.injected") is None
    assert page.locator("img, u").count() == 0


def test_filters_and_search_combine(visit, story):
    page = visit(story)
    page.get_by_label("Change").select_option("regressed")
    assert len(ids(page)) == 6
    page.get_by_label("Tag").select_option("tools")
    assert ids(page) == ["weather-0", "weather-1", "weather-2"]
    page.get_by_label("Search", exact=True).fill("OSLO wind")
    assert ids(page) == ["weather-1"]
    page.get_by_label("Status").select_option("pass")
    expect(page.get_by_text("No case matches")).to_be_visible()
    page.get_by_role("button", name="Clear").click()
    expect(page.get_by_role("status")).to_have_text("32, worst first")


def test_a_theme_or_a_total_lists_its_cases(visit, story):
    page = visit(story)
    page.get_by_role("button", name="does not call get_weather").click()
    assert ids(page) == ["weather-0", "weather-1", "weather-2"]
    page.get_by_role("button", name="1 skipped").click()
    assert ids(page) == ["wipe"]


def test_answers_sit_side_by_side_with_a_word_diff_and_tool_calls(visit, story):
    case = only(visit(story), "weather-0")
    assert case.locator("del").all_text_contents() == [
        'get_weather({"city":"Lima"})',
        "21 degrees",
        ", with a light wind",
    ]
    assert case.locator("ins").all_text_contents() == ["usually mild"]
    base, here = (answer.bounding_box() for answer in case.locator(".answer").all())
    assert base["y"] == here["y"]
    assert base["x"] < here["x"]
    stored = story.cases()["weather-0"]
    assert case.locator(".strip .P").count() == len(stored["base"]["history"]["outcomes"])
    assert case.locator(".strip .F").count() == len(stored["trials"])
    case.get_by_role("button", name="2 · fail").click()
    expect(case.locator("[aria-pressed=true]")).to_have_text("2 · fail")


def test_a_clean_pass_is_not_called_flaky_for_its_past(visit, story):
    case = only(visit(story), "moody")
    expect(case.locator("summary")).not_to_contain_text("flaky")
    expect(case).to_contain_text("tries on the base, 1 of 1 here")


def test_the_matrix_and_the_trend_are_drawn(visit, story):
    page = visit(story)
    assert page.locator(".matrix b").all_text_contents() == ["3", "1", "1", "3"]
    dots = page.locator("figure").first.locator("circle").all()
    heights = [dot.bounding_box()["y"] for dot in dots]
    assert len(heights) == 3
    assert heights[0] < heights[-1]


def test_the_keyboard_is_enough(visit, story):
    page = visit(story)
    page.keyboard.press("/")
    page.keyboard.type("weather")
    controls = page.locator("#filters > :visible").count()
    for key in [*["Tab"] * controls, "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".case[open]").last).to_contain_text("usually mild and sunny in Oslo")


def test_it_follows_the_colour_scheme_and_fits_a_phone(visit, story):
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = visit(story, color_scheme=scheme, viewport={"width": 360, "height": 700})
        only(page, "markup-0")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_ten_thousand_cases_are_drawn_a_page_at_a_time(visit, project):
    check = [{"type": "contains", "value": "yes"}]
    cases = (
        {"id": f"c{n}", "prompt": f"Q{n}?", "actual": "yes" if n % 2 else "no", "assertions": check}
        for n in range(10_000)
    )
    project.hillgate("run", "--dataset", project.dataset(*cases))
    page = visit(project)
    assert page.locator("*").count() < 1000
    page.get_by_role("button", name="Next").click()
    assert ids(page)[0] == "c50"
    expect(page.locator("#page")).to_have_text("Page 2 of 400")
    expect(only(page, "q9999?")).to_contain_text("c9999")


def opened(page):
    return page.locator(".case[open] .id")


@pytest.mark.parametrize("id", ["order-7", ODD_ID])
def test_an_address_opens_its_case_in_view(visit, shop, id):
    page = visit(shop, f"#case={quote(id)}")
    expect(opened(page)).to_have_text(id)
    expect(opened(page)).to_be_in_viewport()


def test_reload_and_back_keep_the_place(visit, shop):
    page = visit(shop)
    page.get_by_label("Tag").select_option("eu")
    page.get_by_text("policy-0", exact=True).click()
    page.get_by_role("link", name="Run").click()
    assert page.url.endswith("#run&tag=eu&case=policy-0")
    page.reload()
    expect(opened(page)).to_have_text([LONG_IDS[0], "policy-0"])
    page.go_back()
    page.go_back()
    expect(opened(page)).to_have_text(LONG_IDS[0])
    assert len(ids(page)) == 3
    page.go_back()
    expect(page.get_by_role("status")).to_contain_text("worst first")


def test_search_finds_a_phrase_and_marks_it(visit, shop):
    page = visit(shop)
    page.get_by_label("Search", exact=True).fill("14 days")
    assert ids(page) == [f"policy-{n}" for n in range(4)]
    assert page.locator("summary mark").all_text_contents() == ["14 days"] * 4


def found(page, query):
    page.get_by_label("Search", exact=True).fill(query)
    return ids(page)


def test_quotes_make_no_difference_to_a_search(visit, shop):
    page = visit(shop)
    for query in (
        '"14 days"',
        "“14 days”",
        "'14 days'",
        '"14 day',
        'within "14 days"',
        "it's within",
    ):
        assert found(page, query) == [f"policy-{n}" for n in range(4)], query
        expect(page.locator("#loose")).to_be_hidden()
    assert found(page, '"left":0') == ["stock"]
    assert found(page, "“order-2”")[0] == "order-2"


def test_search_finds_what_a_case_shows(visit, shop, story):
    page = visit(shop, "#tag=eu")
    assert found(page, 'contains "right"') == ["policy-0"]
    expect(page.locator(".check mark").first).to_be_visible()
    page = visit(story)
    assert found(page, "agent does not call get_weather") == [f"weather-{n}" for n in range(3)]
    expect(page.locator(".case[open] .about mark")).to_have_text("agent does not call get_weather")


def test_the_address_names_the_case_that_opens_by_itself(visit, shop):
    page = visit(shop)
    first = opened(page).text_content()
    page.reload()
    expect(page.locator("h1")).to_be_in_viewport()
    shared = opened(visit(shop, page.url[page.url.index("#") :]))
    expect(shared).to_have_text(first)
    expect(shared).to_be_in_viewport()


def test_a_closed_case_and_its_link_keep_the_place(visit, shop):
    page = visit(shop, f"#case={quote(ODD_ID)}", permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("link", name="Copy link").click()
    expect(page.locator(".link")).to_have_text("Copied")
    link = page.evaluate("navigator.clipboard.readText()")
    expect(opened(visit(shop, link[link.index("#") :]))).to_have_text(ODD_ID)
    row = page.locator(".id", has_text=ODD_ID)
    row.click()
    page.reload()
    expect(row).to_be_in_viewport()
    assert (opened(page).count(), page.url.partition("#")[2]) == (0, "page=13")


def test_a_section_is_a_place_too(visit, story):
    page = visit(story)
    page.get_by_role("link", name="Trend").click()
    page.reload()
    for each in (page, visit(story, "#trend")):
        expect(each.locator("#trend h2")).to_be_in_viewport()
    page.locator("#run").scroll_into_view_if_needed()
    page.reload()
    expect(page.locator("#run")).to_be_in_viewport()


def test_an_unguarded_case_has_a_mark_a_filter_and_a_link(visit, shop):
    page = visit(shop)
    page.locator("#remarks").get_by_role("link", name=UNSTEADY).click()
    expect(opened(page)).to_be_in_viewport()
    expect(page.locator(".case[open] .marks")).to_have_text("unguarded")
    expect(page.locator(".case[open]")).to_contain_text("too unsteady to guard")
    page.get_by_role("button", name="1 unguarded").click()
    assert ids(page) == [UNSTEADY]
    expect(page.get_by_label("Mark")).to_have_value("unguarded")


def test_a_link_to_what_is_gone_says_so(visit, shop):
    page = visit(shop)
    report = page.url.partition("#")[0]
    for name in ("tag", "theme", "status", "change", "mark", "case"):
        page.goto(f"{report}#{name}=gone")
        expect(page.locator("#missing")).to_contain_text(f"{name} “gone”")
        expect(page.locator("#missing")).to_be_in_viewport()
        assert len(ids(page)) == 25
    page.get_by_label("Tag").select_option("eu")
    expect(page.locator("#missing")).to_be_hidden()


def test_a_callables_error_has_its_traceback_and_a_way_to_run_it_alone(visit, project):
    def look_up(prompt):
        return {"Ask a": "right"}[prompt]

    check = [{"type": "contains", "value": "right"}]
    cases = ({"id": id, "prompt": f"Ask {id}", "assertions": check} for id in ("a", "it's b"))
    dataset = project.root / project.dataset(*cases)
    hillgate.evaluate(dataset, look_up, retries=0, out=project.root / "hillgate-results")
    case = visit(project).locator(".case[open]")
    expect(case.locator(".traceback")).to_contain_text("in look_up")
    argument = eval(f"dict({case.locator('.step code').text_content()}\n)")
    alone = hillgate.evaluate(dataset, look_up, retries=0, **argument)
    assert [each.id for each in alone.cases] == ["it's b"]


def test_a_rate_near_all_is_inside_its_interval(visit, project):
    check = [{"type": "contains", "value": "yes"}]
    answers = enumerate(["no", *["yes"] * 4999])
    cases = ({"prompt": f"Q{n}?", "actual": actual, "assertions": check} for n, actual in answers)
    project.hillgate("run", "--dataset", project.dataset(*cases))
    expect(visit(project).locator(".rate")).to_have_text(
        "99.98% pass rate 95% interval: 99.8% to 100%"
    )


def test_an_audit_quotes_the_rule_and_has_a_check_to_copy(visit, project):
    project.hillgate(*flags(project, WARRANTY_BOT, WARRANTY_PROMPT))
    page = visit(project, name="audit", permissions=["clipboard-read", "clipboard-write"])
    card = page.locator(".card", has_text="Checks to write")
    expect(card).to_contain_text("Line 2, “Mention the warranty.”, was dropped.")
    card.get_by_role("button", name="Copy").first.click()
    expect(card).to_contain_text("Copied")
    copied = json.loads(page.evaluate("navigator.clipboard.readText()"))
    assert copied == {"type": "icontains", "value": "warranty"}
    expect(page.locator(".command").last).to_contain_text("hillgate draft")


def test_search_puts_the_case_of_that_id_first(visit, shop):
    page = visit(shop)
    page.get_by_label("Search", exact=True).fill("order-2")
    expect(page.get_by_role("status")).to_contain_text("300 of")
    assert ids(page)[0] == "order-2"


def test_filter_counts_follow_the_other_filters(visit, shop):
    page = visit(shop, "#tag=eu")
    counts = page.get_by_label("Status").locator("option").all_text_contents()
    assert sorted(counts) == ["Any status", "error (0)", "fail (2)", "pass (1)"]


@pytest.mark.parametrize("id", ["crash", "stock"])
def test_a_case_that_did_not_pass_has_a_command_to_copy(visit, shop, id):
    page = visit(shop, f"#case={id}", permissions=["clipboard-read", "clipboard-write"])
    step = page.locator(".case[open] .step")
    step.get_by_role("button", name="Copy").click()
    expect(step).to_contain_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("hillgate run") and copied.endswith(f" --case {id}")


def test_a_tools_result_is_drawn_beside_the_bases(visit, shop):
    calls = visit(shop, "#case=stock").locator(".case[open] .calls")
    expect(calls).to_contain_text(['{"left":12}', '{"left":0}'])
    expect(calls.locator("del, ins")).to_have_text(["12", "0"])


def test_a_change_at_the_end_of_sixty_lines_is_in_view(visit, shop):
    case = visit(shop, "#case=terms").locator(".case[open]")
    expect(case.locator("ins")).to_be_in_viewport()
    opener = case.get_by_role("button", name="Show the unchanged text").last
    for is_open in (True, False):
        opener.press("Enter")
        shown = ["Clause 30" in text for text in case.locator(".answer").all_inner_texts()]
        assert shown == [is_open, is_open]
        expect(opener).to_be_focused()
        expect(opener).to_be_in_viewport()
        expect(opener).to_have_attribute("aria-expanded", str(is_open).lower())


def test_diffs_and_history_can_be_read_without_colour(visit, shop):
    case = visit(shop, "#case=stock", forced_colors="active").locator(".case[open]")

    def style(selector, name, part=None):
        script = "(node, [name, part]) => getComputedStyle(node, part)[name]"
        return case.locator(selector).first.evaluate(script, [name, part])

    assert style("del", "outlineStyle") == "dashed"
    assert style("ins", "textDecorationLine") == "underline"
    assert [style(f".strip .{mark}", "content", "::before") for mark in "PF"] == ['"✓"', '"✗"']
    expect(case.locator(".legend")).to_contain_text(["only on the base", "failed"])


def test_the_trend_can_be_read_by_touch_and_by_keyboard(visit, story):
    page = visit(story, has_touch=True)
    plot = page.locator("figure").first
    plot.locator("circle").first.tap()
    expect(plot.locator(".readout")).to_contain_text("96.8% on")
    plot.get_by_label("arrow keys").press("ArrowRight")
    expect(plot.locator(".readout")).to_contain_text("93.5% on")


def test_long_ids_and_outcomes_are_whole_on_a_phone(visit, shop):
    page = visit(shop, viewport={"width": 360, "height": 700})
    is_whole = "e => e.scrollWidth <= e.clientWidth + 1 && e.getBoundingClientRect().right <= 348"
    assert page.locator(".id, .pill").evaluate_all(f"nodes => nodes.every({is_whole})")
