"""Plans a run that has a control: two rounds that screen, and two that may pair."""

import dataclasses
from functools import partial
from itertools import cycle, islice

from msgspec.structs import replace

from hillgate.gate import broad, chasing, pairs, statistics
from hillgate.gate.draft import Draft, Try
from hillgate.gate.evidence import Policy, comparable_history
from hillgate.gate.history import has_passed
from hillgate.gate.rounds import (
    ROUNDS,
    Planner,
    Round,
    Wishes,
    answers,
    beyond,
    in_turn,
    sweep_depth,
)
from hillgate.gate.score_drops import inquiries
from hillgate.gate.screening import Suspicion, suspicions, trusted_history
from hillgate.results import CaseResult

PAIRING_ROUNDS = 2
# With these odds of a break, more tries alone would tell nothing new.
SURE_ODDS = 1000
# The most tries that a suspect gets alone, by the rounds that are left.
SCREENING_TRIES = {4: 2, 3: 2, 2: 7}
# From this chance on, a case needs fewer pairs to show a break.
STEADY_CHANCE = 0.93
# The suite is repeated once if its first tries are within this factor of a broad drop.
REPEAT_FACTOR = 2.5
# The last round pairs the whole suite up to this many times as often as the one before.
LAST_ROUND_FACTOR = 3
# Tries on the control, of cases that pass here, to see that it works.
WITNESSES = 6


class Purse:
    """The budget, which both sides draw on."""

    def __init__(self, budget: int) -> None:
        self.left, self.fell_short = budget, False

    def buy(self, tries: Round) -> Round:
        """All of them or none, since a test has no use for a part of its tries."""
        if len(tries) > self.left:
            self.fell_short = True
            return []
        self.left -= len(tries)
        return tries

    def buy_some(self, wishes: Wishes, keeping: int = 0) -> Round:
        return self.buy(in_turn(wishes, self.left - keeping))


def against_control(draft: Draft) -> Planner:
    budget, exhausted, rounds_left = draft.sampling.rerun_budget, False, ROUNDS
    notable = chasing.notable(draft)
    while rounds_left:
        purse, could_start = Purse(budget), _can_start(draft)
        if tries := _round(draft, notable, purse, rounds_left):
            draft = yield draft, tries
        # A round whose control could not start was not run, so it is planned again.
        if could_start == _can_start(draft):
            budget, rounds_left = purse.left, rounds_left - 1
            exhausted |= purse.fell_short
    return dataclasses.replace(draft, sampling=replace(draft.sampling, exhausted=exhausted))


def _can_start(draft: Draft) -> bool:
    return draft.control is not None and "cannot start" not in draft.control.flaws


def _round(draft: Draft, notable: set[str], purse: Purse, rounds_left: int) -> Round:
    policy, cases = draft.policy, [case for case in draft.cases if case.id in notable]
    suspects = [(c, found) for c in cases if (found := suspicions(c, policy)) and answers(c)]
    can_pair = rounds_left <= PAIRING_ROUNDS and _can_start(draft)
    suite = _suite_pairs(draft, rounds_left) if can_pair else {}
    tries: Round = []
    alone = {}
    for case, found in suspects:
        if can_pair and (rounds_left == 1 or case.id in suite or any(map(_is_ready, found))):
            wanted = max(_pairs_for(case, s, len(suspects), policy, rounds_left) for s in found)
            tries += purse.buy(_paired({case.id: wanted}))
        elif rounds_left > 1:
            alone[case.id] = max(_tries_alone(suspicion, rounds_left) for suspicion in found)
    tries += purse.buy_some(alone)
    tries += purse.buy(_suite_tries(suite, tries, purse.left, rounds_left))
    if rounds_left == ROUNDS:
        tries += purse.buy(in_turn(beyond(_suite_repeat(draft), tries)))
    if rounds_left > PAIRING_ROUNDS:
        tries += purse.buy(chasing.for_means(draft, tries, purse.left))
    elif can_pair:
        tries += purse.buy(_witnesses(draft, tries))
    if rounds_left == 1 and (purse.fell_short or not pairs.examined(draft).control_clears):
        # History will decide on these, so they get the tries that it needs.
        wanted_by_history = partial(chasing.for_suspect, policy=policy, rounds_left=1)
        left = chasing.wishes((case for case, _ in suspects), wanted_by_history)
        tries += purse.buy_some(beyond(left, tries))
    fixes = chasing.wishes(cases, lambda case: chasing.for_fix(case, policy, rounds_left))
    kept = 2 * pairs.MOST_PAIRS * len(suspects) * (rounds_left > 1)
    return tries + purse.buy_some(beyond(fixes, tries), kept)


def _is_ready(suspicion: Suspicion) -> bool:
    return suspicion.odds >= SURE_ODDS or not suspicion.counts.base_tries


def _tries_alone(suspicion: Suspicion, rounds_left: int) -> int:
    most = SCREENING_TRIES[rounds_left]
    if rounds_left == ROUNDS:
        return min(suspicion.passes_to_clear, most)
    return 0 if suspicion.odds >= SURE_ODDS else most


def _pairs_for(
    case: CaseResult, suspicion: Suspicion, suspects: int, policy: Policy, rounds_left: int
) -> int:
    counts = pairs.pair_tally(case, suspicion.aspect, policy)
    if rounds_left > 1:
        return pairs.FEWEST_PAIRS
    if pairs.convicts(counts, suspects) or pairs.is_level(counts):
        return 0
    never_good = not (suspicion.counts.good or counts.good)
    is_steady = suspicion.chance >= STEADY_CHANCE or counts.base_tries >= pairs.FEWEST_PAIRS
    is_easy = never_good and is_steady and counts.base_good == counts.base_tries
    return (pairs.AMPLE_PAIRS if is_easy else pairs.MOST_PAIRS) - pairs.pair_count(counts)


def _paired(wishes: Wishes) -> Round:
    """Each try next to its twin, so that both meet the provider in the same state."""
    return [twin for one in in_turn(wishes) for twin in (one, Try(one.id, "control"))]


def _level(draft: Draft) -> float:
    """A shard sees only its share of a broad drop, so it follows up a weaker sign of one."""
    shards = draft.source.shard[1] if draft.source.shard else 1
    return min(broad.BROAD_DROP_ALPHA * shards**2, 0.1)


def _suite_repeat(draft: Draft) -> Wishes:
    chance = broad.history_p(draft.cases, draft)
    if chance is None or chance > REPEAT_FACTOR * _level(draft):
        return {}
    depth = draft.sampling.repeats + 1
    return {case.id: depth - len(case.trials) for case in filter(comparable_history, draft.cases)}


def _suite_pairs(draft: Draft, rounds_left: int) -> Wishes:
    """Pairs for every case that bears on a drop in passes, or in a mean, that is still open."""
    is_last, groups = rounds_left == 1, []
    chance = broad.history_p(draft.cases, draft)
    if chance is not None and chance <= _level(draft):
        cases = [c for c in draft.cases if comparable_history(c) and has_passed(trusted_history(c))]
        joint = statistics.broad_drop_p(broad.paired_tallies(cases, draft.policy))
        if not is_last or broad.JOINT_ALPHA < joint <= pairs.HOPELESS_P:
            groups.append((cases, 1))
    for inquiry in inquiries(draft.cases, draft):
        drop = inquiry.by_history()
        if draft.comparison and (drop is None or drop.outcome == "held"):
            continue
        if not is_last or inquiry.wants_more_pairs:
            groups.append((list(inquiry.cases), 2))
    wanted: dict[str, int] = {}
    for cases, least in groups:
        count = sweep_depth(len(cases), least)
        wanted |= {case.id: max(wanted.get(case.id, 0), count) for case in cases}
    return wanted


def _suite_tries(suite: Wishes, planned: Round, budget: int, rounds_left: int) -> Round:
    """The last round goes as wide as the budget allows."""
    for factor in range(LAST_ROUND_FACTOR if rounds_left == 1 else 1, 0, -1):
        tries = _paired(beyond({id: factor * count for id, count in suite.items()}, planned))
        if len(tries) <= budget:
            break
    return tries


def _witnesses(draft: Draft, planned: Round) -> Round:
    asked = {one.id for one in planned if one.side == "control"}
    is_in_use = asked or any(case.control for case in draft.cases)
    if not is_in_use or pairs.works(draft.cases):
        return []
    passing = [
        case for case in draft.cases if case.status == "pass" and not suspicions(case, draft.policy)
    ]
    if sum(case.id in asked for case in passing) >= WITNESSES:
        return []
    steadiest = sorted((case for case in passing if case.id not in asked), key=_unsteadiness)
    return [Try(case.id, "control") for case in islice(cycle(steadiest), WITNESSES)]


def _unsteadiness(case: CaseResult) -> float:
    outcomes = trusted_history(case).outcomes
    return (outcomes.count("F") + 1) / (len(outcomes) + 2)
