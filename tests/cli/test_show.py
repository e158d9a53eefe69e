"""`hillgate show`, and the layout of --help."""

import json
import re

from click.testing import CliRunner

from hillgate.cli import COMMANDS, main
from hillgate.cli.shared import show_json
from hillgate.reports.case_text import render_case
from hillgate.results.blame import Blamed
from hillgate.results.model import Assertion, Case, Reply, ToolCall, Turn
from hillgate.run.options import OPTIONS
from tests.support.runs import case, push, run

AGENT = "import os; print(os.environ['ANSWER'])"


def test_it_reads_the_last_run_from_the_configs_folder(project):
    checks = [{"type": "contains", "value": "14 days"}]
    dataset = project.dataset({"id": "cash refund", "prompt": "How long?", "assertions": checks})
    config = {"dataset": dataset, "command": project.agent(AGENT), "out": "last", "max-reruns": 0}
    project.write("hillgate.yaml", json.dumps(config))
    missing = project.hillgate("show")
    assert missing.returncode == 2 and "Run 'hillgate run' first" in missing.stderr

    project.hillgate("run", "--as-baseline", "--out", "base", env={"ANSWER": "14 days"})
    red = project.hillgate("run", "--baseline", "base", env={"ANSWER": "30 days"})
    verdict, one, slip = (
        project.hillgate("show", *id) for id in ([], ["cash refund"], ["cash refnd"])
    )
    assert "hillgate show --out last 'cash refund'" in red.stdout
    assert "\n      hillgate accept last --reason" in red.stdout
    assert verdict.returncode == 0 and red.stdout.startswith(verdict.stdout)
    assert re.search(r"Base\n  answer \| 14 days\n\nThis run\n  answer \| 30 days", one.stdout)
    assert slip.returncode == 2 and "Did you mean 'cash refund'?" in slip.stderr
    assert "Passed" in project.hillgate("show", "--out", "base").stdout


def test_each_errored_case_has_its_own_traceback(project):
    agent = project.agent("raise KeyError(input() + ' ```')")
    dataset = project.dataset({"id": "a", "prompt": "Hi"}, {"id": "ab", "prompt": "Bye"})
    project.hillgate("run", "--dataset", dataset, "--command", agent, "--retries", 0)
    for id, own, other in (("a", "Hi", "Bye"), ("ab", "Bye", "Hi")):
        text = project.hillgate("show", id).stdout
        assert re.search(rf"Stderr +\| Traceback.*\| KeyError: '{own} ```'", text, re.DOTALL)
        assert other not in text
    (project.root / "hillgate-results/report.md").unlink()
    assert "agent error" in project.hillgate("show", "a").stdout


def test_a_confidential_runs_stderr_is_not_shown(project):
    agent = project.agent("raise KeyError(input())")
    dataset = project.dataset({"id": "a", "prompt": "Salaries"})
    flags = "--dataset", dataset, "--command", agent, "--retries", 0
    project.hillgate("run", *flags, "--confidential")
    text = project.hillgate("show", "a").stdout
    assert "agent error" in text and "Salaries" not in text


def test_the_stderr_of_another_run_or_case_is_not_shown(project):
    agent = project.agent("raise KeyError(input())")
    ids = ["x" * 90 + end + "x" * 90 for end in "ab"]
    for out in ("first", "second"):
        cases = ({"id": id, "prompt": f"{out} {n}"} for n, id in enumerate(["a", *ids]))
        flags = "--dataset", project.dataset(*cases), "--command", agent, "--retries", 0
        project.hillgate("run", *flags, "--out", out, "--report-out", "report.md")
    first = project.root / "first/results.json"
    first.write_text(re.sub(r'("created_at": ?")\d{4}', r"\g<1>2020", first.read_text()))

    def shown(out, id):
        return project.hillgate("show", id, "--out", out, "--report-out", "report.md").stdout

    assert "KeyError: 'second 0'" in shown("second", "a")
    assert "second 0" not in shown("first", "a")
    assert "second 1" not in shown("second", ids[1])


def test_advice_does_not_ask_for_a_control_that_is_set(project):
    checks = [{"type": "contains", "value": "14 days"}]
    dataset = project.dataset({"id": "a", "prompt": "How long?", "assertions": checks})
    command = "run", "--dataset", dataset, "--command", project.agent(AGENT), "--control", "auto"
    alone = project.hillgate(*command, env={"ANSWER": "No"}).stdout
    assert "with --as-baseline" in alone and not re.search("(?i)set control|--control,", alone)
    project.hillgate(*command, "--as-baseline", "--out", "base", env={"ANSWER": "14 days"})
    red = project.hillgate(*command, "--blame", "--baseline", "base", env={"ANSWER": "No"}).stdout
    assert "stored at a git commit" in red and "the control has no commit to run" in red
    assert not re.search("Set control|needs a control", red)


def test_an_estimate_says_what_its_figures_leave_out(project):
    dataset = project.dataset({"id": "a", "prompt": "Hi"})
    command = "run", "--dataset", dataset, "--command", "true", "--estimate", "--blame"
    command += "--control", "auto"
    usual = project.hillgate(*command).stdout
    capped = project.hillgate(*command, "--max-reruns", 9, "--max-usd", 1).stdout
    assert "Blame may then" in usual and "max-usd" not in usual
    assert "Blame" not in capped and "price is unknown" in capped


def shown(result):
    return render_case(result.cases[0], result)


def test_a_case_has_its_turns_calls_results_and_checks_on_both_sides():
    turns = Turn("Hello"), Turn("Is 7 in stock?", (Assertion("contains", "Yes"),))
    cases = [Case("a", turns)]

    def script(left, answer):
        return {"a": [Reply(answer, [ToolCall("stock", {"sku": 7}, {"left": left})])]}

    text = shown(run(script(0, "No"), push(script(12, "Yes"), cases=cases), cases=cases))
    last = text.partition("Turn 2")[2]
    parts = "Is 7", "Base", 'stock({"sku":7})', '{"left":12}', "This run", '{"left":0}', "fail"
    assert text.startswith("a: regression\n") and "User     | Hello" in text
    assert re.search(".*".join(map(re.escape, parts)), last, re.DOTALL)


def test_an_agents_text_cannot_act_on_the_terminal_or_pass_for_ours():
    text = shown(run({"a": ["\x1b[2J\x1b]0;title\x07\rok\u202e\nChecks\n::error::x"]}))
    assert r"\x1b[2J\x1b]0;title\x07\rok\u202e" in text
    assert all(line.isprintable() for line in text.split("\n"))
    assert text.split("\n").count("Checks") == 1 and not re.search(r"^\s*::", text, re.MULTILINE)


def test_a_case_names_the_line_that_was_blamed_for_it():
    result = run({"a": "F", "b": "F"}, push({"a": "P", "b": "P"}))
    result.blame = [Blamed("prompt.txt", 3, 3, ("a",))]
    blamed, other = (render_case(each, result) for each in result.cases)
    assert "Caused by prompt.txt:3." in blamed and "Caused by" not in other


def test_errors_skips_and_confidential_runs():
    assert re.search("agent error.*Error .*scripted agent broke", shown(run({"a": "E"})), re.DOTALL)
    skipped = shown(run({"a": "P"}, cases=[case("a", side_effect_risk="high")]))
    assert "Skipped, because" in skipped and "Ask a" in skipped
    hidden = shown(run({"a": ["private"]}, push({"a": "P"}), confidential=True))
    assert "regression" in hidden and not re.search("private|Ask a", hidden)


def test_help_lists_every_option_and_command_once_in_groups():
    text = CliRunner().invoke(main, ["run", "--help"]).output
    flags = re.findall(r"^  --([\w-]+)", text, re.MULTILINE)
    declared = [name for name, option in OPTIONS.items() if option.where != "action"]
    assert sorted(flag for flag in flags if flag in OPTIONS) == sorted(declared)
    assert text.index("Start with these:") < text.index("--dataset PATH") < text.index("The gate:")
    names = re.findall(r"^  ([a-z]+)  ", CliRunner().invoke(main, ["--help"]).output, re.MULTILINE)
    assert names == [name for group in COMMANDS.values() for name in group]


def test_printed_json_holds_no_command_for_a_runner_or_a_terminal(capsys):
    document = {"answer": "##[error]x\u009b2J\u202e"}
    show_json(document)
    printed = capsys.readouterr().out
    assert json.loads(printed) == document and printed.isascii() and "##[" not in printed
