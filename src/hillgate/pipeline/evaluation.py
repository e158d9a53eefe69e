"""The whole job: try every case, hold it against the baseline, confirm, and gate."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from hillgate.agents import Agent, open_agent
from hillgate.grading import Grader, build_grader
from hillgate.model import Dataset, Trial
from hillgate.options import Settings
from hillgate.pipeline import attempts, drafting, provenance
from hillgate.pipeline.context import Baseline, Context, Outcome
from hillgate.pipeline.drafting import Plan
from hillgate.pipeline.journal import FORMAT, Header, Journal
from hillgate.pipeline.runner import Runner, Task
from hillgate.pipeline.selection import open_dataset
from hillgate.processes import kill_all
from hillgate.redaction.storable import Recorder, digest
from hillgate.regression.reruns import extra_tries
from hillgate.regression.trials import graded, settle
from hillgate.results import CaseResult

TRACES_NAME = "traces.jsonl"


def run(settings: Settings, context: Context, baseline: Baseline) -> Outcome:
    dataset = open_dataset(settings)
    with opened(settings, context) as (agent, grader):
        traces = Path(settings.output.out) / TRACES_NAME
        return evaluate(dataset, agent, grader, settings, context, baseline, traces=traces)


@contextmanager
def opened(settings: Settings, context: Context) -> Iterator[tuple[Agent | None, Grader]]:
    """The agent and the grader. No process that they start outlives the block."""
    with ExitStack() as stack:
        stack.callback(kill_all)
        grader = stack.enter_context(closing(build_grader(settings, context.environ)))
        agent = open_agent(settings.agent, context.environ)
        if agent:
            stack.callback(agent.close)
        yield agent, grader


def evaluate(
    dataset: Dataset,
    agent: Agent | None,
    grader: Grader,
    settings: Settings,
    context: Context,
    baseline: Baseline,
    *,
    traces: Path | None = None,
) -> Outcome:
    """Closes neither the agent nor the grader, and writes no file but `traces`."""
    context = drafting.with_agent_secrets(context, settings)
    plan = drafting.make_plan(dataset, settings, context, scored=grader.has_metrics)
    drafting.assign_grader(plan, grader, context)
    draft, cases = plan.draft, plan.cases
    draft.sampling = provenance.sampling_of(settings.sampling, len(cases), can_rerun=bool(agent))
    waits = bool(agent) or grader.is_slow(cases.values())
    runner = Runner(context, settings.agent.concurrency, waits, settings.gate.max_errors)
    if traces and waits:
        runner.journal = open_journal(traces, plan, settings, context)

    def trying(results: Sequence[CaseResult]) -> Task:
        def task(job: int) -> tuple[Trial, attempts.Attempted]:
            case = cases[results[job].id]
            attempted = attempts.answer(case, agent, settings.agent.retries, context.stop)
            trace = attempted.trace
            return graded(
                trace, () if trace.error else grader.grade(case, trace.replies)
            ), attempted

        return task

    first = [result for result in draft.cases if result.id in cases] * draft.sampling.repeats
    runner.try_cases("Running cases", first, trying(first), required=True)
    settle_all(plan, grader)
    regrade_baseline(plan, baseline, runner, grader)
    for batch in extra_tries(draft):
        runner.try_cases("Re-running", batch, trying(batch), required=False)
        if runner.stopped:
            break
    if runner.journal and not runner.stopped:
        runner.journal.finish()
        if settings.privacy.confidential:
            runner.journal.path.unlink(missing_ok=True)
    draft.stopped, draft.agent_calls = runner.stopped, runner.agent_calls
    return drafting.finish(draft, settings, context, runner.stderr)


def settle_all(plan: Plan, grader: Grader) -> None:
    draft = plan.draft
    for result in draft.cases:
        if case := plan.cases.get(result.id):
            settle(result, draft.sampling, grader.metric_names(case) if draft.definitions else ())


def regrade_baseline(plan: Plan, baseline: Baseline, runner: Runner, grader: Grader) -> None:
    drafting.take_baseline(
        plan,
        baseline,
        lambda jobs: runner.grade_stored([(plan.cases[c.id], r) for c, r in jobs], grader.grade),
    )


def open_journal(path: Path, plan: Plan, settings: Settings, context: Context) -> Journal:
    draft, recorder = plan.draft, Recorder(context.redactor)
    # A judge may read these cases later, so their texts are not cut.
    listed = [replace(r, case=recorder.case(plan.cases.get(r.id, r.case))) for r in draft.cases]
    agent = (draft.source.agent, settings.agent.protocol)
    key = digest((draft.source.dataset_hash, agent, [(r.id, r.fingerprint) for r in listed]))
    header = Header(FORMAT, key, draft.source, draft.sampling.repeats, listed)
    header.in_other_shards = sorted(plan.selected - {result.id for result in listed})
    header.unselected = sorted(plan.known - plan.selected)
    return Journal(path, header, recorder, resume=settings.agent.resume)
