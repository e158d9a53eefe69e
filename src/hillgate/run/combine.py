"""Jobs that work on finished results: comparing two, and merging shards."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing

from msgspec.structs import replace

from hillgate.evals.grading.checks import services_for
from hillgate.evals.grading.grader import build_grader
from hillgate.gate.draft import Draft
from hillgate.gate.rules import LIMITS
from hillgate.gate.trials import graded, settled
from hillgate.results import AcceptanceFile, CaseResult, Control, Gate, Run, Source, bill
from hillgate.results.migration import upgraded
from hillgate.results.model import MetricDefinition, Reply, RequestChange, Trace, Trial
from hillgate.results.requests import joined
from hillgate.results.storable import fingerprint
from hillgate.run import provenance, stages
from hillgate.run.carry_over import inherit_history, known_cases
from hillgate.run.context import Baseline, Context, Outcome
from hillgate.run.matching import match_baseline, with_loosened
from hillgate.run.options import Settings
from hillgate.run.replay.stored import as_sampled, require_live_base
from hillgate.run.selection import open_dataset
from hillgate.run.shard_blame import with_shards_blame
from hillgate.run.shards import require_one_whole_run, require_same
from hillgate.run.terms import acceptances_for, resources_for, terms_of
from hillgate.system.redaction import Redactor
from hillgate.system.resources import Resources


def compare(base: Run, candidate: Run, settings: Settings, context: Context) -> Outcome:
    """Holds stored results against each other. No agent or judge is called."""
    base, candidate = upgraded(base), upgraded(candidate)
    with resources_for(settings, context) as resources:
        terms = terms_of(settings, context, resources.redactor)
        draft = _redraft([candidate], replace(candidate.source, role="local"), terms.gate)
        draft = replace(draft, acceptances=terms.acceptances)
        if settings.dataset.dataset:
            plan = stages.make_plan(open_dataset(settings, context.environ), terms, scored=True)
            draft = _with_dropped_cases(draft, plan.draft.cases)
        if not _was_compared_with(candidate, base):
            draft = _matched_offline(draft, base, "", resources)
    # The flags of this command are the reader's own choice, and not the candidate's doing.
    draft = with_loosened(draft, candidate.gate, candidate.sampling)
    return stages.finish(draft, terms)


def merge(
    shards: Mapping[str, Run], settings: Settings, context: Context, baseline: Baseline
) -> Outcome:
    require_one_whole_run(shards)
    runs, base = [*map(upgraded, shards.values())], baseline.run
    with resources_for(settings, context) as resources:
        terms = terms_of(settings, context, resources.redactor)
        source = replace(
            runs[0].source,
            shard=None,
            created_at=provenance.now(),
            role=runs[0].source.role if terms.origin.role == "local" else terms.origin.role,
            confidential=any(run.source.confidential for run in runs),
        )
        # A push's shards replayed only what was unchanged since the baseline that they used.
        unproved = (
            run
            for run in runs
            if not run.source.on_base_branch or (base and not _was_compared_with(run, base))
        )
        require_live_base(source, (t for run in unproved for c in run.cases for t in c.trials))
        draft = _redraft(runs, source, _merged_gate(runs[0].gate, terms.gate, settings.given))
        acceptances = _merged_acceptances(runs, draft.gate, terms.redactor)
        draft = replace(draft, acceptances=acceptances)
        if base is None:
            require_same(
                "baseline", lambda run: run.comparison and _identity(run.comparison.source), shards
            )
            missing = None if draft.comparison else baseline.missing or draft.no_baseline
            failed = baseline.lookup_failed or draft.lookup_failed
            draft = replace(draft, no_baseline=missing, lookup_failed=failed)
        elif not all(_was_compared_with(run, base) for run in runs):
            draft = _matched_offline(draft, base, baseline.note, resources)
    draft = with_loosened(draft, draft.gate, draft.sampling)
    if newest := baseline.newest or base:
        draft = inherit_history(draft, newest)
    outcome = stages.finish(draft, terms)
    return replace(outcome, run=with_shards_blame(outcome.run, runs))


def _redraft(runs: Sequence[Run], source: Source, gate: Gate) -> Draft:
    first = runs[0]
    cases = sorted((case for run in runs for case in run.cases), key=lambda case: case.position)
    budget = sum(run.sampling.rerun_budget for run in runs)
    exhausted = any(run.sampling.exhausted for run in runs)
    return Draft(
        source=source,
        cases=cases,
        gate=gate,
        sampling=replace(first.sampling, rerun_budget=budget, exhausted=exhausted),
        judge={name: identity for run in runs for name, identity in run.judge.items()},
        definitions={
            name: MetricDefinition(metric.description, metric.higher_is_better, metric.range)
            for run in runs
            for name, metric in run.metrics.items()
        },
        comparison=first.comparison and replace(first.comparison, requests=_requests(runs)),
        no_baseline=first.no_baseline,
        lookup_failed=any(run.lookup_failed for run in runs),
        stopped=next((run.stopped for run in runs if run.stopped), None),
        gaps=first.gaps,
        trend=first.trend,
        carried=[case for run in runs if run.source.shard for case in run.carried],
        inherited={case.id: case.history for case in cases if case.history and first.source.shard},
        bill=bill.joined([run.cost for run in runs]),
        control=_joined([run.control for run in runs if run.control]),
    )


def _requests(runs: Sequence[Run]) -> tuple[RequestChange, ...] | None:
    found = [run.comparison.requests for run in runs if run.comparison]
    if all(changes is None for changes in found):
        return None
    return joined(change for changes in found for change in changes or ())


def _merged_acceptances(
    shards: Sequence[Run], gate: Gate, redactor: Redactor
) -> tuple[AcceptanceFile, ...]:
    """The job that merges may have no checkout, so the shards bring theirs."""
    # With no baseline, only a shard that used its control knows which files are new.
    shard = max(shards, key=lambda run: bool(run.control and run.control.used))
    brought = shard.acceptances if shard.gate.accepted_folder == gate.accepted_folder else ()
    files = {file.name: file for file in (*brought, *acceptances_for(gate, redactor))}
    return tuple(files.values())


def _joined(controls: Sequence[Control]) -> Control | None:
    """A flaw that one shard found holds for all."""
    if not controls:
        return None
    return Control(
        controls[0].source,
        used=any(control.used for control in controls),
        flaws=tuple(dict.fromkeys(flaw for control in controls for flaw in control.flaws)),
        detail=next((control.detail for control in controls if control.detail), ""),
        seen=next((control.seen for control in controls if control.used), None),
        trusted=all(control.trusted for control in controls if control.used),
        set_up=any(control.set_up for control in controls),
    )


def _was_compared_with(run: Run, base: Run) -> bool:
    """If so, its re-runs and regrading answer the very question that is asked again."""
    return run.comparison is not None and _identity(run.comparison.source) == _identity(base.source)


def _identity(source: Source) -> object:
    return source.created_at, source.dataset, source.dataset_hash


def _matched_offline(draft: Draft, base: Run, note: str, resources: Resources) -> Draft:
    cases, sampling = list(map(as_sampled, draft.cases)), replace(draft.sampling, rerun_budget=0)
    draft = replace(draft, cases=cases, sampling=sampling)
    with closing(build_grader(Settings(), resources.environ, resources)) as grader:

        def regrade(jobs: Sequence[tuple[CaseResult, Sequence[Reply]]]) -> list[Trial | None]:
            # Only checks that storage left whole, and that need no judge or file, apply here.
            return [
                graded(Trace(replies), grader.grade(result.case, replies))
                if fingerprint(result.case) == result.fingerprint
                and not any(service.runs_users_code for service in services_for([result.case]))
                else None
                for result, replies in jobs
            ]

        is_partial = draft.source.selection or draft.source.shard
        known = {case.id for case in known_cases(base)} if is_partial else None
        return match_baseline(
            draft, base, regrade, note=note, known=known, redact=resources.redactor.text
        )


def _with_dropped_cases(draft: Draft, expected: Sequence[CaseResult]) -> Draft:
    """Google Agents CLI leaves out the cases that failed to run."""
    present = {case.id for case in draft.cases}
    graders = next((case.fingerprint.graders for case in draft.cases), "")
    missing = graded(Trace(error="the results hold no answer for this case"))
    dropped = (
        replace(case, fingerprint=replace(case.fingerprint, graders=graders), trials=[missing])
        for case in expected
        if case.id not in present
    )
    added = [settled(case, draft.definitions) for case in dropped]
    return replace(draft, cases=draft.cases + added)


def _merged_gate(shards_gate: Gate, own: Gate, given: Collection[str]) -> Gate:
    """A limit that only the shards were given still holds. Their `fail-on: never` does not."""
    if shards_gate.fail_on == "never":
        shards_gate = replace(shards_gate, fail_on="fail")
    default = Gate.of({name: limit.default for name, limit in LIMITS.items()})
    chosen = {name for name in LIMITS if name in given or own.limit(name) != default.limit(name)}
    return Gate.of({name: (own if name in chosen else shards_gate).limit(name) for name in LIMITS})
