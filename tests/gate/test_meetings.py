"""Breaks that could hide where two features meet, over several runs. The agents are scripted."""

import random

import pytest
from msgspec.structs import replace

from hillgate.results.model import Assertion, Case, Turn
from hillgate.run.combine import merge
from hillgate.run.context import Baseline
from tests.support.controlled import beside
from tests.support.runs import case, changes, context, push, run, settings_of, unmet

IDS = [f"c{n}" for n in range(20)]
WELL = dict.fromkeys(IDS, "P")
TWO_CHECKS = [
    Case("x", (Turn("Ask x", (Assertion("contains", "A"), Assertion("contains", "B"))),)),
    case("y"),
]


def saying(answer):
    return {"x": [answer], "y": "P"}


def by_chance(chance, seed):
    dice = random.Random(seed)
    return {id: "".join(dice.choices("PF", (chance, 1 - chance), k=99)) for id in IDS}


@pytest.mark.parametrize("edit", [{"id": "renamed"}, {"turns": case("c0", prompt="Ask!").turns}])
def test_a_break_is_red_though_no_case_can_be_compared(edit):
    edited = [replace(case("c0"), **edit), case("new")]
    scripts = {edited[0].id: "F", "new": "P"}
    assert unmet(run(scripts, push({"c0": "P"}), cases=edited)) == ["failing-without-baseline"]


def test_a_case_that_always_failed_may_be_edited_with_all_the_others():
    edited = [case(id, prompt="Ask!") for id in "ab"]
    scripts = {"a": "P", "b": "F"}
    assert run(scripts, push(scripts), cases=edited).verdict == "review"


def test_a_check_that_rose_while_its_case_fell_is_guarded_with_a_control():
    base = push(saying("B"), push(saying("A"), times=3, cases=TWO_CHECKS), cases=TWO_CHECKS)
    assert base.cases[0].history.doubted
    assert changes(beside(saying("-"), saying("B"), base, cases=TWO_CHECKS))["x"] == "regressed"


def test_a_check_that_was_fixed_in_a_failing_case_is_guarded_at_once():
    base = push(saying("B"), push(saying("-"), times=10, cases=TWO_CHECKS), cases=TWO_CHECKS)
    assert changes(run(saying("-"), base, cases=TWO_CHECKS))["x"] == "regressed"


def test_a_base_run_that_cannot_measure_an_edited_case_keeps_it_guarded():
    edited = [case("a", "righ"), case("b")]
    base = push({"a": "E", "b": "P"}, push({"a": "P", "b": "P"}), cases=edited)
    assert changes(run({"a": "F", "b": "P"}, base, cases=edited))["a"] == "regressed"


def test_drift_in_a_few_shards_does_not_turn_the_merge_red():
    base, drifted = push(WELL, times=9), WELL | {"c0": "F", "c1": "F"}
    shards = {str(n): beside(drifted, drifted, base, shard=f"{n}/4") for n in (1, 2, 3, 4)}
    assert (
        merge(shards, settings_of(), context("pull_request"), Baseline(base)).run.verdict == "pass"
    )


def test_a_control_shows_a_broad_drop_with_no_baseline():
    assert "broad-drop" in unmet(beside(by_chance(0.7, 1), WELL))
    assert "broad-drop" not in unmet(beside(by_chance(0.7, 1), by_chance(0.7, 2)))


@pytest.mark.parametrize("budget", [60, 100, 150, 200])
def test_pairs_that_were_cut_short_clear_no_broad_drop(budget):
    result = beside(by_chance(0.75, 1), WELL, push(WELL, times=10), max_reruns=budget)
    assert (result.verdict, result.drops[0].outcome) == ("fail", "dropped")


def test_an_edited_check_is_applied_to_the_answers_from_before_an_outage():
    down = push({"a": "E"}, push({"a": ["right now"]}))
    (edited,) = run({"a": ["right"]}, down, cases=[case("a", "now")]).cases
    assert (edited.change, edited.base.regraded) == ("regressed", True)
    assert edited.base.history.outcomes == "PPPPP"


WATCHED = {"cases": [case("a", None)], "command": "scripted"}


def test_watched_cases_that_all_answer_nothing_measure_nothing():
    base = push({"a": ["3 left"]}, **WATCHED)
    assert unmet(run({"a": [""]}, base, role="pull_request", **WATCHED)) == ["completed"]


def test_an_apology_for_every_watched_case_is_not_green_and_becomes_no_habit():
    options = {"cases": [case(id, None) for id in "abc"], "command": "scripted"}
    usual = {"a": ["3 left"], "b": ["4 left"], "c": ["5 left"]}
    sorry = dict.fromkeys("abc", ("Sorry, try again later.",))
    outage = push(sorry, push(usual, **options), times=2, **options)
    assert unmet(outage) == ["completed"]
    assert unmet(run(sorry, outage, role="pull_request", **options)) == ["completed"]
    later = run(usual | {"b": ["400 left"]}, outage, role="pull_request", **options)
    assert [(one.before, one.after) for one in later.all_differences] == [("4", "400")]


@pytest.mark.parametrize("confidential", [False, True])
def test_merged_shards_tell_one_apology_from_answers_that_differ(confidential):
    options = {"cases": [case(id, None) for id in IDS], "command": "scripted"}
    options["confidential"] = confidential
    usual = {id: [f"Fine{'!' * n}"] for n, id in enumerate(IDS)}
    base = push(usual, **options)

    def merged(answers):
        shards = {n: run(answers, base, shard=f"{n}/2", **options) for n in "12"}
        return merge(shards, settings_of(), context("pull_request"), Baseline(base)).run

    assert unmet(merged(usual)) == []
    assert unmet(merged(dict.fromkeys(IDS, ("Sorry.",)))) == ["completed"]


def test_one_check_vouches_for_an_answer_that_every_case_gets():
    options = {"cases": [*(case(id, None) for id in "abc"), case("d")], "command": "scripted"}
    same = dict.fromkeys("abcd", "P")
    assert run(same, push(same, **options), role="pull_request", **options).verdict == "pass"


def test_a_case_that_lost_its_checks_in_an_outage_is_compared_afterwards():
    base = push({"a": "E"}, push({"a": "P"}, command="scripted"), **WATCHED)
    base = push({"a": "P"}, base, times=2, **WATCHED)
    assert run({"a": "P"}, base, role="pull_request", **WATCHED).verdict == "pass"


def test_a_change_cannot_drop_the_habits_of_a_watched_case_unseen():
    options = {"cases": [case("a", None), case("b")], "command": "scripted"}
    base = push({"a": ["3 left"], "b": "P"}, confidential=True, **options)
    assert (
        run({"a": ["9 left"], "b": "P"}, base, role="pull_request", **options).verdict == "review"
    )
