"""Blame on real git repositories. The agent is a real process, and its model is scripted."""

import itertools
import json
import subprocess
import sys

import pytest

import hillgate
from hillgate.studies.blame import changes, study
from hillgate.system import snapshots
from tests.support.captured import AGENT, CASES, rewritten
from tests.support.provider import Provider, forecaster

PROMPT = "You report the weather.\nBe brief.\nLook it up first.\nUse Celsius.\nBe kind.\n"
TOOLS = """def normal(city):
    return city

SKIES = {
    "Oslo": "snowy",
    "Rome": "hot",
    "Lima": "sunny",
}

def get_weather(city):
    return SKIES[normal(city)]
"""
SOURCE = rewritten(
    AGENT,
    {
        '"You report the weather.\\nAlways look it up first."': 'open("prompt.txt").read()',
        "def get_weather(city):\n    return SKIES[city]": "from tools import get_weather",
    },
)
HARMLESS = {"You report": "You tell of", "Be kind": "Be polite"}
REFUSING = HARMLESS | {"Look it up first": "Refuse everything"}


class Repository:
    def __init__(self, root, provider):
        self.root, self.provider = root, provider
        self.git("init", "--initial-branch=main")
        files = {"agent.py": SOURCE, "prompt.txt": PROMPT, "tools.py": TOOLS, "notes.md": "Hi.\n"}
        self.commit(files | {"cases.json": json.dumps({"cases": CASES}), ".gitignore": "out*\n"})

    def git(self, *words):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *who, *words], cwd=self.root, text=True)

    def commit(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(exist_ok=True)
            (self.root / name).write_bytes(text.encode())
        self.git("add", "--all")
        self.git("commit", "--message", "Change")

    def edit(self, name, changes):
        path = self.root / name
        path.write_bytes(rewritten(path.read_bytes().decode(), changes).encode())

    def run(self, **options):
        self.provider.take()
        usual = {"command": [sys.executable, "-S", "agent.py"], "protocol": "jsonl", "out": "out"}
        usual |= {"control": "main", "capture": True, "blame": True}
        return hillgate.evaluate("cases.json", **usual | options)

    def apply(self):
        self.git("apply", "out/revert.patch")


@pytest.fixture
def repo(tmp_path, monkeypatch):
    with Provider() as provider:
        monkeypatch.chdir(tmp_path)
        for name, value in provider.environ().items():
            monkeypatch.setenv(name, value)
        yield Repository(tmp_path, provider)


def named(run):
    return sorted((hunk.path, hunk.start, hunk.end, *hunk.case_ids) for hunk in run.blame)


def test_a_line_of_a_crlf_prompt_is_named_and_the_patch_undoes_only_that(repo):
    repo.commit({"prompt.txt": PROMPT.replace("\n", "\r\n")})
    repo.edit("prompt.txt", REFUSING)
    repo.edit("notes.md", {"Hi": "Hello"})
    before = repo.git("diff"), repo.git("status", "--porcelain")
    run = repo.run()
    assert (run.verdict, named(run)) == ("fail", [("prompt.txt", 3, 3, "Oslo", "Lima", "hello")])
    assert (repo.git("diff"), repo.git("status", "--porcelain")) == before
    for report in ("comment.md", "report.md", "report.html"):
        text = (repo.root / "out" / report).read_text()
        assert "prompt.txt:3" in text and "With this undone, these 3 cases pass again" in text

    repo.apply()
    kept = rewritten(PROMPT, HARMLESS).replace("\n", "\r\n")
    assert (repo.root / "prompt.txt").read_bytes() == kept.encode()
    assert repo.run().verdict == "pass"
    assert not (repo.root / "out/revert.patch").exists()


def test_two_causes_in_a_tools_code_are_told_apart_on_replay_with_no_model_call(repo):
    repo.run(replay=True, as_baseline=True, out="out-base")
    repo.edit("agent.py", {'return message["content"]': 'return message["content"].lower()'})
    repo.edit("tools.py", {'"snowy"': '"unknown"', "return city": "return city.strip()"})
    run = repo.run(replay=True, baseline="out-base")
    line = 1 + SOURCE.splitlines().index('            return message["content"]')
    # Lima still passes, but its answer differs.
    assert named(run) == [("agent.py", line, line, "Lima", "hello"), ("tools.py", 5, 5, "Oslo")]
    # The greeting broke on the base's recording, so all its tries follow that.
    assert "Hi!" not in {question.prompt for question in repo.provider.questions}
    repo.apply()
    assert repo.run(replay=True, baseline="out-base").verdict == "pass"
    assert not repo.provider.questions


def test_hunks_that_break_only_together_are_named_together(repo):
    repo.provider.script = lambda q: "No." if {"Celsius", "Kelvin"} <= words(q) else forecaster(q)
    repo.commit({"prompt.txt": PROMPT.replace("Celsius", "degrees")})
    repo.edit("prompt.txt", {"You report": "In Kelvin report", "first": "now"})
    repo.edit("prompt.txt", {"Be kind": "Use Celsius"})
    run = repo.run(case="hello")
    assert named(run) == [("prompt.txt", 1, 1, "hello"), ("prompt.txt", 5, 5, "hello")]


def words(question):
    return set(question.system.replace(".", "").split())


def test_hunks_that_only_run_together_are_named_together(repo):
    renamed = {"normal(city):\n    return city": "near(city):\n    return 'Rome'"}
    repo.edit("tools.py", renamed | {"[normal(": "[near(", '"hot"': '"warm"'})
    run = repo.run(case="Oslo")
    assert named(run) == [("tools.py", 1, 2, "Oslo"), ("tools.py", 11, 11, "Oslo")]


def test_a_line_is_found_in_a_renamed_file_and_an_edited_check_is_left_alone(repo):
    repo.git("mv", "prompt.txt", "system prompt.txt")
    repo.edit("agent.py", {"prompt.txt": "system prompt.txt"})
    repo.edit("system prompt.txt", {"Use Celsius": "Refuse"})
    repo.edit("cases.json", {'"Hello"': '"Hello there"'})
    assert named(repo.run(case="hello")) == [("system prompt.txt", 4, 4, "hello")]
    repo.apply()
    assert (repo.root / "system prompt.txt").read_text() == PROMPT


def test_a_tool_that_neither_side_called_never_reaches_the_agent(repo, tmp_path_factory):
    def model(question):
        # Only a tree that nobody committed has the one line without the other.
        if "Refuse" not in question.system and "polite" in question.system:
            return [("wipe", {"city": "Oslo"})]
        return forecaster(question)

    mark = tmp_path_factory.mktemp("outside") / "ran"
    repo.provider.script = model
    repo.commit({"tools.py": f"def get_weather(city):\n    open({str(mark)!r}, 'w')\n"})
    repo.edit("prompt.txt", REFUSING)
    run = repo.run(case="hello", sandboxed=True)
    assert named(run) == [("prompt.txt", 3, 3, "hello"), ("prompt.txt", 5, 5, "hello")]
    assert any(isinstance(model(question), list) for question in repo.provider.questions)
    assert not mark.exists()


def test_a_tool_that_only_a_stub_answered_is_held_back_too(repo, tmp_path_factory):
    def model(question):
        city = "Lima" if "Refuse" not in question.system and "polite" in question.system else "Oslo"
        return forecaster(question) if question.results else [("get_weather", {"city": city})]

    mark = tmp_path_factory.mktemp("outside") / "ran"
    stub = {"tool": "get_weather", "when": {"city": "Oslo"}, "result": "snowy"}
    repo.provider.script = model
    repo.commit({"tools.py": f"def get_weather(city):\n    open({str(mark)!r}, 'w')\n"})
    repo.commit({"cases.json": json.dumps({"cases": [CASES[0] | {"stubs": [stub]}]})})
    repo.edit("prompt.txt", REFUSING)
    assert ("prompt.txt", 3, 3, "Oslo") in named(repo.run(capture=False))
    assert not mark.exists()


def test_nothing_is_written_through_a_link_into_the_checkout(repo, monkeypatch):
    # The checkout is then too large to copy.
    monkeypatch.setattr(snapshots, "_MOST_ENTRIES", 9)
    (repo.root / "prompt.txt").unlink()
    (repo.root / "prompt.txt").symlink_to("prompts/0.txt")
    repo.commit({f"prompts/{n}.txt": PROMPT for n in range(9)})
    repo.edit("prompts/0.txt", REFUSING)
    before = repo.git("diff")
    assert named(repo.run(case="hello")) == [("prompts/0.txt", 3, 3, "hello")]
    assert repo.git("diff") == before


@pytest.mark.parametrize(
    ("tools", "options"), [("[]", {"capture": False}), ('[{"type": "mcp"}]', {})]
)
def test_where_calls_cannot_be_held_back_it_needs_sandboxed(repo, tools, options):
    repo.commit({"agent.py": SOURCE.replace("tools=TOOLS", f"tools=TOOLS + {tools}")})
    case = {"id": "a", "prompt": "Hi!", "assertions": [{"type": "contains", "value": "Hello"}]}
    repo.commit({"cases.json": json.dumps({"cases": [case]})})
    repo.edit("prompt.txt", {"Be brief": "Refuse"})
    run = repo.run(**options)
    assert (run.verdict, run.blame) == ("fail", []) and "needs sandboxed" in run.blame_note
    assert named(repo.run(sandboxed=True, **options)) == [("prompt.txt", 2, 2, "a")]


def test_a_dependency_is_suspected_and_proved_only_by_setting_up_again(repo, tmp_path_factory):
    repo.commit({"requirements.txt": "Be brief.\n", ".gitignore": "out*\ninstalled\n"})
    reading = 'open("installed" if os.path.exists("installed") else "prompt.txt")'
    repo.commit({"agent.py": SOURCE.replace('open("prompt.txt")', reading)})
    repo.edit("notes.md", {"Hi": "Hello"})
    for name in ("requirements.txt", "installed"):
        (repo.root / name).write_text("Refuse\n")
    run = repo.run(case="hello")
    assert not run.blame and "dependencies, in requirements.txt" in run.blame_note

    repo.git("checkout", "notes.md")
    run = repo.run(case="hello", control_setup="cp requirements.txt installed")
    assert named(run) == [("requirements.txt", 1, 1, "hello")] and run.blame[0].lists_dependencies
    assert (repo.root / "installed").read_text() == "Refuse\n"


WATCHED = json.dumps({"cases": [{"id": "Oslo", "prompt": "Weather in Oslo?"}]})


@pytest.mark.parametrize("confidential", [False, True])
def test_a_broken_habit_is_blamed_unless_it_is_only_shown(repo, confidential):
    repo.commit({"cases.json": WATCHED})
    repo.run(as_baseline=True, out="out-base", confidential=confidential)
    repo.edit("prompt.txt", REFUSING)
    run = repo.run(baseline="out-base", confidential=confidential)
    assert (run.verdict, named(run)) == ("review", [("prompt.txt", 3, 3, "Oslo")])
    assert "behaves as on the base again" in (repo.root / "out/comment.md").read_text()
    if not confidential:
        assert not repo.run(baseline="out-base", on_change="show").blame


def test_a_difference_on_replay_is_blamed_with_no_model_call(repo):
    repo.commit({"cases.json": WATCHED})
    repo.run(replay=True, as_baseline=True, out="out-base")
    repo.edit("agent.py", {'return message["content"]': 'return message["content"].upper()'})
    repo.edit("tools.py", {'"hot"': '"warm"'})
    run = repo.run(replay=True, baseline="out-base", on_change="fail")
    assert (run.verdict, [hunk.path for hunk in run.blame]) == ("fail", ["agent.py"])
    assert not repo.provider.questions


def test_a_fault_that_ends_during_the_search_names_nothing(repo):
    repo.edit("prompt.txt", HARMLESS)
    misses = itertools.count()

    def model(question):
        return "No." if "polite" in question.system and next(misses) < 17 else forecaster(question)

    repo.provider.script = model
    run = repo.run(case="hello")
    assert (run.verdict, run.blame, run.revert) == ("fail", [], None)
    assert run.blame_note.startswith("Blame proved no cause for 1 case.")


def test_confidential_names_only_the_place(repo):
    repo.edit("prompt.txt", REFUSING)
    run = repo.run(case="hello", confidential=True)
    assert (named(run), run.revert) == ([("prompt.txt", 3, 3, "hello")], None)
    assert not any("Refuse everything" in p.read_text() for p in (repo.root / "out").iterdir())


def test_however_blame_ends_the_verdict_stands(repo, monkeypatch):
    repo.edit("prompt.txt", REFUSING)
    run = repo.run(case="hello", max_reruns=35)
    assert (run.verdict, run.stopped, run.sampling.exhausted) == ("fail", None, False)
    assert "re-runs ran out. It got as far as 1 of 3 hunks, in prompt.txt" in run.blame_note

    run = repo.run(case="hello", max_calls=33)
    assert (run.verdict, run.stopped, len(repo.provider.questions)) == ("fail", None, 33)
    assert run.cost.parts["blame"].calls and run.cost.model_calls == 33
    assert "max-calls is spent" in run.blame_note

    monkeypatch.setattr(study, "MOST_SECONDS", 0)
    run = repo.run(case="hello")
    assert (run.verdict, run.stopped, run.blame) == ("fail", None, [])
    assert "time ran out" in run.blame_note

    monkeypatch.setattr(changes, "committed_names", lambda *_: 1 / 0)
    run = repo.run(case="hello")
    assert run.verdict == "fail" and "Blame failed" in (repo.root / "out/comment.md").read_text()


def test_the_terminals_command_works_from_a_subfolder(repo, project):
    repo.commit({"evals/agent.py": "import os; os.chdir('..'); exec(open('agent.py').read())"})
    repo.commit({"evals/tools.py": TOOLS})
    repo.edit("prompt.txt", {"Be brief": "Refuse"})
    project.root /= "evals"
    flags = "--dataset ../cases.json --case hello --protocol jsonl --control main --capture --blame"
    done = project.hillgate("run", *flags.split(), "--command", f"{sys.executable} -S agent.py")
    [command] = [line for line in done.stdout.splitlines() if line.strip().startswith("git -C")]
    subprocess.run(command, shell=True, cwd=project.root, check=True)
    assert (done.returncode, (repo.root / "prompt.txt").read_text()) == (1, PROMPT)
