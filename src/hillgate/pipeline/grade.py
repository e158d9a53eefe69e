"""`grade`: scores recorded traces, and gates as a whole run does."""

import dataclasses
from pathlib import Path

from msgspec.structs import replace

from hillgate.datasets import read_recorded
from hillgate.errors import HillgateError
from hillgate.grading import BY_MODEL, Grader
from hillgate.model import Case, Dataset, Trace, Trial
from hillgate.options import AgentOptions, Settings
from hillgate.pipeline import drafting, evaluation, provenance
from hillgate.pipeline.attempts import Attempted
from hillgate.pipeline.context import Baseline, Context, Outcome
from hillgate.pipeline.drafting import Plan
from hillgate.pipeline.generate import keeping
from hillgate.pipeline.journal import FORMAT, Header, Traces, read_traces
from hillgate.pipeline.runner import Runner
from hillgate.pipeline.selection import open_dataset
from hillgate.redaction.storable import Recorder, digest, fingerprint
from hillgate.regression.trials import graded
from hillgate.results import CaseResult


def grade(settings: Settings, context: Context, baseline: Baseline, path: Path) -> Outcome:
    traces = read_traces(path) or _foreign_traces(path, settings, context)
    # A config may name an agent, which grading must not open.
    no_agent = dataclasses.replace(settings.agent, command=(), agent_url=None)
    with evaluation.opened(dataclasses.replace(settings, agent=no_agent), context) as (_, grader):
        plan = _plan(traces, settings, context, scored=grader.has_metrics)
        drafting.assign_grader(plan, grader, context)
        draft, recorded = plan.draft, {result.id: result for result in traces.header.cases}
        repeats = traces.header.repeats
        as_recorded = dataclasses.replace(settings.sampling, repeats=repeats)
        draft.sampling = provenance.sampling_of(as_recorded, len(plan.cases), can_rerun=False)
        jobs = [(r, n) for n in range(repeats) for r in draft.cases if r.id in plan.cases]

        def task(job: int) -> tuple[Trial, Attempted]:
            result, n = jobs[job]
            case, stored = plan.cases[result.id], traces.trials.get(result.id, [])
            if n >= len(stored):
                trial = graded(Trace(error="the traces hold no answer for this case"))
            else:
                trial = _graded(case, result, recorded[result.id], stored[n], grader)
            return trial, Attempted(trial.trace)

        waits = grader.is_slow(plan.cases.values())
        runner = Runner(context, settings.agent.concurrency, waits)
        runner.try_cases("Grading", [result for result, _ in jobs], task, required=True)
        evaluation.settle_all(plan, grader)
        evaluation.regrade_baseline(plan, baseline, runner, grader)
    draft.stopped = runner.stopped if traces.finished else "interrupted"
    return drafting.finish(draft, settings, context)


def _graded(
    case: Case, result: CaseResult, recorded: CaseResult, stored: Trial, grader: Grader
) -> Trial:
    trace, now, then = stored.trace, result.fingerprint, recorded.fingerprint
    if trace.error:
        return graded(trace)
    if now.input != then.input:
        return graded(Trace(error="the prompt has changed since its answer was recorded"))
    is_whole = not trace.altered and fingerprint(case).checks == now.checks
    if is_whole or not stored.checks:
        return graded(trace, grader.grade(case, trace.replies))
    if now.checks != then.checks:
        return graded(Trace(error="the recorded answer was redacted, so new checks cannot see it"))
    kinds = {a.type for turn in case.turns for a in turn.assertions} - BY_MODEL
    kept = tuple(check for check in stored.checks if check.type in kinds)
    return graded(trace, kept + grader.grade(keeping(case, by_model=True), trace.replies))


def _plan(traces: Traces, settings: Settings, context: Context, *, scored: bool) -> Plan:
    """The cases to grade: the dataset's if one is given, else those recorded with the traces."""
    header = traces.header
    recorded = {result.id: result for result in header.cases}
    dataset = Dataset(
        header.source.dataset,
        "traces",
        header.source.dataset_hash,
        [result.case for result in header.cases],
        header.source.dataset_version,
    )
    if settings.dataset.dataset:
        dataset = open_dataset(settings)
    ran_risky = any(r.case.side_effect_risk == "high" and not r.skipped for r in header.cases)
    as_recorded = dataclasses.replace(
        settings,
        agent=AgentOptions(sandboxed=ran_risky),
        dataset=dataclasses.replace(settings.dataset, shard=header.source.shard),
    )
    plan = drafting.make_plan(dataset, as_recorded, context, scored=scored)
    draft = plan.draft
    if not settings.dataset.dataset:
        # The recorded cases are redacted, so only the recorded hashes describe the originals.
        for result in draft.cases:
            result.fingerprint = replace(recorded[result.id].fingerprint, graders="")
            result.position = recorded[result.id].position
        draft.source.case_count = header.source.case_count
        draft.source.selection = header.source.selection
        plan.selected.update(header.in_other_shards)
        plan = dataclasses.replace(plan, known=plan.selected.union(header.unselected))
    # One run with the flags of both halves.
    grading_flags = draft.source.reproduce.removeprefix("hillgate run")
    draft.source = replace(
        draft.source,
        agent=header.source.agent,
        commit=header.source.commit,
        branch=header.source.branch,
        reproduce=header.source.reproduce and header.source.reproduce + grading_flags,
    )
    return plan


def _foreign_traces(path: Path, settings: Settings, context: Context) -> Traces:
    """Google Agents CLI's traces, in our shape. They are not redacted yet."""
    recorded = read_recorded(path)
    if recorded is None:
        raise HillgateError(
            f"{path} is not a traces file. Give one from 'hillgate generate' or Google Agents CLI."
        )
    cases = [entry.case for entry in recorded]
    dataset = Dataset(str(path), "traces", digest(cases), cases)
    source = replace(provenance.describe(dataset, len(cases), settings, context), reproduce="")
    recorder = Recorder(context.redactor)
    blanks, _ = recorder.blank_results(cases)
    listed = [replace(blank, case=case) for blank, case in zip(blanks, cases, strict=True)]
    trials = {r.id: [graded(entry.trace)] for r, entry in zip(listed, recorded, strict=True)}
    return Traces(Header(FORMAT, "", source, 1, listed), trials, finished=True)
