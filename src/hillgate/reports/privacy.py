"""A run without its prompts and answers, for confidential datasets.

Ids, tags, route names, check types, scores and outcomes stay, which is enough to be a baseline.
"""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from hillgate.reports.themes.grouping import find_themes
from hillgate.results import AcceptanceFile, CaseResult, Comparison, History, Review, Run
from hillgate.results.habits import WITHHELD as WITHHELD
from hillgate.results.habits import Difference, hidden, sealed_habits, sealed_traits
from hillgate.results.model import Assertion, Capture, Case, Check, Reply, Route, Trace, Trial, Turn

_REASONS = {"pass": "passed", "fail": "failed (details withheld)", "error": WITHHELD}


def withhold(run: Run) -> Run:
    checks = (check for case in run.cases for trial in case.trials for check in trial.checks)
    routes = {_folded(check.routes[0]) for check in checks if check.routes}
    cases = [_result(case, routes) for case in run.cases]
    named = {name: row for name, row in run.routing.routes.items() if _folded(name) in routes}
    return replace(
        run,
        source=replace(run.source, confidential=True),
        cases=cases,
        acceptances=tuple(map(_acceptance, run.acceptances)),
        carried=[_result(case, routes) for case in run.carried],
        comparison=run.comparison and _comparison(run.comparison),
        routing=replace(run.routing, routes=named),
        reviews=[*map(_review, run.reviews)],
        differences=_differences(run.differences),
        themes=find_themes(cases, confidential=True),
    )


def _review(review: Review) -> Review:
    named = (
        replace(c, value=hidden(c.value)) if c.kind == "difference" else c for c in review.concerns
    )
    return replace(review, concerns=tuple(named))


def _differences(found: Iterable[Difference]) -> tuple[Difference, ...]:
    return tuple(one.withheld() for one in found)


def _history(history: History, key: str) -> History:
    habits, doubted = history.habits, history.doubted
    return replace(
        history,
        habits=habits and sealed_habits(habits, key),
        doubted=doubted and _history(doubted, key),
    )


def _acceptance(file: AcceptanceFile) -> AcceptanceFile:
    return replace(file, content=replace(file.content, reason=WITHHELD))


def _comparison(comparison: Comparison) -> Comparison:
    return replace(comparison, requests=None)


def _counts(capture: Capture) -> Capture:
    counts = Capture(capture.seen, capture.sent, capture.replayed, capture.edited_calls)
    # These are hashes, and a control needs them to clear a case.
    hashes = {name: getattr(capture, name) for name in ("requests", "replies", "wrapping")}
    return replace(counts, unread_calls=capture.unread_calls, **hashes)


def _result(result: CaseResult, routes: Collection[Route]) -> CaseResult:
    key, base, replay = result.case.seal, result.base, result.replay
    return replace(
        result,
        case=_case(result.case),
        trials=[_trial(trial, routes, key) for trial in result.trials],
        control=[_trial(trial, routes, key) for trial in result.control],
        history=result.history and _history(result.history, key),
        base=base and replace(base, replies=None, history=_history(base.history, key)),
        replay=replay
        and replace(
            replay,
            miss=None,
            differences=_differences(replay.differences),
            reference=replay.reference and _history(replay.reference, key),
        ),
        differences=_differences(result.differences),
        paths=[],
    )


def _case(case: Case) -> Case:
    turns = tuple(
        Turn(WITHHELD, tuple(Assertion(a.type, severity=a.severity) for a in turn.assertions))
        for turn in case.turns
    )
    user = case.simulated_user and replace(case.simulated_user, goal=WITHHELD, persona="")
    known = case.known_failure and replace(case.known_failure, reason=WITHHELD)
    return replace(
        case,
        known_failure=known,
        turns=turns,
        earlier=(),
        stubs=(),
        state=None,
        extra=None,
        user_id=None,
        simulated_user=user,
    )


def _trial(trial: Trial, routes: Collection[Route], key: str) -> Trial:
    trace = trial.trace
    replies = (
        Reply(
            WITHHELD,
            usage=r.usage,
            latency_seconds=r.latency_seconds,
            cost_usd=r.cost_usd,
            stop_reason=r.stop_reason and WITHHELD,
        )
        for r in trace.replies
    )
    blank = Trace(
        replies=tuple(replies),
        error=trace.error and "The agent gave no answer (details withheld).",
        retried=(WITHHELD,) * len(trace.retried),
        altered=True,
        error_kind=trace.error_kind,
        omitted=trace.omitted,
        capture=trace.capture and _counts(trace.capture),
    )
    checks, traits = tuple(_check(c, routes) for c in trial.checks), trial.traits
    return replace(trial, trace=blank, checks=checks, traits=traits and sealed_traits(traits, key))


def _check(check: Check, routes: Collection[Route]) -> Check:
    pair = check.routes
    # A route that no case expects is just what the agent said.
    if pair and isinstance(pair[1], str) and _folded(pair[1]) not in routes:
        pair = (pair[0], WITHHELD)
    reason = _REASONS[check.status]
    return replace(check, reason=reason, expected=None, actual=None, routes=pair, detail=None)


def _folded(route: Route) -> Route:
    return route.casefold() if isinstance(route, str) else route
