"""The comment and the report, read through GitHub's own Markdown renderer."""

import re
from html.parser import HTMLParser

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from hillgate.reports.links import Links
from hillgate.reports.overview import age
from hillgate.results import Gap
from hillgate.results.blame import Blamed, Revert
from hillgate.results.model import (
    Assertion,
    Case,
    KnownFailure,
    Reply,
    RequestChange,
    ToolCall,
    Turn,
    Usage,
)
from tests.support.controlled import beside
from tests.support.rendering import render_comment, render_report, render_summary
from tests.support.runs import DigitMetric, case, push, run, with_history

OURS = {"h1", "h2", "h3", "h4", "p", "ul", "li", "strong", "em", "code", "pre", "br", "sub"}
OURS |= {"table", "thead", "tbody", "tr", "th", "td", "details", "summary"}
PIECES = [
    *(
        "@someone",
        "#12",
        "GH-12",
        "org/repo#1",
        "https://a.test",
        "www.a.test",
        "me@a.test",
        ":+1:",
    ),
    *("![i](x)", "[l](x)", "<img src=x>", "</details>", "<!--", "&#64;x", "$x$", "~~", "**", "_"),
    *("`", "``", "```", "|", "\\", "\\|", "\n", "\r", "\n\n", " ", "# ", "::error::", "##[error]"),
    *("\x00", "\x1b[31m", "\u202e", "\ufffe", "]]>", "word"),
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), min_size=1, max_size=8).map("".join)


class Page(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.live_text, self.code, self._in_code = [], "", [], False
        options = Options.CMARK_OPT_UNSAFE
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options=options))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self._in_code = tag == "code"

    def handle_endtag(self, tag):
        self._in_code = False
        self.live_text += " "

    def handle_comment(self, data):
        self.tags.append("comment")

    def handle_data(self, data):
        if self._in_code:
            self.code.append(data)
        else:
            self.live_text += data


def regressions(count, answer="wrong", **options):
    ids = [f"case-{n}" for n in range(max(count, 3))]
    scripts = dict.fromkeys(ids, "P") | {id: [answer] for id in ids[:count]}
    return run(scripts, with_history(dict.fromkeys(ids, "P" * 20)), **options)


def with_text_everywhere(text):
    text += "."
    id = f"id{text}"
    cases = [case(id, f"want{text}", prompt=text, tags=(text,))]
    base = push({id: [Reply(f"want{text}", [ToolCall("tool", text)])]}, cases=cases, max_reruns=0)
    result = run({id: [Reply(f"{text}!", [ToolCall(text)])]}, base, cases=cases, max_reruns=0)
    # A fork's results are untrusted, so even our own fields may hold anything.
    result.source.suite = result.source.reproduce = result.source.dataset = text
    result.comparison.source.branch = result.comparison.source.commit = text
    result.comparison.note = result.rules[0].name = result.rules[3].cause = text
    trial = result.cases[0].trials[0]
    trial.checks = (replace(trial.checks[0], reason=f"reason {text}"),)
    result.gaps = [Gap(text, text, (id,))]
    return result


@given(texts)
def test_any_text_stays_text(text):
    plain, marked = with_text_everywhere("word"), with_text_everywhere(text)
    for render in (
        render_comment,
        lambda result: render_report(result, {result.cases[0].id: text}),
    ):
        page, reference = Page(render(marked)), Page(render(plain))
        assert set(page.tags) <= OURS
        assert not re.search(r"@\w|#\d|GH-\d|://|www\.|:\S+:|\$", page.live_text)
        for tag in ("table", "tr", "td", "details", "li", "h2"):
            assert page.tags.count(tag) == reference.tags.count(tag)


@given(texts)
def test_no_text_is_a_command_in_the_log(text):
    summary = render_summary(with_text_everywhere(text), stderr={"id": text})
    assert not re.search(r"^\s*::|##\[|[\x00\x1b\r]", summary, re.MULTILINE)


@pytest.mark.parametrize("answer", ["a | b", "a \\| b", "`tick`", "<b>&amp;</b>", "a\\"])
def test_an_answer_is_shown_as_it_was_given(answer):
    assert answer in Page(render_comment(regressions(1, answer))).code


@pytest.mark.parametrize(
    ("count", "first_line"),
    [
        (0, "### ✅ hillgate passed: no regressions in 3 cases"),
        (1, "### ❌ hillgate failed: 1 regression"),
        (40, "### ❌ hillgate failed: 40 regressions"),
    ],
)
def test_the_first_line_gives_the_verdict_and_its_cause(count, first_line):
    assert render_comment(regressions(count)).splitlines()[0] == first_line


def test_the_comment_says_each_cause_once_and_then_what_to_do():
    comment = render_comment(regressions(40, role="pull_request"))
    visible, _, folded = comment.partition("<details>")
    assert re.findall("^#### (.*)", visible, re.MULTILINE) == ["What broke", "What to do"]
    assert visible.count("The agent now answers “wrong”") == visible.count("| Answer |") == 1
    assert "and 35 more" in visible and "`case-39`" in folded and "`case-0`" not in folded


def test_an_error_is_in_view_behind_any_number_of_other_causes():
    cases = [case(f"c{n}", f"want{n}") for n in range(12)]
    base = push({c.id: [f"want{n}"] for n, c in enumerate(cases)}, cases=cases)
    result = run({c.id: ["no"] for c in cases} | {"c11": "E"}, base, cases=cases)
    result.themes = []
    for text in (visible(result), render_summary(result)):
        assert "the scripted agent broke" in text and "And 6 more cases, with other" in text


def test_what_the_control_cannot_explain_is_not_called_a_regression():
    well = dict.fromkeys("abcd", "P")
    base, flaws = with_history(dict.fromkeys(well, "P" * 20)), ("shared server",)
    both = well | {"a": "F"}
    alone = visible(beside(both, both, base, flaws=flaws))
    assert "cannot tell why" in alone and not re.search("regress|accept", alone)
    assert alone.index("control-agent-url") < alone.index("`a`")
    mixed = visible(beside(both | {"b": "F"}, both, base, flaws=flaws))
    assert "`a`** · fails here and on the base" in mixed and "`b`** · regression" in mixed
    assert "control-agent-url" in mixed and "pull request broke" not in mixed


@pytest.mark.parametrize(("count", "broken", "shown"), [(3, 1, 0), (20, 20, 0), (20, 5, 1)])
def test_a_change_has_an_interval_only_where_the_cases_show_a_spread(count, broken, shown):
    well = {f"c{n}": "P" for n in range(count)}
    result = run(well | dict.fromkeys(list(well)[:broken], "F"), push(well), max_reruns=0)
    assert render_report(result).count("points (95% interval") == shown


def test_a_green_comment_is_three_lines_and_one_folded_block():
    base = with_history({"steady": "P" * 20, "moody": "PF" * 10, "known": "F" * 20})
    comment = render_comment(run({"steady": "P", "moody": "P", "known": "F"}, base))
    visible, _, folded = comment.partition("<details>")
    assert len(re.split("\n+|<br>", visible.strip())) == 3
    assert "<details>" not in folded and folded.endswith("</details>\n")
    assert "`known`" in folded
    assert not re.search("flaky|min-pass-rate|not set", comment, re.IGNORECASE)


def test_long_answers_are_cut_to_where_they_differ():
    opening, middle = "We value your custom. " * 60, " and so on" * 80
    base = push({"a": [f"{opening}Dear Ann{middle}, the right sum is 14."]})
    comment = render_comment(run({"a": [f"{opening}Dear Bo{middle}, the sum is 30."]}, base))
    before, now = (text for text in Page(comment).code if "Dear" in text)
    assert before.startswith("…") and "Dear Ann" in before and before.endswith("right sum is 14.")
    assert "Dear Bo" in now and now.endswith("the sum is 30.")


def test_a_tool_that_returns_something_else_is_shown():
    base = push({"a": [Reply("right", [ToolCall("stock", {"sku": 7}, {"left": 12})])]})
    result = run({"a": [Reply("sold out", [ToolCall("stock", {"sku": 7}, {"left": 0})])]}, base)
    assert '| Result of stock | `{"left":12}` | `{"left":0}` |' in render_comment(result)


def test_a_lower_is_better_score_that_rose_says_so():
    options = {"cases": [case("a", None)], "grader": DigitMetric("delay", higher_is_better=False)}
    result = run({"a": ["5100"]}, push({"a": ["1234"]}, times=3, **options), **options)
    for text in (render_comment(result), render_report(result), render_summary(result)):
        assert "delay rose from 1234 to 5100" in text
        assert not re.search(r"fell|passed 0|e\+0", text)


def test_thousands_of_regressions_fit_and_say_what_is_left_out():
    cases = [case(f"case-{n}", critical=n == 1999) for n in range(2000)]
    base = push({c.id: "P" for c in cases}, cases=cases, max_reruns=0)
    result = run({c.id: ["語" * 900] for c in cases}, base, cases=cases, max_reruns=0)
    for limit in (60_000, 8_000, 300):
        comment = render_comment(result, limit=limit)
        assert len(comment.encode()) <= limit
        assert "2,000 regressions" in comment.splitlines()[0] and "left out" in comment
        assert limit == 300 or re.search(r"case-\d+", comment)[0] == "case-1999"


def test_a_flaky_case_is_shown_with_its_counts():
    base = with_history({"a": "F" * 6 + "P" * 14})
    comment = render_comment(run({"a": "PFPFP"}, base, repeats=5))
    assert "passed" in comment.splitlines()[0]
    assert "1 flaky" in comment and "passed 14 of 20 tries on the base, 3 of 5 here" in comment


def test_a_broad_drop_shows_the_cases_that_slipped():
    ids = [f"c{n}" for n in range(9)]
    comment = render_comment(run(dict.fromkeys(ids, "FP"), with_history(dict.fromkeys(ids, "P"))))
    assert "than chance explains" in comment.splitlines()[0]
    assert "`c0` · flaky" in comment.partition("<details>")[0]


def test_a_review_heads_the_comment():
    comment = render_comment(run({"a": "P"}, push({"a": "P", "gone": "P"})))
    assert comment.startswith("### ⚠️ hillgate needs review: 1 case removed")
    assert "`gone`" in comment.partition("<details>")[0]


def test_the_comment_names_the_baseline_links_artifacts_and_gives_the_command():
    result = regressions(1)
    result.comparison.source.commit, result.comparison.source.branch = "abc1234" + "0" * 33, "main"
    links = Links("https://host/run", "https://host/commit/", {"JUnit": "https://host/artifact"})
    comment = render_comment(result, links=links)
    assert "`main` at [`abc1234`](https://host/commit/abc12340" in comment
    assert "under a minute old" in comment and "[JUnit](https://host/artifact)" in comment
    assert re.search("^hillgate run .* --case case-0$", comment, re.MULTILINE)


def test_age():
    now = "2026-03-10T12:00:00+00:00"
    then = ["2026-03-07T11:00:00+00:00", "2026-03-10T11:00:00+00:00", "never"]
    assert [age(time, now) for time in then] == ["3 days old", "1 hour old", "of unknown age"]


def test_the_report_has_its_sections_and_labels_scores_without_a_threshold():
    report = render_report(run({"a": "3"}, cases=[case("a", None)], grader=DigitMetric()))
    assert re.findall("^## (.*)", report, re.MULTILINE) == [
        *("Run", "Release gate", "Changes against the base"),
        *("Results", "Failures and errors", "Coverage gaps"),
    ]
    assert "passed once scored: `a`" in report


def test_the_report_shows_usage_and_latency_against_the_base():
    base = push({"a": [Reply("right", usage=Usage(100, 20), latency_seconds=0.5)]})
    result = run({"a": [Reply("right", usage=Usage(900, 30), latency_seconds=2)]}, base)
    report = render_report(result)
    assert "| Input tokens | 100 | 900 |" in report
    assert "| Median latency | 0.500 s | 2.000 s |" in report


def visible(result):
    return render_comment(result).partition("<details>")[0]


def test_the_evidence_for_a_worse_score_is_scores_and_not_passes():
    options = {"cases": [case(id, None) for id in "abcd"], "grader": DigitMetric()}
    well = dict.fromkeys("abcd", "9")
    base = push(well, **options)
    assert "scored 9 in 5 tries on the base, 2 in " in visible(
        run(well | {"a": "2"}, base, **options)
    )
    paired = visible(beside(well | {"a": "2"}, well, base, **options))
    assert re.search(r"2 in \d+ here, 9 in \d+ on the base today", paired)


def test_a_fallen_mean_shows_its_worst_cases_and_is_not_called_no_change():
    ids = [f"c{n}" for n in range(30)]
    options = {"cases": [case(id, None) for id in ids], "grader": DigitMetric()}
    base = push({id: ["90"] for id in ids}, **options)
    comment = visible(run({id: ["70" if id == "c7" else "75"] for id in ids}, base, **options))
    assert comment.split("| `")[1].startswith("c7") and "**Fix:**" in comment
    assert "no change" not in comment


def test_a_missed_floor_names_the_cases_under_it_though_the_base_fails_them_too():
    cases = [case("a", tags=("eu",)), case("b", tags=("us",)), case("c")]
    scripts = {"a": "F", "b": "F", "c": "P"}
    comment = visible(run(scripts, push(scripts, cases=cases), cases=cases, min_pass_rate="eu=1"))
    assert "**`a`** · fails on the base too" in comment and "`b`" not in comment


def test_an_outage_is_told_by_its_errors_and_not_by_the_cases_that_never_ran():
    ids = [f"c{n}" for n in range(60)]
    result = run(dict.fromkeys(ids, "E"), with_history(dict.fromkeys(ids, "P")))
    comment = visible(result)
    assert result.stopped and "the scripted agent broke" in comment
    assert "not run" not in comment and "newly ended" not in comment


def test_a_critical_failure_is_not_sent_to_a_mark_that_it_would_refuse():
    cases = [case("a", critical=True), case("b")]
    for base in (None, push({"a": "P", "b": "P"}, cases=cases)):
        comment = render_comment(run({"a": "F", "b": "P"}, base, cases=cases))
        assert "covers no critical failure" in comment and "known_failure" not in comment


def test_an_acceptance_that_would_leave_the_run_red_says_so():
    well = dict.fromkeys("abcd", "P")
    assert "It covers no error." in render_comment(run(well | {"a": "F", "b": "E"}, push(well)))


def test_a_control_without_a_baseline_is_reported_as_a_comparison():
    well = dict.fromkeys("abcd", "P")
    result = beside(well | {"a": "F", "b": "F"}, well | {"b": "F"})
    assert "1 regressed" in visible(result)
    assert "fails on `main` too, today, so this change is not why: `b`" in visible(result)
    assert "### Regressed (1)" in render_report(result)


def test_a_green_comment_with_news_is_still_three_lines():
    def spending(tokens):
        reply = Reply("right", usage=Usage(tokens, 20), cost_usd=tokens * 5.0)
        return dict.fromkeys("abc", (reply,))

    comment = visible(run(spending(5000), push(spending(1000))))
    *_, news = lines = re.split("\n+|<br>", comment.strip())
    assert len(lines) == 3 and "Input tokens rose 400%" in news and "$75,000.00" in news


def test_known_failures_are_counted_as_such_in_a_green_comment():
    cases = [case("a"), case("b", known_failure=KnownFailure("No euros yet"))]
    scripts = {"a": "P", "b": "E"}
    title, totals = visible(run(scripts, push(scripts, cases=cases), cases=cases)).split("\n\n")[:2]
    assert "error" not in title and "1 in error (1 known failure)" in totals


def test_a_confidential_run_leaves_out_what_it_withholds():
    result = run({"a": [Reply("cut sh", stop_reason="length")]}, confidential=True)
    for text in (render_comment(result), render_report(result), render_summary(result)):
        assert "stopped early, so" in text and "(withheld)" not in text


def test_a_wrong_route_is_shown_beside_the_bases():
    cases = [Case("a", (Turn("Ask", (Assertion("route", "billing"),)),))]
    base = push({"a": [Reply("One moment.", route="billing")]}, cases=cases)
    comment = visible(run({"a": [Reply("One moment.", route="sales")]}, base, cases=cases))
    assert "| `One moment.` | *the same* |\n| Route | `billing` | `sales` |" in comment


def test_a_small_score_is_not_rounded_to_nothing():
    options = {"cases": [case("a", None)], "grader": DigitMetric("dollars", scale=1e-4)}
    assert "| dollars | 0.0004 |" in render_report(run({"a": "4"}, **options))


def test_the_trend_leaves_out_runs_that_other_tags_chose():
    cases = [case("a", tags=("smoke",)), case("b")]
    scripts, base = {"a": "P", "b": "F"}, None
    for chosen in ({}, {"tag": "smoke"}) * 2:
        base = push(scripts, base, cases=cases, **chosen)
    assert "last 2 base-branch runs: 50% `██` 50%" in render_report(run(scripts, base, cases=cases))


def test_the_heading_names_no_line_that_explains_only_some_regressions():
    result = regressions(2)
    result.blame = [Blamed("prompt.txt", 3, 3, ("case-0",))]
    assert render_comment(result).splitlines()[0].endswith("2 regressions")


def test_blames_patch_is_the_next_step_and_its_line_is_shown_once():
    result = regressions(1)
    result.comparison.requests = (
        RequestChange("prompt", before="Look it up.", after="Refuse."),
        RequestChange("prompt", before="Be kind.", after="Be polite."),
    )
    result.blame = [Blamed("prompt.txt", 3, 3, ("case-0",), diff="-Look it up.\n+Refuse.")]
    result.revert = Revert("a patch", ("case-0",), directory="app")
    comment = visible(result)
    assert comment.count("Refuse.") == comment.count("Be polite.") == 1
    assert comment.startswith("### ❌ hillgate failed: 1 regression, caused by `prompt.txt:3`\n")
    assert "What else changed in the requests" in comment
    assert comment.rstrip().endswith("git apply revert.patch\n```")
    assert "**Fix:**" not in render_comment(result)
    summary = render_summary(result, links=Links(patch="out/revert.patch"))
    assert "git -C .. apply app/out/revert.patch" in summary
