import os
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import themes as benchmark
from hillgate.gate.trials import graded
from hillgate.reports.themes.grouping import find_themes
from hillgate.results import BaseSide, CaseResult, Evidence, Fingerprint, History, Replay
from hillgate.results.model import (
    Assertion,
    Case,
    Check,
    Reply,
    RequestChange,
    ToolCall,
    Trace,
    Trial,
    Turn,
)

CITIES = ["Lima", "Oslo", "Cairo", "Quito", "Accra", "Hanoi", "Dakar", "Riga"]


def result(id, answer="", *checks, prompt="Go on.", tags=(), error=None, **reply):
    """A case graded by the real grader. By default it lacks a text of its own."""
    checks = checks or (Assertion("contains", f"<{id}>"),)
    case = Case(id, (Turn(prompt, checks),), tags=tags)
    replies = (Reply(answer, **reply),)
    trace = Trace(error=error) if error else Trace(replies)
    trial = graded(trace, () if error else benchmark.GRADER.grade(case, replies))
    return CaseResult(id, trial.status, None, {}, case, Fingerprint("", ""), [trial])


def several(prefix, count, answer="", *checks, **more):
    def about(text, n):
        return text and text.format(city=CITIES[n % len(CITIES)], n=n, id=f"<{prefix}{n}>")

    error = more.pop("error", None)
    return [
        result(
            f"{prefix}{n}",
            about(answer, n),
            *checks,
            prompt=about("What is the weather in {city}?", n),
            error=about(error, n),
            **more,
        )
        for n in range(count)
    ]


def summary(cases):
    """Each theme's name, and the id prefixes and number of its cases."""
    return [
        (theme.name, "".join(sorted({id[0] for id in theme.cases})), len(theme.cases))
        for theme in find_themes(cases)
    ]


def test_forty_failures_of_one_check_with_three_causes_give_three_themes():
    cases = [
        *several("a", 8, "The forecast service returned nothing for {city}."),
        *several("b", 20, "I'm sorry, I cannot help with questions about {city}."),
        *several("c", 12, "Please upgrade your plan to see {city} (ref {n})."),
    ]
    assert summary(cases) == [
        ("The agent refuses", "b", 20),
        ("Answers that say “Please upgrade your plan to see Lima (ref 0).”", "c", 12),
        ("Answers that say “The forecast service returned nothing for Lima.”", "a", 8),
    ]


@pytest.mark.parametrize(
    ("wordings", "name"),
    [
        (["I cannot provide information on {city}.", "I can't help."], "The agent refuses"),
        (["I'm not sure.", "I don't have that information."], "does not know"),
        (["Could you clarify?", "Please give me more details on {city}."], "clarification"),
        (["None", "null\n"], "missing value"),
        (["What is the weather in {city}?"], "repeats the prompt"),
    ],
)
def test_one_way_of_not_answering_is_one_theme(wordings, name):
    cases = [case for n, text in enumerate(wordings) for case in several(f"a{n}-", 5, text)]
    (theme,) = find_themes(cases)
    assert name in theme.name


def test_a_greeting_that_every_answer_has_does_not_join_causes():
    greeting = "Welcome to the Acme weather desk, where every forecast comes free of charge! "
    cases = several("a", 9, greeting + "Radar offline.") + several("b", 7, greeting + "Log in now.")
    assert [theme[1:] for theme in summary(cases)] == [("a", 9), ("b", 7)]


def test_wording_that_passing_answers_share_is_not_a_cause():
    usual = "Expect sunshine and light wind in {city}. "
    cases = several("p", 30, usual + "{id}", tags=("today",))
    cases += several("a", 6, usual, tags=("today", "marine"))
    assert summary(cases) == [("Cases tagged “marine” fail", "a", 6)]


def test_a_phrase_is_found_inside_long_answers_that_are_otherwise_unlike():
    prose = benchmark.PROSE[::20]
    cases = [
        result(f"a{n}", f"{text} My licence has expired today.") for n, text in enumerate(prose[:8])
    ]
    cases += [result(f"b{n}", text) for n, text in enumerate(prose[8:14])]
    assert summary(cases) == [
        ("Answers that say “licence has expired today.”", "a", 8),
    ]


def test_unspaced_scripts_are_grouped():
    cases = several("a", 6, "抱歉服务暂时不可用{n}") + several("b", 5, "请先登录您的账户{n}")
    assert [theme[1:] for theme in summary(cases)] == [("a", 6), ("b", 5)]


def test_errors_match_across_ids_but_not_across_status_codes():
    cases = [
        *several("a", 5, error="HTTP 429 for {city}, request {n}f3"),
        *several("b", 4, error="HTTP 500 for {city}, request {n}f3"),
        *several("c", 1, error="The agent timed out after 30 s."),
    ]
    cases[-1].trials[0].trace.error_kind = "timeout"
    assert [theme[1:] for theme in summary(cases)] == [("a", 5), ("b", 4), ("c", 1)]
    assert "timeout-seconds" in find_themes(cases)[2].remedy


@pytest.mark.parametrize(
    ("kind", "name", "remedy"),
    [("no_key", "no key", "where the model's key is set"), (None, "Error: no key", "stderr")],
)
def test_an_errors_kind_chooses_its_theme_and_remedy(kind, name, remedy):
    cases = several("a", 2, error="no key")
    for case in cases:
        case.trials[0].trace.error_kind = kind
    (theme,) = find_themes(cases)
    assert theme.name == name and remedy in theme.remedy


def test_tool_faults_are_told_apart():
    steps = Assertion("tool_trajectory", [{"name": "find", "args": {"x": 1}}, {"name": "book"}])
    find, book = ToolCall("find", {"x": 1}), ToolCall("book")
    cases = [
        *several("a", 6, "Sunny.", Assertion("tool_called", "weather"), tool_calls=[]),
        *several("b", 5, "Sunny.", steps, tool_calls=[find]),
        *several("c", 4, "Sunny.", steps, tool_calls=[book, find]),
        *several("d", 3, "Sunny.", steps, tool_calls=[ToolCall("find"), book]),
        *several("e", 2, "Sunny.", steps, tool_calls=[find, book, ToolCall("pay")]),
        *several("f", 1, "Sunny.", Assertion("tool_not_called", "book"), tool_calls=[book]),
    ]
    assert [name for name, *_ in summary(cases)] == [
        "The agent does not call weather",
        "The agent does not call book",
        "The agent calls book, find in the wrong order",
        "The agent calls book, find with the wrong arguments",
        "The agent makes an extra call to pay",
        "The agent calls book when it must not",
    ]


def test_a_tool_that_only_the_base_called_explains_a_wrong_answer():
    cases = several("a", 3, "{city} {n}", tool_calls=[])
    for case in cases:
        case.base = BaseSide("pass", History("P"), replies=(Reply("", [ToolCall("weather")]),))
    assert summary(cases) == [("The agent does not call weather", "a", 3)]


def regressed(id, before, now, wanted, tools=(None, None)):
    case = result(id, now, Assertion("contains", wanted), tool_calls=tools[1])
    case.base = BaseSide("pass", History("PPP"), replies=(Reply(before, tools[0]),))
    case.change = "regressed"
    return case


FACTS = ["Returns take a month.", "The warranty lasts for years.", "We open at nine."] * 2


def test_a_vanished_citation_is_one_theme_that_blames_no_correct_wording():
    cases = [
        regressed(f"a{n}", f"{fact} [doc{n % 3}]", fact, f"[doc{n % 3}]")
        for n, fact in enumerate(FACTS)
    ]
    assert summary(cases) == [("The answers lost “[doc0]”, or the like", "a", 6)]


def test_a_citation_that_vanished_from_reworded_answers_is_one_theme():
    cases = [
        regressed(f"a{n}", f"Well: {fact.lower()} [doc{n}]", f"So {fact}", f"[doc{n}]")
        for n, fact in enumerate(FACTS)
    ]
    assert summary(cases) == [("The answers lost “[doc0]”, or the like", "a", 6)]


def test_one_new_answer_outranks_the_different_tools_that_it_skipped():
    cases = [
        regressed(f"a{n}", fact, "Which store do you mean?", fact, ([ToolCall(f"t{n % 3}")], []))
        for n, fact in enumerate(FACTS)
    ]
    assert summary(cases) == [("The agent now answers “Which store do you mean?”", "a", 6)]


def test_one_failed_check_outranks_wording_that_the_base_had_too():
    cases = [
        regressed(f"a{n}", f"{fact} It costs $5.", f"{fact} It costs $9.", "$5")
        for n, fact in enumerate(FACTS)
    ]
    assert summary(cases) == [("The answer lacks “$5”", "a", 6)]


def test_a_tools_changed_result_is_a_cause_only_if_it_is_steady():
    def with_results(*results):
        tools = [ToolCall("stock", {}, "12")], [ToolCall("stock", {}, results[0])]
        cases = [regressed(f"a{n}", f, f"{CITIES[n]}.", f, tools) for n, f in enumerate(FACTS[:3])]
        for case in cases:
            again = Reply("", [ToolCall("stock", {}, results[1])])
            case.trials.append(Trial("fail", Trace((again,))))
        return summary(cases)

    assert with_results("0", "0") == [("stock returns something else", "a", 3)]
    assert with_results("at 10:01", "at 10:02") == []


def test_regressions_with_one_change_in_their_requests_are_a_theme():
    cases = [regressed(f"a{n}", fact, f"{CITIES[n]}.", fact) for n, fact in enumerate(FACTS[:3])]
    for case in cases[:2]:
        case.replay = Replay("live", miss=RequestChange("tool", "search", "Finds.", "Do not use."))
    assert summary(cases) == [("They broke after a change to the tool search", "a", 2)]


def test_what_the_base_also_fails_joins_no_theme_of_regressions():
    cases = [regressed(f"a{n}", fact, "I cannot help.", fact) for n, fact in enumerate(FACTS)]
    cases[0].change = "unchanged"
    assert summary(cases) == [
        ("The agent refuses", "a", 5),
        ("The agent refuses (on the base too)", "a", 1),
    ]


def test_routes_are_grouped_by_what_was_confused_with_what():
    cases = [
        *several("a", 3, "sales", Assertion("route", "billing")),
        *several("b", 2, "yes", Assertion("route", False)),
        *several("c", 1, "billing", Assertion("route", "sales")),
        *several("d", 4, "I would ask someone in {city}.", Assertion("route", "sales")),
    ]
    assert summary(cases) == [
        ("The answer is prose where a route's name was expected", "d", 4),
        ("Route “billing” is mistaken for “sales”", "a", 3),
        ("Triggers when it should not", "b", 2),
        ("Route “sales” is mistaken for “billing”", "c", 1),
    ]


def test_a_judges_complaints_group_answers_that_look_unlike():
    cases = several("a", 5, "{city} {n}") + several("b", 4, "{city} {n}")
    for case in cases:
        reason = "The tone is rude and dismissive." if case.id < "b" else "It cites no source."
        case.trials[0].checks = (
            Check("rubric", "fail", f"rubric scored 2: {reason}", metric="rubric", detail=reason),
        )
    assert [theme[1:] for theme in summary(cases)] == [("a", 5), ("b", 4)]


def test_a_passing_case_whose_score_fell_gets_a_theme():
    (case,) = several("a", 1, "{id}")
    case.change, case.evidence = "regressed", Evidence(5, 5, 0, 14, dropped={"fluency": 0.9})
    assert summary([case]) == [("The fluency score got worse", "a", 1)]


def test_unrelated_failures_have_no_theme():
    cases = [result(f"a{n}", city) for n, city in enumerate(CITIES)]
    assert summary(cases) == []


def test_a_rare_cause_is_found_among_thousands():
    cases = several("a", 3000, "The radar is offline near {city}.")
    cases += several("b", 6, "Kindly renew your subscription, member {n}.")
    assert [theme[1:] for theme in summary(cases)] == [("a", 3000), ("b", 6)]


texts = st.text(max_size=20) | st.lists(st.sampled_from([*CITIES, "'", "İ", "."])).map(" ".join)


@given(st.lists(st.tuples(texts, texts, st.sampled_from(["pass", "fail", "error", "skip"]))))
def test_a_theme_holds_only_failures_and_none_twice(rows):
    cases = []
    for n, (answer, tag, status) in enumerate(rows):
        case = result(str(n), answer, tags=(tag[:1],), error=status == "error" and answer + "!")
        if status in ("pass", "skip"):
            case.status, case.trials = status, [Trial(status, case.trials[0].trace)]
        cases.append(case)
    themes = find_themes(cases)
    failing = [case.id for case in cases if case.status in ("fail", "error")]
    grouped = [id for theme in themes for id in theme.cases]
    assert len(grouped) == len(set(grouped)) and set(grouped) <= set(failing)
    assert all(theme.example in theme.cases and theme.name and theme.remedy for theme in themes)
    sizes = [len(theme.cases) for theme in themes]
    assert sizes == sorted(sizes, reverse=True)


def test_themes_do_not_depend_on_the_hash_seed():
    script = """
from benchmarks.themes import *
for scenario in SCENARIOS:
    for seed in range(3):
        plant = Planter(WORLDS["tuned"], seed)
        scenario(plant)
        print(find_themes(plant.cases))
"""
    root = Path(benchmark.__file__).parent.parent
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=root, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second
    assert b"Answers that say" in first


@pytest.mark.parametrize("scenario", benchmark.SCENARIOS[:-1])
def test_planted_causes_that_share_words_are_recovered(scenario):
    assert statistics.fmean(benchmark.measure(scenario, "tuned", sets=20)) >= 0.85
