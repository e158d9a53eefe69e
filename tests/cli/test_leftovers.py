"""What a confidential run leaves in its output folder."""

import json

import pytest

from hillgate.results.files import load_run
from hillgate.run.leftovers import clear_leftovers
from tests.cli.test_faults import wait_until
from tests.support.datasets import echo_case


def holding(project, text):
    files = (project.root / "o").rglob("*")
    return {path.name for path in files if path.is_file() and text in path.read_text()}


@pytest.fixture
def flags(project):
    dataset = project.dataset(echo_case("a", "Zq9x one"))
    flags = "--dataset", dataset, "--out", "o"
    project.hillgate("run", *flags, "--command", "cat")
    assert {"results.json", "traces.jsonl"} <= holding(project, "Zq9x")
    return *flags, "--confidential"


def test_earlier_results_lose_their_texts_and_stay_a_baseline(project, flags):
    done = project.hillgate("run", *flags, "--command", "cat", "--report-out", "elsewhere.md")
    assert holding(project, "Zq9x") == set()
    assert "previous-results.json" in done.stderr
    [case] = load_run(project.root / "o/previous-results.json").cases
    assert case.status == "pass"


@pytest.mark.parametrize("baseline", ["o", "o/results.json"])
def test_the_baseline_stays_and_is_named(project, flags, baseline):
    done = project.hillgate("run", *flags, "--command", "cat", "--baseline", baseline)
    assert holding(project, "Zq9x") == {"previous-results.json"}
    assert "previous-results.json holds prompts or answers. It stays" in done.stderr


def test_the_traces_that_are_graded_stay_and_are_named(project, flags):
    done = project.hillgate("grade", *flags, "--traces", "o/traces.jsonl")
    assert holding(project, "Zq9x") == {"traces.jsonl"}
    assert "traces.jsonl holds prompts or answers. It stays" in done.stderr


def test_an_interrupted_run_leaves_no_traces(project, flags):
    process = project.start("run", *flags, "--command", "sh -c 'touch started; sleep 30'")
    wait_until((project.root / "started").exists)
    process.terminate()
    process.communicate(timeout=60)
    assert project.results("o")["stopped"] == "interrupted"
    assert holding(project, "Zq9x") == set()


def test_only_hillgates_own_open_files_are_deleted(tmp_path):
    deleted = {
        "audit.json": json.dumps({"warnings": []}),
        "audit.html": "",
        "optimize.json": json.dumps({"warnings": [], "confidential": False}),
        "holdout/results.json": "",
        "labels.csv": '\ufeff"id","label"\r\n"a",""\r\n',
        ".results.json.12.tmp": "",
        "previous-results.json": "{ damaged",
    }
    kept = {
        "calibrate.json": json.dumps({"warnings": [], "confidential": True}),
        "calibrate.md": "",
        "models.json": json.dumps({"mine": 1}),
        "labels-2.csv": "id,label\na,pass\n",
        "labels-3.csv": "id;label\na;pass\n",
        "labels-mine.csv": "id,label\na,\n",
        "notes.md": "",
    }
    (tmp_path / "holdout").mkdir()
    for name, text in (deleted | kept).items():
        (tmp_path / name).write_text(text)
    log = "\n".join(clear_leftovers(tmp_path / "previous-results.json", ()))
    assert {path.name for path in tmp_path.rglob("*.*")} == set(kept)
    assert all(name in log for name in (*deleted, "labels-2.csv"))
