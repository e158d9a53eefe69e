"""The whole job: try every case, hold it against the baseline, confirm, and gate."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hillgate.agents.base import Agent, Launch
from hillgate.evals.grading.grader import build_grader
from hillgate.evals.grading.inspection import Inspector
from hillgate.gate.draft import Draft
from hillgate.gate.sampler import Budget
from hillgate.results import Control, Run
from hillgate.results.model import Dataset, Side
from hillgate.results.storable import Recorder, digest
from hillgate.run import stages
from hillgate.run.carry_over import with_last_tries
from hillgate.run.confirming import Confirming
from hillgate.run.context import Baseline, Context, Outcome
from hillgate.run.journal import FORMAT, Header, Journal
from hillgate.run.options import Settings
from hillgate.run.outputs import traces_path
from hillgate.run.replay.step import Replaying, replaying_for
from hillgate.run.scheduler import Scheduler
from hillgate.run.selection import open_dataset
from hillgate.run.simulator import Simulator
from hillgate.run.stages import Plan
from hillgate.run.terms import Terms, resources_for, sampling_of, terms_of
from hillgate.run.trying import Trying
from hillgate.run.variants import Runner, Tree, Variant, open_variant
from hillgate.system.resources import Resources

# Adds to a finished run what only more tries can tell, while its agents are still open.
Explain = Callable[[Run, Draft, Replaying], Run]


class Evaluation(Struct, frozen=True, dict=True):
    dataset: Dataset
    runner: Runner
    terms: Terms
    context: Context
    resources: Resources
    # Opens another variant of the same agent, until the stack is closed.
    open: Callable[[Variant, ExitStack], Runner]

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.terms.simulator, self.context.environ, self.resources.http)

    @cached_property
    def inspector(self) -> Inspector:
        return Inspector(self.resources, self.terms.timeout_seconds)

    def run(
        self,
        baseline: Baseline,
        traces: Path | None = None,
        control: Variant | None = None,
        explain: Explain | None = None,
    ) -> Outcome:
        terms, agent, grader = self.terms, self.runner.agent, self.runner.grader
        plan = stages.make_plan(self.dataset, terms, scored=grader.has_metrics)
        plan = stages.with_grader(plan, grader, terms.redactor)
        sampling = sampling_of(terms, len(plan.cases), can_rerun=bool(agent))
        plan = plan.sampled(sampling, terms, is_live=bool(agent))
        if agent:
            self.simulator.require(plan.cases.values())
        waits = bool(agent) or grader.is_slow(plan.cases.values())
        journal = open_journal(traces, plan, terms) if traces and waits else None
        ledger = self.resources.ledger
        ledger.share(len(plan.draft.cases), len(plan.selected))
        scheduler = Scheduler(self.context, terms, waits, journal, ledger)
        budget = Budget(plan.draft.sampling.rerun_budget)
        runners: dict[Side, Runner] = {"here": self.runner}
        trying = Trying(
            plan.cases,
            runners,
            budget,
            terms.retries,
            self.simulator,
            self.inspector,
            self.resources,
        )
        replaying = replaying_for(plan, baseline, scheduler, trying)

        draft = stages.with_statuses(replaying.first_tries(), plan, grader)
        draft = stages.with_baseline(draft, plan, baseline, scheduler, grader, replaying.verdicts)
        # Whatever a control wrongly cleared must still turn the base red.
        if control and not draft.source.on_base_branch:
            name = terms.redactor.text(control.tree.source if control.tree else "the original")
            draft = replace(draft, control=Control(name))
        earlier = stages.earlier_cases(plan, baseline.run if control else None)
        open_control = partial(self.open, control or Variant())
        draft = Confirming(scheduler, trying, replaying, earlier, open_control).confirmed(draft)
        draft = replaying.with_recordings(draft)
        if draft.source.on_base_branch:
            earlier = stages.earlier_cases(plan, baseline.newest or baseline.run)
            draft = with_last_tries(draft, earlier, Recorder(terms.redactor))
        if journal and not draft.stopped:
            journal.finish()
            if terms.confidential:
                journal.path.unlink(missing_ok=True)
        outcome = stages.finish(replace(draft, bill=scheduler.bill), terms, scheduler.stderr)
        return replace(outcome, run=explain(outcome.run, draft, replaying)) if explain else outcome


def run(
    settings: Settings,
    context: Context,
    baseline: Baseline,
    *,
    control: Tree | None = None,
    explain: Explain | None = None,
) -> Outcome:
    traces = traces_path(settings, settings.output)
    with open_evaluation(settings, context) as evaluation:
        return evaluation.run(baseline, traces, Variant(tree=control) if control else None, explain)


@contextmanager
def open_evaluation(
    settings: Settings,
    context: Context,
    own_agent: Agent | None = None,
    dataset: Dataset | None = None,
) -> Iterator[Evaluation]:
    """`own_agent` and `dataset` replace the settings' own. No process outlives the block."""
    dataset = dataset or open_dataset(settings, context.environ)
    with ExitStack() as stack:
        resources = stack.enter_context(resources_for(settings, context, dataset.cases))
        grader = stack.enter_context(closing(build_grader(settings, context.environ, resources)))
        launch = Launch(settings.agent, context.environ, None, resources)

        def opened(variant: Variant, stack: ExitStack) -> Runner:
            return open_variant(variant, launch, grader, settings, stack)

        runner = Runner(own_agent, grader) if own_agent else opened(Variant(), stack)
        terms = terms_of(settings, context, resources.redactor)
        yield Evaluation(dataset, runner, terms, context, resources, opened)


def open_journal(path: Path, plan: Plan, terms: Terms) -> Journal:
    draft, recorder = plan.draft, Recorder(terms.redactor)
    # A judge may read these cases later, so their texts are not cut.
    listed = [replace(r, case=recorder.case(plan.cases.get(r.id, r.case))) for r in draft.cases]
    agent = (draft.source.agent, draft.source.commit, terms.protocol)
    key = digest((draft.source.dataset_hash, agent, [(r.id, r.fingerprint) for r in listed]))
    in_other_shards = sorted(plan.selected - {result.id for result in listed})
    unselected = sorted(plan.known - plan.selected)
    header = Header(
        FORMAT, key, draft.source, draft.sampling.repeats, listed, in_other_shards, unselected
    )
    return Journal(path, header, resume=terms.resume)
