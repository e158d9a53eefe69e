"""From graded cases to a verdict. Every command that gates ends here."""

from msgspec.structs import replace

from hillgate.gate import broad, gate, history, measures, pairs, upkeep
from hillgate.gate.accepting import Allowance, seen_after
from hillgate.gate.changes import classified
from hillgate.gate.confusion import confusion
from hillgate.gate.consumption import consumption
from hillgate.gate.draft import Draft
from hillgate.gate.evidence import is_settled
from hillgate.gate.reviews import find_reviews
from hillgate.gate.score_drops import score_drops
from hillgate.gate.sight import sight
from hillgate.gate.succession import still_open
from hillgate.results import FORMAT, CaseResult, History, Routing, Run, TrendPoint

TREND_LENGTH = 100


def conclude(draft: Draft) -> Run:
    draft = pairs.examined(draft)
    allowance = Allowance(draft)
    measured = _measured(draft, allowance.excused(classified(draft)))
    measured = replace(measured, drops=allowance.drops(measured.drops))
    if allowance.files:
        findings = (concern for review in find_reviews(measured) for concern in review.concerns)
        measured = replace(measured, acceptances=allowance.used(measured, findings))
    rules, reviews = gate.apply_rules(measured, _counted(measured, draft)), find_reviews(measured)
    restarting = allowance.restarting(measured.cases)
    histories = zip(measured.cases, _histories(draft, restarting), strict=True)
    return replace(
        measured,
        verdict=gate.verdict(rules, reviews),
        rules=rules,
        reviews=reviews,
        cases=[replace(case, history=handed_on) for case, handed_on in histories],
        trend=_trend(measured),
        seen=seen_after(measured),
    )


def _measured(draft: Draft, cases: list[CaseResult]) -> Run:
    """The run with its figures, which fails until the rules have been applied to it."""
    answerable = [case for case in cases if not case.excused]
    untolerated = _without_tolerated(answerable, draft.gate.max_regressions)
    chance = broad.history_p(untolerated, draft)
    drops = [broad.broad_drop(untolerated, draft, chance), *score_drops(answerable, draft)]
    comparison = draft.comparison and replace(
        draft.comparison,
        pass_rate=measures.pass_rate_shift(cases),
        scores=measures.score_shifts(cases),
        broad_drop_p=chance,
        consumption=consumption(cases, draft.sampling.repeats),
        accepted_alert=still_open(draft.comparison.accepted_alert, cases),
    )
    return Run(
        format=FORMAT,
        verdict="fail",
        source=draft.source,
        totals=measures.totals(cases),
        tags=measures.by_tag(cases),
        rules=[],
        reviews=[],
        metrics=measures.metrics(cases, draft.definitions),
        routing=_routing(cases),
        cost=measures.cost(cases, draft.agent_calls),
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
        drops=[drop for drop in drops if drop],
        sight=sight(cases, draft),
        carried=draft.carried,
    )


def _routing(cases: list[CaseResult]) -> Routing:
    judged = (case.trials[0] for case in cases if case.status in ("pass", "fail"))
    return confusion(c.routes for trial in judged for c in trial.checks if c.routes)


def _counted(run: Run, draft: Draft) -> Run:
    """What the rules see. A known failure is left out; an accepted case is no change."""
    answerable = [case for case in run.cases if not case.excused]
    if len(answerable) == len(run.cases):
        return run
    cases = [case for case in run.cases if case.excused != "known failure"]
    metrics, base = measures.metrics(cases, draft.definitions), run.comparison
    left_out = run.metrics.keys() - metrics.keys()
    comparison = base and replace(
        base,
        scores=measures.score_shifts(answerable),
        metrics={name: metric for name, metric in base.metrics.items() if name not in left_out},
    )
    totals = replace(measures.totals(cases), regressions=measures.totals(answerable).regressions)
    return replace(
        run,
        cases=cases,
        totals=totals,
        tags=measures.by_tag(cases),
        metrics=metrics,
        routing=_routing(cases),
        comparison=comparison,
    )


def _without_tolerated(cases: list[CaseResult], max_regressions: int) -> list[CaseResult]:
    """Regressions that the maintainers tolerate must not fail the gate as a broad drop."""
    others = [case for case in cases if case.change != "regressed"]
    return others if len(cases) - len(others) <= max_regressions else cases


def _histories(draft: Draft, accepted: set[str]) -> list[History | None]:
    if draft.source.shard:
        # A shard sees too little to tell a suite-wide change, so it leaves that to the merge.
        return [draft.inherited.get(case.id) for case in draft.cases]
    if draft.source.on_base_branch:
        return [*upkeep.carried_forward(draft, accepted)]
    # Replays add nothing to a history, and an empty one would let the next run miss a break.
    return [
        case.base.history if case.base and is_settled(case) else history.extended(None, case.trials)
        for case in draft.cases
    ]


def _trend(run: Run) -> list[TrendPoint]:
    if run.source.shard or run.stopped or not run.source.on_base_branch:
        return run.trend
    scores = {name: m.mean for name, m in run.metrics.items() if m.mean is not None}
    source = run.source
    point = TrendPoint(source.created_at, source.commit, run.totals.pass_rate, scores, source.tags)
    return [*run.trend, point][-TREND_LENGTH:]
