"""Chooses which cases to run again, in a few wide rounds."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from msgspec import structs

from hillgate.gate import chasing, upkeep
from hillgate.gate.accepting import Allowance
from hillgate.gate.draft import Draft, Try
from hillgate.gate.evidence import MOST_TRIES, PASSING, Policy, is_measured, weigh_rise
from hillgate.gate.history import FIRST_HISTORY, LENGTH
from hillgate.gate.levels import is_newly_broken
from hillgate.gate.pairing import against_control
from hillgate.gate.rounds import (
    BASE_ROUNDS,
    ROUNDS,
    Planner,
    Round,
    Wishes,
    answers,
    beyond,
    in_turn,
)
from hillgate.results import CaseResult, History

# Extra tries a case, on average, while the first base runs fill the history, and ever after.
EARLY_RUNS = 9
EARLY_ALLOWANCE = 1.0
LATER_ALLOWANCE = 0.3
# What following up noise costs in all, for each try that it takes in the first round.
NOISE_MARKUP = 2.2
# A control's suspects come from history, so a suite in which more than this share of the cases
# waver is worth knowing well at once.
UNSTEADY_SHARE, UNSTEADY_HISTORY = 0.05, 12
# How many of the first rounds may repeat the whole suite for a mean.
SWEEPS = 2
_DEPTHS_FOR_A_PASS = (2, 4, 8, MOST_TRIES)


def extra_tries(draft: Draft) -> Planner:
    budget, allowance = draft.sampling.rerun_budget, Allowance(draft)
    restarting = allowance.restarting(draft.cases)
    inherited = {id: history for id, history in draft.inherited.items() if id not in restarting}
    left, draft = budget, replace(draft, inherited=inherited) if restarting else draft
    # An accepted change may have left a steady case unsteady, and one pass is enough to show that.
    for depth in _DEPTHS_FOR_A_PASS if allowance.holding and budget else ():
        broken = (
            c for c in draft.cases if all(is_newly_broken(c, a) for _, a in allowance.holding)
        )
        wishes = {case.id: depth - len(case.trials) for case in broken if answers(case)}
        # On the base branch they fill the new histories, which no budget limits.
        is_free = draft.source.on_base_branch
        if tries := in_turn(wishes, None if is_free else left):
            left -= 0 if is_free else len(tries)
            draft = yield draft, tries
    return _with_budget((yield from _confirming(_with_budget(draft, left))), budget)


def _with_budget(draft: Draft, budget: int) -> Draft:
    return replace(draft, sampling=structs.replace(draft.sampling, rerun_budget=budget))


def _confirming(draft: Draft) -> Planner:
    if not draft.sampling.rerun_budget:
        return draft
    if draft.source.on_base_branch:
        return (yield from _on_base_branch(draft))
    return (yield from against_control(draft) if draft.has_control else _against_history(draft))


def _against_history(draft: Draft) -> Planner:
    budget, notable = draft.sampling.rerun_budget, chasing.notable(draft)
    for rounds_left in range(ROUNDS, 0, -1):
        tries = _to_confirm(draft, notable, budget, rounds_left)
        if ROUNDS - rounds_left < SWEEPS:
            tries += chasing.for_means(draft, tries, budget - len(tries))
        if not tries:
            break
        budget -= len(tries)
        draft = yield draft, tries
    return draft


def _to_confirm(draft: Draft, notable: set[str], budget: int, rounds_left: int) -> Round:
    """Suspected regressions, then apparent fixes, with what the suspects cannot come to need."""
    policy, cases = draft.policy, [case for case in draft.cases if case.id in notable]
    suspects = chasing.wishes(cases, lambda c: chasing.for_suspect(c, policy, rounds_left))
    kept = sum(MOST_TRIES - len(case.trials) for case in cases if case.id in suspects)
    fixes = chasing.wishes(cases, lambda c: chasing.for_fix(c, policy, rounds_left))
    return in_turn(suspects, budget) + in_turn(fixes, budget - max(kept, sum(suspects.values())))


def _on_base_branch(draft: Draft) -> Planner:
    """Gates as any run does, follows up surprises from a second budget, and fills the histories."""
    policy, histories, notable = draft.policy, upkeep.continued(draft), chasing.notable(draft)
    budget = for_surprises = draft.sampling.rerun_budget
    for rounds_left in range(BASE_ROUNDS, 0, -1):
        measured = [case for case in draft.cases if is_measured(case)]
        tries = _to_confirm(draft, notable, budget, rounds_left)
        if BASE_ROUNDS - rounds_left < SWEEPS:
            tries += chasing.for_means(draft, tries, budget - len(tries))
        budget -= len(tries)
        wanted = partial(_for_surprise, histories=histories, policy=policy, rounds_left=rounds_left)
        followed = in_turn(beyond(chasing.wishes(measured, wanted), tries), for_surprises)
        for_surprises -= len(followed)
        tries += followed
        changed: set[str] = set()
        if rounds_left < BASE_ROUNDS:
            fell, rose, _ = upkeep.outdated(draft, histories)
            changed = fell | rose
        if rounds_left > 1:
            known = [case for case in measured if case.id in histories and case.id not in changed]
            tries += _top_ups(known, tries, histories, draft)
        # Until its last tries are in, a change may yet turn out to be noise.
        restarting = changed if rounds_left == 1 or not tries else set()
        fresh = [case for case in measured if case.id in restarting or case.id not in histories]
        if tries := tries + in_turn(beyond(_for_new_histories(fresh, policy), tries)):
            draft = yield draft, tries
    return draft


def _for_surprise(
    case: CaseResult, histories: Mapping[str, History], policy: Policy, rounds_left: int
) -> int:
    """Its tries contradict the history that it brought, either way, but not yet beyond doubt."""
    if not (history := histories.get(case.id)):
        return 0
    falls = upkeep.falls(case, history, policy)
    rises = (
        counts for counts in upkeep.rises(case, history, policy) if weigh_rise(counts) == "open"
    )
    return max(
        *(chasing.tries_to_decide(counts, upkeep.weigh_fall, rounds_left) for counts in falls),
        *(chasing.tries_to_prove_rise(counts, rounds_left) for counts in rises),
        0,
    )


def _for_new_histories(fresh: Sequence[CaseResult], policy: Policy) -> Wishes:
    """All alike, since stopping early on those that always passed would flatter the suite."""
    counts = [PASSING.counts(case.trials) for case in fresh]
    wavering = sum(0 < good < tries and tries >= FIRST_HISTORY for good, tries in counts)
    is_unsteady = policy.sampling.controlled and wavering > UNSTEADY_SHARE * len(fresh)
    length = UNSTEADY_HISTORY if is_unsteady else FIRST_HISTORY
    return chasing.wishes(fresh, lambda case: length - len(case.trials))


def _top_ups(
    known: Sequence[CaseResult], planned: Round, histories: Mapping[str, History], draft: Draft
) -> Round:
    """Thin histories, then steady cases in turn: one try misses a partial break too often."""
    runs, busy = len(draft.trend), Counter(one.id for one in planned)

    def priority(id: str) -> tuple[int, int, int]:
        outcomes = histories[id].outcomes
        turn = zlib.crc32(f"{runs} {id}".encode())
        return min(len(outcomes) + 1, LENGTH), outcomes.count("F"), turn

    share = EARLY_ALLOWANCE if runs < EARLY_RUNS else LATER_ALLOWANCE
    extra = {c.id: len(c.trials) - draft.sampling.repeats + busy[c.id] for c in known}
    spent = sum(tries for id, tries in extra.items() if tries == 1 and not busy[id])
    # A top-up is as likely to surprise as other tries were, and then costs as much.
    noise = NOISE_MARKUP * (sum(extra.values()) - spent)
    allowance = (share * len(known) - spent - noise) / (1 + noise / max(len(known), 1))
    waiting = (case.id for case in known if len(case.trials) == 1 and case.id not in busy)
    return [Try(id) for id in sorted(waiting, key=priority)[: max(int(allowance), 0)]]
