"""Runs of the real pipeline with a scripted control, which needs no tree of its own."""

from types import SimpleNamespace
from unittest import mock

from hillgate.evals.grading.grader import build_grader
from hillgate.results import Control
from hillgate.results.files import encode_run, parse_run
from hillgate.results.model import Dataset
from hillgate.run import evaluation
from hillgate.run.context import Baseline
from hillgate.run.control.starting import Started
from hillgate.run.scheduler import Scheduler
from hillgate.run.terms import resources_for, terms_of
from tests.support.runs import ScriptedAgent, case, context, settings_of


def beside(scripts, control, base=None, *, flaws=(), cases=None, grader=None, **options):
    """A pull request's run. `control` holds the scripts of the base's agent."""
    settings = settings_of(**{"retries": 0, "concurrency": 1, "control": "main"} | options)
    dataset = Dataset("cases.json", "native", "hash", cases or [case(id) for id in scripts])
    agent = None if "cannot start" in flaws else ScriptedAgent(control)
    started, job = Started(Control("main", True, flaws), agent), context("pull_request")
    with (
        resources_for(settings, job) as resources,
        mock.patch.object(evaluation, "start_control", return_value=started),
    ):
        outcome = evaluation.Evaluation(
            dataset=dataset,
            agent=ScriptedAgent(scripts),
            grader=grader or build_grader(settings, {}),
            terms=terms_of(settings, job, resources.redactor),
            context=job,
            resources=resources,
        ).run(Baseline(base), control=SimpleNamespace(source="main"))
    return parse_run(encode_run(outcome.run), "results.json")


def latencies(job):
    """How many rounds of agent calls the job waits for, one after another."""
    real = Scheduler.run_round
    with mock.patch.object(Scheduler, "run_round", autospec=True, side_effect=real) as spy:
        job()
    return sum(bool(call.args[3]) for call in spy.call_args_list)
