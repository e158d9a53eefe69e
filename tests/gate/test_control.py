"""What a control may convict and clear, and what it costs."""

import re

import pytest

from hillgate.run.combine import merge
from hillgate.run.context import Baseline
from tests.support.controlled import beside, latencies
from tests.support.rendering import render_comment, render_report, render_summary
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

WELL = {f"c{n}": "P" for n in range(12)}
BROKEN = WELL | {"c0": "F"}
STEADY = with_history(dict.fromkeys(WELL, "P" * 20))
FORTY = {f"c{n}": "P" for n in range(40)}
# Each case misses a different two of every five tries, and never enough to be named.
WEAKER = {id: ("FPPFP" * 9)[n % 5 :] for n, id in enumerate(FORTY)}


def test_a_run_with_no_suspect_never_starts_the_control():
    assert beside(WELL, WELL, STEADY).cost.agent_calls == len(WELL)
    for scripts in (WELL, WELL | {"c0": "FP"}):
        result = beside(scripts, WELL, STEADY)
        assert (result.verdict, result.control.used) == ("pass", False)


@pytest.mark.parametrize("history", ["P", "PPPPP", "PFPPP", "PFPFP", "PPF" * 6, "P" * 20])
def test_a_break_is_convicted_within_eight_latencies(history):
    base = with_history(dict.fromkeys(WELL, "P" * len(history)) | {"c0": history})
    broken = by_id(beside(BROKEN, WELL, base))["c0"]
    assert (broken.change, broken.evidence.by_control) == ("regressed", True)
    assert latencies(lambda: beside(BROKEN, WELL, base)) <= 8


def test_a_case_that_fell_on_both_sides_has_drifted():
    result = beside(BROKEN, BROKEN, STEADY)
    assert (changes(result)["c0"], result.verdict) == ("drifted", "pass")
    assert "1 case fails on main too, today" in render_summary(result)
    assert re.search(
        r"passed 20 of 20 tries on the base before, 0 of \d+ here, 0 of 8 on the base today",
        render_comment(result),
    )


def test_a_break_is_told_from_the_drift_around_it():
    drifted = WELL | dict.fromkeys(["c1", "c2", "c3", "c4"], "F")
    result = beside(drifted | {"c0": "F"}, drifted, STEADY)
    assert unmet(result) == ["max-regressions"]
    assert [changes(result)[id] for id in ("c0", "c1", "c5")] == [
        "regressed",
        "drifted",
        "unchanged",
    ]
    comment = render_comment(result)
    assert "#### What this pull request broke\n\n**`c0`**" in comment
    assert "4 cases fail on `main` too, today" in comment


def test_a_bad_spell_that_ends_before_the_pairs_is_noise():
    result = beside(WELL | {"c0": "FFFP"}, WELL, STEADY)
    assert (changes(result)["c0"], result.verdict) == ("flaky", "pass")


@pytest.mark.parametrize(
    ("flaws", "control", "found", "cure"),
    [
        (("shared dependencies",), BROKEN, "shared dependencies", "Set control-setup"),
        (("shared server",), BROKEN, "shared server", "control-agent-url"),
        (("workflow edited",), BROKEN, "workflow edited", "a pull request of its own"),
        (("cannot start",), BROKEN, "cannot start", "could not start"),
        ((), dict.fromkeys(WELL, "F"), "does not work", "lacks a .env"),
    ],
)
@pytest.mark.parametrize("history", ["PPPPP", "P" * 20])
def test_a_flawed_control_clears_nothing(flaws, control, found, cure, history):
    base = with_history(dict.fromkeys(WELL, history))
    result = beside(BROKEN, control, base, flaws=flaws)
    assert (changes(result)["c0"], result.control.flaws) == ("regressed", (found,))
    assert by_id(result)["c0"].evidence.unconfirmed is None
    assert cure in render_summary(result)
    assert latencies(lambda: beside(BROKEN, control, base, flaws=flaws)) <= 8


def test_a_flawed_control_still_convicts_what_history_could_not():
    base = with_history(dict.fromkeys(WELL, "PPPPP") | {"c0": "PFPFP"})
    assert run(BROKEN, base).verdict == "pass"
    assert beside(BROKEN, WELL, base, flaws=("shared dependencies",)).verdict == "fail"


def test_where_nothing_passes_the_control_is_not_shown_to_work():
    down = dict.fromkeys(WELL, "F")
    result = beside(down, down, STEADY)
    assert (result.verdict, result.totals.regressions) == ("fail", 12)


@pytest.mark.parametrize("budget", [1, 5, 13, 15])
def test_if_the_budget_ends_first_history_decides(budget):
    result = beside(BROKEN, BROKEN, STEADY, max_reruns=budget)
    assert changes(result)["c0"] == "regressed"
    assert result.cost.agent_calls <= len(WELL) + budget
    assert "max-reruns raises the budget" in render_summary(result)


def test_a_case_that_never_passes_is_convicted_by_a_control_that_only_sometimes_does():
    assert changes(beside(BROKEN, WELL | {"c0": "FFP" * 20}, STEADY))["c0"] == "regressed"


def test_the_rules_that_need_no_baseline_still_hold():
    cases = [case(id, critical=id == "c0") for id in WELL]
    assert unmet(beside(BROKEN, BROKEN, push(WELL, cases=cases), cases=cases)) == ["critical"]
    assert unmet(beside(BROKEN, BROKEN, STEADY, min_pass_rate=1)) == ["min-pass-rate"]


@pytest.mark.parametrize(
    ("control", "flaws", "rules"),
    [(FORTY, (), ["broad-drop"]), (WEAKER, (), []), (WEAKER, ("shared server",), ["broad-drop"])],
)
def test_a_suite_wide_drop_is_paired_too(control, flaws, rules):
    result = beside(WEAKER, control, push(FORTY), flaws=flaws)
    assert unmet(result)[-1:] == rules


@pytest.mark.parametrize(
    ("scripts", "control", "flaws", "change", "rules"),
    [
        (WELL, WELL, (), None, []),
        (BROKEN, WELL, (), "regressed", ["max-regressions"]),
        (BROKEN, BROKEN, (), "unchanged", []),
        (WELL | {"c0": "FP"}, WELL, (), "flaky", []),
        (BROKEN, BROKEN, ("shared server",), None, ["failing-without-baseline"]),
        (BROKEN, dict.fromkeys(WELL, "F"), (), None, ["failing-without-baseline"]),
    ],
)
def test_a_control_needs_no_baseline(scripts, control, flaws, change, rules):
    result = beside(scripts, control, flaws=flaws)
    assert (changes(result)["c0"], unmet(result)) == (change, rules)
    assert result.verdict == ("fail" if rules else "pass")


def test_without_a_baseline_or_a_budget_failures_still_block():
    for budget in (0, 4):
        assert unmet(beside(BROKEN, BROKEN, max_reruns=budget)) == ["failing-without-baseline"]


@pytest.mark.parametrize(
    ("on_base", "change", "verdict"), [("P", "regressed", "fail"), ("F", "new", "review")]
)
def test_a_new_case_that_fails_is_tried_on_the_control(on_base, change, verdict):
    result = beside(WELL | {"new": "F"}, WELL | {"new": on_base}, STEADY)
    assert (changes(result)["new"], result.verdict) == (change, verdict)


def test_a_failing_case_in_doubt_goes_to_the_control():
    bad_hour = push(dict.fromkeys(WELL, "F"), STEADY)
    assert changes(beside(BROKEN, WELL, bad_hour))["c0"] == "regressed"
    assert changes(beside(BROKEN, BROKEN, bad_hour))["c0"] == "drifted"
    assert beside(BROKEN, BROKEN, bad_hour, flaws=("shared server",)).verdict == "fail"


def scoring(score):
    return {id: [str(score)] for id in WELL}


SCORED = {"cases": [case(id, wanted=None) for id in WELL], "grader": DigitMetric()}


@pytest.mark.parametrize("has_baseline", [True, False])
@pytest.mark.parametrize(
    ("here", "control", "options", "rules"),
    [
        (scoring(4), scoring(5), {}, ["score-drop (quality)"]),
        (scoring(4), scoring(4), {}, []),
        (scoring(4), scoring(5), {"max_score_drop": 0.5}, ["max-score-drop (quality)"]),
        (scoring(4), scoring(4), {"max_score_drop": 0.5}, []),
        (scoring(5) | {"c0": "1"}, scoring(5), {}, ["max-regressions"]),
        (scoring(5) | {"c0": "1"}, scoring(5) | {"c0": "1"}, {}, []),
    ],
)
def test_scores_are_held_against_the_control(here, control, options, rules, has_baseline):
    base = push(scoring(5), **SCORED, **options) if has_baseline else None
    result = beside(here, control, base, **SCORED, **options)
    assert (unmet(result), result.verdict) == (rules, "fail" if rules else "pass")


def test_a_mean_that_fell_on_both_sides_is_said_to_have_drifted():
    result = beside(scoring(4), scoring(4), push(scoring(5), **SCORED), **SCORED)
    assert "4.000 → 4.000 beside the control, which drifted" in render_report(result)


def test_a_flawed_control_clears_no_drop_in_a_mean():
    base = push(scoring(5), **SCORED)
    result = beside(scoring(4), scoring(4), base, flaws=("workflow edited",), **SCORED)
    assert unmet(result) == ["score-drop (quality)"]


@pytest.mark.parametrize(("control", "rules"), [(WEAKER, []), (FORTY, ["broad-drop"])])
def test_merged_shards_keep_what_their_controls_showed(control, rules):
    base, drift = push(FORTY), {"c0": "F"}
    shards = {
        str(n): beside(WEAKER | drift, control | drift, base, shard=f"{n}/3") for n in (1, 2, 3)
    }
    job = context("pull_request")
    merged = merge(shards, settings_of(), job, Baseline(base)).run
    assert (changes(merged)["c0"], unmet(merged)[-1:]) == ("drifted", rules)


def test_a_red_run_without_a_control_says_that_drift_is_possible():
    alone = run(BROKEN, STEADY, command="agent", role="pull_request")
    assert "Set `control: auto`" in render_comment(alone)
    assert "control: auto" not in render_comment(beside(BROKEN, WELL, STEADY))


def test_a_first_base_run_costs_five_calls_a_case_however_the_suite_wavers():
    assert push(WEAKER, control="auto").cost.agent_calls == 5 * len(WEAKER)


def test_a_control_that_nobody_vouches_for_convicts_but_does_not_clear_unseen():
    assert by_id(beside(BROKEN, WELL, STEADY, trusted=False))["c0"].evidence.by_control
    result = beside(BROKEN, BROKEN, STEADY, trusted=False)
    assert (changes(result)["c0"], by_id(result)["c0"].unproved) == ("regressed", "calls not seen")
    assert "Set capture" in render_comment(result) and "trust-control" in render_comment(result)
    assert unmet(beside(WEAKER, WEAKER, push(FORTY), trusted=False)) != []
    assert unmet(beside(BROKEN, BROKEN, trusted=False)) == ["failing-without-baseline"]


def test_what_passed_its_only_try_in_a_suite_that_mostly_fails_is_guarded():
    hopeless = dict.fromkeys(WELL, "F")
    base = with_history(hopeless | {"c0": "P"})
    assert changes(beside(hopeless, hopeless | {"c0": "P"}, base))["c0"] == "regressed"


def test_it_clears_no_fall_of_scores_either():
    base = push(scoring(5), **SCORED)
    result = beside(scoring(4), scoring(4), base, trusted=False, **SCORED)
    assert unmet(result) == ["score-drop (quality)"]


def test_a_case_that_recovers_just_as_the_control_is_set_up_is_red():
    cured = WELL | {"c0": "FFFP"}
    assert "control-setup" in unmet(beside(cured, WELL, STEADY, set_up=True))
    assert beside(cured | {"c1": "FP"}, WELL, STEADY, set_up=True).verdict == "pass"


def test_a_control_whose_tries_end_in_errors_clears_nothing():
    result = beside(BROKEN, WELL | {"c0": "E"}, STEADY)
    assert (changes(result)["c0"], by_id(result)["c0"].evidence.by_control) == ("regressed", False)
    assert "8 errors on the base today" in render_summary(result)
