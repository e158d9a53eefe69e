import json

import pytest

from tests.support.model_server import ModelServer, failure

NAMED = {"name": "Model's name", "explanation": "Because.", "remedy": "Mend it."}


@pytest.fixture
def results(project):
    answers = ["I cannot help with that."] * 3 + ["The radar is offline \x1b[2Jtoday."] * 2 + ["ok"]
    check = [{"type": "contains", "value": "ok"}]
    cases = [
        {"id": f"c{n}", "prompt": f"Question {n}", "actual": answer, "assertions": check}
        for n, answer in enumerate(answers)
    ]
    project.hillgate("run", "--dataset", project.dataset(*cases))
    return "hillgate-results/results.json"


def analyze(project, results, chat, *more, env=None):
    with ModelServer(chat=chat) as judge:
        options = ("--judge-url", judge.url, "--judge-model", "scripted")
        done = project.hillgate("analyze", results, *options, *more, env=env)
    assert done.returncode == 0, done.stderr
    return done, judge.requests


def test_each_theme_has_its_cases_an_example_and_a_remedy(project, results):
    done = project.hillgate("analyze", results)
    assert done.returncode == 0
    for part in ("The agent refuses", "c0, c1, c2", "Question 0", "restriction in the prompt"):
        assert part in done.stdout
    assert "\x1b" not in done.stdout
    themes = json.loads(project.hillgate("analyze", results, "--json").stdout)["themes"]
    assert [theme["cases"] for theme in themes] == [["c0", "c1", "c2"], ["c3", "c4"]]


def test_a_clean_run_has_no_themes(project, results):
    project.hillgate("run", "--dataset", "cases.json", "--case", "c5")
    assert "No failures" in project.hillgate("analyze", results).stdout
    assert json.loads(project.hillgate("analyze", results, "--json").stdout)["themes"] == []


def test_the_judge_names_themes_but_moves_no_case(project, results):
    done, requests = analyze(project, results, [NAMED], "--json")
    first, second = json.loads(done.stdout)["themes"]
    assert first == {**NAMED, "cases": ["c0", "c1", "c2"], "example": "c0", "named_by": "judge"}
    assert second["cases"] == ["c3", "c4"]
    assert "I cannot help" in requests[0].text


def test_the_judges_text_is_redacted_and_stays_text(project, results):
    secret = "correct-horse-battery"
    reply = {**NAMED, "name": f"{'x' * 90}{secret}", "explanation": "a\x1b[2J\n::error::b"}
    done, _ = analyze(project, results, [reply], env={"HILLGATE_JUDGE_API_KEY": secret})
    assert "correct" not in done.stdout
    assert "a ::error::b" in done.stdout


def test_an_outage_keeps_the_offline_names_and_says_so(project, results):
    done, _ = analyze(project, results, [NAMED, failure(401)], "--json")
    report = json.loads(done.stdout)
    assert [theme["named_by"] for theme in report["themes"]] == ["judge", "hillgate"]
    assert "radar" in report["themes"][1]["name"]
    assert "offline names" in report["note"]
    assert report["note"] in done.stderr


@pytest.mark.parametrize("when", ["run", "analyze"])
def test_confidential_texts_are_neither_shown_nor_sent(project, results, when):
    if when == "run":
        project.hillgate("run", "--dataset", "cases.json", "--confidential")
    done, requests = analyze(project, results, [NAMED], *["--confidential"] * (when == "analyze"))
    assert not requests
    assert "c0, c1, c2, c3, c4" in done.stdout
    assert not any(
        text in done.stdout for text in ("radar", "Question", "empty", "Answers", "repeats")
    )


def test_a_file_that_is_not_results_is_refused_by_name(project):
    done = project.hillgate("analyze", project.write("notes.json", "{"))
    assert done.returncode == 2
    assert "notes.json" in done.stderr
