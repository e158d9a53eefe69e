"""Outages, interruptions, full disks and damaged files."""

import json
import resource
import signal
import time
from pathlib import Path

import pytest

from tests.support.datasets import ECHO, echo_case

# Hangs on case c2 until the file `go` exists.
STALLING = """
import os, sys, time
prompt = sys.stdin.read().strip()
open("calls", "a").write(prompt + " ")
if prompt == "c2" and not os.path.exists("go"):
    open("pid", "w").write(str(os.getpid()))
    os.rename("pid", "stalled")
    time.sleep(600)
print(prompt)
"""


def numbered(project, count):
    return project.dataset(*(echo_case(f"c{n}") for n in range(count)))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def interrupt(project, number, *command):
    flags = "--dataset", numbered(project, 4), "--command", project.agent(STALLING)
    arguments = (*command, *flags, "--concurrency", 1, "--timeout-seconds", 600)
    process = project.start(*arguments)
    wait_until((project.root / "stalled").exists)
    process.send_signal(number)
    _, stderr = process.communicate(timeout=60)
    assert "Traceback" not in stderr
    wait_until(lambda: not is_running(project.read("stalled", ".")))
    project.write("go", "")
    return process.returncode, arguments


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_is_not_green_and_resumes(project, number):
    status, arguments = interrupt(project, number, "run", "--fail-on", "never", "--max-errors", 9)
    assert status != 0
    assert project.hillgate(*arguments, "--resume").returncode == 0
    assert project.read("calls", ".").split() == ["c0", "c1", "c2", "c2", "c3"]
    assert project.results()["totals"]["passed"] == 4


def test_an_interrupted_run_reports_what_it_has_and_is_no_baseline(project):
    interrupt(project, signal.SIGTERM, "run", "--as-baseline")
    assert [case["status"] for case in project.cases().values()] == ["pass"] * 2 + ["error"] * 2
    assert "interrupted" in project.read("comment.md").splitlines()[0]
    results = "hillgate-results/results.json"
    done = project.hillgate("run", "--dataset", "cases.json", "--baseline", results, "--out", "b")
    assert (done.returncode, "interrupted run" in done.stderr) == (2, True)


def test_resuming_needs_the_same_dataset_and_command(project):
    _, arguments = interrupt(project, signal.SIGKILL, "run")
    assert project.hillgate(*arguments, "--resume", "--command", ECHO).returncode == 2
    numbered(project, 5)
    done = project.hillgate(*arguments, "--resume")
    assert (done.returncode, "Run without --resume" in done.stderr) == (2, True)


def test_half_a_line_at_the_end_of_the_traces_costs_one_case(project):
    _, arguments = interrupt(project, signal.SIGKILL, "run")
    traces = project.root / "hillgate-results/traces.jsonl"
    traces.write_bytes(traces.read_bytes()[:-20])
    assert project.hillgate(*arguments, "--resume").returncode == 0
    assert project.read("calls", ".").split()[3:] == ["c1", "c2", "c3"]


def test_a_finished_run_is_never_reused_as_a_cache(project):
    flags = "--dataset", numbered(project, 1), "--command", project.agent(STALLING), "--resume"
    project.hillgate("run", *flags)
    project.hillgate("run", *flags)
    assert project.read("calls", ".").split() == ["c0", "c0"]


def test_interrupted_traces_grade_as_errors_until_they_are_resumed(project):
    status, arguments = interrupt(project, signal.SIGINT, "generate", "--output", "t.jsonl")
    assert status == 1
    assert project.hillgate("grade", "--traces", "t.jsonl").returncode == 1
    assert project.results()["totals"]["errors"] == 2
    project.hillgate(*arguments, "--resume")
    assert project.hillgate("grade", "--traces", "t.jsonl").returncode == 0


def test_an_outage_stops_early_and_says_so(project):
    down = "sh -c 'echo >> calls; sleep 600'"
    flags = "--command", down, "--timeout-seconds", 0.2, "--retries", 0, "--fail-on", "never"
    done = project.hillgate("run", "--dataset", numbered(project, 200), *flags)
    assert (done.returncode, project.results()["totals"]["errors"]) == (1, 200)
    assert "the agent is down" in done.stdout
    assert len(project.read("calls", ".")) < 20


def test_a_row_of_broken_cases_is_no_outage(project):
    picky = """sh -c 'read id; [ ${id#c} -ge 15 ] && echo $id'"""
    project.hillgate("run", "--dataset", numbered(project, 40), "--command", picky, "--retries", 0)
    results = project.results()
    assert (results["totals"]["errors"], results["totals"]["passed"]) == (15, 25)
    assert "stopped" not in results


@pytest.mark.parametrize("flags", [[], ["--command", ECHO]])
def test_a_full_disk_leaves_no_results_that_could_pass_for_this_runs(project, flags):
    dataset = project.dataset(*(echo_case(f"c{n}", actual=f"c{n}") for n in range(30)))
    assert project.hillgate("run", "--dataset", dataset).returncode == 0

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    done = project.hillgate("run", "--dataset", dataset, *flags, preexec_fn=fill_disk)
    assert (done.returncode, "Cannot write" in done.stderr) == (2, True)
    names = [path.name for path in (project.root / "hillgate-results").iterdir()]
    assert not {"results.json", "comment.md"} & set(names)
    assert not any(name.endswith(".tmp") for name in names)


def test_an_unusable_folder_is_refused_before_the_agent_runs(project):
    flags = "--command", project.agent(STALLING), "--out", project.write("file", "") + "/results"
    done = project.hillgate("run", "--dataset", numbered(project, 1), *flags)
    assert (done.returncode, "Cannot write" in done.stderr) == (2, True)
    assert not (project.root / "calls").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged, cut short"),
        (lambda text: "", "damaged, cut short"),
        (lambda text: "[" * 100_000, "damaged, cut short"),
        (lambda text: '{"cases": []}', "not a hillgate results file"),
        (lambda text: text.replace('"status":"pass"', '"status":"fine"'), "$.cases[0].status"),
        (lambda text: text.replace('"status":"pass",', "", 1), "at `$.cases[0]`"),
        (lambda text: text.replace('"outcomes":"P"', '"outcomes":"?"'), "must be P or F"),
        (lambda text: json.dumps(json.loads(text) | {"format": 99}), "Upgrade hillgate"),
        (lambda text: '{"format": 4, "runs": []}', "Upgrade hillgate"),
    ],
)
def test_a_bad_results_file_is_refused_by_name(project, damage, message):
    dataset = project.dataset(echo_case("a", actual="a"))
    project.hillgate("run", "--dataset", dataset, "--out", "good")
    bad = project.write("bad.json", damage(project.read("results.json", "good")))
    for command in (("run", "--dataset", dataset, "--baseline", bad), ("compare", "good", bad)):
        done = project.hillgate(*command)
        assert done.returncode == 2
        assert "bad.json" in done.stderr and message in done.stderr


def test_unfinished_traces_are_never_green(project):
    interrupt(project, signal.SIGINT, "generate", "--output", "t.jsonl")
    lenient = "--max-errors", 9, "--fail-on", "never"
    assert project.hillgate("grade", "--traces", "t.jsonl", *lenient).returncode == 1


def test_an_interruption_does_not_cost_a_baseline_in_the_output_folder(project):
    project.hillgate("run", "--dataset", numbered(project, 4), "--command", ECHO, "--as-baseline")
    own = "run", "--as-baseline", "--baseline", "hillgate-results"
    _, arguments = interrupt(project, signal.SIGINT, *own)
    assert project.hillgate(*arguments, "--resume").returncode == 0
    assert project.cases()["c0"]["history"]["outcomes"] == "P" * 7


def test_a_bad_option_leaves_no_earlier_verdict_behind(project):
    flags = "--dataset", numbered(project, 1), "--command", ECHO
    project.hillgate("run", *flags)
    assert project.hillgate("run", *flags, "--min-pass-rate", 90).returncode == 2
    assert not (project.root / "hillgate-results/comment.md").exists()


def test_generate_overwrites_only_traces(project):
    dataset = numbered(project, 1)
    flags = "generate", "--dataset", dataset, "--command", ECHO, "--output"
    statuses = [project.hillgate(*flags, out).returncode for out in (dataset, "t.jsonl", "t.jsonl")]
    assert statuses == [2, 0, 0]


@pytest.mark.parametrize(
    "flags", [("--baseline", "x" * 300), ("--repeats", "1e30"), ("--", "\udcff")]
)
def test_odd_arguments_are_refused_plainly(project, flags):
    assert project.hillgate("run", "--dataset", numbered(project, 1), *flags).returncode == 2


def test_a_command_that_the_locale_cannot_spell_is_refused_plainly(project):
    project.write("hillgate.yaml", {"dataset": numbered(project, 1), "command": "echo é"})
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = project.hillgate("run", env=ascii_only)
    assert done.returncode == 2 and "Use a UTF-8 locale" in done.stderr


def test_an_archive_does_not_accept_a_run_that_measured_nothing(project):
    flags = "run", "--dataset", numbered(project, 2), "--archive", "runs", "--command"
    statuses = [project.hillgate(*flags, agent).returncode for agent in ("false", ECHO, "echo no")]
    assert statuses == [1, 0, 1]
