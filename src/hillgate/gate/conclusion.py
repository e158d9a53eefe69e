"""From graded cases to a verdict. Every command that gates ends here."""

from msgspec.structs import replace

from hillgate.gate import history, verdict
from hillgate.gate.acceptances import seen_after
from hillgate.gate.assessment import Assessment
from hillgate.gate.changes import drops
from hillgate.gate.draft import Draft
from hillgate.gate.reviews import find_reviews
from hillgate.gate.sensitivity import sensitivity
from hillgate.gate.traits import observed, without_traits
from hillgate.results import FORMAT, CaseResult, History, Run, TrendPoint, summary
from hillgate.results.consumption import consumption

TREND_LENGTH = 100


def conclude(draft: Draft) -> Run:
    assessment = Assessment(draft := observed(draft))
    run = _measured(assessment)
    if assessment.allowance.files:
        findings = (concern for review in find_reviews(run) for concern in review.concerns)
        run = replace(run, acceptances=assessment.allowance.used(run, findings))
    rules, reviews = verdict.apply_rules(run, _without_excused(run, draft)), find_reviews(run)
    histories = zip(without_traits(run.cases, draft.source), _histories(assessment), strict=True)
    return replace(
        run,
        verdict=verdict.verdict(rules, reviews),
        rules=rules,
        reviews=reviews,
        cases=[replace(case, history=handed_on) for case, handed_on in histories],
        trend=_trend(run),
        seen=seen_after(run),
    )


def _measured(assessment: Assessment) -> Run:
    """The run with its figures, which fails until the rules have been applied to it."""
    draft, (cases, shifts) = assessment.draft, assessment.with_differences()
    comparison = draft.comparison and replace(
        draft.comparison,
        pass_rate=summary.pass_rate_shift(cases),
        scores=summary.score_shifts(cases),
        consumption=consumption(cases),
    )
    return Run(
        format=FORMAT,
        verdict="fail",
        source=draft.source,
        totals=summary.totals(cases),
        tags=summary.by_tag(cases),
        rules=[],
        reviews=[],
        metrics=summary.metrics(cases, draft.definitions),
        routing=summary.routing(cases),
        cost=summary.cost(cases, draft.bill),
        gate=draft.gate,
        sampling=draft.sampling,
        judge=draft.judge,
        comparison=comparison,
        cases=cases,
        no_baseline=draft.no_baseline,
        lookup_failed=draft.lookup_failed,
        stopped=draft.stopped,
        gaps=draft.gaps,
        trend=draft.trend,
        control=draft.control,
        drops=drops(assessment.wide, assessment.allowance.covers),
        sight=sensitivity(assessment.inquiry),
        carried=draft.carried,
        differences=shifts,
    )


def _without_excused(run: Run, draft: Draft) -> Run:
    """What the rules see. A known failure is left out; an accepted case is no change."""
    answerable = [case for case in run.cases if not case.excused]
    if len(answerable) == len(run.cases):
        return run
    cases = [case for case in run.cases if case.excused != "known failure"]
    metrics, base = summary.metrics(cases, draft.definitions), run.comparison
    left_out = run.metrics.keys() - metrics.keys()
    comparison = base and replace(
        base,
        scores=summary.score_shifts(answerable),
        metrics={name: metric for name, metric in base.metrics.items() if name not in left_out},
    )
    totals = replace(summary.totals(cases), regressions=summary.totals(answerable).regressions)
    return replace(
        run,
        cases=cases,
        totals=totals,
        tags=summary.by_tag(cases),
        metrics=metrics,
        routing=summary.routing(cases),
        comparison=comparison,
    )


def _histories(assessment: Assessment) -> list[History | None]:
    draft = assessment.draft
    if draft.source.shard:
        # A shard sees too little to tell a suite-wide change, so it leaves that to the merge.
        return [draft.inherited.get(case.id) for case in draft.cases]
    if draft.source.on_base_branch:
        return [*assessment.upkeep.histories()]
    return [*map(_own_history, draft.cases)]


def _own_history(case: CaseResult) -> History:
    """Replays add nothing to a history, and an empty one would let the next run miss a break."""
    is_replayed = case.replay and case.replay.finding != "live"
    return case.base.history if case.base and is_replayed else history.extended(None, case.trials)


def _trend(run: Run) -> list[TrendPoint]:
    if run.source.shard or run.stopped or not run.source.on_base_branch:
        return run.trend
    scores = {name: m.mean for name, m in run.metrics.items() if m.mean is not None}
    source = run.source
    point = TrendPoint(source.created_at, source.commit, run.totals.pass_rate, scores, source.tags)
    return [*run.trend, point][-TREND_LENGTH:]
