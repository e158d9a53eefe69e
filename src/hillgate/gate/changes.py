"""Says how each case changed against the base."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from hillgate.gate import pairs
from hillgate.gate.draft import Draft
from hillgate.gate.evidence import (
    PASSING,
    Aspect,
    Policy,
    aspects,
    comparable_history,
    is_measured,
    is_settled,
    shortfalls,
    was_steady,
    weigh_drop,
    weigh_rise,
)
from hillgate.gate.history import FIRST_HISTORY
from hillgate.gate.replays import ruled
from hillgate.gate.screening import Suspicion, expected_chance, suspicions, trusted_history
from hillgate.gate.statistics import Tally, drop_p
from hillgate.results import CaseResult, Change, Doubt, Evidence, History, Unconfirmed

FIXABLE_CHANCE = 0.08
# Where passing and scores changed differently, the case takes the first of these changes.
_GRAVITY = ("regressed", "drifted", "fixed", "flaky", "unchanged", None)


class Ruling(NamedTuple):
    change: Change | None
    unconfirmed: Unconfirmed | None = None
    doubt: Doubt | None = None
    by_control: bool = False


def classified(draft: Draft) -> list[CaseResult]:
    """The cases with their changes and evidence."""
    policy = draft.policy
    found = [suspicions(case, policy) if draft.has_control else [] for case in draft.cases]
    suspects = sum(map(bool, found))
    return [
        ruled(case)
        if is_settled(case)
        else _classify(case, _rulings(case, standing, suspects, draft, policy), draft)
        for case, standing in zip(draft.cases, found, strict=True)
    ]


def _classify(case: CaseResult, rulings: dict[Aspect, Ruling], draft: Draft) -> CaseResult:
    if not (rulings or draft.comparison):
        return replace(case, change=None, evidence=None)
    ruling = min(
        rulings.values(),
        key=lambda r: (_GRAVITY.index(r.change), bool(r.unconfirmed)),
        default=Ruling(None),
    )
    history, change = comparable_history(case), ruling.change
    if history is None and change != "regressed" and draft.comparison:
        change = _unmatched(case)
    doubt = next((r.doubt for r in rulings.values() if r.doubt and change != "regressed"), None)
    if change not in _GRAVITY[:4] and not doubt:
        return replace(case, change=change, evidence=None)
    fallen = (a for a, r in rulings.items() if r.change in ("regressed", "drifted") or r.doubt)
    evidence = Evidence(
        *PASSING.tally(history or History(), case.trials),
        unconfirmed=ruling.unconfirmed,
        dropped={aspect.metric: aspect.usual for aspect in fallen if aspect.metric},
        doubt=doubt,
        by_control=ruling.by_control,
    )
    return replace(case, change=change, evidence=evidence)


def _unmatched(case: CaseResult) -> Change | None:
    if case.base is None:
        return "new"
    if "input" in case.base.edits or case.base.incomparable:
        return "changed"
    # With only one side measured there is no change to name; the gate reports that.
    return None if is_measured(case) or case.base.history.outcomes else "unchanged"


def _rulings(
    case: CaseResult, standing: Sequence[Suspicion], suspects: int, draft: Draft, policy: Policy
) -> dict[Aspect, Ruling]:
    history = comparable_history(case)
    rulings = {}
    if history:
        short = shortfalls(case, history.scores, policy)
        if draft.has_control:
            # With a control, screening decides which misses are suspects.
            short = [a for a in short if any(s.aspect.metric == a.metric for s in standing)]
        elif history.doubted:
            first = replace(case, trials=case.trials[: policy.sampling.repeats])
            standing = suspicions(first, policy)
        for aspect in aspects(history.scores, policy):
            rulings[aspect] = _by_history(case, aspect, history, policy, aspect in short)
    elif draft.control_clears and case.status == "fail" and not standing:
        rulings[PASSING] = Ruling("flaky")
    for suspicion in standing:
        aspect = suspicion.aspect
        earlier = next((a for a in rulings if a.metric == aspect.metric), aspect)
        ruling = rulings.pop(earlier, Ruling(None))
        if history and history.doubted:
            ruling = ruling._replace(doubt="fall in doubt")
        rulings[aspect] = (case.control and _by_control(case, aspect, suspects, draft)) or ruling
    return rulings


def _by_control(case: CaseResult, aspect: Aspect, suspects: int, draft: Draft) -> Ruling | None:
    """None where the control has no say, so that history decides."""
    counts = pairs.pair_tally(case, aspect, draft.policy)
    if pairs.convicts(counts, suspects):
        return Ruling("regressed", by_control=True)
    if not (draft.control_clears and pairs.acquits(counts, exhausted=draft.sampling.exhausted)):
        return None
    doubt: Doubt | None = "behind the control" if drop_p(counts) <= pairs.LEANING_P else None
    history = trusted_history(case)
    sides = aspect.tally(history, case.trials), aspect.tally(history, case.control)
    if all(map(pairs.has_fallen, sides)):
        return Ruling("drifted", doubt=doubt, by_control=True)
    never_good = not any(side.good for side in sides)
    return Ruling("unchanged" if never_good else "flaky", doubt=doubt, by_control=True)


def _by_history(
    case: CaseResult, aspect: Aspect, history: History, policy: Policy, is_suspect: bool
) -> Ruling:
    counts = aspect.tally(history, case.trials)
    if counts.base_good + counts.good in (0, counts.base_tries + counts.tries):
        return Ruling("unchanged")
    if is_suspect and (ruling := _fall(case, counts, policy)):
        return ruling
    if aspect.metric:
        return Ruling("flaky" if counts.good < counts.tries else "unchanged")
    return _rise(counts, history, policy) or Ruling("flaky")


def _fall(case: CaseResult, counts: Tally, policy: Policy) -> Ruling | None:
    weight = weigh_drop(counts, policy.alpha)
    if weight == "proven":
        return Ruling("regressed")
    if policy.sampling.rerun_budget:
        if weight == "open":
            return Ruling("regressed", "out of re-runs")
    # Tries beyond the first come from a run that could re-run, and may have cleared the case.
    elif counts.base_good == counts.base_tries and not (
        counts.good and len(case.trials) > policy.sampling.repeats
    ):
        return Ruling("regressed", "no re-runs")
    if not counts.good and was_steady(counts.base_good, counts.base_tries):
        return Ruling("flaky", doubt="thin history")
    return None


def _rise(counts: Tally, history: History, policy: Policy) -> Ruling | None:
    weight = weigh_rise(counts)
    if weight == "proven":
        return Ruling("fixed")
    if counts.base_good or counts.good < counts.tries:
        return None
    if not policy.sampling.rerun_budget:
        return Ruling("fixed", "no re-runs")
    was_chased = weight == "open" and seldom_passed(history, policy)
    return Ruling("fixed", "out of re-runs") if was_chased else None


def seldom_passed(history: History, policy: Policy) -> bool:
    """So seldom that a pass is more likely a fix than luck, and worth more tries."""
    good, tries = history.outcomes.count("P"), len(history.outcomes)
    chance = expected_chance(good, tries, policy.prior or (0, 0))
    return chance <= FIXABLE_CHANCE or (not good and tries < FIRST_HISTORY)
