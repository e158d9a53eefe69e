"""The judge in these tests is scripted: it gives the score that the answer names."""

import csv
import itertools
import json
import re
import signal
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from hillgate.cli import main
from hillgate.studies.calibration import agreement
from tests.support.model_server import HANG, ModelServer, failure
from tests.support.readers import write

QUALITY = ("--metrics", "response_quality")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def by_its_word(request):
    score = int(re.search(r"worth (\d)", request.text)[1])
    return {"explanation": f"I would say {score}.", "score": score}


def labels(*groups):
    """Each group is a label, the judge's score, and how many such answers there are."""
    rows = [(label, score) for label, score, count in groups for _ in range(count)]
    cases = [
        {"id": f"c{n}", "prompt": f"Q{n}", "actual": f"worth {score}", "label": label}
        for n, (label, score) in enumerate(rows)
    ]
    return write("labels.json", cases)


def hillgate(*arguments, judge=by_its_word):
    with ModelServer(judge) as server:
        options = ["--judge-url", server.url, "--judge-model", "scripted"]
        result = CliRunner().invoke(main, [*arguments, *options], catch_exceptions=False)
    result.requests = server.requests
    return result


def calibrate(file, *options, **more):
    result = hillgate("calibrate", "--labels", file, "--json", *options, **more)
    result.found = json.loads(result.stdout or "null")
    return result


MIXED = (("pass", 5, 14), ("pass", 3, 6), ("fail", 4, 2), ("fail", 2, 18))


def test_the_figures_the_best_threshold_and_the_reports():
    result = calibrate(labels(*MIXED), *QUALITY)
    metric = result.found["metrics"]["response_quality"]
    assert result.exit_code == 0
    assert "an estimated 80 model calls" in result.stderr
    assert result.found["calls"] == len(result.requests) == 80
    assert [
        metric[key] for key in ("kappa", "false_pass_rate", "false_fail_rate")
    ] == pytest.approx([0.6, 0.1, 0.3])
    assert metric["kappa_interval"][0] < 0.4 < 0.75 < metric["kappa_interval"][1]
    assert (metric["best_threshold"], metric["best_threshold_kappa"]) == (3, pytest.approx(0.9))
    assert (metric["self_agreement"], result.found["warnings"]) == (1, [])
    assert [one["label"] for one in metric["disagreements"]] == ["fail"] * 2 + ["pass"] * 6
    for name in ("calibrate.md", "calibrate.html"):
        assert "I would say 4." in Path("hillgate-results", name).read_text()


@settings(max_examples=30)
@given(st.lists(st.tuples(st.booleans(), st.integers(1, 5)), max_size=40), st.booleans())
def test_the_figures_are_those_of_scikit_learn(scores, higher_is_better):
    from sklearn.metrics import cohen_kappa_score, confusion_matrix

    scores = [*scores, (True, 3), (False, 3)]
    people = [label for label, _ in scores]

    def verdicts(limit):
        return [score >= limit if higher_is_better else score <= limit for _, score in scores]

    counts = agreement.count_labels(zip(people, verdicts(4), strict=True))
    assert list(counts) == list(confusion_matrix(people, verdicts(4), labels=[True, False]).flat)
    assert agreement.kappa(counts) == pytest.approx(cohen_kappa_score(people, verdicts(4)))
    limit, best = agreement.best_threshold(scores, 4, higher_is_better=higher_is_better)
    kappas = {n: cohen_kappa_score(people, verdicts(n)) for n in {4, *(s for _, s in scores)}}
    assert best == pytest.approx(kappas[limit]) == pytest.approx(max(kappas.values()))


def test_a_flawless_judge_on_few_labels_is_still_in_doubt():
    result = calibrate(labels(("pass", 5, 3), ("fail", 1, 3)), *QUALITY)
    assert result.found["metrics"]["response_quality"]["kappa_interval"][0] < 0.5
    assert "too few labels" in result.stderr


def test_a_wavering_judge_disagrees_with_itself():
    scores = itertools.cycle([5, 5, 5, 5, 5, 1])

    def judge(_):
        return {"explanation": "Hm.", "score": next(scores)}

    options = (*QUALITY, "--repeats", "3", "--concurrency", "1")
    found = calibrate(labels(("pass", 5, 2)), *options, judge=judge).found
    assert found["metrics"]["response_quality"]["self_agreement"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("groups", "options", "status", "said"),
    [
        (MIXED, ["--min-kappa", "0.6"], 0, "Passed: kappa reaches 0.6"),
        (MIXED, ["--min-kappa", "0.61"], 1, "has a kappa of 0.600"),
        (MIXED, ["--min-kappa", "0", "--max-calls", "30"], 1, "10 labelled answers went unjudged"),
        ([("pass", 5, 3)], [], 0, "only one class of label (pass)"),
        ([("pass", 5, 3)], ["--min-kappa", "0"], 1, "has no kappa"),
        ([("pass", 5, 1), ("fail", 1, 1), ("", 1, 2)], [], 0, "Left out 2 cases with no label"),
        ([("pass", 5, 1), ("maybe", 1, 1)], [], 2, "case 'c1', label: 'maybe' will not do"),
        ([("", 5, 1)], [], 2, "No case in labels.json has a label"),
    ],
)
def test_the_gate_and_what_it_says(groups, options, status, said):
    result = calibrate(labels(*groups), *QUALITY, "--repeats", "1", *options)
    assert (result.exit_code, said in result.stderr) == (status, True), result.stderr


def test_an_error_is_no_verdict_and_cannot_meet_the_gate():
    def judge(request):
        return failure(400) if "worth 3" in request.text else by_its_word(request)

    result = calibrate(labels(*MIXED), *QUALITY, "--min-kappa", "0.5", judge=judge)
    metric = result.found["metrics"]["response_quality"]
    assert (result.exit_code, len(metric["errors"]), metric["false_fail_rate"]) == (1, 6, 0)
    assert calibrate("labels.json", *QUALITY, judge=[failure(401)]).exit_code == 2


def test_retries_count_towards_max_calls_and_the_budget_is_not_the_judges_error():
    def judge(request):
        return by_its_word(request) if "Its schema" in request.text else "Let me think."

    result = calibrate(labels(*MIXED), *QUALITY, "--max-calls", "11", judge=judge)
    assert (len(result.requests), result.found["stopped"]) == (11, "budget")
    assert not result.found["metrics"]["response_quality"]["errors"]
    assert "This is partial" in Path("hillgate-results/calibrate.md").read_text()


def test_an_interrupted_calibration_reports_what_it_has(project):
    with ModelServer([{"explanation": "Fine.", "score": 5}] * 5 + [HANG]) as server:
        judge = ["--judge-url", server.url, "--judge-model", "scripted", "--concurrency", "1"]
        process = project.start("calibrate", "--labels", labels(*MIXED), *QUALITY, *judge)
        while len(server.requests) < 6 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    found = json.loads(project.read("calibrate.json"))
    assert (process.returncode, found["stopped"], found["unjudged"]) == (1, "interrupted", 35)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "prompt,Response,label,__expected\nQ,worth 2,pass,grade: Kind\n"),
        ("a.csv", "question,actual,Label,__expected\nQ,worth 2,PASS,llm-rubric: Kind\n"),
        (
            "a.json",
            [{"user_input": "Q", "response": "worth 2", "rubrics": {"a": "Kind"}, "label": True}],
        ),
        (
            "a.yaml",
            "- vars: {q: Q}\n  providerOutput: worth 2\n  metadata: {label: pass}\n"
            "  assert: [{type: llm-rubric, value: Kind}, {type: contains, value: worth}]",
        ),
    ],
)
def test_labels_in_other_formats_with_rubrics(name, content):
    metrics = calibrate(write(name, content)).found["metrics"]
    assert {name: metric["false_fail_rate"] for name, metric in metrics.items()} == {"rubric": 1}


def test_labels_need_a_judged_check_and_an_answer():
    assert "No judge scores the cases" in calibrate(labels(*MIXED)).stderr
    unanswered = write("a.json", [{"prompt": "Q", "label": "pass"}])
    assert "actual: missing" in calibrate(unanswered, *QUALITY).stderr


@pytest.mark.parametrize("option", ["--redact=worth|say", "--confidential"])
def test_private_text_is_in_no_output(option):
    result = calibrate(labels(("fail", 5, 1)), *QUALITY, option)
    files = (path.read_text() for path in Path("hillgate-results").glob("calibrate.*"))
    assert not re.search("worth 5|would say", "".join([result.output, *files]))


def sampled(cases, size):
    write("cases.json", cases)
    run = hillgate("run", "--dataset", "cases.json", "--max-reruns", "0")
    assert hillgate("calibrate", "--sample", str(size), "--labels", "sheet.csv").exit_code == 0
    with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file)), run.requests


KIND = [{"type": "rubric", "value": "Is kind"}]


def test_a_sample_favours_borderline_scores_and_never_overwrites_labels():
    cases = [
        {"prompt": f"Q{n}", "actual": f"worth {n % 5 + 1}", "assertions": KIND} for n in range(20)
    ]
    rows, _ = sampled(cases, 8)
    assert sorted(row["actual"] for row in rows) == ["worth 3"] * 4 + ["worth 4"] * 4
    assert "may hold labels" in hillgate("calibrate", "--sample=2", "--labels=sheet.csv").stderr


def test_text_stays_text_and_the_judge_is_later_shown_just_what_it_saw_in_the_run():
    texts = ["=1+1", "+cmd", "-2", "@SUM(A1)", "007", "1/2", "TRUE", "Mar 5", "'=x", 'é, "b"\nc']
    rubric = [{"type": "rubric", "value": "{{Is}} worth 4", "name": "tone", "threshold": 5}]
    cases = [
        {"id": t, "prompt": t, "actual": t, "expected": t, "assertions": rubric} for t in texts
    ]
    turns = [
        {"prompt": "Hi", "actual": "Hello", "assertions": rubric},
        {"prompt": "Book", "actual": {"output": "", "tool_calls": [{"name": "book"}]}},
    ]
    cases.append({"turns": turns, "assertions": rubric, "context": ["=A1"], "truth": "Booked"})
    rows, in_the_run = sampled(cases, 20)
    assert {row["actual"] for row in rows} == {"", texts[-1], *(f"'{text}" for text in texts[:-1])}
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())
    with Path("sheet.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(row | {"label": "Fail"} for row in rows)
    result = calibrate("sheet.csv", "--repeats", "1")
    assert sorted(r.text for r in result.requests) == sorted(r.text for r in in_the_run)
    assert result.found["metrics"]["tone"]["false_pass_rate"] == 0
