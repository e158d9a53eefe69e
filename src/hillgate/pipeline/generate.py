"""`generate`: runs the agent and records its traces."""

import dataclasses
from pathlib import Path

from msgspec.structs import replace

from hillgate.errors import HillgateError
from hillgate.grading import BY_MODEL
from hillgate.model import Case, Trial
from hillgate.options import Settings
from hillgate.pipeline import attempts, drafting, evaluation
from hillgate.pipeline.attempts import Attempted
from hillgate.pipeline.context import Context
from hillgate.pipeline.journal import read_traces
from hillgate.pipeline.runner import Runner
from hillgate.pipeline.selection import open_dataset
from hillgate.redaction.storable import Recorder
from hillgate.regression.trials import graded
from hillgate.results import CaseResult, Sampling, Stopped


@dataclasses.dataclass(frozen=True)
class Generated:
    cases: list[CaseResult]
    stopped: Stopped | None
    stderr: dict[str, str]


def generate(settings: Settings, context: Context, output: Path) -> Generated:
    dataset = open_dataset(settings)
    if output.is_file() and output.stat().st_size and read_traces(output) is None:
        raise HillgateError(f"{output} exists and holds no traces. Choose another output path.")
    context = drafting.with_agent_secrets(context, settings)
    plan = drafting.make_plan(dataset, settings, context, scored=False)
    plan.draft.sampling = Sampling(settings.sampling.repeats)
    results = [r for r in plan.draft.cases if r.id in plan.cases] * settings.sampling.repeats
    recorder = Recorder(context.redactor)
    with evaluation.opened(Settings(agent=settings.agent), context) as (agent, grader):

        def task(job: int) -> tuple[Trial, Attempted]:
            case = plan.cases[results[job].id]
            attempted = attempts.answer(case, agent, settings.agent.retries, context.stop)
            trial = graded(attempted.trace)
            # Assertions must see what redaction hides, and this is their last chance to.
            hides = recorder.trial(trial).trace.altered or recorder.finds_secret(case)
            if hides and not trial.trace.error:
                checks = grader.grade(keeping(case, by_model=False), trial.trace.replies)
                trial = graded(replace(trial.trace, altered=True), checks)
            return trial, attempted

        runner = Runner(context, settings.agent.concurrency, waits=bool(agent))
        runner.journal = evaluation.open_journal(output, plan, settings, context)
        runner.try_cases("Running cases", results, task, required=True)
    if not runner.stopped:
        runner.journal.finish()
    return Generated(plan.draft.cases, runner.stopped, runner.stderr)


def keeping(case: Case, *, by_model: bool) -> Case:
    """The case with only the assertions that call a model, or only the others."""
    turns = (
        replace(t, assertions=tuple(a for a in t.assertions if (a.type in BY_MODEL) == by_model))
        for t in case.turns
    )
    return replace(case, turns=tuple(turns))
