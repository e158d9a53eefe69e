"""The whole job: try every case, hold it against the baseline, confirm, and gate."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import msgspec

from hillgate.agents import open_agent
from hillgate.agents.base import Agent, Attempt
from hillgate.evals.grading.grader import Grader, build_grader
from hillgate.evals.grading.inspection import Inspector
from hillgate.gate.draft import Draft, Try
from hillgate.gate.replays import is_same
from hillgate.gate.reruns import extra_tries
from hillgate.gate.rounds import Round, follow
from hillgate.gate.trials import graded
from hillgate.results import Control
from hillgate.results.model import Dataset, Side, Trace, Trial
from hillgate.results.storable import Recorder, digest
from hillgate.run import attempts, stages
from hillgate.run.context import Baseline, Context, Outcome
from hillgate.run.control.starting import ControlSource, start_control
from hillgate.run.journal import FORMAT, Header, Journal
from hillgate.run.options import Settings
from hillgate.run.outputs import traces_path
from hillgate.run.replaying import Replaying, replaying_for
from hillgate.run.scheduler import CONTROL_STDERR, Scheduler, Task, Tried
from hillgate.run.selection import open_dataset
from hillgate.run.simulator import Simulator
from hillgate.run.stages import Plan
from hillgate.run.terms import Terms, resources_for, sampling_of, terms_of
from hillgate.system.errors import HillgateError
from hillgate.system.resources import Resources


@dataclass(frozen=True)
class Evaluation:
    dataset: Dataset
    agent: Agent | None
    grader: Grader
    terms: Terms
    context: Context
    resources: Resources

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.terms.simulator, self.context.environ, self.resources.http)

    @cached_property
    def inspector(self) -> Inspector:
        return Inspector(self.resources, self.terms.timeout_seconds)

    def run(
        self, baseline: Baseline, traces: Path | None = None, control: ControlSource | None = None
    ) -> Outcome:
        terms, grader = self.terms, self.grader
        plan = stages.make_plan(self.dataset, terms, scored=grader.has_metrics)
        plan = stages.with_grader(plan, grader, terms.redactor)
        plan = plan.sampled(sampling_of(terms, len(plan.cases), can_rerun=bool(self.agent)))
        if self.agent:
            self.simulator.require(plan.cases.values())
        waits = bool(self.agent) or grader.is_slow(plan.cases.values())
        journal = open_journal(traces, plan, terms) if traces and waits else None
        scheduler = Scheduler(self.context, terms, waits, journal)
        replaying = replaying_for(plan, baseline, terms)
        agents: dict[Side, Agent | None] = {"here": self.agent}
        task = partial(self._try, plan, replaying, agents)

        draft = replaying.first_tries(plan, scheduler, task, grader)
        draft = stages.with_statuses(draft, plan, grader)
        draft = stages.with_baseline(draft, plan, baseline, scheduler, grader, replaying.verdicts)
        draft = self._confirmed(draft, scheduler, task, agents, control)
        draft = replaying.with_recordings(draft, scheduler, task)
        if journal and not draft.stopped:
            journal.finish()
            if terms.confidential:
                journal.path.unlink(missing_ok=True)
        return stages.finish(draft, terms, scheduler.stderr)

    def _confirmed(
        self,
        draft: Draft,
        scheduler: Scheduler,
        task: Task,
        agents: dict[Side, Agent | None],
        source: ControlSource | None,
    ) -> Draft:
        """Adds the control to the `agents` that `task` calls, once a round needs it."""
        # Whatever a control wrongly cleared must still turn the base red.
        if source and not draft.source.on_base_branch:
            draft = replace(draft, control=Control(self.terms.redactor.text(source.source)))

        def run_round(draft: Draft, tries: Round) -> Draft:
            if source and any(one.side not in agents for one in tries):
                self.context.progress("Setting up the control", 0, 1)
                started = start_control(source, self.resources, stack)
                draft = replace(draft, control=started.control, stopped=scheduler.stopped)
                if started.agent is None:
                    scheduler.stderr[CONTROL_STDERR] = started.output
                    return draft
                agents["control"] = started.agent
            return scheduler.run_round("Re-running", draft, tries, task)

        with ExitStack() as stack:
            return follow(extra_tries(draft), run_round)

    def _try(
        self,
        plan: Plan,
        replaying: Replaying,
        agents: Mapping[Side, Agent | None],
        one: Try,
        number: int,
        path: Trial | None = None,
    ) -> Tried:
        """`path` is the base's trial to replay."""
        case = plan.cases[one.id]
        playback = replaying.live.following(path.trace) if path else replaying.live
        attempt = Attempt(case, one.side, number, playback)
        try:
            attempted = attempts.answer(
                attempt,
                agents[one.side],
                self.terms.retries,
                self.context.stop,
                self.simulator,
                self.inspector,
            )
        except HillgateError as error:
            if one.side == "here":
                raise
            attempted = attempts.Attempted(Trace(error=str(error)))
        trace = attempted.trace
        same = path.trace.replies if path and is_same(trace, path) else ()
        verdicts = replaying.verdicts(one.id, case, same)
        checks = () if trace.error else self.grader.grade(case, trace.replies, verdicts)
        if self.resources.http.barred and any(check.status == "error" for check in checks):
            attempted = attempted._replace(judge_barred=True)
        return graded(trace, checks), attempted


def run(
    settings: Settings,
    context: Context,
    baseline: Baseline,
    *,
    control: ControlSource | None = None,
) -> Outcome:
    with open_evaluation(settings, context) as evaluation:
        return evaluation.run(baseline, traces_path(settings, settings.output), control)


@contextmanager
def open_evaluation(
    settings: Settings, context: Context, own_agent: Agent | None = None
) -> Iterator[Evaluation]:
    """`own_agent` takes the place of the settings' one. No process outlives the block."""
    dataset = open_dataset(settings, context.environ)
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


def open_journal(path: Path, plan: Plan, terms: Terms) -> Journal:
    draft, recorder = plan.draft, Recorder(terms.redactor)
    # A judge may read these cases later, so their texts are not cut.
    listed = [
        msgspec.structs.replace(r, case=recorder.case(plan.cases.get(r.id, r.case)))
        for r in draft.cases
    ]
    agent = (draft.source.agent, terms.protocol)
    key = digest((draft.source.dataset_hash, agent, [(r.id, r.fingerprint) for r in listed]))
    in_other_shards = sorted(plan.selected - {result.id for result in listed})
    unselected = sorted(plan.known - plan.selected)
    header = Header(
        FORMAT, key, draft.source, draft.sampling.repeats, listed, in_other_shards, unselected
    )
    return Journal(path, header, resume=terms.resume)
