"""No run destroys its own input or another run's output, and none crashes for lack of room."""

import errno
import fcntl
import resource
import threading
import time

import pytest

import hillgate
from hillgate.run.options import OutputOptions
from hillgate.run.outputs import lock_outputs
from hillgate.run.parallel import as_finished
from hillgate.system import limits
from hillgate.system.errors import HillgateError
from tests.support.datasets import echo_case
from tests.support.model_server import ModelServer


@pytest.fixture
def evaluate(project, monkeypatch):
    monkeypatch.chdir(project.root)
    project.dataset(echo_case("a", "right"), echo_case("b", "right"))
    return lambda answer, **more: hillgate.evaluate("cases.json", lambda _: answer, out="o", **more)


def test_the_set_aside_results_serve_as_a_baseline_again_and_again(project, evaluate):
    evaluate("right", as_baseline=True)
    good = project.read("results.json", "o")
    evaluate("wrong")
    for failed in (False, True):
        run = evaluate("wrong", baseline="o/previous-results.json", failed=failed)
        assert (run.verdict, run.totals.regressions) == ("fail", 2)
    assert project.read("previous-results.json", "o") == good


def test_an_answer_cannot_pass_for_an_interruption(evaluate):
    call = {"name": "status", "args": {}, "result": {"stopped": "interrupted"}}
    evaluate({"output": "right", "tool_calls": [call]}, as_baseline=True)
    assert evaluate("wrong", baseline="o").totals.regressions == 2


def test_a_report_does_not_replace_an_input(project, evaluate):
    with pytest.raises(HillgateError, match="both an input and a report"):
        evaluate("right", junit_out="cases.json")
    assert "right" in project.read("cases.json", ".")


@pytest.mark.parametrize(
    "command",
    [
        "run --dataset cases.json --command cat",
        "run --config absent.yaml",
        "grade --traces o/traces.jsonl",
        "merge o/results.json",
    ],
)
def test_a_folder_in_use_is_refused_and_left_alone(project, evaluate, command):
    evaluate("right")
    before = {path: path.read_bytes() for path in (project.root / "o").iterdir()}
    with lock_outputs(OutputOptions(out="o")):
        done = project.hillgate(*command.split(), "--out", "o")
        with pytest.raises(HillgateError, match="Another run"):
            evaluate("wrong")
    assert (done.returncode, "Another run" in done.stderr) == (2, True)
    assert {path: path.read_bytes() for path in (project.root / "o").iterdir()} == before


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_a_folder_without_locks_still_takes_output(project, evaluate, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, "no locks here")

    monkeypatch.setattr(fcntl, "flock", refuse)
    # What a killed run would leave.
    project.write("o/.results.json.lock", "")
    assert evaluate("right").verdict == project.results("o")["verdict"] == "pass"
    assert not list((project.root / "o").glob(".*"))


def test_the_lock_lasts_as_long_as_its_run_however_that_ends(project, evaluate):
    first = project.start("run", "--dataset", "cases.json", "--command", "sleep 60", "--out", "o")
    while not (project.root / "o/traces.jsonl").exists():
        time.sleep(0.02)
    with pytest.raises(HillgateError, match="Another run"):
        evaluate("right")
    first.kill()
    first.communicate()
    assert evaluate("right").verdict == "pass"


def test_results_too_large_to_read_back_are_refused_and_the_last_ones_kept(
    project, evaluate, monkeypatch
):
    evaluate("right", as_baseline=True)
    monkeypatch.setattr(limits, "RESULTS_BYTES", 20_000)
    with pytest.raises(HillgateError, match="no run could read"):
        evaluate("right" * 3000, as_baseline=True)
    left = {path.name for path in (project.root / "o").iterdir()}
    assert left == {"previous-results.json", "traces.jsonl"}


@pytest.mark.parametrize("behind_http", [False, True])
def test_with_few_open_files_fewer_cases_run_at_once(project, behind_http):
    dataset = project.dataset(*(echo_case(str(n), "right") for n in range(60)))
    with ModelServer(["right"]) as server:
        done = project.hillgate(
            *("run", "--dataset", dataset, "--concurrency", 60, "--retries", 0),
            *(("--agent-url", server.url) if behind_http else ("--command", "cat")),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 100)),
        )
    assert done.returncode == 0, done.stdout + done.stderr


def test_with_little_address_space_fewer_cases_run_at_once(project):
    dataset = project.dataset(*(echo_case(str(n), "right") for n in range(64)))
    running = project.start(
        *("run", "--dataset", dataset, "--concurrency", 64, "--retries", 0),
        *("--command", "sh -c 'sleep 0.1; cat'"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (600 * 1024 * 1024,) * 2),
    )
    said = running.communicate(timeout=120)
    assert running.returncode == 0, said


@pytest.mark.parametrize("most", [0, 3])
def test_with_few_threads_fewer_jobs_run_at_once(monkeypatch, most):
    seats, start, jobs = threading.Semaphore(most), threading.Thread.start, iter(range(20))

    def start_if_seated(thread):
        if not seats.acquire(blocking=False):
            raise RuntimeError("can't start new thread")
        start(thread)

    def work(job):
        time.sleep(0.01)
        seats.release()

    monkeypatch.setattr(threading.Thread, "start", start_if_seated)
    finishing = as_finished(work, lambda _: next(jobs, None), 16, threading.Event())
    if most:
        assert sorted(job for job, _ in finishing) == list(range(20))
    else:
        with pytest.raises(HillgateError, match="Lower concurrency"):
            next(finishing)
