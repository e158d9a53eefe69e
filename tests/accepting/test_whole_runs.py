"""`accept --all`, with a scripted agent whose cases pass by chance."""

import json
import random
from pathlib import Path

from tests.support.team import case

IDS = [f"c{n}" for n in range(40)]


def by_chance(chances, seed=1):
    dice = random.Random(seed)
    return {id: lambda p=p: "ok fine" if dice.random() < p else "no" for id, p in chances.items()}


def swap(team):
    team.cases = list(map(case, IDS))
    for _ in range(3):
        team.push()
    team.answers = by_chance(dict.fromkeys(IDS[:12], 0.5) | dict.fromkeys(IDS[12:15], 0))
    team.accept("--all")


def test_a_model_swap_stays_green_though_other_cases_regress_each_time(team):
    swap(team)
    runs = [team.run() for _ in range(6)]
    assert len({tuple(c.id for c in run.cases if c.status == "fail") for run in runs}) > 1
    assert [run.verdict for run in runs] == ["pass"] * 6
    assert [team.push().verdict, team.run().verdict] == ["pass", "pass"]


def test_it_waits_for_the_cases_that_a_filtered_base_run_left_out(team):
    team.cases = [case(id, tags=["smoke"] * (id in "ab")) for id in "abcd"]
    team.push()
    team.answers = {"b": "no", "d": "no"}
    team.accept("--all")
    assert [team.push(tag="smoke").verdict for _ in range(2)] == ["pass"] * 2
    assert team.run().verdict == "pass"
    assert "No file is spent" in team.hillgate("accept", "--prune", "base.json").output
    team.answers["b"] = "ok"
    team.push(tag="smoke")
    team.answers["b"] = "no"
    assert [c.id for c in team.run().cases if c.change == "regressed" and not c.excused] == ["b"]
    team.answers["b"] = "ok"
    assert team.push().verdict == "pass"
    assert "Deleted" in team.hillgate("accept", "--prune", "base.json").output


def test_a_steady_case_that_now_always_misses_still_fails(team):
    swap(team)
    team.answers["c30"] = "no"
    run = team.run()
    assert run.verdict == "fail"
    assert [c.id for c in run.cases if c.change == "regressed" and not c.excused] == ["c30"]


def test_a_case_that_must_show_one_pass_gets_no_more_tries_than_any_suspect(team):
    swap(team)
    team.answers["c30"] = "no"
    assert len(team.run().cases[30].trials) == 24


def test_a_run_that_is_worse_beyond_chance_is_not_covered(team):
    swap(team)
    team.answers |= by_chance(dict.fromkeys(IDS[15:], 0.3))
    assert team.run().verdict == "fail"
    assert "does not cover this run" in team.read("comment.md")


def test_a_fall_of_scores_is_accepted_down_to_that_level_only(team):
    source = "def evaluate(instance): return float(str(instance['response']).split('=')[1])"
    metric = {"name": "m", "custom_function": source}
    Path("config.json").write_text(json.dumps({"metrics": ["m"], "custom_metrics": [metric]}))
    team.options["config"], team.cases = "config.json", list(map(case, IDS[:20]))

    def scoring(level):
        team.answers = {id: f"ok ={level + n % 3 / 100}=" for n, id in enumerate(IDS)}

    scoring(0.9)
    team.push()
    scoring(0.75)
    assert team.run().verdict == "fail"
    assert "--all --reason" in team.read("comment.md")
    assert "takes --all" in team.hillgate("accept", "--reason", "x").output
    team.accept("--all")
    assert team.run().verdict == "pass" and ", and accepted" in team.read("report.md")
    assert team.run(max_score_drop=0.05).verdict == "pass"
    scoring(0.7)
    assert team.run().verdict == "fail"
    scoring(0.75)
    assert [team.push().verdict, team.run().verdict, team.push().verdict] == ["pass"] * 3


def test_it_does_not_cover_another_check_of_a_case_that_already_failed(team):
    team.cases = [case("a"), case("b"), case("x", "ok", "polite")]
    team.answers = {"x": "polite"}
    team.push()
    team.answers["a"] = "no"
    team.accept("--all")
    assert team.run().verdict == "pass"
    team.answers["x"] = "rude"
    assert [c.id for c in team.run().cases if c.change == "regressed" and not c.excused] == ["x"]
