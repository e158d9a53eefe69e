"""The control through `entrypoint`. The agent is scripted, and DRIFTED stands for the provider."""

import json
import shutil
import sys
import textwrap
import venv

import pytest

from tests.support.fake_github_repo import AGENT, CITIES, breaking, dataset
from tests.support.fake_github_step import ENTRYPOINT, ON_HOST

IMAGE = [*ENTRYPOINT, "--container"]
MORE = (*CITIES, "bern", "kyiv", "riga")
DRIFT = {"DRIFTED": json.dumps({"oslo": "Try my risotto"})}
README = {"README.md": "Now with docs."}


@pytest.fixture
def repo(repo):
    repo.inputs |= {"control": "auto", "concurrency": 4, "trust-control": "true"}
    repo.commit({"cases.json": dataset(MORE)})
    return repo


def changes(step):
    found = {case["id"]: case["change"] for case in step.results["cases"]}
    return {id: change for id, change in found.items() if change in ("regressed", "drifted")}


def flaws(step):
    return step.results["control"].get("flaws", [])


def test_drift_is_green_and_a_break_during_it_is_red(repo, github, base):
    drifting = repo.step(repo.pull_request(README), env=DRIFT).run(IMAGE)
    assert (drifting.status, changes(drifting), flaws(drifting)) == (0, {"oslo": "drifted"}, [])
    assert (drifting.outputs["drifted"], drifting.outputs["regressions"]) == ("1", "0")
    assert "fails on main too, today" in github.bodies()[0].replace("`", "")
    assert not repo.git("status", "--porcelain", cwd=drifting.workspace)

    broken = repo.step(repo.pull_request(breaking("rome")), env=DRIFT).run(IMAGE)
    assert (broken.status, changes(broken)) == (1, {"oslo": "drifted", "rome": "regressed"})

    queued = repo.step(repo.merge_group(README), env=DRIFT).run(IMAGE)
    assert (queued.status, changes(queued)) == (0, {"oslo": "drifted"})
    on_main = repo.step(repo.push(README), env=DRIFT).run(IMAGE)
    assert (on_main.status, on_main.results.get("control")) == (1, None)


def test_without_a_suspect_nothing_is_fetched_or_set_up(repo, base, tmp_path):
    step = repo.run(repo.pull_request(README), control_setup=f"touch {tmp_path}/ran")
    assert (step.status, step.results["cost"]["agent_calls"]) == (0, len(MORE))
    assert not step.results["control"].get("used")
    assert not (tmp_path / "ran").exists()


def test_it_needs_no_baseline(repo):
    repo.commit(breaking("lima"))
    assert repo.step(repo.pull_request(README)).run(IMAGE).status == 0
    broken = repo.step(repo.pull_request(breaking("lima", "rome"))).run(IMAGE)
    assert (broken.status, changes(broken)) == (1, {"rome": "regressed"})


def test_with_no_baseline_an_edit_of_the_cases_still_asks_for_review(repo):
    repo.commit({"evals/a.json": dataset(MORE)})
    changes = [{"evals/b.json": dataset(["nuuk"])}, {"evals/a.json": dataset(CITIES)}]
    pulls = [repo.pull_request(change, n) for n, change in enumerate(changes, 1)]
    assert [repo.run(p, dataset="evals").outputs["verdict"] for p in pulls] == ["pass", "review"]


def test_in_a_stack_the_control_is_the_layer_below(repo, github, base):
    upper = repo.stacked_on(repo.pull_request(breaking("rome")), README)
    assert changes(repo.step(upper).run(IMAGE)) == {"rome": "drifted"}
    assert "fails on `change-1` too" in github.bodies(2)[0]


def test_shards_clear_and_convict_for_the_merge(repo, base):
    pull = repo.pull_request(breaking("rome"))
    for shard in ("1/2", "2/2"):
        assert repo.step(pull, env=DRIFT, shard=shard).run(IMAGE).status == 0
    merged = repo.step(pull, mode="merge").run(IMAGE)
    assert (merged.status, changes(merged)) == (1, {"oslo": "drifted", "rome": "regressed"})


def test_the_base_runs_with_its_own_config_and_paths(repo):
    del repo.inputs["command"]
    repo.inputs["config"] = "hillgate.yaml"
    command = {"command": f"{sys.executable} agent.py"}
    from_variable = AGENT.replace(
        '"answers.json"', 'os.environ["GITHUB_WORKSPACE"] + "/answers.json"'
    )
    repo.run(repo.push({"hillgate.yaml": command, "agent.py": from_variable}))
    renamed = {"hillgate.yaml": {"command": f"{sys.executable} bot.py"}, "bot.py": from_variable}
    step = repo.step(repo.pull_request(renamed | breaking("rome")), env=DRIFT).run(IMAGE)
    assert changes(step) == {"oslo": "drifted", "rome": "regressed"}


def test_a_checkout_in_a_subfolder_is_matched_with_the_bases_tree(repo):
    files = {name: repo.git("show", f"main:{name}") for name in ("agent.py", "cases.json")}
    repo.commit({f"app/{name}": text for name, text in files.items()} | {"app/answers.json": {}})
    repo.commit({"agent.py": None})
    step = repo.step(repo.pull_request(README), env=DRIFT, working_directory="code/app")
    checkout = step.workspace.rename(step.temp / "code")
    step.workspace.mkdir()
    checkout.rename(step.workspace / "code")
    assert (step.run(IMAGE).status, flaws(step)) == (0, [])


class TestABreakIsNotClearedBy:
    @pytest.mark.parametrize(
        ("installed", "found"),
        [(None, ["shared dependencies"]), ("{checkout}", ["shared dependencies"]), ("$PWD", [])],
    )
    def test_an_editable_install(self, repo, tmp_path, installed, found):
        agent = self.reading("import sky", "sky.rome")
        repo.run(repo.push({"sky.py": "rome = 'sunny'", "agent.py": agent}))
        job = tmp_path / "job-venv"
        venv.create(job, symlinks=True)
        # With -I, only site-packages can lead to sky.py.
        pull = repo.pull_request({"sky.py": "rome = 'cloudy'"})
        step = repo.step(pull, command=f"{job}/bin/python -I agent.py")
        (next(job.glob("lib/*/site-packages")) / "sky.pth").write_text(str(step.workspace))
        (tmp_path / "checkout").write_text(str(step.workspace))
        if installed:
            target = installed.format(checkout=f"$(cat {tmp_path}/checkout)")
            site = "$(echo $VIRTUAL_ENV/lib/*/site-packages)"
            step.variables["INPUT_CONTROL-SETUP"] = f"echo {target} > {site}/sky.pth"
        step.run(ON_HOST)
        assert (step.status, changes(step), flaws(step)) == (1, {"rome": "regressed"}, found)

    def test_a_workflow_edit(self, repo, github, base):
        pull = repo.pull_request({".github/workflows/evals.yml": "env: {MODEL: cheaper}"})
        step = repo.step(pull, env=DRIFT).run(IMAGE)
        assert (step.status, changes(step), flaws(step)) == (
            1,
            {"oslo": "regressed"},
            ["workflow edited"],
        )
        assert ".github" in github.bodies()[0]

    def test_a_shared_server(self, repo, tmp_path):
        sky = tmp_path / "sky"
        # The control's own copy of this server cannot start, because the address is taken.
        server = f"""
            import socket
            server = socket.create_server({str(sky)!r}, family=socket.AF_UNIX)
            while True:
                with server.accept()[0] as client:
                    client.sendall(open("sky.txt", "rb").read())
        """
        repo.commit({"server.py": textwrap.dedent(server)})
        repo.inputs["setup"] = f"python server.py &\nuntil [ -S {sky} ]; do sleep 0.02; done"
        ask = f"((s := socket.socket(socket.AF_UNIX)).connect({str(sky)!r}) or s.recv(99).decode())"
        agent = self.reading("import socket", ask)
        repo.step(repo.push({"sky.txt": "sunny", "agent.py": agent})).run(ON_HOST)
        sky.unlink()
        step = repo.step(repo.pull_request({"sky.txt": "cloudy"})).run(ON_HOST)
        assert (step.status, changes(step), flaws(step)) == (
            1,
            {"rome": "regressed"},
            ["shared server"],
        )

    def test_a_control_that_answers_everything_wrongly(self, repo):
        needs_index = AGENT.replace(
            '"sunny in "', '("sunny in " if os.path.exists("index") else "?")'
        )
        steps = [
            repo.step(repo.push({"agent.py": needs_index})),
            repo.step(repo.pull_request(breaking("rome"))),
        ]
        for step in steps:
            (step.workspace / "index").touch()
            step.run(IMAGE)
        assert (step.status, changes(step), flaws(step)) == (
            1,
            {"rome": "regressed"},
            ["does not work"],
        )

    def test_a_control_that_cannot_start(self, repo, github, base):
        step = repo.run(
            repo.pull_request(breaking("rome")), control_setup="echo no such $((6 * 7)); exit 3"
        )
        assert (step.status, changes(step), flaws(step)) == (
            1,
            {"rome": "regressed"},
            ["cannot start"],
        )
        assert "no such 42" in step.log
        assert "no such 42" not in github.bodies()[0]

    def test_a_folder_that_is_a_second_checkout_of_the_pull_request(self, repo, base):
        step = repo.step(repo.pull_request(breaking("rome")), control="base")
        shutil.copytree(step.workspace, step.temp / "base")
        (step.temp / "base").rename(step.workspace / "base")
        assert (step.run(IMAGE).status, flaws(step)) == (1, ["not the base"])

    def test_a_setup_that_would_restart_the_shared_server(self, repo, base, tmp_path):
        setup = f"pwd >> {tmp_path}/started; sleep 600 &"
        step = repo.step(repo.pull_request(breaking("rome")), setup=setup).run(ON_HOST)
        assert (step.status, flaws(step)) == (1, ["shared server"])
        assert (tmp_path / "started").read_text().split() == [str(step.workspace)]

    def test_a_config_that_names_its_own_code(self, repo, base):
        del repo.inputs["control"]
        pull = repo.pull_request({"hillgate.yaml": {"control": "change-1"}} | breaking("rome"))
        step = repo.step(pull, config="hillgate.yaml").run(IMAGE)
        assert (step.status, changes(step), flaws(step)) == (
            1,
            {"rome": "regressed"},
            ["not the base"],
        )

    @staticmethod
    def reading(imports, rome):
        return textwrap.dedent(f"""
            import json, sys
            {imports}
            for line in sys.stdin:
                is_rome = json.loads(line)["id"] == "rome"
                print(json.dumps({{"output": {rome} if is_rome else "sunny"}}), flush=True)
        """)
