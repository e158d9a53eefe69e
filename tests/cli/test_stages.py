"""generate, grade, compare and merge."""

import json

import pytest

from tests.support.datasets import ECHO, echo_case

TOKEN = "ghp_" + "a1" * 18


def test_generate_then_grade_equals_run(project):
    dataset = project.dataset(
        echo_case("a"), echo_case("b"), echo_case("c", side_effect_risk="high")
    )
    flags = "--dataset", dataset, "--command", "sed s/b/x/"
    assert project.hillgate("generate", *flags, "--output", "t.jsonl").returncode == 0
    assert project.hillgate("run", *flags, "--out", "whole").returncode == 1
    (project.root / dataset).unlink()
    assert project.hillgate("grade", "--traces", "t.jsonl").returncode == 1
    assert essence(project.results()) == essence(project.results("whole"))


def essence(results):
    kept = ("id", "status", "change", "scores", "fingerprint", "history", "evidence")
    cases = [{key: case.get(key) for key in kept} for case in results["cases"]]
    return cases, [results.get(key) for key in ("verdict", "totals", "rules", "reviews", "gaps")]


def test_grading_later_still_sees_what_redaction_hid(project):
    leak = {"id": "leak", "prompt": "?", "assertions": [{"type": "not_contains", "value": "ghp_"}]}
    dataset = project.dataset(leak, echo_case("quotes", TOKEN))
    flags = "--dataset", dataset, "--command", f"echo {TOKEN}"
    project.hillgate("generate", *flags, "--output", "t.jsonl")
    assert TOKEN not in project.read("t.jsonl", ".")
    project.hillgate("grade", "--traces", "t.jsonl")
    assert [case["status"] for case in project.cases().values()] == ["fail", "pass"]

    leak["assertions"][0]["value"] = "ghp_a1"
    project.hillgate("grade", "--traces", "t.jsonl", "--dataset", project.dataset(leak))
    assert project.cases()["leak"]["status"] == "error"


def test_grading_with_a_dataset_applies_its_checks_and_misses_nothing(project):
    dataset = project.dataset(echo_case("a"), echo_case("b"))
    project.hillgate("generate", "--dataset", dataset, "--command", ECHO, "--output", "t.jsonl")
    project.dataset(echo_case("a", "z") | {"prompt": "a"}, echo_case("b", "bb"), echo_case("c"))
    project.hillgate("grade", "--traces", "t.jsonl", "--dataset", dataset)
    assert [case["status"] for case in project.cases().values()] == ["fail", "error", "error"]


@pytest.mark.parametrize(
    "text", ['{"cases": []}', '{"hillgate_traces":1,"key"', '{"hillgate_traces":4}']
)
def test_grade_refuses_what_it_cannot_read(project, text):
    done = project.hillgate("grade", "--traces", project.write("t.jsonl", text))
    assert (done.returncode, "t.jsonl" in done.stderr) == (2, True)


def results_of(project, out, answers, *flags, word="yes"):
    cases = [echo_case(id, word, actual=actual) | {"prompt": id} for id, actual in answers.items()]
    project.hillgate("run", "--dataset", project.dataset(*cases), "--out", out, *flags)
    return f"{out}/results.json"


def test_compare(project):
    base = results_of(project, "base", {"worse": "yes", "better": "no", "gone": "yes"})
    candidate = results_of(project, "new", {"added": "yes", "better": "yes", "worse": "no"})
    done = project.hillgate("compare", base, candidate, "--json")
    shown = json.loads(done.stdout)
    assert (done.returncode, shown["verdict"], shown["removed"]) == (1, "fail", ["gone"])
    assert [case["change"] for case in shown["cases"]] == ["new", "fixed", "regressed"]
    assert shown["cases"][2]["base"] == {"status": "pass", "scores": {}}
    assert shown["cases"][2]["candidate"] == {"status": "fail", "scores": {}}
    assert f"hillgate accept {candidate} " in project.hillgate("compare", base, candidate).stdout
    text = project.hillgate("compare", base, candidate, "--max-regressions", 1)
    assert text.returncode == 0
    assert "regressed  pass → fail    worse" in text.stdout and "unconfirmed" in text.stdout


def test_compare_does_not_inherit_the_candidates_leniency(project):
    base = results_of(project, "base", {"a": "yes"})
    candidate = results_of(project, "new", {"a": "no"}, "--fail-on", "never", "--baseline", base)
    assert project.hillgate("compare", base, candidate).returncode == 1


def test_compare_applies_edited_checks_to_the_base(project):
    base = results_of(project, "base", {"a": "yes sir", "b": "yes"})
    candidate = results_of(project, "new", {"a": "yes", "b": "yes"}, word="sir")
    shown = json.loads(project.hillgate("compare", base, candidate, "--json").stdout)
    assert [case["change"] for case in shown["cases"]] == ["regressed", "unchanged"]


def test_compare_honours_the_reruns_that_cleared_a_case(project):
    dataset = project.dataset(echo_case("a"))
    for out in ("base", "other"):
        project.hillgate("run", "--dataset", dataset, "--command", ECHO, "--out", out)
    once = "sh -c '[ -e seen ] && cat; touch seen'"
    project.hillgate("run", "--dataset", dataset, "--command", once, "--baseline", "base")
    for base in ("base", "other"):
        assert project.hillgate("compare", base, "hillgate-results").returncode == 0


def run_shards(project, count, *flags):
    for index in range(1, count + 1):
        project.hillgate("run", *flags, "--shard", f"{index}/{count}", "--out", f"s{index}")
    return [f"s{index}/results.json" for index in range(1, count + 1)]


@pytest.mark.parametrize("role", [[], ["--as-baseline"]])
def test_merged_shards_equal_the_unsharded_run(project, role):
    cases = [echo_case(f"c{n}") for n in range(12)]
    dataset = project.dataset(*cases)
    project.hillgate(
        "run", "--dataset", dataset, "--command", ECHO, "--out", "base", "--as-baseline"
    )
    project.dataset(*cases[1:], echo_case("added"))
    flags = "--dataset", dataset, "--command", "sed s/c7/x/", "--baseline", "base", *role
    flags += "--min-pass-rate", "95%"
    project.hillgate("run", *flags, "--out", "whole")
    done = project.hillgate("merge", *reversed(run_shards(project, 3, *flags)))
    assert done.returncode == 1
    assert essence(project.results()) == essence(project.results("whole"))
    assert project.results()["totals"]["regressions"] == 1


def test_merge_can_bring_the_baseline_and_accepts_an_empty_shard(project):
    base = results_of(project, "base", {"a": "yes"})
    results_of(project, "unused", {"a": "no"})
    shards = run_shards(project, 2, "--dataset", "cases.json")
    assert project.hillgate("merge", *shards, "--baseline", base).returncode == 1
    assert project.cases()["a"]["change"] == "regressed"


def test_a_missing_repeated_or_mismatched_shard_gives_no_verdict(project):
    whole = results_of(project, "whole", dict.fromkeys("abcdef", "yes"))
    one, two = run_shards(project, 2, "--dataset", "cases.json")
    copy = project.write("copy.json", project.read("results.json", "s1"))
    thirds = results_of(project, "thirds", dict.fromkeys("abcdef", "yes"), "--shard", "2/3")
    based = results_of(
        project, "b", dict.fromkeys("abcdef", "yes"), "--shard=2/2", "--baseline", whole
    )
    other = results_of(project, "other", dict.fromkeys("abcdeg", "yes"), "--shard", "2/2")
    for shards, message in (
        ([one], "Shard 2/2 is missing"),
        ([one, one, two], "repeated"),
        ([one, copy, two], "Shard 1/2 is repeated"),
        ([one, thirds], "number of shards"),
        ([one, other], "their dataset"),
        ([one, based], "their baseline"),
        ([one, whole], "not a shard"),
    ):
        done = project.hillgate("merge", *shards)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert project.hillgate("run", "--dataset", "cases.json", "--baseline", one).returncode == 2


def test_adding_a_case_moves_no_other_between_shards(project):
    results_of(project, "before", dict.fromkeys("abcdefgh", "yes"), "--shard", "1/2")
    results_of(project, "after", dict.fromkeys("zabcdefgh", "yes"), "--shard", "1/2")
    assert project.cases("after").keys() - {"z"} == project.cases("before").keys() != set()


def test_shards_with_different_gates_do_not_merge(project):
    answers = dict.fromkeys("abcdef", "yes")
    one = results_of(project, "s1", answers, "--shard", "1/2", "--min-pass-rate", 0.1)
    done = project.hillgate("merge", one, results_of(project, "s2", answers, "--shard", "2/2"))
    assert (done.returncode, "gate limits" in done.stderr) == (2, True)


def test_a_merge_that_loosens_the_gate_asks_for_review(project):
    base = results_of(project, "base", dict.fromkeys("abcdef", "yes"))
    shards = run_shards(project, 2, "--dataset", "cases.json", "--baseline", base)
    project.hillgate("merge", *shards, "--max-regressions", 5)
    assert project.results()["verdict"] == "review"


def test_graded_shards_do_not_take_each_others_cases_for_removed(project):
    base = results_of(project, "base", dict.fromkeys("abcdef", "yes"))
    for n in (1, 2):
        flags = "--dataset", "cases.json", "--shard", f"{n}/2", "--repeats", 3
        project.hillgate("generate", *flags, "--output", "t.jsonl")
        project.hillgate("grade", "--traces", "t.jsonl", "--baseline", base, "--out", f"s{n}")
    project.hillgate("merge", "s1", "s2")
    assert project.results()["verdict"] == "pass"
    assert project.hillgate("grade", "--traces", "t.jsonl", "--min-passes", 2).returncode == 0
    assert "--repeats 3 --min-passes 2" in project.read("comment.md")
