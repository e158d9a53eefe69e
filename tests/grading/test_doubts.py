"""Warnings about checks that passed without measuring anything."""

import pytest

import hillgate
from tests.support.readers import write

pytestmark = pytest.mark.usefixtures("scratch_folder")


def warnings(*cases, **options):
    listed = [{"id": f"c{n}"} | case for n, case in enumerate(cases)]
    run = hillgate.evaluate(write("cases.json", listed), **options)
    return [(gap.problem, gap.cases) for gap in run.gaps if gap.is_warning]


def calling(*names, **fields):
    calls = [{"name": name} for name in names]
    return {"prompt": "x", "actual": {"output": "ok", "tool_calls": calls}} | fields


def banning(name, **fields):
    return [{"type": "tool_not_called", "value": name} | fields]


@pytest.mark.parametrize(
    ("banned", "seen", "is_slip"),
    [
        ("issueRefund", "issue_refund", True),
        (["send_mail", "isue_refund"], "issue_refund", True),
        ("issue_refund", "mcp__shop__issue_refund", True),
        ("issue_refund", "issue_refund", False),
        ("delete_user", "create_user", False),
    ],
)
def test_a_forbidden_name_close_to_a_tool_that_any_case_called(banned, seen, is_slip):
    found = warnings(calling(assertions=banning(banned)), calling(seen, assertions=banning("z")))
    assert [cases for _, cases in found] == [("c0",)] * is_slip
    assert all(f"for '{seen}'" in problem for problem, _ in found)


def test_a_confidential_run_warns_without_the_names():
    case = calling("issue_refund", assertions=banning("issueRefund"))
    [(problem, _)] = warnings(case, confidential=True)
    assert "efund" not in problem


def test_a_ban_that_an_earlier_turn_broke_unseen():
    turns = [calling("refund"), calling()]
    wanted = [calling("refund", assertions=[{"type": "tool_called", "value": "refund"}]), calling()]
    [(problem, cases)] = warnings(
        {"turns": turns, "assertions": banning("refund")},
        {"turns": turns, "assertions": banning("refund", scope="turn")},
        {"turns": wanted, "assertions": banning("refund")},
    )
    assert "earlier turn" in problem and cases == ("c0",)


def test_an_answer_that_is_no_yes_no_or_known_route():
    def routed(answer, route=False):
        return {
            "prompt": answer,
            "actual": answer,
            "assertions": [{"type": "route", "value": route}],
        }

    answers = ["Traceback: KeyError", "No.", "billing"]
    [(problem, cases)] = warnings(*map(routed, answers), routed("Billing!", "billing"))
    assert "counted as not triggered" in problem and cases == ("c0",)


@pytest.mark.parametrize(
    ("check", "is_doubted"),
    [
        ({"type": "not_contains", "value": "can’t"}, True),
        ({"type": "not_contains", "value": ["never", "card\u00a0number"]}, True),
        ({"type": "not_contains", "value": "“card number”"}, True),
        ({"type": "contains", "value": "can’t", "not": True}, True),
        ({"type": "not_contains", "value": "won’t"}, False),
        ({"type": "not_contains", "value": "’"}, False),
        ({"type": "not_contains", "value": "can't"}, False),
    ],
)
def test_a_ban_that_passed_only_by_its_own_typography(check, is_doubted):
    case = {"prompt": "x", "actual": "I can't see the card number", "assertions": [check]}
    assert [cases for _, cases in warnings(case)] == [("c0",)] * is_doubted
