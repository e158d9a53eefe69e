"""Runs of the real pipeline with a scripted control, which needs no tree of its own."""

from unittest import mock

from hillgate.results import Control
from hillgate.run.scheduler import Scheduler
from hillgate.run.variants import Runner
from hillgate.system.errors import HillgateError
from tests.support.runs import ScriptedAgent, run


def beside(scripts, control, base=None, *, flaws=(), trusted=True, set_up=False, **options):
    """A pull request's run. `control` holds the scripts of the base's agent."""

    def open_control(grader):
        if "cannot start" in flaws:
            raise HillgateError("it is scripted not to")
        isolation = Control("main", True, flaws, set_up=set_up, trusted=trusted)
        return Runner(ScriptedAgent(control), grader, control=isolation)

    options = {"role": "pull_request", "control": "main"} | options
    return run(scripts, base, open_control=open_control, **options)


def latencies(job):
    """How many rounds of agent calls the job waits for, one after another."""
    real = Scheduler.run_round
    with mock.patch.object(Scheduler, "run_round", autospec=True, side_effect=real) as spy:
        job()
    return sum(bool(call.args[3]) for call in spy.call_args_list)
