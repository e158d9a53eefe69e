"""How one case is held against its history, and what the re-runs cost."""

import pytest

from hillgate.gate.sampler import default_budget
from hillgate.results.model import Assertion, Case, Turn
from hillgate.run.combine import compare
from hillgate.system.errors import HillgateError
from tests.support.runs import (
    DigitMetric,
    by_id,
    case,
    changes,
    context,
    push,
    run,
    settings_of,
    unmet,
    with_history,
)

STEADY, NEVER = "P" * 20, "F" * 20


@pytest.mark.parametrize(
    ("history", "script", "change", "tries"),
    [
        (STEADY, "P", "unchanged", 1),
        (NEVER, "F", "unchanged", 1),
        (STEADY, "F", "regressed", 5),
        ("PPPPP", "F", "regressed", 11),
        ("P", "F", "regressed", 24),
        ("FFFFF" + "P" * 15, "F", "regressed", 24),
        (STEADY, "FFPF", "regressed", 11),
        (STEADY, "FP", "flaky", 11),
        ("P", "FP", "flaky", 2),
        ("P", "F" * 13 + "P", "flaky", 24),
        ("F" * 12 + "P" * 8, "F", "flaky", 1),
        ("PFPPP", "F", "regressed", 24),
        ("PFPPP", "FP", "flaky", 2),
        ("F" + "P" * 19, "P", "flaky", 1),
        (NEVER, "P", "fixed", 2),
        ("F", "P", "fixed", 32),
        ("P" + "F" * 19, "P", "fixed", 5),
        (NEVER, "PF", "flaky", 5),
    ],
)
def test_a_case_is_rerun_until_the_evidence_decides(history, script, change, tries):
    result = run({"a": script}, with_history({"a": history}))
    [only] = result.cases
    assert (only.change, len(only.trials)) == (change, tries)
    assert ("max-regressions" in unmet(result)) == (change == "regressed")
    assert result.cost.agent_calls == tries
    assert only.evidence is None or only.evidence.unconfirmed is None


@pytest.mark.parametrize(
    ("history", "script", "change", "unconfirmed"),
    [
        ("P", "F", "regressed", "no re-runs"),
        (STEADY, "F", "regressed", "no re-runs"),
        ("F", "P", "fixed", "no re-runs"),
        ("F" + "P" * 19, "F", "regressed", "no re-runs"),
        ("PF" * 10, "F", "flaky", None),
        ("P" + "F" * 19, "P", "flaky", None),
    ],
)
def test_without_reruns_what_could_not_be_cleared_stands(history, script, change, unconfirmed):
    [only] = run({"a": script}, with_history({"a": history}), max_reruns=0).cases
    assert (only.change, only.evidence.unconfirmed, len(only.trials)) == (change, unconfirmed, 1)


def test_suspects_left_when_the_budget_ends_count_as_regressions():
    base = with_history(dict.fromkeys("abc", STEADY) | {"d": NEVER, "e": "P" + "F" * 19})
    result = run({"a": "F", "b": "F", "c": "FP", "d": "P", "e": "P"}, base, max_reruns=3)
    assert result.cost.agent_calls == 5 + 3
    assert changes(result) == dict.fromkeys("abc", "regressed") | {"d": "fixed", "e": "flaky"}
    assert {c.evidence.unconfirmed for c in result.cases[:4]} == {"out of re-runs"}
    assert result.verdict == "fail"


def test_suspects_and_fixes_share_one_budget():
    result = run({"a": "F", "b": "P"}, with_history({"a": STEADY, "b": "F"}), max_reruns=5)
    assert [len(c.trials) for c in result.cases] == [5, 2]


def test_errors_in_reruns_clear_nothing():
    result = run({"a": "FE"}, with_history({"a": STEADY}))
    [only] = result.cases
    assert (only.status, only.change, len(only.trials)) == ("fail", "regressed", 4)
    assert (only.evidence.tries, only.evidence.unconfirmed) == (1, "out of re-runs")


def test_the_budget_follows_the_size_of_the_suite():
    assert [default_budget(n) for n in (1, 21, 100, 1000)] == [400, 400, 1900, 19000]


def test_cases_match_by_id_and_never_by_position():
    base = push({"a": "P", "b": "F", "gone": "P"})
    result = run({"fresh": "P", "b": "F", "a": "P"}, base)
    assert changes(result) == {"fresh": "new", "b": "unchanged", "a": "unchanged"}
    assert result.comparison.removed == ("gone",)


def test_a_changed_prompt_is_not_compared():
    cases = [case("a", prompt="Another question"), case("b")]
    result = run({"a": "F", "b": "P"}, push({"a": "P", "b": "P"}), cases=cases)
    assert (changes(result)["a"], result.verdict) == ("changed", "review")
    assert result.cost.agent_calls == 2


def test_a_case_that_the_base_never_measured_has_no_change():
    result = run({"a": "F", "b": "P"}, push({"a": "E", "b": "P"}))
    assert (changes(result)["a"], result.verdict) == (None, "review")


@pytest.mark.parametrize(
    ("script", "options", "status", "change"),
    [
        ("PFP", {"min_passes": 2}, "pass", "flaky"),
        ("PFF", {"min_passes": 2}, "fail", "regressed"),
        ("PFP", {}, "fail", "regressed"),
        ("PEP", {"min_passes": 2}, "error", None),
    ],
)
def test_repeats_with_a_minimum_of_passes(script, options, status, change):
    base = with_history({"a": STEADY})
    [only] = run({"a": script}, base, repeats=3, max_reruns=0, **options).cases
    assert (only.status, only.change, len(only.trials)) == (status, change, 3)


def test_a_case_that_meets_its_minimum_of_passes_is_no_suspect():
    base = with_history({"a": STEADY})
    [only] = run({"a": "PF"}, base, repeats=6, min_passes=1).cases
    assert (only.status, only.change, len(only.trials)) == ("pass", "flaky", 6)


def scored(scripts, base=None, *, metric=None, **options):
    cases = [case(id, wanted=None) for id in scripts]
    return run(scripts, base, cases=cases, grader=metric or DigitMetric(), **options)


@pytest.mark.parametrize(
    ("usual", "script", "higher_is_better", "change", "rules"),
    [
        ("5", ["3.5"], True, "regressed", ["max-regressions"]),
        ("1.0", ["0.7"], True, "regressed", ["max-regressions"]),
        ("5", ["4"], True, "unchanged", ["score-drop (quality)"]),
        ("5", ["4.6"], True, "unchanged", []),
        ("5", ["3", "5"], True, "flaky", []),
        ("3", ["5"], True, "unchanged", []),
        ("0", ["0"], True, "unchanged", []),
        ("-5", ["-7"], True, "regressed", ["max-regressions"]),
        ("-5", ["-5.4"], True, "unchanged", []),
        ("5", ["7"], False, "regressed", ["max-regressions"]),
        ("5", ["6"], False, "unchanged", ["score-drop (quality)"]),
        ("5", ["2"], False, "unchanged", []),
    ],
)
def test_a_score_collapses_or_lowers_the_mean(usual, script, higher_is_better, change, rules):
    metric = DigitMetric(higher_is_better=higher_is_better)
    base = scored({"a": [usual]}, metric=metric, role="baseline")
    result = scored({"a": script}, base, metric=metric)
    assert (result.cases[0].status, result.cases[0].change) == ("pass", change)
    assert unmet(result) == rules


@pytest.mark.parametrize(("higher_is_better", "worse"), [(True, "3"), (False, "5")])
def test_of_two_usual_scores_the_worse_counts(higher_is_better, worse):
    metric = DigitMetric(higher_is_better=higher_is_better)
    base = scored({"a": ["3", "5"]}, metric=metric, repeats=2)
    assert changes(scored({"a": [worse]}, base, metric=metric, repeats=2)) == {"a": "unchanged"}


def test_edited_checks_are_applied_to_the_bases_stored_answers():
    base = push({"kept": ["right now"], "stricter": ["right"]})
    cases = [case("kept", "right now"), case("stricter", "right now")]
    result = run({"kept": ["right"], "stricter": ["right"]}, base, cases=cases)
    assert changes(result) == {"kept": "regressed", "stricter": "unchanged"}
    assert all(c.base.regraded for c in result.cases)
    assert by_id(result)["stricter"].base.status == "fail"


def test_scores_of_different_judges_are_never_compared_as_they_stand():
    base = scored({"a": ["4"]}, role="baseline")
    result = scored({"a": ["4"]}, base, metric=DigitMetric(scale=0.5), max_score_drop=0)
    [only] = result.cases
    assert (only.change, only.base.scores, result.verdict) == (
        "unchanged",
        {"quality": 2},
        "review",
    )


@pytest.mark.parametrize("answer", ["right sk-" + "a" * 30, "right " + "x" * 30_000])
def test_a_cut_or_redacted_answer_is_not_graded_again(answer):
    base, edited = push({"a": [answer]}), [case("a", "right ")]
    # What passed is presumed to pass still, so an edit of the checks hides no break.
    assert changes(run({"a": "F"}, base, cases=edited)) == {"a": "regressed"}
    result = run({"a": ["right now"]}, base, cases=edited)
    [only] = result.cases
    assert (only.change, result.verdict) == ("changed", "review")
    assert "cut or redacted" in only.base.incomparable


def test_an_answer_that_the_new_judge_cannot_grade_is_not_comparable():
    result = scored({"a": ["4"]}, push({"a": "P"}))
    assert "could not be graded" in result.cases[0].base.incomparable


def test_edited_checks_are_not_comparable_if_an_outage_left_the_base_no_answer():
    base = push({"a": "E"}, push({"a": "P"}))
    # As in a baseline of format 2, which kept no earlier tries.
    base.cases[0].paths = []
    [only] = run({"a": "F"}, base, cases=[case("a", "ri")]).cases
    assert "no stored answer" in only.base.incomparable


def test_the_base_answer_shown_is_one_that_passed():
    base = push({"a": "FP"}, with_history({"a": STEADY}))
    [only] = run({"a": "F"}, base).cases
    assert (only.change, only.base.replies[0].output) == ("regressed", "right")


def test_repeats_alone_can_prove_a_regression():
    [only] = run({"a": "F"}, with_history({"a": STEADY}), repeats=4).cases
    assert (only.change, only.evidence.unconfirmed, len(only.trials)) == ("regressed", None, 4)


def test_a_miss_within_the_minimum_of_passes_is_no_unconfirmed_regression():
    result = run({"a": "FFP"}, with_history({"a": STEADY}), repeats=3, min_passes=1)
    assert changes(result) == {"a": "flaky"}


def test_a_lucky_pass_among_repeats_is_not_fixed():
    result = run({"a": "PF"}, with_history({"a": NEVER}), repeats=2, max_reruns=0)
    assert changes(result) == {"a": "flaky"}


def test_an_errored_case_is_not_held_against_its_history():
    result = run({"a": "FE", "b": "P"}, push({"a": "P", "b": "P"}), repeats=2, max_errors=1)
    assert (changes(result)["a"], unmet(result)) == (None, [])


@pytest.mark.parametrize(("script", "change"), [("F", "regressed"), ("FP", "flaky")])
def test_comparing_later_takes_a_runs_reruns_into_account(script, change):
    candidate = run({"a": script}, with_history({"a": "P"}), max_reruns=2)
    compared = compare(with_history({"a": "P"}), candidate, settings_of(), context())
    assert changes(compared.run) == {"a": change}


def test_a_score_of_zero_has_not_fallen_from_zero():
    base = scored({"a": "0"}, role="baseline")
    base.cases[0].history.scores["quality"][0] = 1.0
    assert changes(scored({"a": "0"}, base)) == {"a": "unchanged"}
    assert changes(scored({"a": ["-1"]}, base)) == {"a": "regressed"}


def test_a_failure_that_the_base_had_is_no_regression_when_it_has_a_score():
    metric = DigitMetric(threshold=4)
    base = scored({"a": "2"}, metric=metric, role="baseline")
    assert changes(scored({"a": "2"}, base, metric=metric)) == {"a": "unchanged"}


def test_an_accent_saved_another_way_is_no_change():
    base = push({"a": "P"}, cases=[case("a", prompt="Caf\u00e9?")])
    assert changes(run({"a": "P"}, base, cases=[case("a", prompt="Cafe\u0301?")])) == {
        "a": "unchanged"
    }


def test_editing_the_checks_is_no_change_of_judge_unless_the_judge_changed_too():
    plain, edited = [case("a")], [case("a", "ri")]
    judged = push({"a": "4"}, cases=plain, grader=DigitMetric())

    def edits(base, cases, grader):
        return run({"a": "4"}, base, cases=cases, grader=grader).cases[0].base.edits

    assert edits(judged, edited, DigitMetric()) == ("checks",)
    assert edits(judged, edited, DigitMetric(scale=2)) == ("checks", "graders")
    assert (
        edits(judged, edited, None) == edits(push({"a": "4"}), edited, DigitMetric()) == ("checks",)
    )
    assert edits(judged, [case("a", critical=True)], DigitMetric()) == ("critical",)


def test_compare_finds_removed_cases_and_cannot_regrade_for_a_judge():
    base = push({"a": "4", "gone": "4"})
    compared = compare(base, scored({"a": "4"}), settings_of(), context()).run
    assert (compared.comparison.removed, changes(compared)) == (("gone",), {"a": "changed"})


def test_the_paired_pass_rate_and_its_interval():
    base = with_history({"a": STEADY, "b": "PF", "c": STEADY, "d": NEVER})
    shift = run({"a": "F", "b": "P", "c": "P", "d": "F"}, base).comparison.pass_rate
    assert (shift.base, shift.here, shift.cases) == (0.5, 0.5, 4)
    assert shift.interval == (-0.5, 0.5)


def test_a_baseline_case_without_a_history_has_no_change():
    base = push({"a": "P", "b": "P"})
    base.cases[0].history = None
    assert changes(push({"a": "P", "b": "P"}, base)) == {"a": None, "b": "unchanged"}


def test_an_improvement_is_fixed_once_its_tries_prove_it():
    base = with_history({"a": "FPFFP", "b": "PPPPP"})
    assert changes(run({"a": "P", "b": "P"}, base, repeats=10))["a"] == "fixed"
    assert changes(run({"a": "FPF" * 9, "b": "P"}, base, repeats=10))["a"] == "flaky"


def test_each_check_is_guarded_by_itself():
    checks = tuple(Assertion("contains", word) for word in ("limit", "polite"))
    options = {"cases": [Case("a", (Turn("Ask", checks),))]}
    base = push({"a": ["polite"]}, **options)
    assert changes(run({"a": ["polite"]}, base, **options)) == {"a": "unchanged"}
    for scripts in ({"a": ["rude"]}, {"a": ["limit"]}):
        [broken] = run(scripts, base, **options).cases
        assert (broken.change, broken.evidence.checks) == ("regressed", ("contains#2",))
    merged = push({"a": ["rude"]}, base, **options)
    assert run({"a": ["rude"]}, merged, **options).verdict == "pass"


def test_a_case_has_its_own_repeats_and_a_critical_one_has_three():
    cases = [
        case("own", repeats=4, min_passes=3),
        case("critical", critical=True),
        case("once", critical=True, repeats=1),
        case("plain"),
    ]
    scripts = {"own": "FP", "critical": "PPF", "once": "P", "plain": "P"}
    result = run(scripts, cases=cases)
    assert [(c.status, len(c.trials)) for c in result.cases] == [
        ("pass", 4), ("fail", 3), ("pass", 1), ("pass", 1)
    ]  # fmt: skip
    assert [len(c.trials) for c in run(scripts, cases=cases, repeats=2).cases] == [4, 2, 1, 2]
    with pytest.raises(HillgateError, match="min_passes 2 but 1 repeat"):
        run({"a": "P"}, cases=[case("a", min_passes=2)])


def test_easing_a_cases_own_repeats_asks_for_review():
    base = push({"a": "P"}, cases=[case("a", repeats=3)])
    for fields, verdict in [({}, "review"), ({"repeats": 3, "min_passes": 2}, "review"),
                            ({"repeats": 4}, "pass")]:  # fmt: skip
        assert run({"a": "P"}, base, cases=[case("a", **fields)]).verdict == verdict


def test_a_first_judge_is_a_change_of_judge():
    result = run({"a": "4"}, push({"a": "4"}), grader=DigitMetric())
    assert (result.cases[0].base.edits, result.verdict) == (("graders",), "review")


def test_a_case_with_a_new_prompt_and_new_checks_is_not_graded_again():
    base = push({"a": ["x" * 30_000], "b": "P"})
    cases = [case("a", "ri", prompt="Reworded"), case("b")]
    assert run({"a": "P", "b": "P"}, base, cases=cases).cases[0].base.incomparable is None


def test_a_shard_does_not_take_the_other_shards_cases_for_missing():
    scripts = dict.fromkeys("abcdef", "P")
    assert run(scripts, push(scripts), shard="1/2").verdict == "pass"


def test_without_a_baseline_no_case_has_a_change():
    assert changes(run({"a": "P"})) == {"a": None}


def test_a_case_that_never_ran_on_the_base_has_no_change_even_with_edited_checks():
    base = push({"a": "E", "b": "P"})
    result = run({"a": "P", "b": "P"}, base, cases=[case("a", "ri"), case("b")])
    assert changes(result)["a"] is None
