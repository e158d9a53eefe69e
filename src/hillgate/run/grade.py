"""`grade`: scores recorded traces, and gates as a whole run does."""

from contextlib import closing
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from hillgate.evals.datasets.recorded import read_recorded
from hillgate.evals.grading.checks import calls_model
from hillgate.evals.grading.grader import BY_MODEL, Grader, build_grader
from hillgate.gate.draft import Try
from hillgate.gate.numbers import CRITICAL_TRIES
from hillgate.gate.trials import graded
from hillgate.results import CaseResult, Fingerprint
from hillgate.results.model import Case, Dataset, Trace, Trial
from hillgate.results.storable import Recorder, digest, fingerprint
from hillgate.run import provenance, stages
from hillgate.run.attempts import Attempted
from hillgate.run.context import Baseline, Context, Outcome
from hillgate.run.generate import keeping
from hillgate.run.journal import FORMAT, Header, Traces, read_traces
from hillgate.run.options import Settings
from hillgate.run.replay.stored import most_telling_first, require_live_base
from hillgate.run.scheduler import Scheduler, Tried
from hillgate.run.selection import Selection, open_dataset
from hillgate.run.stages import Plan
from hillgate.run.terms import Terms, resources_for, sampling_of, terms_of
from hillgate.system.errors import HillgateError


def grade(settings: Settings, context: Context, baseline: Baseline, path: Path) -> Outcome:
    with (
        resources_for(settings, context) as resources,
        closing(build_grader(settings, context.environ, resources)) as grader,
    ):
        terms = terms_of(settings, context, resources.redactor)
        traces = read_traces(path) or _foreign_traces(path, terms)
        terms = _as_recorded(terms, traces.header)
        if settings.dataset.dataset:
            dataset = open_dataset(settings, context.environ)
            plan = stages.make_plan(dataset, terms, scored=grader.has_metrics)
        else:
            plan = _recorded_plan(traces.header, terms, scored=grader.has_metrics)
        plan = stages.with_grader(plan, grader, terms.redactor)
        plan = plan.sampled(
            sampling_of(terms, len(plan.cases), can_rerun=False), terms, is_live=False
        )
        plan = _with_recorded_repeats(plan, traces)
        require_live_base(plan.draft.source, chain(*traces.trials.values()))
        now = {result.id: result.fingerprint for result in plan.draft.cases}
        then = {result.id: result.fingerprint for result in traces.header.cases}

        def task(one: Try, number: int) -> Tried:
            stored = most_telling_first(traces.trials.get(one.id, []))
            if number > len(stored):
                trial = graded(Trace(error="the traces hold no answer for this case"))
            else:
                case = plan.cases[one.id]
                trial = _graded(case, now[one.id], then[one.id], stored[number - 1], grader)
            return trial, Attempted(trial.trace)

        waits = grader.is_slow(plan.cases.values())
        resources.ledger.share(len(plan.draft.cases), len(plan.selected))
        scheduler = Scheduler(context, terms, waits, ledger=resources.ledger)
        draft = scheduler.run_round("Grading", plan.draft, plan.first_tries, task, required=True)
        draft = stages.with_statuses(draft, plan, grader)
        draft = stages.with_baseline(draft, plan, baseline, scheduler, grader)
    if not traces.finished:
        draft = replace(draft, stopped="interrupted")
    return stages.finish(replace(draft, bill=scheduler.bill), terms)


def _graded(
    case: Case, now: Fingerprint, then: Fingerprint, stored: Trial, grader: Grader
) -> Trial:
    trace = stored.trace
    if trace.error:
        return graded(trace)
    if now.input != then.input:
        return graded(Trace(error="the prompt has changed since its answer was recorded"))
    is_whole = not trace.altered and fingerprint(case).checks == now.checks
    if is_whole or not stored.checks:
        return graded(trace, grader.grade(case, trace.replies))
    if now.checks != then.checks:
        return graded(Trace(error="the recorded answer was redacted, so new checks cannot see it"))
    assertions = [assertion for turn in case.turns for assertion in turn.assertions]
    if any(calls_model(a) and a.type not in BY_MODEL for a in assertions):
        why = "the recorded answer was redacted, so a group with a judged check cannot see it"
        return graded(Trace(error=why))
    kinds = {assertion.type for assertion in assertions} - BY_MODEL
    kept = tuple(check for check in stored.checks if check.type in kinds)
    return graded(trace, kept + grader.grade(keeping(case, by_model=True), trace.replies))


def _as_recorded(terms: Terms, header: Header) -> Terms:
    """The terms of one run that has both halves: the recording, and this grading."""
    source = header.source
    ran_risky = any(r.case.side_effect_risk == "high" and not r.skipped for r in header.cases)
    grading_flags = terms.origin.reproduce.removeprefix("hillgate run")
    origin = replace(
        terms.origin,
        agent=source.agent,
        commit=source.commit,
        branch=source.branch,
        reproduce=source.reproduce and source.reproduce + grading_flags,
    )
    return replace(
        terms,
        selection=replace(terms.selection, shard=source.shard, sandboxed=ran_risky),
        origin=origin,
        sampling=replace(terms.sampling, repeats=header.repeats),
    )


def _with_recorded_repeats(plan: Plan, traces: Traces) -> Plan:
    """A critical case was tried more often if it ran live."""

    def recorded(case: CaseResult) -> CaseResult:
        made = len(traces.trials.get(case.id, ())) if case.case.is_critical else 0
        more = max(min(made, CRITICAL_TRIES) - case.repeats, 0)
        return replace(case, repeats=case.repeats + more, min_passes=case.min_passes + more)

    draft = replace(plan.draft, cases=[*map(recorded, plan.draft.cases)])
    return replace(plan, draft=draft)


def _recorded_plan(header: Header, terms: Terms, *, scored: bool) -> Plan:
    """The cases that were recorded with the traces."""
    source, recorded = header.source, {result.id: result for result in header.cases}
    cases = [result.case for result in header.cases]
    dataset = Dataset(source.dataset, "traces", source.dataset_hash, cases, source.dataset_version)
    plan = stages.make_plan(dataset, terms, scored=scored)

    def as_recorded(result: CaseResult) -> CaseResult:
        # The recorded cases are redacted, so only the recorded hashes describe the originals.
        original = recorded[result.id]
        return replace(result, fingerprint=original.fingerprint, position=original.position)

    draft = replace(
        plan.draft,
        source=replace(plan.draft.source, case_count=source.case_count, selection=source.selection),
        cases=[as_recorded(result) for result in plan.draft.cases],
    )
    selected = plan.selected.union(header.in_other_shards)
    return Plan(draft, plan.cases, selected, selected.union(header.unselected))


def _foreign_traces(path: Path, terms: Terms) -> Traces:
    """Google Agents CLI's traces, in our shape. They are not redacted yet."""
    recorded = read_recorded(path)
    if recorded is None:
        raise HillgateError(
            f"{path} is not a traces file. Give one from 'hillgate generate' or Google Agents CLI."
        )
    cases = [entry.case for entry in recorded]
    dataset = Dataset(str(path), "traces", digest(cases), cases)
    origin = replace(terms.origin, reproduce="")
    source = provenance.describe(dataset, len(cases), Selection(), origin, terms.redactor)
    blanks, _ = Recorder(terms.redactor).blank_results(cases)
    listed = [replace(blank, case=case) for blank, case in zip(blanks, cases, strict=True)]
    trials = {r.id: [graded(entry.trace)] for r, entry in zip(listed, recorded, strict=True)}
    return Traces(Header(FORMAT, "", source, 1, listed), trials, finished=True)
