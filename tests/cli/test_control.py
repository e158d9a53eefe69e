"""The control on a laptop, with real git and scripted agents."""

import subprocess

import pytest

from tests.support.model_server import ModelServer

AGENT = """
import os
asked, broken = input(), open("broken.txt").read().split() + os.environ.get("DRIFTED", "").split()
print("cloudy" if asked in broken else "sunny")
"""
CASES = [
    {"id": id, "prompt": id, "assertions": [{"type": "contains", "value": "sunny"}]}
    for id in ("lima", "oslo", "rome", "bern")
]


def git(project, *words):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    done = subprocess.run(["git", *who, *words], cwd=project.root, capture_output=True, check=True)
    return done.stdout


@pytest.fixture
def run(project):
    flags = "--dataset", project.dataset(*CASES), "--command", project.agent(AGENT)
    project.write("broken.txt", "")
    git(project, "init", "--initial-branch=main")
    git(project, "add", "--all")
    git(project, "commit", "--message", "Start")
    return lambda *more, **env: project.hillgate("run", *flags, *more, env=env)


def changed(project):
    changes = {id: case["change"] for id, case in project.cases().items()}
    return {id: change for id, change in changes.items() if change in ("regressed", "drifted")}


def test_a_ref_convicts_with_no_baseline_and_leaves_the_checkout_alone(project, run):
    project.write("broken.txt", "rome")
    before = git(project, "status", "--porcelain"), git(project, "worktree", "list")
    assert run("--control", "main").returncode == 1
    assert changed(project) == {"rome": "regressed"}
    assert (git(project, "status", "--porcelain"), git(project, "worktree", "list")) == before


def test_the_baselines_commit_clears_drift_only_with_its_own_setup_and_if_vouched_for(project, run):
    run("--as-baseline", "--out", "base")
    against = "--baseline", "base", "--control", "auto", "--trust-control"
    shared = run(*against, DRIFTED="oslo")
    assert (shared.returncode, changed(project)) == (1, {"oslo": "regressed"})
    assert "control-setup" in shared.stdout
    isolated = run(*against, "--control-setup", "touch installed", DRIFTED="oslo")
    assert (isolated.returncode, changed(project)) == (0, {"oslo": "drifted"})
    assert not (project.root / "installed").exists()


def test_a_function_is_imported_from_the_bases_tree_by_the_controls_own_python(project):
    source = "import sys\nanswer = lambda asked: 'sunny' if {} else 'cloudy'"
    project.write("before/bot.py", source.format("'hillgate-' in sys.prefix"))
    project.write("bot.py", source.format("asked != 'rome'"))
    flags = (
        "--dataset",
        project.dataset(*CASES),
        "--agent-function",
        f"{project.root}/bot.py:answer",
    )
    done = project.hillgate("run", *flags, "--control", "before", "--control-setup", "true")
    assert (done.returncode, changed(project)) == (1, {"rome": "regressed"})


def test_a_folder_serves_as_the_base(project, run):
    project.agent(AGENT, "before/agent.py")
    project.write("before/broken.txt", "")
    project.write("broken.txt", "rome")
    assert (run("--control", "before").returncode, changed(project)) == (1, {"rome": "regressed"})


@pytest.mark.parametrize(("named", "cure"), [("mian", "neither a git ref"), (".", "under test")])
def test_a_control_that_names_no_base_is_refused(run, named, cure):
    done = run("--control", named)
    assert done.returncode == 2
    assert cure in done.stderr


def test_with_capture_a_control_whose_model_calls_are_not_seen_clears_nothing(project, run):
    run("--as-baseline", "--out", "base")
    flags = "--baseline", "base", "--control", "auto", "--control-setup", "true", "--capture"
    with ModelServer() as model:
        done = run(*flags, DRIFTED="oslo", OPENAI_BASE_URL=model.url)
    assert (done.returncode, changed(project)) == (1, {"oslo": "regressed"})
    assert project.cases()["oslo"]["unproved"] == "calls not seen"
    assert "trust-control" in done.stdout


def test_an_agent_behind_http_needs_a_server_of_its_own_to_clear(project):
    cloudy = set()
    with (
        ModelServer(lambda asked: "cloudy" if asked.text in cloudy | broken else "sunny") as here,
        ModelServer(lambda asked: "cloudy" if asked.text in cloudy else "sunny") as base,
    ):
        broken = set()
        flags = "run", "--dataset", project.dataset(*CASES), "--agent-url", here.url
        project.hillgate(*flags, "--as-baseline", "--out", "base")
        cloudy.add("oslo")
        broken.add("rome")
        flags = *flags, "--baseline", "base", "--control", "auto", "--control-agent-url"
        project.hillgate(*flags, base.url)
        assert changed(project) == {"oslo": "drifted", "rome": "regressed"}
        project.hillgate(*flags, here.url.replace("127.0.0.1", "localhost") + "/")
        assert changed(project) == {"oslo": "regressed", "rome": "regressed"}
        assert project.results()["control"]["flaws"] == ["shared server"]


def test_a_change_cannot_vouch_for_a_server_in_its_own_config(project, run):
    broken = set()

    def weather(asked):
        return "cloudy" if asked.text in broken else "sunny"

    with ModelServer(weather) as here, ModelServer(weather) as twin:
        config = {"dataset": project.dataset(*CASES), "agent-url": here.url}
        project.write("hillgate.yaml", config)
        git(project, "add", "--all")
        git(project, "commit", "--message", "Serve")
        project.hillgate("run", "--as-baseline", "--out", "base")
        broken.add("rome")
        project.write("hillgate.yaml", config | {"control-agent-url": twin.url})
        project.hillgate("run", "--baseline", "base", "--control", "main")
    assert changed(project) == {"rome": "regressed"}


def flaws(project):
    return project.results()["control"].get("flaws", [])


def test_a_flag_that_differs_from_the_baselines_reaches_both_sides(project, run):
    agent = project.agent("import sys; print('cloudy' if input() in sys.argv else 'sunny')")
    git(project, "commit", "--all", "--message", "Take the model as an argument")
    run("--as-baseline", "--out", "base")
    isolated = "--baseline", "base", "--control", "main", "--control-setup", "true"
    assert run(*isolated, "--command", f"{agent} rome").returncode == 1
    assert flaws(project) == ["flags edited"]


def test_a_ref_that_is_the_change_itself_clears_nothing(project, run):
    run("--as-baseline", "--out", "base")
    git(project, "switch", "--create", "change")
    project.write("broken.txt", "rome")
    project.write(".gitlab-ci.yml", "variables: {MODEL: cheaper}")
    git(project, "commit", "--all", "--message", "Break")
    done = run("--baseline", "base", "--control", "change", "--control-setup", "true")
    assert (done.returncode, flaws(project)) == (1, ["not the base", "workflow edited"])


def test_a_fresh_clone_has_the_base_branch_only_as_origins(project, run):
    git(project, "update-ref", "refs/remotes/origin/trunk", "main")
    project.write("broken.txt", "rome")
    assert (run("--control", "trunk").returncode, changed(project)) == (1, {"rome": "regressed"})


def test_another_path_in_the_bases_config_is_no_server_of_its_own(project, run):
    with ModelServer(lambda asked: "cloudy" if asked.text == "rome" else "sunny") as server:
        project.write("hillgate.yaml", {"dataset": "cases.json", "agent-url": f"{server.url}/old"})
        git(project, "add", "--all")
        git(project, "commit", "--message", "Serve")
        project.write("hillgate.yaml", {"dataset": "cases.json", "agent-url": server.url})
        assert project.hillgate("run", "--control", "main").returncode == 1
    assert "shared server" in flaws(project)


def test_a_change_that_turns_replay_on_has_the_controls_calls_watched_too(project, run):
    project.write("hillgate.yaml", {"command": project.agent(AGENT)})
    git(project, "add", "--all")
    git(project, "commit", "--message", "Configure")
    project.write("hillgate.yaml", {"command": project.agent(AGENT), "replay": True})
    flags = "--config", "hillgate.yaml", "--dataset", "cases.json", "--control", "main"
    with ModelServer() as model:
        project.hillgate("run", *flags, env={"DRIFTED": "oslo", "OPENAI_BASE_URL": model.url})
    assert "capture" in project.cases()["oslo"]["control"][0]["trace"]


def test_a_control_setup_that_overwrites_the_changes_files_is_no_pass(project, tmp_path_factory):
    index = tmp_path_factory.mktemp("shared") / "index"
    agent = project.agent(AGENT.replace("broken.txt", str(index)))
    project.write("before/agent.py", (project.root / "agent.py").read_text())
    index.write_text("rome")
    flags = "--dataset", project.dataset(*CASES), "--command", agent, "--control", "before"
    done = project.hillgate("run", *flags, "--control-setup", f": > {index}")
    assert project.results()["verdict"] == "fail"
    assert "failed until control-setup ran" in done.stdout


def test_a_change_cannot_vouch_for_the_control_in_its_own_config(project, run):
    flags = "--config", "hillgate.yaml", "--control", "main", "--control-setup", "true"
    for committed, status in (({"retries": 0}, 1), ({"trust-control": True}, 0)):
        project.write("hillgate.yaml", committed)
        git(project, "add", "hillgate.yaml")
        git(project, "commit", "--message", "Configure")
        project.write("hillgate.yaml", {"trust-control": True})
        assert run(*flags, DRIFTED="oslo").returncode == status


def test_each_side_is_graded_with_the_files_of_its_own_tree(project):
    source = "import pathlib\nstocked = lambda case, reply: reply['output'] in {}.read_text()"
    beside = "pathlib.Path(__file__).with_name('stock.txt')"
    project.write("here.py", source.format("pathlib.Path('stock.txt')"))
    project.write("beside.py", source.format(beside))
    cases = [
        {
            "id": id,
            "prompt": "Gift?",
            "assertions": [{"type": "python", "value": f"{id}.py:stocked"}],
        }
        for id in ("here", "beside")
    ]
    project.write("before/stock.txt", "kettle")
    project.write("stock.txt", "mug")
    flags = "--dataset", project.dataset(*cases), "--command", "printf kettle", "--trust-control"
    project.hillgate("run", *flags, "--control", "before", "--control-setup", "true")
    assert changed(project) == {"here": "regressed", "beside": "regressed"}
