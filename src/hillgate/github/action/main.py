"""Starts the step, and makes sure that however it ends, nothing looks like a pass by mistake."""

import contextlib
import os
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from hillgate.github.action import container
from hillgate.github.action.comment import comment_on_pull_request, no_verdict
from hillgate.github.action.environment import cleaned
from hillgate.github.action.evaluate import evaluate
from hillgate.github.action.fork_comment import comment_for_fork
from hillgate.github.action.interface import INPUTS, read_inputs, refuse_misspelt
from hillgate.github.action.publish import NO_VERDICT
from hillgate.github.action.step import Placement, Step
from hillgate.github.artifacts import RunArtifacts
from hillgate.github.job import Job, read_job
from hillgate.github.rest import Rest
from hillgate.github.runner import StepLog
from hillgate.run.context import stop_on_signals
from hillgate.run.options import OPTIONS, Settings
from hillgate.run.settings import load_settings, redactor_for, with_default_config
from hillgate.system.collector import collect_rarely
from hillgate.system.errors import HillgateError, explain
from hillgate.system.resources import Resources

_PLACEMENTS: dict[str, Placement] = {"--container": "container", "--host": "host"}
# The runner's folders that a container can write to.
_MOUNTS = ("GITHUB_WORKSPACE", "RUNNER_TEMP", "HOME")
# Enough to report an error, when the other inputs or the config will not parse.
_FOR_ERRORS = ("github-token", "suite", "comment", "mode", "shard", "redact")


def main(argv: Sequence[str]) -> int:
    if os.getpid() == 1:
        container.fork_under_init()
    collect_rarely()
    environ, stop = dict(os.environ), threading.Event()
    # File times come from a coarser clock.
    started = time.time() - 1
    mounts = [Path(environ[name]).absolute() for name in _MOUNTS if environ.get(name)]
    with stop_on_signals(stop):
        try:
            return _run(environ, _PLACEMENTS.get("".join(argv), "bare"), stop)
        finally:
            if os.geteuid() == 0:
                container.restore_owners(mounts, started)


def _run(environ: Mapping[str, str], placement: Placement, stop: threading.Event) -> int:
    given = read_inputs(environ)
    runner, step = StepLog(environ, redactor_for(environ).text), None

    def open_step(job: Job, names: Sequence[str]) -> Step:
        inputs = {name: given[name] for name in names if name in given}
        evaluates = given.get("mode", "run").strip().lower() == "run"
        if evaluates and "config" in names and "dataset" not in given:
            inputs = with_default_config(inputs)
        # A config must not be able to put the runner's tokens into a URL.
        unused = OPTIONS.keys() - (names if evaluates else ())
        settings = load_settings(inputs, cleaned(environ), unused)
        return _step(job, settings, placement, environ, stop)

    try:
        job = read_job(environ)
        # Each step narrows down which suite's comment should report an error.
        with contextlib.suppress(HillgateError):
            step = open_step(job, _FOR_ERRORS)
        _enter(job.workspace, given.get("working-directory", ".").strip())
        with contextlib.suppress(HillgateError):
            step = open_step(job, [*_FOR_ERRORS, "config"])
        refuse_misspelt(given)
        step = open_step(job, list(INPUTS))
        commenting = step.settings.action.mode == "comment"
        return comment_for_fork(step) if commenting else evaluate(step)
    except Exception as error:
        _report_error(step.runner if step else runner, step, explain(error))
        return NO_VERDICT


def _step(
    job: Job,
    settings: Settings,
    placement: Placement,
    environ: Mapping[str, str],
    stop: threading.Event,
) -> Step:
    resources = Resources(environ, stop=stop, redactor=redactor_for(environ, settings))
    redactor, http = resources.redactor, resources.http
    return Step(
        job=job,
        settings=settings,
        placement=placement,
        environ=environ,
        redactor=redactor,
        runner=StepLog(environ, redactor.text),
        rest=Rest(job, settings.action.github_token, http),
        artifacts=RunArtifacts(environ, http),
        stop=stop,
    )


def _enter(workspace: Path, directory: str) -> None:
    folder = (workspace / directory).resolve()
    if not (folder.is_dir() and folder.is_relative_to(workspace)):
        raise HillgateError(
            f"working-directory: '{directory}' is not a folder inside the workspace. "
            "Check the path, and that actions/checkout runs first."
        )
    os.chdir(folder)


def _report_error(runner: StepLog, step: Step | None, message: str) -> None:
    if "\n" in message:
        # An annotation is cut short, and a dataset can have many faults.
        runner.fold("The whole error", message)
    runner.annotate("error", message)
    runner.set_outputs({"verdict": "error"})
    if step:
        notice = no_verdict(step, step.job.run_id)
        runner.add_summary(notice)
        if not step.shard:
            comment_on_pull_request(step, notice, create=False)
