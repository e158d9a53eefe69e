"""What base-branch runs remember, and what that does to the next pull request."""

import pytest

from hillgate.gate.conclusion import TREND_LENGTH
from tests.support.runs import DigitMetric, by_id, case, changes, push, run, unmet, with_history

STEADY, NEVER = "P" * 20, "F" * 20
TEN = {f"c{n}": "P" for n in range(10)}
# Each misses every third try, which is too seldom to be named.
WEAKER = {f"c{n}": ("FPP" * 9)[n % 3 :] for n in range(8)}


def outcomes(result):
    return {c.id: c.history.outcomes for c in result.cases}


def test_history_fills_quickly_and_then_costs_little():
    base, costs = None, []
    for _ in range(11):
        base = push({f"c{n}": "P" for n in range(100)}, base)
        costs.append(base.cost.agent_calls)
    assert costs[0] == 500
    assert max(costs[1:9]) <= 200
    assert costs[9:] == [100, 100]
    assert set(outcomes(base).values()) == {STEADY}


def test_only_a_short_history_is_topped_up():
    base = with_history(dict.fromkeys(TEN, STEADY) | {"c7": "PPPPPP"})
    merged = push(TEN, base)
    assert (outcomes(merged)["c7"], merged.cost.agent_calls) == ("P" * 8, 11)


def test_only_the_last_twenty_outcomes_are_kept():
    assert outcomes(push({"a": "P"}, with_history({"a": "F" + "P" * 19}))) == {"a": STEADY}


def test_an_ordinary_run_keeps_only_its_own_tries():
    assert outcomes(run({"a": "P"}, with_history({"a": STEADY}))) == {"a": "P"}


@pytest.mark.parametrize("history", ["P", "PPPPP", STEADY])
def test_a_merged_break_is_not_blamed_on_the_next_pull_request(history):
    merged = push(TEN | {"a": "F"}, with_history(dict.fromkeys([*TEN, "a"], history)))
    assert (merged.verdict, set(outcomes(merged)["a"])) == ("fail", {"F"})
    assert run(TEN | {"a": "F"}, merged).verdict == "pass"


def test_a_merged_break_of_many_cases_is_not_blamed_either():
    broken = {f"c{n}": "F" for n in range(30)}
    merged = push(broken, with_history(dict.fromkeys(broken, "PPPPP")))
    assert set(changes(run(broken, merged)).values()) == {"unchanged"}


@pytest.mark.parametrize("history", ["F", "FFFFF", NEVER, "P" + "F" * 19])
def test_a_merged_fix_is_protected_at_once(history):
    merged = push({"a": "P"}, with_history({"a": history}))
    assert set(outcomes(merged)["a"]) == {"P"}
    assert changes(run({"a": "F"}, merged)) == {"a": "regressed"}


def test_one_fluke_on_the_base_restarts_nothing():
    [after] = push({"a": "FP"}, with_history({"a": STEADY})).cases
    assert (after.history.outcomes[:5], len(after.history.outcomes)) == ("PPPPP", 20)
    assert after.history.doubted is None


def test_a_suite_wide_drop_restarts_every_history():
    base = with_history(dict.fromkeys(TEN, STEADY))
    merged = push(TEN | WEAKER, base)
    assert outcomes(merged)["c9"] == "PPPPP"


def test_breaks_that_are_proven_one_by_one_leave_the_other_histories_alone():
    merged = push(TEN | {"c0": "F", "c1": "F", "c2": "F"}, with_history(dict.fromkeys(TEN, STEADY)))
    assert outcomes(merged)["c9"] == STEADY


def test_without_reruns_a_flip_restarts_the_history():
    base = with_history({"a": STEADY, "b": NEVER, "c": "FP" * 9})
    merged = push({"a": "F", "b": "P", "c": "F"}, base, max_reruns=0)
    assert outcomes(merged) == {"a": "F", "b": "P", "c": "FP" * 9 + "F"}


def test_an_outage_on_the_base_erases_nothing():
    down = push(dict.fromkeys(TEN, "E"), with_history(dict.fromkeys(TEN, STEADY)))
    assert (down.totals.errors, set(outcomes(down).values())) == (10, {STEADY})
    assert changes(run(TEN | {"c0": "F"}, down))["c0"] == "regressed"


@pytest.mark.parametrize("edited", [case("a", prompt="Reworded"), case("a", "ri")])
def test_a_changed_input_or_check_restarts_the_history(edited):
    assert outcomes(push({"a": "P"}, with_history({"a": STEADY}), cases=[edited])) == {"a": "PPPPP"}


def test_a_critical_mark_keeps_the_history():
    base = with_history({"a": STEADY})
    assert outcomes(push({"a": "P"}, base, cases=[case("a", critical=True)])) == {"a": STEADY}


def test_a_merged_rise_in_score_is_protected_at_once():
    options = {"cases": [case("a", wanted=None)], "grader": DigitMetric()}
    merged = push({"a": "5"}, push({"a": "3"}, times=3, **options), **options)
    assert set(merged.cases[0].history.scores["quality"]) == {5}
    assert changes(run({"a": "3"}, merged, **options)) == {"a": "regressed"}


def test_scores_outlast_an_outage_on_the_base():
    options = {"cases": [case("a", wanted=None)], "grader": DigitMetric()}
    down = push({"a": "E"}, push({"a": "5"}, **options), **options)
    assert run({"a": "5"}, down, max_score_drop=0, **options).verdict == "pass"


def test_drift_stays_red_while_pull_requests_are_not_blamed():
    accepted = newest = push(TEN)
    drifted = TEN | {"c3": "F"}
    for _ in range(2):
        newest = run(drifted, accepted, role="drift", newest=newest)
        assert unmet(newest) == ["max-regressions"]
    assert set(by_id(newest)["c3"].history.outcomes) == {"F"}
    assert run(drifted, newest, role="pull_request").verdict == "pass"
    assert run(TEN, accepted, role="drift", newest=newest).verdict == "pass"
    assert [point.pass_rate for point in newest.trend] == [1, 0.9, 0.9]


def test_the_trend_is_bounded_and_pull_requests_add_nothing_to_it():
    base = push({"a": "P"})
    base.trend *= TREND_LENGTH
    assert len(push({"a": "P"}, base).trend) == TREND_LENGTH
    assert run({"a": "F"}, base).trend == base.trend


def test_a_case_added_since_the_accepted_run_can_drift_too():
    accepted = push({"a": "P"})
    newest = run({"a": "P", "b": "P"}, accepted, role="drift")
    result = run({"a": "P", "b": "F"}, accepted, role="drift", newest=newest)
    assert changes(result)["b"] == "regressed"


def test_a_merged_fall_in_score_is_not_blamed_on_the_next_pull_request():
    options = {"cases": [case("a", wanted=None)], "grader": DigitMetric()}
    merged = push({"a": "3"}, push({"a": "5"}, times=3, **options), **options)
    assert set(merged.cases[0].history.scores["quality"]) == {3}
    assert run({"a": "3"}, merged, **options).verdict == "pass"
    assert run({"a": "3"}, push({"a": "3"}, merged, **options), **options).verdict == "pass"


def test_a_case_that_errored_keeps_its_history_through_a_suite_wide_restart():
    base = with_history(dict.fromkeys(TEN, STEADY))
    merged = push(TEN | WEAKER | {"c8": "E"}, base)
    assert (outcomes(merged)["c8"], outcomes(merged)["c9"]) == (STEADY, "PPPPP")


def test_a_suite_wide_drop_that_chance_could_explain_restarts_nothing():
    base = with_history(dict.fromkeys(TEN, "P" * 10))
    assert len(outcomes(push(TEN | {"c0": "FP", "c1": "FP"}, base))["c9"]) >= 11


def test_three_misses_restart_a_thin_mixed_history_that_they_cannot_disprove():
    base = with_history({"a": "PPPPFPPP"})
    assert outcomes(push({"a": "F"}, base, repeats=3, max_reruns=0)) == {"a": "FFF"}


def test_a_small_merged_rise_in_a_low_score_is_followed_too():
    options = {"cases": [case("a", wanted=None)], "grader": DigitMetric()}
    merged = push({"a": ["0.6"]}, push({"a": ["0.3"]}, times=3, **options), **options)
    assert set(merged.cases[0].history.scores["quality"]) == {0.6}


def test_a_merged_improvement_is_followed_where_lower_is_better():
    options = {"cases": [case("a", wanted=None)], "grader": DigitMetric(higher_is_better=False)}
    merged = push({"a": "2"}, push({"a": "5"}, times=3, **options), **options)
    assert changes(run({"a": "5"}, merged, **options)) == {"a": "regressed"}
