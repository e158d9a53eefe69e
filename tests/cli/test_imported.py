"""Google Agents CLI's results, in compare and as a baseline."""

import json

import pytest


def eval_case(id, answer=None):
    case = {"eval_case_id": id, "prompt": {"role": "user", "parts": [{"text": id}]}}
    if answer:
        case["responses"] = [{"response": {"role": "model", "parts": [{"text": answer}]}}]
    return case


def results(project, name, **scores_by_case):
    graded = [
        {
            "eval_case_index": index,
            "response_candidate_results": [
                {"metric_results": {metric: {"score": score} for metric, score in scores.items()}}
            ],
        }
        for index, scores in enumerate(scores_by_case.values())
    ]
    cases = [eval_case(id, "Lima") for id in scores_by_case]
    document = {"eval_case_results": graded, "evaluation_dataset": [{"eval_cases": cases}]}
    return project.write(name, document)


def compare(project, *arguments):
    return json.loads(project.hillgate("compare", *arguments, "--json").stdout)


def test_cases_join_by_id(project):
    base = results(project, "base.json", a={"q": 5}, b={"q": 2})
    shown = compare(project, base, results(project, "new.json", b={"q": 2}, a={"q": 2}))
    assert [(c["id"], c["change"]) for c in shown["cases"]] == [
        ("b", "unchanged"),
        ("a", "regressed"),
    ]


def test_a_dropped_case_is_an_error_given_the_dataset(project):
    base = results(project, "base.json", a={"q": 5}, b={"q": 5})
    candidate = results(project, "new.json", a={"q": 5})
    dataset = project.write("dataset.json", {"eval_cases": [eval_case("a"), eval_case("b")]})
    assert compare(project, base, candidate)["verdict"] == "review"
    shown = compare(project, base, candidate, "--dataset", dataset)
    assert (shown["verdict"], shown["totals"]["errors"]) == ("fail", 1)


def test_a_vanished_metric_asks_for_review(project):
    base = results(project, "base.json", a={"q": 5, "safety": 1})
    shown = compare(project, base, results(project, "new.json", a={"q": 5}))
    assert (shown["verdict"], "safety" in shown["reviews"][0]["reason"]) == ("review", True)


def test_a_metric_that_errored_fails_unless_others_are_picked(project):
    file = results(project, "results.json", a={"q": 5, "broken": None})
    picks = [[], ["--metrics", "q"], ["--metrics", "q,typo"]]
    assert [project.hillgate("compare", file, file, *p).returncode for p in picks] == [1, 0, 2]


def test_a_config_gives_a_metric_its_direction(project):
    low, high = (
        results(project, "low.json", a={"cost": 2}),
        results(project, "high.json", a={"cost": 9}),
    )
    config = project.write("c.yaml", "metrics: [{name: cost, higher_is_better: false}]")
    assert compare(project, low, high, "--config", config)["verdict"] == "fail"
    assert compare(project, high, low, "--config", config)["verdict"] == "pass"


@pytest.mark.parametrize(("score", "status"), [(3, "fail"), (4, "pass"), (0.9, "pass")])
def test_response_quality_has_its_threshold_when_it_is_out_of_five(project, score, status):
    file = results(project, "results.json", a={"response_quality": score})
    assert compare(project, file, file)["cases"][0]["candidate"]["status"] == status


def test_as_a_baseline_their_answers_meet_our_checks(project):
    base = results(project, "base.json", a={"broken": None})
    check = {"type": "contains", "value": "Lima"}
    dataset = project.dataset({"id": "a", "prompt": "a", "actual": "Cusco", "assertions": [check]})
    assert project.hillgate("run", "--dataset", dataset, "--baseline", base).returncode == 1
    assert project.cases()["a"]["change"] == "regressed"
    estimate = project.hillgate("run", "--estimate", "--dataset", dataset, "--baseline", base)
    assert "Likely: 0 calls" in estimate.stdout
