"""Jobs that work on finished results: comparing two, and merging shards."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing

import msgspec
from msgspec.structs import replace

from hillgate.grading import build_grader
from hillgate.model import MetricDefinition, Reply, Trace, Trial
from hillgate.options import Settings
from hillgate.pipeline import drafting, provenance
from hillgate.pipeline.context import Baseline, Context, Outcome
from hillgate.pipeline.selection import open_dataset
from hillgate.pipeline.shards import require_one_whole_run, require_same
from hillgate.redaction.storable import fingerprint
from hillgate.regression.conclusion import Draft
from hillgate.regression.matching import inherit_history, match_baseline
from hillgate.regression.reviews import loosened
from hillgate.regression.trials import graded, settle
from hillgate.results import CaseResult, Gate, Run, Source


def compare(base: Run, candidate: Run, settings: Settings, context: Context) -> Outcome:
    """Holds stored results against each other. No agent or judge is called."""
    draft = _redraft([candidate])
    draft.source = replace(draft.source, role="local")
    draft.gate = provenance.gate_of(settings.gate)
    if settings.dataset.dataset:
        _add_dropped_cases(draft, settings, context)
    if not _was_compared_with(candidate, base):
        _match_offline(draft, base, note="")
    if draft.comparison:
        # The flags of this command are the reader's own choice, and not the candidate's doing.
        draft.comparison.loosened = loosened(draft.comparison, candidate.gate, candidate.sampling)
    return drafting.finish(draft, settings, context)


def merge(
    shards: Mapping[str, Run], settings: Settings, context: Context, baseline: Baseline
) -> Outcome:
    require_one_whole_run(shards)
    runs = list(shards.values())
    draft = _redraft(runs)
    role = provenance.role_of(settings, context)
    draft.source = replace(
        draft.source,
        shard=None,
        created_at=provenance.now(),
        role=draft.source.role if role == "local" else role,
        confidential=any(run.source.confidential for run in runs),
    )
    draft.gate = _merged_gate(runs[0].gate, settings)
    base = baseline.run
    if base is None:
        require_same(
            "baseline", lambda run: run.comparison and _identity(run.comparison.source), shards
        )
        draft.no_baseline = None if draft.comparison else baseline.missing or draft.no_baseline
    elif not all(_was_compared_with(run, base) for run in runs):
        _match_offline(draft, base, baseline.note)
    if draft.comparison:
        draft.comparison.loosened = loosened(draft.comparison, draft.gate, draft.sampling)
    if newest := baseline.newest or base:
        inherit_history(draft, newest)
    return drafting.finish(draft, settings, context)


def _redraft(runs: Sequence[Run]) -> Draft:
    first = runs[0]
    cases = [replace(case) for run in runs for case in run.cases]
    budget = sum(run.sampling.rerun_budget for run in runs)
    return Draft(
        source=first.source,
        cases=sorted(cases, key=lambda case: case.position),
        sampling=replace(first.sampling, rerun_budget=budget),
        judge={name: identity for run in runs for name, identity in run.judge.items()},
        definitions={
            name: MetricDefinition(metric.description, metric.higher_is_better)
            for run in runs
            for name, metric in run.metrics.items()
        },
        comparison=first.comparison and replace(first.comparison),
        no_baseline=first.no_baseline,
        stopped=next((run.stopped for run in runs if run.stopped), None),
        gaps=first.gaps,
        trend=first.trend,
        agent_calls=sum(run.cost.agent_calls for run in runs),
    )


def _was_compared_with(run: Run, base: Run) -> bool:
    """If so, its re-runs and regrading answer the very question that is asked again."""
    return run.comparison is not None and _identity(run.comparison.source) == _identity(base.source)


def _identity(source: Source) -> object:
    return source.created_at, source.dataset, source.dataset_hash


def _match_offline(draft: Draft, base: Run, note: str) -> None:
    draft.sampling.rerun_budget, draft.no_baseline = 0, None
    with closing(build_grader(Settings(), os.environ)) as grader:

        def regrade(jobs: Sequence[tuple[CaseResult, tuple[Reply, ...]]]) -> list[Trial | None]:
            # Only checks that need no judge, and that storage left whole, can be applied here.
            return [
                graded(Trace(replies), grader.grade(result.case, replies))
                if fingerprint(result.case) == result.fingerprint
                else None
                for result, replies in jobs
            ]

        is_partial = draft.source.selection or draft.source.shard
        known = {case.id for case in base.cases} if is_partial else None
        match_baseline(draft, base, regrade, note=note, known=known)


def _add_dropped_cases(draft: Draft, settings: Settings, context: Context) -> None:
    """Google Agents CLI leaves out the cases that failed to run."""
    plan = drafting.make_plan(open_dataset(settings), settings, context, scored=True)
    present = {case.id for case in draft.cases}
    graders = next((case.fingerprint.graders for case in draft.cases), "")
    for case in plan.draft.cases:
        if case.id not in present:
            case.fingerprint.graders = graders
            case.trials = [graded(Trace(error="the results hold no answer for this case"))]
            settle(case, draft.sampling, draft.definitions)
            draft.cases.append(case)


def _merged_gate(shards_gate: Gate, settings: Settings) -> Gate:
    """A limit that only the shards were given still holds. Their `fail-on: never` does not."""
    if shards_gate.fail_on == "never":
        shards_gate = replace(shards_gate, fail_on="fail")
    own, default = msgspec.structs.asdict(provenance.gate_of(settings.gate)), Gate()
    chosen = {
        name: value
        for name, value in own.items()
        if name.replace("_", "-") in settings.given or value != getattr(default, name)
    }
    return replace(shards_gate, **chosen)
