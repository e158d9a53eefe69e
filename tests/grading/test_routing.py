import pytest
from hypothesis import given
from hypothesis import strategies as st

from hillgate.results.confusion import confusion
from hillgate.results.model import Reply
from tests.support.grading import check


def counts(matrix):
    return matrix.tp, matrix.fp, matrix.tn, matrix.fn


@pytest.mark.parametrize(
    ("answer", "triggered"),
    [
        *[
            (word, True)
            for word in ["true", "TRIGGER", " activate\n", "**Yes.**", "`yes`", "«yes»"]
        ],
        *[(word, False) for word in ["no", "false", "yes and no", "yesterday", "not true", "..."]],
        *[(word, True) for word in ["# Yes", "## yes ##", "+yes", "\ufeffyes", "yes\u200b"]],
        (Reply("no", route=True), True),
        (Reply("yes", route=False), False),
        (Reply("", route="yes"), True),
    ],
)
@pytest.mark.parametrize("expected", [True, False])
def test_a_boolean_route(answer, triggered, expected):
    routed = check("route", None, answer, expected_route=expected)
    assert routed.routes == (expected, triggered)
    assert routed.status == ("pass" if triggered == expected else "fail")


@pytest.mark.parametrize("expected", [True, False, "billing"])
@pytest.mark.parametrize("answer", [" \n", Reply("billing", route="")])
def test_an_empty_answer_is_an_error_and_stays_out_of_the_matrix(answer, expected):
    routed = check("route", expected, answer)
    assert (routed.status, routed.routes) == ("error", None)


def test_a_miss_says_which_way_it_went():
    assert check("route", True, "no").reason == "did not trigger, but should"
    assert check("route", False, "yes").reason == "triggered, but should not"
    assert check("route", "a", "b").reason == 'expected the route "a", got "b"'


def test_expected_route_beats_value():
    assert check("route", True, "no", expected_route=False).status == "pass"
    assert check("route", False, "no").status == "pass"
    assert check("route", None, "none").status == "error"


@pytest.mark.parametrize(
    ("expected", "answer", "status", "taken"),
    [
        ("Billing", ' "billing". ', "pass", "Billing"),
        ("tech support", "- Tech  Support", "pass", "tech support"),
        ("billing", Reply("Sales here", route="BILLING"), "pass", "billing"),
        ("billing", " Sales! ", "fail", "Sales!"),
        ("billing", "not billing", "fail", "not billing"),
        ("billing", Reply("billing", route=True), "fail", "True"),
        ("c", "C#", "fail", "C#"),
        ("c++", "C", "fail", "C"),
        ("?", "!", "fail", "!"),
    ],
)
def test_a_named_route(expected, answer, status, taken):
    routed = check("route", expected, answer)
    assert (routed.status, routed.routes) == (status, (expected, taken))


def test_the_boolean_matrix():
    pairs = [(True, True)] * 6 + [(False, True)] * 2 + [(False, False)] * 3 + [(True, False)] * 4
    matrix = confusion(pairs)
    assert counts(matrix) == (6, 2, 3, 4)
    assert (matrix.precision, matrix.recall, matrix.fpr, matrix.routes) == (0.75, 0.6, 0.4, {})


def test_a_measure_with_nothing_to_divide_by_is_none():
    negatives, positives = confusion([(False, False)]), confusion([(True, True)])
    assert (negatives.precision, negatives.recall, negatives.fpr) == (None, None, 0)
    assert (positives.precision, positives.recall, positives.fpr) == (1, 1, None)
    assert counts(confusion([])) == (0, 0, 0, 0)


def test_named_routes_group_spellings_and_free_text_gets_no_row():
    matrix = confusion(
        [
            ("Billing", "Billing"),
            ("billing", "billing"),
            ("billing", "Sales."),
            ("sales", "sales"),
            ("tech", "I cannot tell"),
        ]
    )
    assert {name: counts(row) for name, row in matrix.routes.items()} == {
        "Billing": (2, 0, 2, 1),
        "sales": (1, 1, 3, 0),
        "tech": (0, 0, 4, 1),
    }
    assert counts(matrix) == (3, 1, 4, 2)
    assert (matrix.recall, matrix.fpr) == (0.6, 0.2)


@pytest.mark.parametrize("size", [2, 3, 20])
def test_more_routes_do_not_shrink_the_false_positive_rate(size):
    always_wrong = [(f"r{n}", f"r{(n + 1) % size}") for n in range(size)]
    assert confusion(always_wrong).fpr == 1


def test_one_named_route_measures_no_false_positives():
    assert confusion([("billing", "billing"), ("billing", "sales")]).fpr is None


def test_a_mixed_dataset_keeps_a_row_for_its_boolean_cases():
    booleans = [(False, True), (False, False), (True, True), (True, False)]
    matrix = confusion([("a", "a"), ("b", "a"), *booleans])
    assert counts(matrix.routes["(true or false)"]) == (1, 1, 1, 1)
    assert counts(matrix) == (2, 2, 2, 2)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcx")), min_size=1))
def test_named_recall_is_the_share_of_cases_routed_well(pairs):
    matrix = confusion(pairs)
    assert matrix.recall == sum(expected == taken for expected, taken in pairs) / len(pairs)
    assert all(sum(counts(row)) == len(pairs) for row in matrix.routes.values())


def test_a_heading_mark_is_no_part_of_a_name():
    assert [check("route", "C#", said).status for said in ("## C#", "## C")] == ["pass", "fail"]
