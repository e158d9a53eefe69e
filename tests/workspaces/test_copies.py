"""Each try's copy: who is handed it, what is in it, and that it goes. The agents are scripted."""

import os
import signal
import sys
import time

import pytest

import hillgate
from hillgate.evals.datasets import load_dataset
from hillgate.results.storable import fingerprint
from tests.support.model_server import ModelServer

DONE = {"type": "contains", "value": "Done"}
ONCE = {"type": "exact_match", "of": "file:notes/a.md", "value": "first more"}
APPEND = "open(folder + '/notes/a.md', 'a').write('more')"
AGENTS = {
    "text": f"import os\nfolder = os.environ['HILLGATE_WORKSPACE']\n{APPEND}\nprint('Done')",
    "jsonl": (
        "import json, sys\nfor line in sys.stdin:\n"
        f"    folder = json.loads(line)['workspace']\n    {APPEND}\n"
        "    print(json.dumps({'output': 'Done'}))"
    ),
    "function": f"def work(prompt, workspace):\n folder = workspace\n {APPEND}\n return ''",
}


def input_of(path="evals/cases.json"):
    return fingerprint(load_dataset(path).cases[0]).input


def fault():
    with pytest.raises(hillgate.HillgateError) as raised:
        load_dataset("evals/cases.json")
    return str(raised.value)


@pytest.mark.parametrize("kind", AGENTS)
def test_each_try_of_each_kind_of_agent_has_its_own_copy(shop, kind):
    (shop.root / "agent.py").write_text(AGENTS[kind])
    shop.write(ONCE)
    agent = {"command": [sys.executable, "-S", "agent.py"], "protocol": kind}
    run = shop.run(repeats=3, **{"agent_function": "agent:work"} if kind == "function" else agent)
    assert [trial.status for trial in run.cases[0].trials] == ["pass"] * 3
    assert (shop.source / "notes/a.md").read_text() == "first\n"
    assert list(shop.temp.iterdir()) == []


def test_a_retry_starts_afresh_and_the_failed_copy_is_gone(shop):
    folders = []

    def work(folder):
        assert not any(earlier.parent.exists() for earlier in folders)
        folders.append(folder)
        with (folder / "notes/a.md").open("a") as file:
            file.write("more")
        (folder / "notes").chmod(0o500)
        if len(folders) == 1:
            raise OSError(f"no luck in {folder}")

    shop.write(ONCE)
    [trial] = shop.run(work, retries=1).cases[0].trials
    assert trial.status == "pass"
    assert trial.trace.retried[0].endswith("no luck in /hillgate-workspace")


def test_the_control_gets_a_copy_too(shop):
    (shop.root / "base").mkdir()
    (shop.root / "base/agent.py").write_text(AGENTS["text"])
    (shop.root / "agent.py").write_text(AGENTS["text"].replace("'more'", "'less'"))
    shop.write(ONCE)
    [case] = shop.run(command="python -S agent.py", control="base").cases
    assert {trial.status for trial in case.control} == {"pass"}
    assert case.change == "regressed"


def test_a_time_out_leaves_nothing(shop):
    shop.write(DONE)
    [case] = shop.run(command="sleep 30", timeout_seconds=0.2).cases
    assert case.trials[0].trace.error_kind == "timeout"
    assert list(shop.temp.iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_a_signal_leaves_nothing(shop, project, number):
    shop.write(DONE)
    agent = "sh -c 'touch started; while :; do touch $HILLGATE_WORKSPACE/x; sleep 0.01; done'"
    with project.start("run", "--dataset", "evals/cases.json", "--command", agent) as process:
        wait_until((shop.root / "started").exists)
        assert list(shop.temp.glob("*/*/workspace/ledger.json"))
        process.send_signal(number)
    wait_until(lambda: not list(shop.temp.iterdir()))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_an_agent_that_cannot_be_handed_one_gets_an_error(shop):
    shop.write(DONE)
    with ModelServer(chat=["Done"]) as server:
        for api in ("openai", "adk", "http"):
            more = {"agent_body": '{"q": "{{prompt}}"}'} if api == "http" else {}
            run = shop.run(agent_url=server.url, agent_api=api, agent_name="x", **more)
            assert "cannot be handed this case's workspace" in run.cases[0].trials[0].trace.error
        assert server.requests == []
    run = hillgate.evaluate("evals/cases.json", lambda prompt: "Done", retries=0)
    assert "Give the function a parameter of that name" in run.cases[0].trials[0].trace.error


def test_links_lead_into_the_copy_and_never_to_the_source(shop):
    (shop.source / "absolute").symlink_to(shop.source / "notes/a.md")
    (shop.source / "roundabout").symlink_to("../shop/notes")
    (shop.source / ".git").write_text("gitdir: /somewhere/else")

    def work(folder):
        assert not (folder / ".git").exists()
        (folder / "absolute").write_text("first more")
        (folder / "roundabout/b.md").write_text("")

    assert shop.statuses(work, ONCE) == ["pass"]
    assert [(p.name, p.read_text()) for p in (shop.source / "notes").iterdir()] == [
        ("a.md", "first\n")
    ]
    (shop.source / "out").symlink_to(shop.root)
    assert "workspace: the link out leads out of the folder" in fault()


def test_a_failed_try_shows_which_files_changed(shop):
    for name in ("same", "gone", "left", "right", "run.sh"):
        (shop.source / name).write_text(name[0])

    def work(folder):
        (folder / "same").write_text("s")
        (folder / "gone").unlink()
        (folder / "left").replace(folder / "right")
        (folder / "run.sh").chmod(0o755)
        (folder / "notes/hunter2hunter2.md").write_text("")
        (folder / "__pycache__").mkdir()
        (folder / "__pycache__/a.pyc").write_text("")

    shop.write({"type": "command", "value": "touch mine"}, ONCE)
    shop.run(work, out="out", redact="hunter2hunter2")
    listed = "removed gone, removed left, changed right, changed run.sh, added notes/[REDACTED].md"
    for name in ("comment.md", "report.html", "junit.xml"):
        assert listed in (shop.root / "out" / name).read_text(), name
    assert not any("hunter2" in path.read_text() for path in (shop.root / "out").glob("*.json*"))

    run = shop.run(lambda folder: [(folder / f"{n}").touch() for n in range(60)])
    assert run.cases[0].trials[0].trace.replies[0].changed_files[50:] == ("and 10 more",)


def test_confidential_keeps_files_and_output_out(shop):
    failing = {"type": "command", "value": "sh -c 'cat marmalade; exit 1'"}
    shop.write(failing, {"type": "contains", "of": "file:marmalade", "value": "x"})
    shop.run(lambda f: (f / "marmalade").write_text("marmalade"), out="out", confidential=True)
    assert not any("marmalade" in path.read_text() for path in (shop.root / "out").iterdir())


def test_the_path_makes_no_two_answers_differ(shop):
    def work(folder):
        (folder / "where").write_text(str(folder))
        calls = [{"name": "ls", "args": {"path": f"{folder}/notes"}, "result": [str(folder)]}]
        return {"output": f"{folder}/where", "tool_calls": calls}

    shop.write(
        {"type": "tool_called", "value": "ls", "arguments": {"path": "/hillgate-workspace/notes"}},
        {"type": "exact_match", "of": "file:where", "value": "/hillgate-workspace"},
        {
            "type": "command",
            "value": ["python", "-Sc", "open(eval(input(), {'null': 0})['output'])"],
        },
    )
    assert shop.run(work, out="out").cases[0].status == "pass"
    assert not any(str(shop.temp) in path.read_text() for path in (shop.root / "out").iterdir())


def test_the_contents_are_part_of_the_case_and_the_folders_name_is_not(shop):
    shop.write(DONE)
    seen = [input_of()]
    for edit in (
        lambda: (shop.source / "notes/a.md").write_text("other\n"),
        lambda: (shop.source / "notes/a.md").rename(shop.source / "notes/b.md"),
        lambda: (shop.source / "ledger.json").chmod(0o755),
        lambda: (shop.source / ".env").touch(),
        lambda: (shop.source / "link").symlink_to("notes"),
    ):
        edit()
        seen.append(input_of())
    assert len(set(seen)) == 6
    for folder in ("__pycache__", ".git"):
        (shop.source / folder).mkdir()
        (shop.source / folder / "index").touch()
    os.utime(shop.source / "ledger.json", (1, 1))
    shop.source.rename(shop.root / "evals/moved")
    shop.write(DONE, workspace="moved")
    assert input_of(str(shop.root / "evals/cases.json")) == seen[-1]


def test_an_edited_workspace_asks_for_review(shop):
    shop.write(DONE)
    shop.run(str, out="base", as_baseline=True)
    (shop.source / "ledger.json").write_text("{}")
    run = shop.run(lambda _: "Done", baseline="base")
    assert (run.verdict, run.cases[0].base.edits) == ("review", ("input", "checks"))


def test_defaults_and_tables_give_one_and_its_files_are_no_datasets(shop):
    (shop.source / "cases.json").write_text('{"cases": [{"id": "theirs", "prompt": "x"}]}')
    (shop.source / "broken.json").write_text("{")
    (shop.root / "evals/other").mkdir()
    (shop.root / "evals/a.yaml").write_text(
        "defaults: {workspace: shop}\ncases:\n- {id: a, prompt: x}\n"
        "- {id: b, prompt: x, workspace: other}\n- {id: c, prompt: x, workspace: null}"
    )
    (shop.root / "evals/b.csv").write_text("id,prompt,Workspace\nd,x,other\ne,x,")
    (shop.root / "config.yaml").write_text("defaults: {workspace: shop}")
    run = hillgate.evaluate("evals", lambda prompt, workspace: "", config="config.yaml")
    folders = {c.id: c.case.workspace and c.case.workspace.path for c in run.cases}
    assert folders == {"a": "shop", "b": "other", "c": "shop", "d": "other", "e": "shop"}


@pytest.mark.parametrize(
    ("check", "workspace", "said"),
    [
        (DONE, "shp", "there is no folder evals/shp"),
        (DONE, "shop/ledger.json", "there is no folder"),
        (DONE, ".", "it holds the dataset"),
        (DONE, ["shop"], "Give a folder"),
        (ONCE, None, "the case has no workspace"),
        (ONCE | {"of": "file:../cases.json"}, "shop", "outside the workspace"),
        (ONCE | {"of": "file:/srv/a"}, "shop", "outside the workspace"),
        (ONCE | {"of": "notes/a.md"}, "shop", "answer, file:PATH or tool:NAME"),
        (ONCE | {"of": "tool: "}, "shop", "answer, file:PATH or tool:NAME"),
        ({"type": "tool_called", "value": "a", "of": "tool:a"}, "shop", "assertions[0].of"),
        ({"type": "command", "value": "true && false"}, "shop", "no shell reads its '&&'"),
        ({"type": "command", "value": "echo 'a"}, "shop", "quotes are closed"),
    ],
)
def test_a_mistake_is_found_before_any_call(shop, check, workspace, said):
    shop.write(check, workspace=workspace)
    assert said in fault()
