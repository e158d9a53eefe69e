"""The whole job: try every case, hold it against the baseline, confirm, and gate."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from hillgate.agents import Agent, Attempt, open_agent
from hillgate.grading import Grader, build_grader
from hillgate.model import Dataset
from hillgate.options import Settings
from hillgate.pipeline import attempts, stages
from hillgate.pipeline.context import Baseline, Context, Outcome
from hillgate.pipeline.journal import FORMAT, Header, Journal
from hillgate.pipeline.scheduler import Scheduler, Tried
from hillgate.pipeline.selection import open_dataset
from hillgate.pipeline.stages import Plan
from hillgate.pipeline.terms import Terms, resources_for, sampling_of, terms_of
from hillgate.redaction.storable import Recorder, digest
from hillgate.regression.draft import Try
from hillgate.regression.reruns import extra_tries, follow
from hillgate.regression.trials import graded
from hillgate.resources import Resources

TRACES_NAME = "traces.jsonl"


@dataclass(frozen=True)
class Evaluation:
    dataset: Dataset
    agent: attempts.WholeCaseAgent | None
    grader: Grader
    terms: Terms
    context: Context
    resources: Resources

    def run(self, baseline: Baseline, traces: Path | None = None) -> Outcome:
        terms, grader = self.terms, self.grader
        plan = stages.make_plan(self.dataset, terms, scored=grader.has_metrics)
        plan = stages.with_grader(plan, grader, terms.redactor)
        plan = plan.sampled(
            sampling_of(terms.sampling, len(plan.cases), can_rerun=bool(self.agent))
        )
        waits = bool(self.agent) or grader.is_slow(plan.cases.values())
        journal = open_journal(traces, plan, terms) if traces and waits else None
        scheduler = Scheduler(self.context, terms, waits, journal)
        task = partial(self._try, plan)

        draft = scheduler.run_round(
            "Running cases", plan.draft, plan.first_tries, task, required=True
        )
        draft = stages.with_statuses(draft, plan, grader)
        draft = stages.with_baseline(draft, plan, baseline, scheduler, grader)
        rerun = partial(scheduler.run_round, "Re-running", task=task)
        draft = follow(extra_tries(draft), rerun)
        if journal and not draft.stopped:
            journal.finish()
            if terms.confidential:
                journal.path.unlink(missing_ok=True)
        return stages.finish(draft, terms, scheduler.stderr)

    def _try(self, plan: Plan, one: Try, number: int) -> Tried:
        case = plan.cases[one.id]
        attempt = Attempt(case, one.side, number)
        attempted = attempts.answer(attempt, self.agent, self.terms.retries, self.context.stop)
        trace = attempted.trace
        checks = () if trace.error else self.grader.grade(case, trace.replies)
        return graded(trace, checks), attempted


def run(settings: Settings, context: Context, baseline: Baseline) -> Outcome:
    with open_evaluation(settings, context) as evaluation:
        return evaluation.run(baseline, Path(settings.output.out) / TRACES_NAME)


@contextmanager
def open_evaluation(
    settings: Settings, context: Context, own_agent: Agent | None = None
) -> Iterator[Evaluation]:
    """`own_agent` takes the place of the settings' one. No process outlives the block."""
    dataset = open_dataset(settings)
    with (
        resources_for(settings, context) as resources,
        closing(build_grader(settings, context.environ, resources)) as grader,
        nullcontext(own_agent)
        if own_agent
        else opened_agent(settings, context, resources) as agent,
    ):
        terms = terms_of(settings, context, resources.redactor)
        yield Evaluation(dataset, agent, grader, terms, context, resources)


@contextmanager
def opened_agent(
    settings: Settings, context: Context, resources: Resources
) -> Iterator[Agent | None]:
    agent = open_agent(settings.agent, context.environ, resources)
    try:
        yield agent
    finally:
        if agent:
            agent.close()


def evaluate(
    dataset: Dataset,
    agent: attempts.WholeCaseAgent | None,
    grader: Grader,
    settings: Settings,
    context: Context,
    baseline: Baseline,
    *,
    traces: Path | None = None,
) -> Outcome:
    """Closes neither the agent nor the grader, and writes no file but `traces`."""
    with resources_for(settings, context) as resources:
        terms = terms_of(settings, context, resources.redactor)
        return Evaluation(dataset, agent, grader, terms, context, resources).run(baseline, traces)


def open_journal(path: Path, plan: Plan, terms: Terms) -> Journal:
    draft, recorder = plan.draft, Recorder(terms.redactor)
    # A judge may read these cases later, so their texts are not cut.
    listed = [replace(r, case=recorder.case(plan.cases.get(r.id, r.case))) for r in draft.cases]
    agent = (draft.source.agent, terms.protocol)
    key = digest((draft.source.dataset_hash, agent, [(r.id, r.fingerprint) for r in listed]))
    in_other_shards = sorted(plan.selected - {result.id for result in listed})
    unselected = sorted(plan.known - plan.selected)
    header = Header(
        FORMAT, key, draft.source, draft.sampling.repeats, listed, in_other_shards, unselected
    )
    return Journal(path, header, recorder, resume=terms.resume)
