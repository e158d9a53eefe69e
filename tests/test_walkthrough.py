"""Runs the commands of docs/walkthrough.md, with its scripted agent and judge."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/walkthrough.md").read_text()
STEP = re.compile(r"^\$ (hillgate .*)\n((?:[^$].*\n)*)\$ echo \$\?\n(\d)$", re.MULTILINE)


class Walk:
    def __init__(self, folder, export):
        self.folder, self.export = folder, export
        self.steps = [(self.shell(step[1]), step[2], int(step[3])) for step in STEP.finditer(PAGE)]

    def shell(self, command):
        environ = {k: v for k, v in os.environ.items() if not k.startswith("GITHUB_")}
        environ["PATH"] = f"{Path(sys.executable).parent}:{environ['PATH']}"
        script = ["sh", "-c", self.export + command]
        return subprocess.run(script, cwd=self.folder, env=environ, capture_output=True, text=True)

    def results(self, out):
        return json.loads((self.folder / out / "results.json").read_text())

    def scores(self, out):
        return {c["id"]: c["scores"]["response_quality"] for c in self.results(out)["cases"]}

    def unfolded_comment(self, out):
        return (self.folder / out / "comment.md").read_text().partition("<details>")[0]


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walk") / "walkthrough"
    shutil.copytree(ROOT / "examples/walkthrough", folder)
    command = [sys.executable, "judge.py"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as judge:
        try:
            yield Walk(folder, judge.stdout.readline())
        finally:
            judge.terminate()


def test_the_commands_print_and_exit_as_the_page_says(walk):
    assert len(walk.steps) == PAGE.count("$ hillgate") == 6
    for finished, shown, status in walk.steps:
        assert finished.returncode == status, finished.stderr
        in_order = ".*".join(re.escape(line.strip("… ")) for line in shown.splitlines())
        assert re.search(in_order, finished.stdout, re.DOTALL), finished.stdout


def test_the_published_figures(walk):
    base, chef, small = (
        walk.results(out)["metrics"]["response_quality"] for out in ("base", "chef", "small")
    )
    assert (base["mean"], round(base["stdev"], 4)) == (4.0, 1.4142)
    assert (chef["mean"], round(chef["stdev"], 4)) == (2.75, 0.9574)
    assert small["mean"] == 2.75
    drops = {
        out: [walk.scores("base")[id] - score for id, score in walk.scores(out).items()]
        for out in ("chef", "small")
    }
    assert drops == {"chef": [1, 3, 0, 1], "small": [0, 0, 1, 4]}


def test_the_comments_show_two_different_causes(walk):
    chef, small = walk.unfolded_comment("chef"), walk.unfolded_comment("small")
    assert chef.index("weather_san_francisco") < chef.index("greeting")
    assert "off_topic" in small and "greeting" not in small
    assert "get_weather" not in small
    assert "weather_san_francisco" not in small
    pages = re.split("## Switch to a cheaper model|## Put both in one table", PAGE)
    table = (walk.folder / "swap/models.md").read_text()
    for page, comment in zip(pages, (chef, small, table), strict=True):
        rows = re.findall(r"^\|.*", page, re.MULTILINE)
        assert rows
        assert [row for row in rows if row not in comment] == []


def test_a_new_judge_grades_the_base_again_instead_of_comparing_across_judges(walk):
    (walk.folder / "harsh.yaml").write_text(
        "metrics: [response_quality]\n"
        "custom_metrics: [{name: response_quality, custom_function: 'evaluate = lambda _: 1'}]"
    )
    finished = walk.shell(
        "hillgate run --config harsh.yaml --dataset cases.json --protocol jsonl"
        " --command 'python agent.py' --baseline base/results.json --max-score-drop 0.1 --out harsh"
    )
    results = walk.results("harsh")
    assert (finished.returncode, results["verdict"]) == (0, "review")
    assert [case["base"]["scores"] for case in results["cases"]] == [{"response_quality": 1}] * 4
