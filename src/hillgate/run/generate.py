"""`generate`: runs the agent and records its traces."""

from contextlib import ExitStack, closing
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hillgate.agents import open_agent
from hillgate.agents.base import Attempt
from hillgate.evals.grading.checks import calls_model
from hillgate.evals.grading.grader import build_grader
from hillgate.evals.grading.inspection import Inspector
from hillgate.gate.draft import Try
from hillgate.gate.trials import graded
from hillgate.results import CaseResult, Sampling, Stopped
from hillgate.results.model import Case
from hillgate.results.storable import Recorder
from hillgate.run import attempts, stages
from hillgate.run.context import Context
from hillgate.run.evaluation import open_journal
from hillgate.run.journal import read_traces
from hillgate.run.options import Settings
from hillgate.run.scheduler import Scheduler, Tried
from hillgate.run.selection import open_dataset
from hillgate.run.simulator import Simulator
from hillgate.run.terms import resources_for, terms_of
from hillgate.system.errors import HillgateError
from hillgate.system.net.ledger import Account


class Generated(Struct, frozen=True):
    cases: list[CaseResult]
    stopped: Stopped | None
    stderr: dict[str, str]


def generate(settings: Settings, context: Context, output: Path) -> Generated:
    dataset = open_dataset(settings, context.environ)
    if output.is_file() and output.stat().st_size and read_traces(output) is None:
        raise HillgateError(f"{output} exists and holds no traces. Choose another output path.")
    with (
        resources_for(settings, context, dataset.cases) as resources,
        ExitStack() as stack,
        closing(build_grader(settings, context.environ, resources, with_metrics=False)) as grader,
    ):
        terms = terms_of(settings, context, resources.redactor)
        if agent := open_agent(settings.agent, context.environ, resources):
            stack.callback(agent.close)
        recorder = Recorder(terms.redactor)
        plan = stages.make_plan(dataset, terms, scored=False)
        plan = plan.sampled(Sampling(terms.sampling.repeats), terms, is_live=bool(agent))
        simulator = Simulator(terms.simulator, context.environ, resources.http)
        inspector = Inspector(resources, terms.timeout_seconds)
        if agent:
            simulator.require(plan.cases.values())

        def task(one: Try, number: int) -> Tried:
            case = plan.cases[one.id]
            if agent:
                attempt = Attempt(case, one.side, number, account=Account(resources.ledger))
                attempted = attempts.answer(
                    attempt, agent, terms.retries, context.stop, simulator, inspector
                )
            else:
                attempted = attempts.precomputed(case, inspector)
            trial = graded(attempted.trace)
            # Assertions must see the unredacted answer, which the traces will not keep.
            hides = recorder.trial(trial).trace.altered or recorder.finds_secret(case)
            if hides and not trial.trace.error:
                checks = grader.grade(keeping(case, by_model=False), trial.trace.replies)
                trial = graded(replace(trial.trace, altered=True), checks)
            return trial, attempted

        journal = open_journal(output, plan, terms)
        resources.ledger.share(len(plan.draft.cases), len(plan.selected))
        scheduler = Scheduler(context, terms, bool(agent), journal, resources.ledger)
        draft = scheduler.run_round(
            "Running cases", plan.draft, plan.first_tries, task, required=True
        )
    if not draft.stopped:
        journal.finish()
    return Generated(draft.cases, draft.stopped, scheduler.stderr)


def keeping(case: Case, *, by_model: bool) -> Case:
    """The case with only the assertions that call a model, or only the others."""
    turns = (
        replace(t, assertions=tuple(a for a in t.assertions if calls_model(a) == by_model))
        for t in case.turns
    )
    return replace(case, turns=tuple(turns))
