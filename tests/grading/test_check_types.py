"""Checks as people write them in a file, on answers that are given."""

import re

import pytest

from hillgate.results.model import Reply, ToolCall, Usage
from hillgate.system.errors import HillgateError
from tests.support.grading import grade
from tests.support.written_checks import case_of, checked

pytestmark = pytest.mark.usefixtures("scratch_folder")


def calling(*names, **args):
    return Reply("done", [ToolCall(name, args) for name in names])


SILENT = Reply("done", calls_omitted=True)


@pytest.mark.parametrize(
    ("value", "answer", "status"),
    [
        ("12.50, tolerance: 0.01", "2 items, $12.51.", "pass"),
        ("12.50, tolerance: 0.01", "12.49 for order A1000", "pass"),
        ("12.50, tolerance: 0.01", "12.52", "fail"),
        ("12.50", "12.50, or 3", "fail"),
        ("12.50", "-$12.50", "fail"),
        ("-5", "It is \u22125 °C", "pass"),
        ("-5", "温度是-5", "pass"),
        ("125000", "The fee is ₹1,25,000.", "pass"),
        ("12", "It is $12 ([terms](https://example.com/terms/4)).", "pass"),
        ("18", "18 m², as of v2.5.1", "pass"),
        ("4", "2 + 2 = 4", "pass"),
        ("42", "Step 3: 42", "pass"),
        ("42", "\\boxed{42}", "pass"),
        ("2", '{"a":1,"b":2}', "pass"),
        ("5", "5 km, or Mayfair", "pass"),
        ("7", "order A-7", "pass"),
        ("12.50", "Balance: \u201312.50", "fail"),
        ("1234567.5", "**1,234,567.50**", "pass"),
        ("3", "1, 2, 3", "pass"),
        ("0.5", "about .5", "pass"),
        ("5", "wait...5", "pass"),
        ("0.001", "1e-3", "pass"),
        ("0", "none", "fail"),
    ],
)
def test_the_last_number(value, answer, status):
    assert checked(f"{{type: number, value: {value}}}", answer).status == status


@pytest.mark.parametrize(
    "figure",
    [
        *("3/4", "3 / 4", "3½", "10-20", "10\u201320", "$10 - $20", "10%-20%", "1.234,50", "12,5"),
        *("12 500", "12\u202f500", "1'200", "2.5.1", "2027-03-09", "17:30", "2027年3月9"),
        *("March 9, 2027", "9th of March", "[1]", "[^2]", "[1, 2]", "2^10", "10^{-3}", "10²"),
        *("3 million", "5k", "3万", "1920x1080"),
    ],
)
def test_no_piece_of_a_longer_figure_is_taken_for_the_number(figure):
    for piece in re.findall(r"[0-9]+", figure):
        for inverted in ("true", "false"):
            check = checked(
                f"{{type: number, value: {piece}, not: {inverted}}}", f"7, or {figure}."
            )
            assert (check.status, "is unclear" in check.reason) == ("error", True)


@pytest.mark.parametrize(
    ("written", "status"),
    [
        ("tool_not_called, value: 'delete_*'", "fail"),
        ("tool_not_called, value: 'send_*'", "pass"),
        ("tool_called, value: 'Search_?rders'", "pass"),
        ("tool_called, value: search", "fail"),
        ("tool_trajectory, value: ['search_*', 'delete_*']", "pass"),
        ("tool_trajectory, value: ['delete_*', 'search_*']", "fail"),
    ],
)
def test_a_tools_name_may_be_a_pattern(written, status):
    reply = calling("search_orders", "delete_order")
    assert checked(f"{{type: {written}}}", reply).status == status


@pytest.mark.parametrize(
    ("written", "answer", "status"),
    [
        ("json_equals, value: {a: 1, b: [2]}", '{"b":[2.0],"a":1}', "pass"),
        ("json_equals, value: '{\"a\": 1}'", '{"a":1}', "pass"),
        ("json_equals, value: {a: 1}", '{"a":true}', "fail"),
        ("json_equals, value: {a: 1}", '{"a":1,"b":2}', "fail"),
        ("json_equals, value: {a: 1}", "a is 1", "fail"),
        ("json_equals, value: null", "null", "pass"),
        ("json_path, path: $.a.b, value: ok", '{"a":{"b":"ok"}}', "pass"),
        ("json_path, path: a, value: 1", '{"a":"1"}', "fail"),
        ("json_path, path: a, value: false", '{"a":false}', "pass"),
        ("json_path, path: a, value: null", '{"a":null}', "pass"),
        ("json_path, path: a, value: null", '{"a":1}', "fail"),
        ("json_path, path: a, value: null", "{}", "fail"),
        ("json_path, path: a", '{"a":0}', "pass"),
        ("json_path, path: a, value: [1]", '{"a":1}', "fail"),
        ("json_path, path: '$[*].n', value: [1]", '[{"n":1}]', "pass"),
        ("json_path, path: a", '"{\\"a\\": 1}"', "fail"),
        ("json_path, path: '$[*].n', value: [1, 2]", '[{"n":1},{"n":2}]', "pass"),
        ("json_path, path: '$[*].n', value: 1", '[{"n":1},{"n":2}]', "fail"),
        ("contains_json", 'Here {is} it:\n```json\n{"a": 1}\n```', "pass"),
        ("contains_json", "As shown [1], {nothing}.", "fail"),
        ("contains_json, value: {a: 2}", 'Not {"a": 1} but {"a": 2, "b": 3}.', "pass"),
        ("contains_json, value: {a: 2}", 'It is {"error": {"a": 2}}', "fail"),
        ("contains_json, schema: {required: [b]}", 'It is {"a": 2}', "fail"),
        ("contains_json", 'x {"' * 2000, "error"),
    ],
    ids=lambda value: value[:40],
)
def test_json(written, answer, status):
    assert checked(f"{{type: {written}}}", answer).status == status


def test_json_equals_takes_the_reference_and_says_where_it_differs():
    check = checked("{type: json_equals}", '{"a": [1, 3]}', expected="'{\"a\": [1, 2]}'")
    assert check.reason == "$.a[1] is 3, not 2"


def test_no_part_of_a_redacted_answer_is_quoted():
    for written in ("{type: number, value: 1}", "{type: json_path, path: pin, value: 1}"):
        options = {"redact": r'"pin": \d+'}
        [check] = grade(case_of(written), '{"pin": 9876}', options=options)
        assert check.status == "fail" and "9876" not in repr(check)


@pytest.mark.parametrize(
    ("written", "replies", "status"),
    [
        ("tool_called, value: refund, times: 1", [calling("refund", "look")], "pass"),
        ("tool_called, value: refund, times: 1", [calling("refund", "refund")], "fail"),
        ("tool_called, value: refund, times: {max: 1}", [calling()], "pass"),
        ("tool_called, value: refund, times: {min: 2, max: 3}", [calling("refund")], "fail"),
        ("tool_called, value: [a, b]", [calling("b")], "pass"),
        ("tool_called, value: a, arguments: {n: 1}", [calling("a", n=1.0, m=2)], "pass"),
        ("tool_called, value: a, arguments: {n: 1}", [calling("a", n=2)], "fail"),
        ("tool_not_called, value: [a, b]", [calling("b")], "fail"),
        ("tool_not_called, value: a, arguments: {n: 1}", [calling("a", n=2)], "pass"),
        ("tool_not_called, value: a", [calling("a"), calling()], "pass"),
        ("tool_not_called, value: a, scope: conversation", [calling("a"), calling()], "fail"),
        ("tool_called, value: a, times: 1, scope: conversation", [calling("a")] * 2, "fail"),
        ("not_contains, value: x, scope: conversation", ["x", "y"], "fail"),
        ("tool_called, value: a, not: true", ["done"], "error"),
        ("tool_called, value: a", [SILENT], "fail"),
        ("tool_called, value: a, not: true", [SILENT], "error"),
        ("tool_called, value: a, times: 0", [SILENT], "error"),
        ("tool_called, value: a, scope: conversation", [calling("a"), SILENT], "pass"),
        ("tool_called, value: a, times: 1, scope: conversation", [calling("a"), SILENT], "error"),
        ("max_tool_calls, value: 1", [calling("a"), calling("b")], "fail"),
        ("max_tool_calls, value: 1, scope: turn", [calling("a"), calling("b")], "pass"),
        ("max_tool_calls, value: 1", [SILENT], "error"),
        ("max_tokens, value: 30", [Reply("", usage=Usage(10, 5))] * 2, "pass"),
        ("max_tokens, value: 29", [Reply("", usage=Usage(10, 5))] * 2, "fail"),
        ("max_tokens, value: 99", ["unreported", Reply("", usage=Usage(10, 5))], "error"),
        ("max_cost_usd, value: 0.3", [Reply("", cost_usd=0.1), Reply("", cost_usd=0.2)], "pass"),
        ("max_cost_usd, value: 0.05", [Reply("", cost_usd=0.1)], "fail"),
        ("max_cost_usd, value: 1", ["unreported"], "error"),
        ("end_state, value: {a: {b: 1}}", [Reply("", state={"a": {"b": 1, "c": 2}}), ""], "pass"),
        ("end_state, value: {a: 1}", [Reply("", state={"a": 1}), Reply("", state={})], "fail"),
        ("end_state, value: {a: 1}", ["unreported"], "error"),
        ("end_state, value: {refunds: {}}", [Reply("", state={"refunds": {"A": 1}})], "fail"),
        ("end_state, value: {refunds: {}}", [Reply("", state={"refunds": {}, "b": 1})], "pass"),
    ],
)
def test_calls_budgets_and_state(written, replies, status):
    assert checked(f"{{type: {written}}}", *replies).status == status


YES, NO = "{type: contains, value: 1.10}", "{type: contains, value: z}"
BROKEN = "{type: max_tokens, value: 1}"


@pytest.mark.parametrize(
    ("kind", "members", "status"),
    [
        ("any_of", [NO, YES], "pass"),
        ("any_of", [NO, NO], "fail"),
        ("any_of", [BROKEN, YES], "pass"),
        ("any_of", [NO, BROKEN], "error"),
        ("any_of, not: true", [NO, BROKEN], "error"),
        ("all_of", [YES, NO], "fail"),
        ("all_of", [YES, f"{{type: any_of, value: [{NO}, {YES}]}}"], "pass"),
        ("all_of, not: true", [NO, BROKEN], "error"),
    ],
)
def test_groups(kind, members, status):
    assert checked(f"{{type: {kind}, value: [{', '.join(members)}]}}", "v1.10").status == status


def test_a_rubric_inside_a_group_needs_its_judge_before_the_run():
    with pytest.raises(HillgateError, match="needs a judge"):
        checked("{type: any_of, value: [{type: rubric, value: Kind}]}", "x")


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("not_regex, value: a", "Use type: regex with not: true"),
        ("not-icontains, value: a", "Use type: icontains with not: true"),
        ("not_equals, value: a", "Use type: exact_match with not: true"),
        ("contains, value: []", "an empty list will not do"),
        ("any_of, value: [{type: regex, value: '('}]", r"value\[0\].value: the pattern"),
        ("any_of, value: [{type: contians, value: a}]", "Did you mean 'contains'"),
        ("any_of, value: [{type: is_json, severity: critical}]", "only the whole any_of"),
        ("json_path, value: 1", "json_path needs one"),
        ("json_path, path: '$['", "not a JSONPath"),
        ("json_equals", "no JSON to compare with"),
        ("tool_called, value: a, times: {min: 2, max: 1}", "min is above max"),
        ("tool_called, value: a, times: {}", "any number of calls"),
        ("tool_called, value: a, args: {n: 1}", "Use one of value, arguments"),
        ("end_state, value: {}", "empty"),
        ("number, value: many", "will not do"),
        ("rubric, value: a, name: b, not: true", "no metric"),
        ("python, value: missing.py:f", "cannot read missing.py"),
        ("python, value: checks.py", "names no function"),
    ],
)
def test_a_check_that_cannot_work_is_refused(written, message):
    with pytest.raises(HillgateError, match=message):
        case_of(f"{{type: {written}}}")


@pytest.mark.parametrize(
    ("answer", "triggered"),
    [
        ("Yes, it triggered.", True),
        ("The skill was activated", True),
        ('{"route": true}', True),
        ('```json\n{"trigger": "yes"}\n```', True),
        ("<think>No.</think>\nyes", True),
        ("**Decision:** yes", True),
        ("No, it did not trigger.", False),
        ("It wasn\u2019t triggered", False),
        ('{"route": false}', False),
        ("Yesterday's weather", False),
    ],
)
def test_an_answer_that_says_it_triggered_did(answer, triggered):
    assert checked("{type: route, value: false}", answer).routes == (False, triggered)


@pytest.mark.parametrize(
    ("answer", "status"), [("-1", "fail"), (".1", "fail"), ("1.", "pass"), ("- 1", "pass")]
)
def test_a_sign_belongs_to_a_routes_number(answer, status):
    assert checked("{type: route, value: '1'}", answer).status == status


@pytest.mark.parametrize(
    ("answer", "expected", "is_equal"),
    [("-5", "5", False), ("14.3", "3.14", False), (".5", "5", False), ("10-20.", "20 10", True)],
)
def test_a_sign_and_a_point_belong_to_a_token(answer, expected, is_equal):
    check = checked("{type: min_token_overlap, value: 1}", answer, expected=f"'{expected}'")
    assert (check.score == 1) == is_equal


@pytest.mark.parametrize("kind", ["rouge", "rouge1", "rouge2", "bleu", "min_token_overlap"])
@pytest.mark.parametrize("text", ["Lima", "👍", "?"])
def test_identical_text_scores_one(kind, text):
    assert checked(f"{{type: {kind}, value: 1}}", text, expected=f"'{text}'").score == 1
