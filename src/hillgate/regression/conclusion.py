"""From graded cases to a verdict. Every command that gates ends here."""

from msgspec.structs import replace

from hillgate.regression import gate, history, measures
from hillgate.regression.changes import classify
from hillgate.regression.confusion import confusion
from hillgate.regression.draft import Draft
from hillgate.regression.reviews import find_reviews
from hillgate.results import FORMAT, CaseResult, History, Run, TrendPoint

TREND_LENGTH = 100


def conclude(draft: Draft) -> Run:
    measured = _measured(draft, _compared(draft))
    rules, reviews = gate.apply_rules(measured), find_reviews(measured)
    histories = zip(measured.cases, _histories(draft), strict=True)
    return replace(
        measured,
        verdict=gate.verdict(rules, reviews),
        rules=rules,
        reviews=reviews,
        cases=[replace(case, history=handed_on) for case, handed_on in histories],
        trend=_trend(measured),
    )


def _compared(draft: Draft) -> list[CaseResult]:
    policy = draft.policy
    changes = (classify(case, policy) if draft.comparison else (None, None) for case in draft.cases)
    return [
        replace(case, change=change, evidence=evidence)
        for case, (change, evidence) in zip(draft.cases, changes, strict=True)
    ]


def _measured(draft: Draft, cases: list[CaseResult]) -> Run:
    """The run with its figures, which fails until the rules have been applied to it."""
    judged = (case.trials[0] for case in cases if case.status in ("pass", "fail"))
    comparison = draft.comparison and replace(
        draft.comparison,
        pass_rate=measures.pass_rate_shift(cases),
        scores=measures.score_shifts(cases),
        broad_drop_p=measures.broad_drop_p(cases, draft.policy, draft.gate.max_regressions),
    )
    return Run(
        format=FORMAT,
        verdict="fail",
        source=draft.source,
        totals=measures.totals(cases),
        rules=[],
        reviews=[],
        metrics=measures.metrics(cases, draft.definitions),
        routing=confusion(c.routes for trial in judged for c in trial.checks if c.routes),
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
    )


def _histories(draft: Draft) -> list[History | None]:
    if draft.source.shard:
        # A shard sees too little to tell a suite-wide change, so it leaves that to the merge.
        return [draft.inherited.get(case.id) for case in draft.cases]
    if draft.source.on_base_branch:
        return [*history.carried_forward(draft.cases, draft.inherited, draft.policy)]
    return [history.extended(None, case.trials) for case in draft.cases]


def _trend(run: Run) -> list[TrendPoint]:
    if run.source.shard or run.stopped or not run.source.on_base_branch:
        return run.trend
    scores = {name: m.mean for name, m in run.metrics.items() if m.mean is not None}
    point = TrendPoint(run.source.created_at, run.source.commit, run.totals.pass_rate, scores)
    return [*run.trend, point][-TREND_LENGTH:]
