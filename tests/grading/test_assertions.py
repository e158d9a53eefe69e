import pytest
from hypothesis import given
from hypothesis import strategies as st

from hillgate.results.model import Assertion, Case, Reply, Turn
from hillgate.system.patterns import compile_pattern
from hillgate.system.words import token_overlap
from tests.support.grading import case_with, check, grade, grader_for


@pytest.mark.parametrize(
    ("kind", "value", "answer", "status"),
    [
        ("exact_match", "New  York", " new\tYORK\n", "pass"),
        ("exact_match", "Straße", "STRASSE", "pass"),
        ("exact_match", "café", "cafe\u0301", "pass"),
        ("exact_match", "café", "cafe", "fail"),
        ("exact_match", "New York", "NewYork", "fail"),
        ("exact_match", "Lima", "Lima.", "fail"),
        ("exact_match", "Lima", "L", "fail"),
        ("exact_match", "", " \n", "pass"),
        ("exact_match", ["NYC", "New York"], "new york", "pass"),
        ("exact_match", ["NYC", "New York"], "Boston", "fail"),
        ("contains", "Lima", "It is Lima.", "pass"),
        ("contains", "Lima", "It is lima.", "fail"),
        ("contains", "Lima", "", "fail"),
        ("icontains", "Straße", "ON THE STRASSE", "pass"),
        ("icontains", "Lima", "Quito", "fail"),
        ("not_contains", "sorry", "I am sorry", "fail"),
        ("not_contains", "sorry", "Sorry", "pass"),
        ("regex", r"\d+ °F", "It is 60 °F now", "pass"),
        ("regex", r"^\d+$", "It is 60", "fail"),
        ("regex", "lima", "Lima", "fail"),
        ("regex", "(?i)lima", "Lima", "pass"),
        ("regex", "^$", "", "pass"),
    ],
)
def test_text_assertions(kind, value, answer, status):
    assert check(kind, value, answer).status == status


def test_exact_match_prefers_its_value_to_expected():
    assert check("exact_match", None, "lima", expected="Lima").status == "pass"
    assert check("exact_match", "Quito", "lima", expected="Lima").status == "fail"
    assert check("exact_match", "", "lima", expected="Lima").status == "fail"
    assert check("exact_match", None, "").status == "error"


@pytest.mark.parametrize(
    ("kind", "value", "reason", "expected"),
    [
        ("contains", "Lima", 'does not contain "Lima"', "Lima"),
        ("contains", "a\nb", 'does not contain "a\\nb"', "a\nb"),
        ("not_contains", "Quito", 'contains "Quito", which it must not', "no Quito"),
        ("exact_match", ["A", "B"], 'does not equal "A" or "B"', '"A" or "B"'),
        ("exact_match", "Lima", 'does not equal "Lima"', "Lima"),
        ("regex", r"\d", r"does not match /\d/", r"\d"),
    ],
)
def test_a_failure_says_what_was_wanted_and_leaves_the_answer_out(kind, value, reason, expected):
    failed = check(kind, value, "It is Quito")
    assert (failed.reason, failed.expected, failed.actual) == (reason, expected, None)


@pytest.mark.parametrize("pattern", ["a{100001}", "((a{1000}){1000,}){1000}"])
def test_a_pattern_that_would_fill_the_memory_is_refused(pattern):
    with pytest.raises(ValueError, match="repeats"):
        compile_pattern(pattern)


def test_ordinary_counted_repeats_are_allowed():
    assert compile_pattern(r"\w{64}-\w{64}-\w{64}-(\d{4} ){4}|^.{0,999999}$").search("short")


def test_a_flood_of_marks_or_flags_is_graded():
    flood = "x" + "\u0301\u0323" * 200_000 + " " + "🇵" * 400_000
    assert check("min_token_overlap", 0.5, flood, expected="word").score == 0


def test_a_runaway_pattern_is_an_error_and_spares_the_other_checks():
    case = case_with(Assertion("regex", r"^(a|aa|aaa)+\1$"), Assertion("contains", "a"))
    runaway, other = grade(case, "a" * 200 + "!")
    assert (runaway.status, other.status) == ("error", "pass")
    assert "limit of 1 s" in runaway.reason


@pytest.mark.parametrize(
    ("seconds", "status"), [(0.0, "pass"), (2.0, "pass"), (2.0001, "fail"), (None, "error")]
)
def test_latency(seconds, status):
    assert check("max_latency_seconds", 2, Reply("", latency_seconds=seconds)).status == status


def test_a_score_is_shown_to_three_places():
    reason = check("min_token_overlap", 0.9, "a b", expected="a").reason
    assert reason.startswith("word overlap scored 0.667, needs at least 0.9 (")


def test_a_missing_latency_names_the_cure():
    assert "run the agent" in check("max_latency_seconds", 2, "Precomputed").reason


def test_rounding_never_makes_a_failure_look_like_its_limit():
    late = check("max_latency_seconds", 2, Reply("", latency_seconds=2.0001))
    assert late.reason == "took 2.0001 s, over the limit of 2 s"


@pytest.mark.parametrize(
    ("answer", "reference", "overlap"),
    [
        ("The cat, the CAT!", "the cat", 1),
        ("the cat sat", "the dog", 0.4),
        ("नमस्ते दुनिया", "नमस्ते", 2 / 3),
        ("किला", "काली", 0),
        ("cafe\u0301", "café", 1),
        ("北京天气", "北京", 2 / 3),
        ("在Paris", "paris", 2 / 3),
        ("ไม่", "ไม", 0.5),
        ("晴。", "雨。", 0),
        ("👍🎉", "👍", 2 / 3),
        ("🇵🇪", "🇪🇵", 0),
        ("❤️", "❤", 1),
        ("?!", " ?!", 1),
        ("?!", "...", 0),
        ("", "", 1),
        ("", "word", 0),
    ],
)
def test_token_overlap(answer, reference, overlap):
    assert token_overlap(answer, reference) == overlap


@given(st.text(), st.text())
def test_token_overlap_is_a_symmetric_share(one, other):
    assert 0 <= token_overlap(one, other) == token_overlap(other, one) <= 1
    assert token_overlap(one, one) == 1


@pytest.mark.parametrize("kind", ["min_token_overlap", "min_semantic_similarity_proxy"])
def test_the_lexical_proxy_says_what_it_is_and_is_no_metric(kind):
    passed = check(kind, 0.4, "the cat sat", expected="the dog")
    assert (passed.status, passed.score, passed.metric) == ("pass", 0.4, None)
    assert "lexical proxy" in passed.reason
    assert "semantic" not in passed.reason
    assert check(kind, 0.41, "the cat sat", expected="the dog").status == "fail"


def test_each_turn_is_checked_against_its_own_reply():
    first = Turn("One", (Assertion("contains", "1", "critical"),))
    second = Turn("Two", (Assertion("contains", "1", "review"), Assertion("tool_called", "x")))
    checks = grade(Case("talk", (first, second)), "1", "2")
    assert [(c.turn, c.severity, c.status) for c in checks] == [
        (0, "critical", "pass"),
        (1, "review", "fail"),
        (1, "normal", "error"),
    ]


@pytest.mark.parametrize("replies", [[], ["a", "a"]])
def test_a_trace_of_the_wrong_length_is_an_error(replies):
    assert [c.status for c in grade(case_with(Assertion("contains", "a")), *replies)] == ["error"]


def test_an_unforeseen_exception_costs_one_check():
    assert check("contains", None, "text").status == "error"


def test_plain_assertions_involve_no_judge_and_no_metric():
    case = case_with(Assertion("contains", "a"))
    with grader_for({"judge-model": "unused"}) as grader:
        assert grader.grade(case_with(), [Reply("a")]) == ()
        assert not grader.has_metrics
        assert not grader.is_slow([case])
        assert grader.metric_names(case) == ()
        assert grader.fingerprint(case) == ""
        assert grader.identity([case]) == grader.definitions([case]) == {}


def test_a_long_vowel_mark_does_not_join_the_next_word():
    assert check("min_token_overlap", 1, "コーヒー2杯", expected="コーヒー 2 杯").status == "pass"


@pytest.mark.parametrize("repeat", [" # often \n  {400}", "{ 400 }"])
def test_a_verbose_pattern_has_the_same_limit_on_repeats(repeat):
    with pytest.raises(ValueError, match="multiply"):
        compile_pattern("(?x)(a{400})" + repeat)
