import json
from xml.etree import ElementTree

from tests.support.fake_github_repo import breaking, dataset


def test_a_pull_request_breaks_a_case_and_then_fixes_it(repo, github):
    push = repo.push()
    stored = repo.step(push).start().finish()
    assert (stored.status, stored.outputs["verdict"]) == (0, "pass")
    assert json.loads(repo.baselines()[0].files["results.json"])["source"]["commit"] == push.sha

    pull = repo.pull_request(breaking("oslo"))
    broken = repo.step(pull).start().finish()
    assert broken.status == 1
    assert broken.outputs == {
        "verdict": "fail",
        "total": "3",
        "passed": "2",
        "failed": "1",
        "errors": "0",
        "regressions": "1",
        "drifted": "0",
        "differences": "0",
        "pass-rate": str(2 / 3),
        "results-path": "hillgate-results/results.json",
        "junit-path": "hillgate-results/junit.xml",
        "report-path": "hillgate-results/report.md",
    }
    uploads = repo.uploads(pull)
    assert {name: sorted(files) for name, files in uploads.items()} == {
        "hillgate-results": ["results.json"],
        "hillgate-junit": ["junit.xml"],
        "hillgate-report": ["report.html", "report.md"],
    }
    assert json.loads(uploads["hillgate-results"]["results.json"]) == broken.results
    junit = ElementTree.fromstring(uploads["hillgate-junit"]["junit.xml"])
    assert [case.get("name") for case in junit.findall(".//testcase[failure]")] == ["oslo"]
    [comment] = github.bodies()
    for shown in (comment, broken.summary, uploads["hillgate-report"]["report.md"]):
        assert "sunny in oslo" in shown
        assert "Try my risotto" in shown
        assert push.sha[:7] in shown
    for artifact in github.artifacts.finalized(run_id=pull.run["id"]):
        assert f"/actions/runs/{pull.run['id']}/artifacts/{artifact.id}" in comment
    assert f"Commit {pull.run['head_sha'][:7]}" in comment
    [_, on_case] = broken.annotations("error")
    lines = (broken.workspace / on_case.properties["file"]).read_text().splitlines()
    assert '"oslo"' in "".join(lines[int(on_case.properties["line"]) - 1 :][:2])

    fixed = repo.step(repo.pull_request(breaking())).start().finish()
    assert (fixed.status, fixed.outputs["verdict"]) == (0, "pass")
    assert not fixed.annotations("error") + fixed.annotations("warning")
    [edited] = github.bodies()
    assert "risotto" not in edited
    assert len(repo.baselines()) == 1


def test_breaking_five_while_fixing_five_fails_but_old_failures_do_not(repo):
    ids = [f"city-{n}" for n in range(12)]
    repo.run(repo.push({"cases.json": dataset(ids), **breaking(*ids[:5])}))
    assert repo.run(repo.pull_request()).status == 0
    swapped = repo.run(repo.pull_request(breaking(*ids[5:10])))
    assert (swapped.status, swapped.outputs["regressions"]) == (1, "5")


def test_an_input_beats_the_config_and_an_empty_one_does_not(repo, base):
    pull = repo.pull_request({**breaking("oslo"), "evals.yml": "max-regressions: 1"})
    assert repo.run(pull, config="evals.yml", max_regressions="").status == 0
    assert repo.run(pull, config="evals.yml", max_regressions="0").status == 1


def test_review_raises_a_warning_and_fails_only_on_request(repo, base):
    pull = repo.pull_request({"cases.json": dataset(["lima"])})
    step = repo.run(pull)
    assert (step.status, step.outputs["verdict"]) == (0, "review")
    assert "removed" in step.said("warning")
    assert repo.run(pull, attempt=2, fail_on="review").status == 1


def test_paths_start_in_the_working_directory_and_outputs_in_the_workspace(repo):
    agent = "print('rain')"
    push = repo.push({"a, b/agent.py": agent, "a, b/cases.json": dataset(["lima"])})
    step = repo.run(push, working_directory="a, b", protocol="text", junit_out="x/tests.xml")
    assert step.outputs["junit-path"] == "a, b/x/tests.xml"
    assert step.results["totals"]["failed"] == 1
    assert step.annotations("warning")[-1].properties["file"] == "a, b/cases.json"
    assert list(repo.uploads(push)["hillgate-junit"]) == ["junit.xml"]


def test_suites_keep_comments_artifacts_and_baselines_apart(repo, github):
    push = repo.push({"other.json": dataset(["oslo"])})
    suites = {"fast": "cases.json", "py 3.12/x: --> y": "other.json"}
    pull = repo.pull_request(breaking("lima"))
    for suite, cases in suites.items():
        repo.run(push, suite=suite, dataset=cases)
    steps = [repo.run(pull, suite=suite, dataset=cases) for suite, cases in suites.items()]
    assert [step.outputs["verdict"] for step in steps] == ["fail", "pass"]
    assert len(repo.uploads(pull)) == 6
    assert ["risotto" in body for body in github.bodies()] == [True, False]


def test_the_default_config_is_read_and_its_urls_cannot_name_the_runners_tokens(repo):
    config = "dataset: cases.json\njudge-url: http://127.0.0.1:1/${ACTIONS_RUNTIME_TOKEN}"
    assert "is not set" in repo.run(repo.push({"hillgate.yaml": config}), dataset="").said("error")
    assert repo.run(repo.push({"hillgate.yaml": "dataset: cases.json"}), dataset="").status == 0


def test_a_watched_case_shows_a_difference_until_it_is_merged(repo, github):
    bare = {"cases.json": {"cases": [{"id": "oslo", "prompt": "Weather in Oslo?"}]}}
    assert repo.run(repo.push(bare | {"answers.json": {"oslo": "3 degrees"}})).status == 0
    pull = repo.pull_request({"answers.json": {"oslo": "300 degrees"}})
    changed = repo.run(pull)
    assert (changed.status, changed.outputs["differences"]) == (0, "1")
    assert "| `3` | `300` |" in github.bodies()[0]
    assert repo.run(repo.merge(pull)).status == 0
    assert repo.run(repo.pull_request(number=2)).outputs["differences"] == "0"
