import re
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
    said = project.hillgate("init").stdout
    assert "scripted stand-in" in said and "scripted stand-in" in Path("hillgate.yaml").read_text()
    next_command = said.splitlines()[-1]
    assert next_command == "Next: hillgate run --config hillgate.yaml --as-baseline --out base"
    assert project.hillgate(*next_command.split()[2:]).returncode == 0
    write("evals/agent.py", Path("evals/agent.py").read_text().replace("Lima", "Cusco"))
    assert project.hillgate("run", "--baseline", "base/results.json").returncode == 1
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
    write("agent.py", "print(input())")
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
    mine = [write(name, "mine") for name in (WORKFLOW, "evals/prompts.txt")]
    project.hillgate("init")
    mine.append(write("hillgate.yaml", "mine"))
    assert "Wrote" not in project.hillgate("init").stdout
    assert [Path(name).read_text() for name in mine] == ["mine"] * 3


def test_in_a_subfolder_the_workflow_goes_to_the_top(project):
    subprocess.run(["git", "init", "-q"], check=True)
    project.root = Path(write("apps/bot/uv.lock", "")).parent.resolve()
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


def test_a_node_project_gets_the_host_action_and_a_worker_that_fails_until_it_is_connected(project):
    write("package.json", {"name": "app"})
    write("package-lock.json", {})
    write("src/index.ts", "export const key = process.env.ANTHROPIC_API_KEY;")
    write("cases.csv", "prompt,expected\nHi,Hello\n")
    assert "Replace OWNER in .github/workflows/hillgate.yml" in project.hillgate("init").stdout
    assert (step()["uses"], step()["with"]["setup"]) == ("OWNER/hillgate/host@v1", "npm ci")
    assert read("hillgate.yaml")["command"] == "node evals/agent.mjs"
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    assert project.hillgate("run", "--retries", 0).returncode == 1
    worker = Path("evals/agent.mjs")
    worker.write_text(re.sub("throw .*", 'return "Hello";', worker.read_text()))
    assert "1 of 1 passed" in project.hillgate("run").stdout


def test_a_found_agent_gets_its_python_its_keys_and_no_scripted_cases(project):
    write("api/uv.lock", "")
    write("api/bot.py", "from agents import Agent\nopen('ran', 'w')\na = Agent()\nmain = Agent()")
    write("api/.env.example", "TAVILY_API_KEY=\nGITHUB_API_KEY=")
    write("api/.env", "PRIVATE_API_KEY=plum")
    write("api/env/pyvenv.cfg", "")
    write("api/env/lib/other.py", "from agents import Agent\nroot = Agent(OTHER_API_KEY)")
    said = project.hillgate("init").stdout
    assert "Took api/bot.py:main for your agent: it is an openai-agents agent." in said
    assert all(way in said for way in ("api/bot.py:a,", "prompts.txt", "add --from", "draft --to"))
    assert (
        read("hillgate.yaml").items()
        >= {
            "dataset": "evals/prompts.txt",
            "agent-function": "api/bot.py:main",
            "agent-python": "uv run --project ./api python",
            "control": "auto",
            "capture": True,
            "replay": True,
        }.items()
    )
    assert "stores the system prompt" in Path("hillgate.yaml").read_text()
    assert step()["with"]["setup"] == "uv sync --project ./api"
    names = ("OPENAI_API_KEY", "TAVILY_API_KEY")
    assert step()["env"] == {name: f"${{{{ secrets.{name} }}}}" for name in names}
    assert [path.name for path in (*Path("evals").iterdir(), *Path().rglob("ran"))] == [
        "prompts.txt"
    ]


@pytest.mark.parametrize(
    "files", [{"agent.py": "print('hi')"}, {"cases.csv": "prompt,expected\nHi,Hello\n"}]
)
def test_a_project_whose_agent_is_not_found_gets_no_scripted_one(project, files):
    for name, text in files.items():
        write(name, text)
    assert "Found no agent" in project.hillgate("init").stdout
    assert not read("hillgate.yaml").keys() & {"command", "agent-function"}
    assert project.hillgate("run").returncode != 0
