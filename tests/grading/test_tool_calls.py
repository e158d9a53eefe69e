from itertools import combinations, permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillgate.results.model import Assertion, Case, Reply, ToolCall, Turn
from tests.support.grading import check, grade


def calling(*calls):
    return Reply(
        "", [ToolCall(call) if isinstance(call, str) else ToolCall(*call) for call in calls]
    )


def steps(*calls):
    return [{"name": c} if isinstance(c, str) else {"name": c[0], "args": c[1]} for c in calls]


@pytest.mark.parametrize(
    ("calls", "called"), [([], False), (["get"], False), (["search", "get_weather"], True)]
)
def test_called_and_not_called(calls, called):
    statuses = [
        check(k, "get_weather", calling(*calls)).status for k in ("tool_called", "tool_not_called")
    ]
    assert statuses == (["pass", "fail"] if called else ["fail", "pass"])


@pytest.mark.parametrize(
    ("kind", "value"), [("tool_called", "x"), ("tool_not_called", "x"), ("tool_trajectory", [])]
)
def test_an_agent_that_cannot_report_calls_gives_errors(kind, value):
    unknown = check(kind, value, "An answer")
    assert unknown.status == "error"
    assert "protocol jsonl" in unknown.reason


def test_a_missing_call_says_what_was_called():
    reason = check("tool_called", "get_weather", calling()).reason
    assert reason == "never called get_weather; called nothing"
    assert check("tool_not_called", "pay", calling("pay")).reason == "called pay, which it must not"


@pytest.mark.parametrize(
    ("wanted", "made", "passing_orders"),
    [
        ("ab", "ab", ["exact", "in_order", "any_order"]),
        ("", "", ["exact", "in_order", "any_order"]),
        ("ab", "xaybz", ["in_order", "any_order"]),
        ("ab", "bab", ["in_order", "any_order"]),
        ("ab", "aba", ["in_order", "any_order"]),
        ("", "a", ["in_order", "any_order"]),
        ("ab", "ba", ["any_order"]),
        ("aa", "a", []),
        ("aa", "ab", []),
        ("a", "", []),
    ],
)
def test_orders(wanted, made, passing_orders):
    for order in ("exact", "in_order", "any_order"):
        status = check("tool_trajectory", steps(*wanted), calling(*made), order=order).status
        assert status == ("pass" if order in passing_orders else "fail"), order


@pytest.mark.parametrize(
    ("wanted", "made", "passing_modes"),
    [
        ({"a": 1, "b": [None]}, {"b": [None], "a": 1.0}, ["exact", "subset"]),
        ({}, {}, ["exact", "subset"]),
        ({}, None, ["exact", "subset"]),
        ({"a": True}, {"a": True}, ["exact", "subset"]),
        ({"a": 1}, {"a": 1, "b": 2}, ["subset"]),
        ({}, {"b": 2}, ["subset"]),
        ({"a": [{"b": 1}]}, {"a": [{"b": 1, "c": 2}]}, ["subset"]),
        ({"a": 1, "b": 2}, {"a": 1, "b": 3}, []),
        ({"a": 1}, {"a": True}, []),
        ({"a": [False]}, {"a": [0]}, []),
        ({"a": 1}, {"a": "1"}, []),
        ({"a": None}, {}, []),
        ({"a": [1]}, {"a": [1, 2]}, []),
        ({"a": [1, 2]}, {"a": [1]}, []),
        ({"a": [1, 2]}, {"a": [1, 3]}, []),
        ({"a": ["x"]}, {"a": "x"}, []),
        ({"a": "x"}, {"a": ["x"]}, []),
        ({"a": "x"}, {"a": {"x": 1}}, []),
        ({"a": 1}, "{not json", []),
    ],
)
def test_arguments(wanted, made, passing_modes):
    for mode in ("exact", "subset", "ignore"):
        status = check(
            "tool_trajectory", steps(("f", wanted)), calling(("f", made)), args=mode
        ).status
        assert status == ("pass" if mode in [*passing_modes, "ignore"] else "fail"), mode


def test_a_step_without_args_takes_any():
    assert check("tool_trajectory", steps("f"), calling(("f", {"a": 1}))).status == "pass"


def test_a_loose_step_does_not_take_the_only_call_of_a_strict_one():
    wanted = steps("f", ("f", {"city": "Lima"}))
    made = calling(("f", {"city": "Lima"}), ("f", {"city": "Quito"}))
    assert check("tool_trajectory", wanted, made, order="any_order").status == "pass"


def test_matching_goes_on_past_a_step_that_cannot_give_way():
    wanted = steps(("f", {"a": 1}), ("f", {"b": 1}), ("f", {"c": 1}))
    made = calling(("f", {"a": 1, "c": 1}), ("f", {"b": 1, "c": 1}), ("f", {"b": 1}))
    assert check("tool_trajectory", wanted, made, order="any_order", args="subset").status == "pass"


some_calls = st.lists(st.sets(st.sampled_from("xyz")), max_size=5)


@settings(max_examples=300)
@given(some_calls, some_calls)
def test_matching_agrees_with_trying_every_assignment(wanted, made):
    trajectory = steps(*[("f", dict.fromkeys(keys)) for keys in wanted])
    reply = calling(*[("f", dict.fromkeys(keys)) for keys in made])
    for order, assignments in (("any_order", permutations), ("in_order", combinations)):
        possible = any(all(map(set.issubset, wanted, a)) for a in assignments(made, len(wanted)))
        status = check("tool_trajectory", trajectory, reply, order=order, args="subset").status
        assert status == ("pass" if possible else "fail")


@pytest.mark.parametrize(
    ("wanted", "made", "first_line"),
    [
        ("ab", "a", "never called b; called a"),
        ("aab", "ab", "called a too few times"),
        ("ab", "ba", "called the tools in the wrong order: b, a"),
        ("ab", "axb", "made unexpected calls: x"),
    ],
)
def test_the_first_line_names_the_fault(wanted, made, first_line):
    reason = check("tool_trajectory", steps(*wanted), calling(*made)).reason
    assert reason.splitlines()[0] == first_line


def test_the_diff():
    wanted = steps("locate", ("get_weather", {"city": "Lima"}), "log")
    made = calling(("locate", {"q": "here"}), ("get_weather", {"city": "Quito"}))
    failed = check("tool_trajectory", wanted, made)
    assert failed.expected == 'locate(…), get_weather({"city": "Lima"}), log(…)'
    assert failed.actual == 'locate({"q": "here"}), get_weather({"city": "Quito"})'
    assert failed.score is None
    assert failed.reason.splitlines() == [
        "called get_weather with the wrong arguments",
        "(- expected, + actual)",
        '  locate({"q": "here"})',
        '- get_weather({"city": "Lima"})',
        "- log(…)",
        '+ get_weather({"city": "Quito"})',
    ]


def conversation(made, *assertions):
    case = Case("talk", (Turn("Go", assertions),) * len(made))
    return grade(case, *[Reply("") if name == "?" else calling(name) for name in made])


def averaged(threshold, **fields):
    return Assertion("tool_trajectory", steps("a"), threshold=threshold, average=True, **fields)


@pytest.mark.parametrize(
    ("made", "threshold", "statuses"),
    [
        ("aaab", 0.75, "pppp"),
        ("aaab", 0.76, "pppf"),
        ("aaab", None, "pppf"),
        ("ab", 0.5, "pp"),
        ("bb", 0.5, "ff"),
        ("b", 0.5, "f"),
        ("b", 0, "p"),
        ("aa?", 0.5, "ppe"),
        ("ab?", 0.9, "pfe"),
    ],
)
def test_an_average_over_turns(made, threshold, statuses):
    assert "".join(c.status[0] for c in conversation(made, averaged(threshold))) == statuses


def test_each_averaged_assertion_has_its_own_mean():
    other = Assertion("tool_trajectory", steps("z"), threshold=0.25, average=True)
    checks = conversation("ab", averaged(0.25), other, Assertion("tool_trajectory", steps("a")))
    assert [c.status for c in checks] == ["pass", "fail", "pass", "pass", "fail", "fail"]
    assert checks[1].reason.startswith("the mean of 2 turns is 0, needs at least 0.25; this turn")
    assert {c.metric for c in checks} == {None}
