"""The first and last steps that every job shares."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from hillgate.datasets.coverage import coverage_gaps
from hillgate.grading import Grader
from hillgate.model import Case, Dataset
from hillgate.options import Settings
from hillgate.pipeline import provenance
from hillgate.pipeline.context import Baseline, Context, Outcome
from hillgate.pipeline.selection import in_shard, select
from hillgate.plumbing import limits
from hillgate.plumbing.text import plural
from hillgate.redaction import secret_arguments
from hillgate.redaction.storable import Recorder
from hillgate.regression.conclusion import Draft, conclude
from hillgate.regression.matching import (
    Regrade,
    drop_repeated_answers,
    inherit_history,
    match_baseline,
)
from hillgate.results import CaseResult, Gap, Run


@dataclass(frozen=True)
class Plan:
    """A draft without trials, and the unredacted cases that are to fill it."""

    draft: Draft
    # By stored id. A case that may not run is left out.
    cases: dict[str, Case]
    # The stored ids in all shards, and in the whole dataset.
    selected: set[str]
    known: set[str]


def with_agent_secrets(context: Context, settings: Settings) -> Context:
    """Keys on the agent's command line or in its headers are secret whatever their names."""
    variables = (settings.agent.agent_header or {}).values()
    secrets = [context.environ.get(variable, "") for variable in variables]
    secrets += secret_arguments(settings.agent.command)
    return dataclasses.replace(context, redactor=context.redactor.knowing(secrets))


def make_plan(dataset: Dataset, settings: Settings, context: Context, *, scored: bool) -> Plan:
    recorder = Recorder(context.redactor, limits.STORED_TEXT_CHARS)
    chosen = select(dataset.cases, settings.dataset)
    results, with_secrets = recorder.blank_results(chosen)
    shard = settings.dataset.shard
    share = [result for result in results if in_shard(result.id, shard)] if shard else results
    for position, result in enumerate(results):
        result.position = position
        if result.case.side_effect_risk == "high" and not settings.agent.sandboxed:
            result.skipped = "not sandboxed"
    cases = {r.id: chosen[r.position] for r in share if not r.skipped}
    draft = Draft(
        source=provenance.describe(dataset, len(chosen), settings, context),
        cases=share,
        gate=provenance.gate_of(settings.gate),
        gaps=find_gaps(results, with_secrets, scored=scored),
    )
    selected = {result.id for result in results}
    is_whole = len(chosen) == len(dataset.cases)
    known = selected if is_whole else {recorder.id(case.id) for case in dataset.cases}
    return Plan(draft, cases, selected, known)


def find_gaps(
    results: Sequence[CaseResult], with_secrets: tuple[str, ...], *, scored: bool
) -> list[Gap]:
    gaps = []
    if ids := tuple(result.id for result in results if result.skipped == "not sandboxed"):
        problem = f"{plural(len(ids), 'case')} with a high side-effect risk did not run."
        gaps.append(Gap(problem, "Give the agent harmless tools, then set sandboxed.", ids))
    gaps += coverage_gaps([result.case for result in results], scored_by_config=scored)
    if with_secrets:
        count = plural(len(with_secrets), "case")
        problem = f"The dataset holds what looks like a secret in {count}."
        gaps.append(Gap(problem, "Revoke it if it is real, and use a placeholder.", with_secrets))
    return gaps


def assign_grader(plan: Plan, grader: Grader, context: Context) -> None:
    cases = list(plan.cases.values())
    grader.prepare(cases)
    plan.draft.judge = Recorder(context.redactor).value(grader.identity(cases))
    plan.draft.definitions = grader.definitions(cases)
    if not plan.draft.judge:
        return
    for result in plan.draft.cases:
        case = plan.cases.get(result.id, result.case)
        result.fingerprint.graders = grader.fingerprint(case)


def take_baseline(plan: Plan, baseline: Baseline, regrade: Regrade) -> None:
    draft = plan.draft
    draft.no_baseline = None if baseline.run else baseline.missing
    if baseline.run:
        ids = {"selected": plan.selected, "known": plan.known}
        base = _with_later_cases(baseline.run, baseline.newest, plan.selected)
        match_baseline(draft, base, regrade, note=baseline.note, **ids)
    if newest := baseline.newest or baseline.run:
        inherit_history(draft, newest)


def _with_later_cases(accepted: Run, newest: Run | None, selected: set[str]) -> Run:
    """A case that the accepted run never measured can still drift from the newest."""
    if newest is None:
        return accepted
    cases = {case.id: case for case in newest.cases if case.id in selected}
    for case in accepted.cases:
        if case.id not in cases or (case.history and case.history.outcomes):
            cases[case.id] = case
    return replace(accepted, cases=list(cases.values()))


def finish(
    draft: Draft, settings: Settings, context: Context, stderr: Mapping[str, str] | None = None
) -> Outcome:
    # Not needed until now, and an agent should not wait for them.
    from hillgate.reports.privacy import withhold
    from hillgate.themes.grouping import find_themes

    run = conclude(draft)
    drop_repeated_answers(run.cases)
    # The base may have been stored before one of this run's secrets or patterns was known.
    recorder = Recorder(context.redactor)
    for side in (case.base for case in run.cases):
        if side and side.replies:
            side.replies = tuple(map(recorder.reply, side.replies))
    if run.comparison:
        source = run.comparison.source
        run.comparison.source = replace(source, agent=recorder.value(source.agent), reproduce="")
    if settings.privacy.confidential or run.source.confidential:
        return Outcome(withhold(run))
    run.themes = find_themes(run.cases)
    return Outcome(run, stderr or {})
