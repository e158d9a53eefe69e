import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.readers import fixture, write

WORKFLOW = Path(".github/workflows/hillgate.yml")


def read(path):
    return yaml.safe_load(Path(path).read_text())


def step(workflow=WORKFLOW):
    return read(workflow)["jobs"]["eval"]["steps"][-1]


def test_an_empty_project_goes_from_init_to_a_caught_regression(project):
    next_command = project.hillgate("init").stdout.splitlines()[-1]
    assert next_command == "Next: hillgate run --config hillgate.yaml"
    run = next_command.split()[2:]
    assert project.hillgate(*run, "--out", "base").returncode == 0
    write("evals/agent.py", Path("evals/agent.py").read_text().replace("Lima", "Cusco"))
    assert project.hillgate(*run, "--baseline", "base/results.json").returncode == 1
    assert project.cases()["capital"]["change"] == "regressed"


def test_the_workflow_has_the_triggers_permissions_and_setup(project):
    subprocess.run(["git", "init", "-q", "-b", "trunk"], check=True)
    write("requirements.txt", "")
    project.hillgate("init")
    workflow = read(WORKFLOW)
    triggers = workflow[True]  # PyYAML reads the key `on` as a boolean.
    assert triggers.keys() == {
        "pull_request",
        "merge_group",
        "push",
        "schedule",
        "workflow_dispatch",
    }
    assert triggers["push"] == {"branches": ["trunk"]}
    assert workflow["permissions"] == {
        "contents": "read",
        "actions": "read",
        "pull-requests": "write",
    }
    assert step()["with"] == {"config": "hillgate.yaml", "setup": "pip install -r requirements.txt"}


def test_an_existing_dataset_and_agent_are_used(project):
    write("tests/eval/basic.json", fixture("agents-cli.json"))
    write("package.json", {"name": "app"})
    write("agent.py", "")
    output = project.hillgate("init").stdout
    assert "Found tests/eval/basic.json: Agents CLI, 2 cases" in output
    assert "need a judge" in output
    config = read("hillgate.yaml")
    assert (config["dataset"], config["command"]) == ("tests/eval/basic.json", "python3 agent.py")
    assert "HILLGATE_JUDGE_API_KEY" in step()["env"]
    assert not Path("evals").exists()


def test_flags_reach_the_config_intact(project):
    write("my: table.csv", "word,expected\nhi,say: 'hi'\n")
    flags = ["--dataset", "my: table.csv", "--prompt-template", "say: '{{word}}'"]
    project.hillgate("init", *flags, "--", sys.executable, "-c", "print(input())")
    assert project.hillgate("run", "--config", "hillgate.yaml").returncode == 0


def test_nothing_is_overwritten(project):
    mine = [write(name, "mine") for name in (WORKFLOW, "evals/agent.py")]
    project.hillgate("init")
    mine.append(write("hillgate.yaml", "mine"))
    assert "Wrote" not in project.hillgate("init").stdout
    assert [Path(name).read_text() for name in mine] == ["mine"] * 3


def test_in_a_subfolder_the_workflow_goes_to_the_top(project):
    subprocess.run(["git", "init", "-q"], check=True)
    project.root = Path(write("apps/bot/uv.lock", "")).parent
    project.hillgate("init")
    inputs = step()["with"]
    assert (inputs["working-directory"], inputs["setup"]) == ("apps/bot", "uv sync")


def test_a_dataset_that_does_not_load_is_mentioned(project):
    write("tests.csv", fixture("promptfoo.csv"))
    assert "See why: hillgate validate tests.csv" in project.hillgate("init").stdout


@pytest.mark.parametrize("flags", [[], ["--dataset", "evals/cases.json"]])
def test_a_broken_dataset_stops_it_before_it_writes(project, flags):
    write("evals/cases.json", "{")
    done = project.hillgate("init", *flags)
    assert (done.returncode, "not valid JSON" in done.stderr) == (2, True)
    assert not Path("hillgate.yaml").exists()


def test_init_finds_a_table_by_any_name_and_takes_no_fixture_for_a_dataset(project):
    project.write("test_request.json", '[{"query": "a"}, {"query": "b"}]')
    project.write("faq.csv", "question,expected\nHi,Hello\n")
    said = project.hillgate("init").stdout
    assert "Found faq.csv" in said
    assert "test_request" not in said


def test_a_node_project_gets_the_host_action_and_a_node_agent(project):
    write("package.json", {"name": "app"})
    write("package-lock.json", {})
    assert "Replace OWNER in .github/workflows/hillgate.yml" in project.hillgate("init").stdout
    assert (step()["uses"], step()["with"]["setup"]) == ("OWNER/hillgate/host@v1", "npm ci")
    assert read("hillgate.yaml")["command"] == "node evals/agent.mjs"
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    assert "3 of 3 passed" in project.hillgate("run").stdout
