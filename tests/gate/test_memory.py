"""History does not forget what worked: through bad hours, filtered runs and slow slides."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from hillgate.evals.datasets import load_dataset
from hillgate.results.files import load_run
from hillgate.results.model import Check, MetricDefinition, Reply
from hillgate.run.combine import merge
from hillgate.run.context import Baseline
from tests.support.controlled import beside, latencies
from tests.support.rendering import render_comment, render_report, render_summary
from tests.support.runs import (
    DigitMetric,
    asks,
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
DOWN, BROKEN = dict.fromkeys(WELL, "F"), WELL | {"c1": "F"}
CLEAN = push(WELL, times=2)


@pytest.mark.parametrize("spell", ["F", "FFP"])
def test_after_a_bad_hour_a_break_is_held_against_the_time_before(spell):
    bad_hour = push(dict.fromkeys(WELL, spell), CLEAN)
    assert "In case this fall is an outage" in render_summary(bad_hour)
    assert changes(run(BROKEN, bad_hour))["c1"] == "regressed"
    assert run(WELL, bad_hour).verdict == "pass"


@pytest.mark.parametrize("spell", ["F", "FFP"])
def test_a_base_run_that_has_recovered_brings_the_old_history_back(spell):
    recovered = push(WELL, push(dict.fromkeys(WELL, spell), CLEAN))
    assert {c.history.outcomes.strip("P") for c in recovered.cases} == {""}
    assert min(len(c.history.outcomes) for c in recovered.cases) > 7
    assert changes(run(BROKEN, recovered))["c1"] == "regressed"


def test_a_fall_that_lasts_is_not_blamed_on_pull_requests():
    mostly_down = DOWN | {"c0": "P"}
    assert run(mostly_down, push(mostly_down, CLEAN)).verdict == "pass"
    assert run(BROKEN, push(BROKEN, CLEAN)).verdict == "pass"
    assert run(BROKEN, run(BROKEN, CLEAN, role="drift")).verdict == "pass"


def test_what_worked_is_remembered_for_five_base_runs_that_measured_it():
    fallen = push(dict.fromkeys(WELL, "E"), push(DOWN, CLEAN, times=5), times=3)
    assert changes(run(BROKEN, fallen))["c1"] == "regressed"
    assert changes(run(BROKEN, push(DOWN, fallen)))["c1"] == "unchanged"


def test_a_control_guards_one_case_that_fell_on_the_base_and_works_again():
    assert changes(beside(BROKEN, WELL, push(BROKEN, CLEAN, times=3)))["c1"] == "regressed"


def test_the_pass_rate_has_an_anchor():
    def passing(share, merges):
        steps = (((n / 12 + 0.618 * k + 0.414 * merges) % 1 for k in range(60)) for n in range(12))
        return {id: ["FP"[x < share] for x in each] for id, each in zip(WELL, steps, strict=True)}

    def reds(step):
        base = None
        for merges in range(11):
            base = push(passing(0.95 - step * merges, merges), base)
            yield from [base] * (base.verdict == "fail")

    assert not list(reds(0))
    first = next(reds(0.04))
    assert (unmet(first), first.drops[0].against) == (["broad-drop"], "anchor")
    assert "over several merges" in render_summary(first)


@pytest.mark.parametrize("base_runs", [1, 2, 25])
def test_a_run_in_which_no_try_passes_fails(base_runs):
    assert unmet(run(DOWN, push(DOWN, CLEAN, times=base_runs))) == ["nothing-passes"]


def test_unless_no_case_has_ever_passed():
    assert run(DOWN, push(DOWN, times=2)).verdict == "pass"


def test_a_case_that_errors_is_judged_against_its_history():
    outage = push(dict.fromkeys(WELL, "E"), CLEAN, max_errors=1)
    assert "newly ended in an error" in asks(run(WELL | {"c1": "E"}, outage, max_errors=1))


def test_a_push_that_ends_a_drift_alert_says_so():
    alert = run(BROKEN, CLEAN, role="drift")
    assert "accepts that drift and ends the alert for: `c1`" in render_comment(push(BROKEN, alert))
    assert "drift" not in render_summary(push(WELL, alert))
    assert "ends the alert" not in render_summary(push(BROKEN, push(BROKEN, CLEAN)))


TAGGED = [case(id, tags=("smoke",) * (id in ("c0", "c2"))) for id in WELL]
ALL, SMOKE = {"cases": TAGGED}, {"cases": TAGGED, "tag": ["smoke"]}


def nightly(scripts, accepted, newest=None):
    return run(scripts, accepted, role="drift", newest=newest, **ALL)


def test_smoke_on_push_and_everything_nightly():
    accepted = push(WELL, **SMOKE)
    newest = nightly(WELL, accepted)
    for _ in range(2):
        accepted = push(BROKEN, newest, **SMOKE)
        assert accepted.verdict == "pass" and "ends the alert" not in render_summary(accepted)
        newest = nightly(BROKEN, accepted)
        assert (changes(newest)["c1"], newest.verdict) == ("regressed", "fail")
    assert nightly(BROKEN, accepted, newest).verdict == "fail"
    assert nightly(WELL, accepted, newest).verdict == "pass"
    everything = push(BROKEN, push(BROKEN, newest, **SMOKE), **ALL)
    assert "ends the alert for: c1" in render_summary(everything)
    assert nightly(BROKEN, everything).verdict == "pass"


def test_a_pull_request_may_use_the_filter_that_the_base_uses():
    full = push(WELL, **ALL)
    assert "10 cases of the base not run" in asks(run(WELL, full, **SMOKE))
    smoke = push(WELL, full, **SMOKE)
    for base in (smoke, nightly(WELL, smoke)):
        assert run(WELL, base, **SMOKE).verdict == "pass"
        assert run(WELL | {"c0": "F"}, base, **SMOKE).verdict == "fail"
        assert changes(run(BROKEN, base, **ALL))["c1"] == "regressed"


def test_taking_a_case_out_of_the_filter_asks_for_review():
    base = push(WELL, push(WELL, **ALL), **SMOKE)
    untagged = [case("c0"), *TAGGED[1:]]
    assert run(WELL, base, cases=untagged, tag=["smoke"]).comparison.unselected == ("c0",)


def test_a_filtered_run_lets_go_of_a_case_that_left_the_dataset():
    base = push(WELL, push(WELL, **ALL), cases=TAGGED[:-1], tag=["smoke"])
    assert "c11" not in {kept.id for kept in base.carried} and len(base.carried) == 9


@pytest.mark.parametrize("merge_has_baseline", [True, False])
def test_shards_of_a_filtered_run_carry_the_other_cases_too(merge_has_baseline):
    full = push(WELL, **ALL)
    shards = {str(n): push(WELL, full, shard=f"{n}/2", **SMOKE) for n in (1, 2)}
    baseline = Baseline(full if merge_has_baseline else None)
    merged = merge(shards, settings_of(), context("baseline"), baseline).run
    assert len(merged.carried) == 10
    assert changes(run(BROKEN, merged, **ALL))["c1"] == "regressed"


def test_carried_cases_are_withheld_too():
    base = push(WELL, push(WELL, **ALL), confidential=True, **SMOKE)
    assert "Ask c1" not in repr(base) and "right" not in repr(base.carried)


def scored(score, base=None, *, bounds=(0, 1), one=None, **options):
    metric = DigitMetric()
    metric.definition = MetricDefinition("Scripted.", range=bounds)
    scripts = {id: [str(score)] for id in WELL} | (one or {})
    return run(scripts, base, cases=[case(id, None) for id in WELL], grader=metric, **options)


@pytest.mark.parametrize(
    ("step", "bounds", "flagged_at"), [(0.03, (0, 1), 2), (0.03, None, 4), (0.002, (0, 1), 29)]
)
def test_a_slow_slide_is_flagged_once_it_adds_up(step, bounds, flagged_at):
    base = scored(0.9, bounds=bounds, role="baseline")
    for merges in range(1, flagged_at + 1):
        score, due = 0.9 * (1 - step) ** merges, merges == flagged_at
        assert (scored(score, base, bounds=bounds).verdict == "fail") == due
        base = scored(score, base, bounds=bounds, role="baseline")
        assert unmet(base) == ["score-drop (quality)"] * due
    assert scored(score, base, bounds=bounds).verdict != "fail"


def test_a_small_gain_moves_the_anchor():
    base = scored(0.84, scored(0.8, role="baseline"), role="baseline")
    assert unmet(scored(0.785, base)) == ["score-drop (quality)"]


def test_a_max_score_drop_replaces_the_default_rule():
    base = scored(0.9, role="baseline", max_score_drop=0.2)
    assert scored(0.75, base, max_score_drop=0.2).verdict == "pass"
    assert unmet(scored(0.75, scored(0.9, role="baseline"))) == ["score-drop (quality)"]


@pytest.mark.parametrize(
    ("bounds", "usual", "now", "change"),
    [
        ((1, 5), 5, 4, "unchanged"),
        ((1, 5), 5, 3, "regressed"),
        ((-1, 1), 0.95, 0.4, "regressed"),
        ((0, 1), 0.1, 0, "unchanged"),
        ((0, 100), 10, 0, "unchanged"),
        ((0, 100), 20, 4, "regressed"),
    ],
)
def test_what_counts_as_a_collapse(bounds, usual, now, change):
    base = scored(usual, bounds=bounds, role="baseline")
    assert changes(scored(usual, base, bounds=bounds, one={"c1": [str(now)]}))["c1"] == change


def test_a_wavering_score_does_not_hide_a_failure():
    options = {"cases": [case("a", None), case("b", None)], "grader": DigitMetric(threshold=3)}
    base = push({"a": "54554", "b": "5"}, **options)
    assert changes(run({"a": "1", "b": "5"}, base, **options))["a"] == "regressed"


def test_a_quiet_base_run_waits_for_two_rounds_and_a_noisy_one_for_few():
    noisy = WELL | {"c0": "F", "c1": "FPFPFP", "c2": "PFP", "new": "P"}
    assert latencies(lambda: push(WELL, push(WELL))) == 2 + 2
    assert latencies(lambda: push(noisy, CLEAN)) <= 6


def test_the_run_says_what_it_could_not_see():
    histories = {f"c{n}": "P" * 20 for n in range(100)} | {"c0": "PF" * 10, "c1": "F" * 20}
    result = run(dict.fromkeys(histories, "P") | {"c1": "F"}, with_history(histories))
    assert result.sight.unguarded == ("c0",) and by_id(result)["c0"].change == "flaky"
    comment = render_comment(result)
    assert "1 case is too unsteady to guard" in comment
    assert "would likely have caught is about 5 points" in render_report(result)


def test_an_unsteady_case_is_guarded_if_it_is_critical():
    cases = [case("a", critical=True)]
    base = with_history({"a": "PF" * 10}, cases=cases)
    assert run({"a": "P"}, base, cases=cases).sight.unguarded == ()


def test_a_metric_that_gives_no_score_on_some_tries_costs_no_history():
    class Advisory(DigitMetric):
        def grade(self, *given):
            [scored] = super().grade(*given)
            return Check("contains", "pass", ""), replace(scored, severity="review")

    options = {"cases": [case("a", None)], "grader": Advisory()}
    base = push({"a": "5"}, times=2, **options)
    kept = push({"a": ["no number"]}, base, **options).cases[0].history
    assert (kept.outcomes, kept.scores) == ("P" * 9, {"quality": [5] * 7})
    patchy = push({"a": ["no number", "5"]}, **options)
    longer = push({"a": "5"}, patchy, **options).cases[0].history
    assert (longer.outcomes, longer.scores) == ("P" * 7, {"quality": [5] * 6})


def test_a_baseline_of_the_first_release_serves_with_its_history():
    folder = Path(__file__).parents[1] / "fixtures/released/1"
    base, cases = load_run(folder / "results.json"), load_dataset(str(folder / "cases.json")).cases
    options = {"cases": [c for c in cases if c.id in ("tool", "failing")]}
    wrong = {id: [Reply("no", tool_calls=[])] for id in ("tool", "failing")}
    tool = by_id(run(wrong, base, **options))["tool"]
    assert (tool.change, tool.evidence.base_good) == ("regressed", 7)
    assert len(by_id(push(wrong, base, **options))["failing"].history.outcomes) > 7
