"""Checks of files and commands, live and on stored answers. The agents are scripted."""

import os

import hillgate
from tests.support.model_server import ModelServer


def of(file, type, value=None, **more):
    return {"type": type, "of": f"file:{file}", **more} | ({"value": value} if value else {})


def command(value, **more):
    return {"type": "command", "value": value, **more}


def idle(folder):
    return None


def test_text_and_json_checks_read_a_file(shop):
    def work(folder):
        (folder / "ledger.json").write_bytes(b'\xef\xbb\xbf{"total": 2}\r\n')

    checks = shop.checks(
        work,
        of("ledger.json", "json_path", 2, path="$.total"),
        of("ledger.json", "json_schema", {"required": ["total"]}),
        of("ledger.json", "number", 2),
        of("ledger.json", "regex", "}$"),
        of("ledger.json", "not_contains", "Done"),
        {"type": "contains", "of": "file: notes/a.md", "value": "Done"},
    )
    assert [check.status for check in checks] == ["pass"] * 5 + ["fail"]
    assert checks[-1].reason == 'notes/a.md: does not contain "Done"'


def test_a_file_that_cannot_be_read_passes_nothing(shop):
    (shop.root / "outside").write_text("private")

    def work(folder):
        (folder / "link").symlink_to(shop.root / "outside")
        os.mkfifo(folder / "pipe")
        (folder / "wide").write_text("x", "utf-16")

    missing = of("nothing", "contains", "x")
    checks = shop.checks(
        work,
        of("nothing", "not_contains", "x"),
        missing | {"not": True},
        {"type": "any_of", "value": [missing], "not": True},
        of("link", "contains", "private"),
        of("pipe", "not_contains", "x"),
        of("wide", "not_contains", "y"),
    )
    assert [check.status for check in checks] == ["fail"] * 5 + ["error"]
    assert checks[0].reason == "nothing does not exist"
    assert "private" not in repr(checks)


def test_each_turn_is_checked_on_its_own_files(shop):
    def work(folder):
        with (folder / "log").open("a") as file:
            file.write("x")

    first = [of("log", "exact_match", "x"), command("grep -qx x log")]
    first += [of("log", "exact_match", "xx", scope="conversation")]
    first += [{"type": "all_of", "scope": "conversation", "value": [command("grep -qx xx log")]}]
    shop.write(
        of("log", "exact_match", "xx"),
        turns=[{"prompt": "1", "assertions": first}, {"prompt": "2"}],
    )
    assert [check.status for check in shop.run(work).cases[0].trials[0].checks] == ["pass"] * 5


def test_a_command_runs_in_the_workspace_with_the_reply_on_stdin(shop):
    (shop.source / "check.py").write_text(
        "import json, os, sys\n"
        "assert os.environ['HILLGATE_WORKSPACE'] == os.getcwd() and os.path.exists('made')\n"
        "reply = json.load(sys.stdin)\n"
        "assert (reply['output'], reply['tool_calls'][0]['name']) == ('Done', 'make')"
    )

    def work(folder):
        (folder / "made").touch()
        return {"output": "<think>Hm.</think>Done", "tool_calls": [{"name": "make"}]}

    checks = command("python -S check.py"), command("false"), command("false") | {"not": True}
    assert shop.statuses(work, *checks) == ["pass", "fail", "pass"]


def test_a_failure_shows_the_end_of_the_output_without_secrets(shop, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sesame-sesame-sesame")
    script = "seq 1500000; echo $SHOP_API_KEY >&2; echo 2 tests failed in $PWD; exit 3"
    [check] = shop.checks(idle, command(["sh", "-c", script]), out="out")
    assert "exited with status 3: 2 tests failed in /hillgate-workspace\n" in check.reason
    for name in ("comment.md", "junit.xml"):
        assert "1500000\n[REDACTED]\n2 tests failed" in (shop.root / "out" / name).read_text()
    assert len(check.reason) < 1000


def test_a_command_that_does_not_start_or_end_is_an_error_even_if_inverted(shop):
    inverted = [command(value) | {"not": True} for value in ("no-such-program", "sleep 30")]
    checks = shop.checks(idle, *inverted, timeout_seconds=1)
    assert [check.status for check in checks] == ["error", "error"]
    assert "could not start" in checks[0].reason
    assert checks[1].reason == "sleep 30 timed out after 1 s"


def test_without_a_workspace_its_script_is_part_of_the_check(shop):
    (shop.root / "check.sh").write_text("grep -q Done")
    shop.write(command("sh check.sh"), workspace=None, actual="Done")
    assert shop.run(out="base", as_baseline=True).cases[0].status == "pass"
    (shop.root / "check.sh").write_text("true")
    run = shop.run(baseline="base")
    assert (run.verdict, run.cases[0].base.edits) == ("review", ("checks",))


def test_a_precomputed_answer_left_no_files_to_check(shop):
    shop.write(of("notes/a.md", "contains", "first"), command("true"), actual="Done")
    assert [check.status for check in shop.run().cases[0].trials[0].checks] == ["error"] * 2


def test_the_bases_answer_is_graded_again_only_on_what_was_stored(shop):
    shop.write(of("notes/a.md", "contains", "first"), command("true"))
    shop.run(idle, out="base", as_baseline=True)

    def base_after(*assertions):
        shop.write(*assertions)
        return shop.run(idle, baseline="base").cases[0].base

    known = base_after(of("notes/a.md", "contains", "second"), command("true"))
    assert (known.regraded, known.status) == (True, "fail")
    for unknown in (of("ledger.json", "not_contains", "x"), command("test -d notes")):
        assert "could not be graded" in base_after(unknown).incomparable


def test_grade_gives_the_same_result_or_says_that_it_cannot(shop, project):
    stored = [of("out", "contains", "made"), command("test -f out"), command("test -f other")]
    shop.write(*stored)
    agent = "sh -c 'echo made > $HILLGATE_WORKSPACE/out'"
    project.hillgate("generate", "--dataset", "evals/cases.json", "--command", agent, "--output=t")

    def checks(*options):
        project.hillgate("grade", "--traces", "t", *options)
        return hillgate.load_results("hillgate-results").cases[0].trials[0].checks

    assert [check.status for check in checks()] == ["pass", "pass", "fail"]
    shop.write(*stored, of("ledger.json", "not_contains", "x"), command("touch ran"))
    *_, file, program = checks("--dataset", "evals/cases.json")
    assert (file.status, program.status) == ("error", "error")
    assert "ledger.json cannot be checked" in file.reason
    assert not list(shop.root.rglob("ran"))


def test_shards_merge_with_their_changed_files(shop, project):
    shop.write(command("test -f other"))
    agent = "sh -c 'touch $HILLGATE_WORKSPACE/made'"
    for n in (1, 2):
        shop.run(command=agent, shard=f"{n}/2", out=f"shard{n}")
    project.hillgate("merge", "shard1", "shard2")
    assert "added made" in project.read("comment.md")


def test_a_simulated_users_checks_see_the_last_turns_files(shop):
    def work(folder):
        with (folder / "log").open("a") as file:
            file.write("x")

    shop.write(of("log", "exact_match", "xx"), simulated_user={"goal": "More", "max_turns": 2})
    with ModelServer(chat=[{"message": "Again", "done": False}]) as model:
        [case] = shop.run(work, judge_url=model.url, judge_model="scripted").cases
    assert (case.status, len(case.trials[0].trace.replies)) == ("pass", 2)
