import pytest

from hillgate.gate.verdict import exit_status
from hillgate.results import Metric
from hillgate.results.model import Assertion, Case, Turn
from tests.support.runs import DigitMetric, asks, case, push, run, unmet, with_history

FOUR = dict.fromkeys("abcd", "P")


def test_breaking_five_while_fixing_five_fails():
    good, bad = [f"g{n}" for n in range(5)], [f"b{n}" for n in range(5)]
    base = push(dict.fromkeys(good, "P") | dict.fromkeys(bad, "F"))
    result = run(dict.fromkeys(good, "F") | dict.fromkeys(bad, "P"), base)
    assert result.totals.pass_rate == base.totals.pass_rate
    assert (result.totals.regressions, result.verdict) == (5, "fail")


def test_failures_that_the_base_had_do_not_block():
    assert run(FOUR | {"a": "F"}, push(FOUR | {"a": "F"})).verdict == "pass"


@pytest.mark.parametrize(
    ("scripts", "options", "verdict", "rules"),
    [
        ({}, {}, "pass", []),
        ({}, {"role": "pull_request"}, "review", []),
        ({}, {"role": "baseline"}, "pass", []),
        ({"a": "F"}, {}, "fail", ["failing-without-baseline"]),
        ({"a": "F"}, {"role": "pull_request"}, "fail", ["failing-without-baseline"]),
        ({"a": "F"}, {"role": "baseline"}, "review", []),
        ({"a": "F"}, {"min_pass_rate": "75%"}, "pass", []),
        ({"a": "F"}, {"min_pass_rate": "0"}, "pass", []),
        ({"a": "F"}, {"min_pass_rate": "0.76"}, "fail", ["min-pass-rate"]),
        ({"a": "E"}, {}, "fail", ["max-errors"]),
        ({"a": "E"}, {"role": "baseline"}, "fail", ["max-errors"]),
        ({"a": "E"}, {"max_errors": 1}, "pass", []),
        ({"a": "E"}, {"max_errors": 1, "min_pass_rate": "80%"}, "fail", ["min-pass-rate"]),
        ({"a": "EP"}, {"retries": 1}, "review", []),
        ({"a": "FP"}, {"retries": 1}, "fail", ["failing-without-baseline"]),
        ({}, {"min_route_recall": 0}, "fail", ["min-route-recall"]),
        ({}, {"max_route_fpr": 1}, "fail", ["max-route-fpr"]),
        ({}, {"min_score": 1}, "fail", ["min-score (every metric)"]),
    ],
)
def test_without_a_baseline(scripts, options, verdict, rules):
    result = run(FOUR | scripts, **options)
    assert (result.verdict, unmet(result)) == (verdict, rules)


@pytest.mark.parametrize(
    ("fpr", "recall", "rules"),
    [("50%", "50%", []), ("49%", "50%", ["max-route-fpr"]), ("50%", "51%", ["min-route-recall"])],
)
def test_routing_limits(fpr, recall, rules):
    wanted = {"tp": True, "fn": True, "fp": False, "tn": False, "broken": True}
    cases = [Case(id, (Turn(id, (Assertion("route"),), None, w),)) for id, w in wanted.items()]
    scripts = {"tp": ["yes"], "fn": ["no"], "fp": ["yes"], "tn": ["no"], "broken": "E"}
    limits = {"max_route_fpr": fpr, "min_route_recall": recall, "min_pass_rate": 0, "max_errors": 1}
    result = run(scripts, cases=cases, **limits)
    assert (result.routing.tp, result.routing.fn, unmet(result)) == (1, 1, rules)


@pytest.mark.parametrize("marked", [case("a", critical=True), case("a", severity="critical")])
@pytest.mark.parametrize(("history", "script"), [("F", "F"), ("P" * 20, "FP"), ("P", "E")])
def test_a_critical_case_that_misses_once_blocks(marked, history, script):
    cases = [marked, case("b")]
    base = with_history({"a": history, "b": "P"}, cases=cases)
    result = run({"a": script, "b": "P"}, base, cases=cases, max_errors=1)
    assert unmet(result) == ["critical"]


def test_a_critical_case_blocks_even_when_it_meets_its_minimum_of_passes():
    result = run({"a": "PPF"}, cases=[case("a", critical=True)], repeats=3, min_passes=2)
    assert unmet(result) == ["critical"]


def test_only_the_critical_assertion_of_a_case_is_critical():
    checks = Assertion("contains", "r", "critical"), Assertion("contains", "right")
    cases = [Case("a", (Turn("Ask", checks),))]
    assert run({"a": "F"}, push({"a": "F"}, cases=cases), cases=cases).verdict == "pass"


def test_a_review_assertion_never_blocks():
    result = run({"a": "F"}, cases=[case("a", severity="review", critical=True)])
    assert (result.cases[0].status, result.verdict) == ("pass", "review")


@pytest.mark.parametrize(("limit", "verdict"), [(1, "fail"), (2, "pass")])
def test_tolerated_regressions_do_not_fail_as_a_broad_drop(limit, verdict):
    base = with_history(dict.fromkeys(FOUR, "P" * 20), max_regressions=2)
    assert run(FOUR | {"a": "F", "b": "F"}, base, max_regressions=limit).verdict == verdict


@pytest.mark.parametrize(("script", "rules"), [("FPP" + "P" * 9, []), ("FPP" * 9, ["broad-drop"])])
def test_a_broad_slide_that_no_case_proves_fails_if_it_lasts(script, rules):
    scripts = {f"c{n}": script[n % 3 :] for n in range(20)}
    result = run(scripts, with_history(dict.fromkeys(scripts, "PPP")))
    assert (result.totals.regressions, unmet(result)) == (0, rules)


@pytest.mark.parametrize(
    ("scripts", "cases"),
    [
        ({"a": "E"}, None),
        ({"a": "P"}, [case("a", wanted=None)]),
        ({"a": "P"}, [case("a", side_effect_risk="high")]),
    ],
)
def test_a_run_that_evaluated_nothing_never_exits_zero(scripts, cases):
    result = run(scripts, cases=cases, max_errors=9, fail_on="never")
    assert (result.verdict, exit_status(result), result.totals.passed) == ("fail", 1, 0)


@pytest.mark.parametrize(
    ("fail_on", "statuses"), [("fail", [0, 0, 1]), ("review", [0, 1, 1]), ("never", [0, 0, 0])]
)
def test_fail_on(fail_on, statuses):
    runs = [run({"a": script}, retries=1, fail_on=fail_on) for script in ("P", "EP", "F")]
    assert [result.verdict for result in runs] == ["pass", "review", "fail"]
    assert list(map(exit_status, runs)) == statuses


@pytest.mark.parametrize(
    ("cases", "scripts", "reason"),
    [
        ([], {}, "1 case removed"),
        ([case("a", side_effect_risk="high")], {}, "newly skipped"),
        ([case("a", wanted=None)], {}, "newly skipped"),
        ([case("a"), case("n", side_effect_risk="high")], {}, "newly skipped"),
        ([case("a", "r")], {"a": "F"}, "checks of 1 case were edited"),
        ([case("a", severity="review")], {"a": "F"}, "checks of 1 case were edited"),
        ([case("a", critical=True)], {}, "critical mark"),
        ([case("a"), case("n")], {"n": "F"}, "adds or edits"),
        ([case("a", prompt="Reworded")], {"a": "F"}, "adds or edits"),
        ([case("a")], {"a": "E"}, "newly ended in an error"),
        ([case("a")], {"a": "FEP"}, "error in a re-run"),
    ],
)
def test_weakened_evals_ask_for_review(cases, scripts, reason):
    base = push({"a": "P", "b": "P"}, max_errors=1)
    result = run({"a": "P", "b": "P"} | scripts, base, cases=[*cases, case("b")], max_errors=1)
    assert result.verdict == "review"
    assert reason in asks(result)


def test_passing_new_cases_and_old_skips_ask_for_nothing():
    cases = [case("a"), case("risky", side_effect_risk="high")]
    base = push({"a": "P"}, cases=cases)
    assert run({"a": "P", "n": "P"}, base, cases=[*cases, case("n")]).verdict == "pass"


def test_cases_left_out_by_a_filter_are_not_called_removed():
    result = run(FOUR, push(FOUR), case="a")
    assert (result.comparison.removed, result.comparison.unselected) == ((), ("b", "c", "d"))
    assert result.verdict == "review"


@pytest.mark.parametrize(
    ("name", "strict", "loose"),
    [
        ("max-errors", 0, 1),
        ("max-regressions", 0, 1),
        ("min-pass-rate", 0.9, 0.8),
        ("min-pass-rate", 0.9, None),
        ("max-route-fpr", 0.1, 0.2),
        ("max-route-fpr", 0.1, None),
        ("min-route-recall", 0.9, 0.8),
        ("min-score", 4, 3),
        ("min-score", 4, ["4", "quality=3"]),
        ("min-score", "quality=4", "quality=3"),
        ("max-score-drop", 0.1, 0.2),
        ("max-score-drop", 0.1, None),
        ("fail-on", "review", "fail"),
        ("fail-on", "fail", "never"),
        ("min-passes", 3, 2),
    ],
)
def test_a_looser_gate_asks_for_review_and_a_stricter_one_does_not(name, strict, loose):
    def loosened(before, now):
        base = scored({"a": "5"}, repeats=3, **{name: before})
        result = scored({"a": "5"}, base, repeats=3, **{name: now})
        assert (name in asks(result)) == bool(result.comparison.loosened)
        return result.comparison.loosened

    assert loosened(strict, loose) == (name,)
    assert loosened(loose, strict) == loosened(strict, strict) == ()


def test_a_higher_worst_mean_is_looser_where_lower_is_better():
    metric = DigitMetric(higher_is_better=False)
    base = scored({"a": "1"}, grader=metric, min_score=2)
    assert scored({"a": "1"}, base, grader=metric, min_score=3).verdict == "review"
    assert scored({"a": "1"}, base, grader=metric, min_score=1).verdict == "pass"


def scored(scripts, base=None, **options):
    cases = [case(id, wanted=None) for id in scripts]
    return run(scripts, base, **{"cases": cases, "grader": DigitMetric()} | options)


@pytest.mark.parametrize(
    ("scripts", "options", "rules"),
    [
        ({"b": "3"}, {"min_score": 4}, []),
        ({"b": "3"}, {"min_score": 4.01}, ["min-score (quality)"]),
        ({"b": "3"}, {"min_score": ["9", "quality=4"]}, []),
        ({"b": "3"}, {"min_score": "qualty=1"}, ["min-score (qualty)"]),
        ({"b": "3"}, {"min_score": 4, "grader": DigitMetric(threshold=4)}, []),
        ({"b": "x"}, {"min_score": 1, "max_errors": 1}, ["min-score (quality)"]),
        ({"b": "E"}, {"min_score": 1, "max_errors": 1}, ["min-score (quality)"]),
        ({"b": "3"}, {"min_score": 4, "grader": DigitMetric(higher_is_better=False)}, []),
        (
            {"b": "4"},
            {"min_score": 4, "grader": DigitMetric(higher_is_better=False)},
            ["min-score (quality)"],
        ),
    ],
)
def test_min_score(scripts, options, rules):
    assert unmet(scored({"a": "5"} | scripts, **options)) == rules


@pytest.mark.parametrize(
    ("scripts", "options", "fails"),
    [
        ({"a": ["4.8"], "b": "5"}, {}, False),
        ({"a": ["4.7"], "b": "5"}, {}, True),
        ({"a": ["4.7"], "b": "5", "easy": "9"}, {}, True),
        ({"a": "9", "b": "x"}, {}, True),
        ({"a": "5", "b": "5", "new": "x"}, {}, True),
        ({"a": "5", "b": "5"}, {"grader": DigitMetric("renamed")}, True),
        ({"a": "5", "b": "5"}, {"cases": [case("a"), case("b", side_effect_risk="high")]}, True),
        ({"a": "5", "b": "5"}, {"cases": [case("a", prompt="1"), case("b", prompt="2")]}, True),
    ],
)
def test_max_score_drop(scripts, options, fails):
    base = scored({"a": "5", "b": "5"})
    result = scored(scripts, base, max_score_drop=0.1, max_errors=1, **options)
    assert unmet(result) == (["max-score-drop (quality)"] if fails else [])


def test_max_score_drop_where_lower_is_better():
    options = {"grader": DigitMetric(higher_is_better=False), "max_score_drop": 0.1}
    base = scored({"a": "5"}, **options)
    assert scored({"a": "4"}, base, **options).verdict == "pass"
    worse = scored({"a": ["5.5"]}, base, **options)
    assert "mean rose 5.000 → 5.500" in "".join(rule.cause for rule in worse.rules)


def test_max_score_drop_without_a_baseline_is_not_met_except_on_the_base_branch():
    assert unmet(scored({"a": "5"}, max_score_drop=0.1)) == ["max-score-drop (quality)"]
    assert scored({"a": "5"}, max_score_drop=0.1, role="baseline").verdict == "pass"


def test_a_metric_that_only_new_cases_have_cannot_have_dropped():
    result = scored({"n": "5"}, push({"a": "P"}), max_score_drop=0.1)
    assert unmet(result) == []


@pytest.mark.parametrize(
    ("history", "options"), [("P", {}), ("F" + "P" * 9, {}), ("F" + "P" * 19, {"max_reruns": 0})]
)
def test_a_case_that_usually_passes_and_now_never_does_is_red(history, options):
    result = run({"a": "F", "b": "P"}, with_history({"a": history, "b": "P"}), **options)
    assert (result.cases[0].change, result.verdict) == ("regressed", "fail")


def test_a_baseline_that_measured_nothing_counts_as_none():
    result = run(FOUR | {"a": "F"}, push(dict.fromkeys(FOUR, "E")))
    assert (result.comparison, unmet(result)) == (None, ["failing-without-baseline"])


def test_a_run_with_no_comparable_case_asks_for_review():
    base = push({"a": "P", "b": "P"})
    reworded = [case("a", prompt="Reworded"), case("b", prompt="Also reworded")]
    assert "no case could be compared" in asks(run(FOUR, base, cases=reworded))
    assert run(FOUR, base, cases=[reworded[0], case("b")]).verdict == "pass"


def test_a_critical_case_that_did_not_run_asks_for_review():
    cases = [case("a"), case("b", critical=True, side_effect_risk="high")]
    assert run(FOUR, cases=cases).verdict == "review"


def test_skipped_cases_stay_out_of_the_pass_rate():
    assert run(FOUR, cases=[case("a"), case("b", wanted=None)], min_pass_rate=1).verdict == "pass"


def test_a_failed_review_assertion_does_not_make_a_failing_case_critical():
    checks = Assertion("contains", "right"), Assertion("contains", "never", "review")
    broken = Assertion("tool_called", "tool")
    for assertions, script in ((checks, "P"), ((*checks, broken), "P")):
        cases = [Case("a", (Turn("Ask", assertions),), critical=True), case("b")]
        result = run({"a": script, "b": "P"}, cases=cases, max_errors=1, repeats=2)
        assert ("critical" in unmet(result)) == (broken in assertions)


def test_what_went_well_or_was_tolerated_asks_for_no_review():
    cases = [case("a", severity="review"), case("b"), case("c")]
    options = {"cases": cases, "max_errors": 1, "retries": 1, "repeats": 2}
    base = push({"a": "P", "b": "E", "c": "P"}, **options)
    options["cases"] = [*cases, case("new")]
    assert run({"a": "P", "b": "E", "c": "P", "new": "P"}, base, **options).verdict == "pass"


@pytest.mark.parametrize(
    ("before", "now", "role", "verdict"),
    [
        ("agent", None, "pull_request", "review"),
        ("agent", None, "local", "pass"),
        ("agent", "agent", "pull_request", "pass"),
        (None, None, "pull_request", "pass"),
    ],
)
def test_a_pull_request_that_drops_the_agent_asks_for_review(before, now, role, verdict):
    assert run(FOUR, push(FOUR, command=before), command=now, role=role).verdict == verdict


@pytest.mark.parametrize("limit", [{"min_score": 1}, {"max_score_drop": 1}])
def test_a_metric_that_errored_on_every_case_meets_no_rule(limit):
    result = scored({"a": "x"}, scored({"a": "5"}), max_errors=1, **limit)
    assert len(unmet(result)) == 2


def test_score_means_are_compared_only_where_both_sides_have_them():
    base = scored({"a": "5"})
    cases = [case("a", wanted=None), case("risky", side_effect_risk="high")]
    with_skip = scored({"a": "5"}, cases=cases)
    assert unmet(scored({"a": "5"}, with_skip, cases=cases, max_score_drop=0)) == []
    assert unmet(scored({"other": "5"}, base, max_score_drop=0)) == ["max-score-drop (quality)"]
    mixed = scored({"a": "5", "n": "5"}, push({"a": "P"}), max_score_drop=0)
    assert unmet(mixed) == ["max-score-drop (quality)"]


@pytest.mark.parametrize("directions", [[], [True, False]])
def test_a_lower_min_score_is_looser_unless_every_metric_runs_the_other_way(directions):
    base = scored({"a": "5"}, min_score=4)
    base.metrics = {str(higher): Metric(5, 0, 1, 0, "", higher) for higher in directions}
    assert scored({"a": "5"}, base, min_score=3).comparison.loosened == ("min-score",)


def test_a_case_cleared_by_its_reruns_asks_for_no_review():
    assert run({"a": "FP"}, with_history({"a": "P" * 20})).verdict == "pass"


def test_a_critical_case_is_not_blocked_by_a_review_assertion_in_an_errored_rerun():
    checks = Assertion("contains", "never", "review"), Assertion("route", True)
    cases = [Case("a", (Turn("Ask", checks),), critical=True)]
    assert unmet(push({"a": ["yes", ""]}, cases=cases, repeats=1)) == []


def test_a_case_that_has_only_ever_errored_is_no_news():
    base = push({"a": "P", "b": "E"}, max_errors=1)
    assert run({"a": "P", "b": "E"}, base, max_errors=1).verdict == "pass"
