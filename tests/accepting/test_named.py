import json
import re
import shutil
from pathlib import Path

import pytest

from hillgate.system.errors import HillgateError
from tests.support.team import case, crash


@pytest.fixture
def broken(team):
    """Case a has two checks, and the first has just regressed."""
    team.cases[0] = case("a", "ok", "fine")
    team.push()
    team.answers["a"] = "fine"
    return team


def test_it_is_bound_to_the_check_and_not_to_the_answer(broken):
    assert "fine" not in broken.accept().read_text()
    verdicts = []
    for answer in ("fine, in other words", "ok", "neither", crash):
        broken.answers["a"] = answer
        verdicts.append(broken.run().verdict)
    assert verdicts == ["pass", "fail", "fail", "fail"]


def test_case_narrows_it(broken):
    broken.answers["b"] = "no"
    broken.accept("--case", "a")
    assert broken.run().verdict == "fail"
    assert "case: a" not in broken.accept().read_text()
    assert broken.run().verdict == "pass"
    assert "nothing to accept" in broken.hillgate("accept", "--reason", "x", "--case", "c").output


def test_many_accepted_regressions_are_no_broad_drop_but_a_floor_still_holds(team):
    team.push()
    team.answers = dict.fromkeys("abcd", "no")
    team.accept()
    assert [team.run().verdict, team.run(min_pass_rate=0.5).verdict] == ["pass", "fail"]
    assert [team.push().verdict, team.run().verdict] == ["pass", "pass"]


def test_errors_and_critical_failures_cannot_be_accepted(team):
    team.cases[0]["critical"] = True
    team.push()
    team.answers = {"a": "no", "b": crash}
    team.run()
    assert "covers no error or critical failure" in team.read("comment.md")
    refused = team.hillgate("accept", "--reason", "x")
    assert (refused.exit_code, "never be accepted" in refused.output) == (2, True)
    team.accept("--all")
    unmet = {rule.name for rule in team.run().rules if rule.outcome == "not met"}
    assert {"critical", "max-errors"} <= unmet


@pytest.mark.parametrize(
    ("on_base", "here", "verdict"),
    [
        ({"trust_accepted": False}, {"trust_accepted": False}, "review"),
        ({"trust_accepted": False}, {}, "review"),
        ({}, {"trust_accepted": False}, "review"),
        ({}, {"accepted": "unguarded"}, "review"),
        ({"accepted": "./guarded/"}, {"accepted": "guarded"}, "pass"),
    ],
)
def test_trust_must_be_the_baselines_and_for_its_folder(team, on_base, here, verdict):
    team.push(**on_base)
    team.answers["a"] = "no"
    team.accept(**here)
    assert team.run(**here).verdict == verdict
    assert "Intended" in team.read("comment.md")


def test_a_review_finding_is_bound_to_its_new_value(team):
    team.push()
    team.cases[:2] = [case("a", "o")]
    team.accept(max_errors=1)
    assert team.run(max_errors=1).verdict == "pass"
    assert [r.reason for r in team.run(max_errors=2).reviews] == [
        "the gate is looser than the baseline's: max-errors"
    ]
    team.cases[0] = case("a", "k")
    assert [r.cases for r in team.run(max_errors=1).reviews] == [("a",)]


@pytest.mark.parametrize("trick", ["none", "renamed", "reworded", "edited", "restored", "no base"])
def test_a_spent_file_stays_spent(broken, trick):
    file = broken.accept()
    text = file.read_text()
    broken.push()
    broken.answers["a"] = "ok fine"
    if trick == "restored":
        file.unlink()
    broken.push()
    file.write_text(text.replace("Intended", "Other") if trick == "reworded" else text)
    if trick in ("renamed", "reworded"):
        file.rename(file.with_name("new.yaml"))
    elif trick == "edited":
        file.write_text(text.replace("run: '2", "run: '3"))
    elif trick == "no base":
        Path("base.json").unlink()
    broken.answers["a"] = "fine"
    assert broken.run().verdict == "fail"


def test_the_same_break_can_be_accepted_again(broken):
    broken.accept()
    broken.push()
    broken.answers["a"] = "ok fine"
    broken.push()
    broken.answers["a"] = "fine"
    broken.accept()
    assert broken.run().verdict == "pass"


@pytest.mark.parametrize("gap", ["filtered", "error"])
def test_a_base_run_that_did_not_measure_the_case_leaves_it_covered(broken, gap):
    broken.cases[1]["tags"] = ["smoke"]
    file = broken.accept()
    broken.answers["a"] = crash if gap == "error" else "fine"
    broken.push(tag=["smoke"] * (gap == "filtered"))
    broken.answers["a"] = "fine"
    broken.hillgate("accept", "--prune", "--baseline", "base.json")
    assert [broken.run().verdict, broken.push().verdict, broken.run().verdict] == ["pass"] * 3
    broken.hillgate("accept", "--prune")
    assert not file.exists()


def test_prune_keeps_the_file_that_a_pull_request_needs(broken):
    file = broken.accept()
    broken.run()
    assert "No file is spent" in broken.hillgate("accept", "--prune").output
    assert file.exists()


def test_compare_and_grade_read_the_folder_as_it_is_now(broken):
    file = broken.accept()
    broken.run()
    shutil.copytree("hillgate-results", "kept")
    commands = [
        ("compare", "base.json", "kept"),
        ("grade", "--traces", "kept/traces.jsonl", "--baseline", "base.json"),
    ]
    assert [broken.hillgate(*command).exit_code for command in commands] == [0, 0]
    file.unlink()
    assert [broken.hillgate(*command).exit_code for command in commands] == [1, 1]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "reason: [",
        "- a list",
        "{reason: x, run: y}",
        "{reason: ' ', run: y, all: {missed: []}}",
        "{reason: x, run: y, all: true}",
        "{reason: x, run: y, accepts: [{kind: failure, case: a}]}",
        "{reason: x, run: y, accepts: [{kind: error, case: a}]}",
        "{reason: x, run: y, acepts: []}",
        "{reason: x, run: y, all: {missed: [], scores: {m: {change: 0, margin: inf}}}}",
    ],
)
def test_a_malformed_file_is_an_error_that_names_it(team, text):
    Path(".hillgate/accepted").mkdir(parents=True)
    Path(".hillgate/accepted/bad.yaml").write_text(text)
    with pytest.raises(HillgateError, match=r"bad\.yaml"):
        team.run()


def test_a_link_cannot_lead_out_of_the_guarded_folder(broken):
    folder = broken.accept().parent
    folder.symlink_to(folder.rename("elsewhere").absolute())
    with pytest.raises(HillgateError, match="is a link"):
        broken.run()


def test_odd_ids_survive_the_file_and_the_reason_stays_text_and_private(team, monkeypatch):
    ids = ["007", "null", "no", "1.10", "é: #'\"", "../x"]
    team.cases += map(case, ids)
    team.push()
    team.answers = dict.fromkeys(ids, "no")
    file = team.accept()
    monkeypatch.setenv("SOME_API_KEY", "hunter2-hunter2")
    file.write_text(file.read_text().replace("Intended", "'@all <img src=x> hunter2-hunter2'"))
    assert team.run().verdict == "pass"
    assert re.search("`[^`]*@all <img src=x>", team.read("comment.md"))
    assert "hunter2" not in team.read("results.json")
    team.run(confidential=True)
    assert "@all" not in team.read("results.json")


def test_the_comment_says_whether_a_file_will_turn_the_check_green(broken):
    def blames_trust(**options):
        assert broken.run(fail_on="review", **options).verdict != "pass"
        return "until the base branch has run with trust-accepted" in broken.read("comment.md")

    assert [blames_trust(), blames_trust(trust_accepted=False)] == [False, True]
    broken.accept()
    answers = iter([crash])
    broken.answers["b"] = lambda: next(answers, lambda: "ok")()
    assert not blames_trust(retries=1)


def test_a_second_file_names_only_what_the_first_left_open(team):
    team.push()
    team.answers["a"] = "no"
    team.accept()
    team.answers["b"] = "no"
    text = team.accept().read_text()
    assert "case: b" in text and "case: a" not in text


def test_an_accepted_failure_does_not_cover_a_score_that_collapses_later(team):
    source = "def evaluate(instance): return len(str(instance['response']).split('!'))"
    metric = {"name": "zeal", "custom_function": source}
    Path("c.json").write_text(json.dumps({"metrics": ["zeal"], "custom_metrics": [metric]}))
    team.options["config"], team.answers = "c.json", dict.fromkeys("abcd", "ok!!!")
    team.push()
    team.answers["a"] = "no!!!"
    team.accept()
    assert team.run().verdict == "pass"
    team.answers["a"] = "no"
    assert team.run().verdict == "fail"


def test_a_missed_check_of_severity_review_can_be_accepted(team):
    team.cases[0]["assertions"].append({"type": "contains", "value": "fine", "severity": "review"})
    team.push()
    team.answers["a"] = "ok"
    assert "review-check" in team.accept().read_text()
    assert team.run().verdict == "pass"
