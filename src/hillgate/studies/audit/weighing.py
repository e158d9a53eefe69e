"""Weighs a mutant's tries on one case against the original's. Pure.

Each function gives a result, or the tries that it needs before it can.
"""

import json
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from hillgate.model import Trial
from hillgate.regression import history
from hillgate.regression.evidence import MOST_TRIES, Policy, aspects, is_proven, weigh_drop
from hillgate.regression.statistics import Tally, drop_p

_TOKEN = re.compile(r"\w+|[^\w\s]")
_LENGTHS = [int(8 * 1.5**step) for step in range(20)]
# The chance of taking noise for a change. A group's only decides whether to look closer.
_CHANGE_ALPHA, _GROUP_ALPHA = 0.03, 0.17
# Half as many again as the gate makes, so that one unlucky stretch does not hide a catch.
_MOST_HARM_TRIES = 21
_STEADY_ALPHA = 0.015


class Wish(NamedTuple):
    original: int = 0
    mutant: int = 0


class Standard(NamedTuple):
    policy: Policy
    # Whether the original was ever seen to answer one case in two ways.
    is_noisy: bool
    # How many ordinary tries clear a mutant, when it has had no other.
    looks: int
    # Several mutants were applied at once, so a hint is enough and proof comes later.
    is_group: bool

    @property
    def lead(self) -> int:
        """By how many good tries must outnumber bad ones, or bad ones good, to mean anything."""
        return 1 + self.is_noisy

    @property
    def alpha(self) -> float:
        """Where nothing ever varies, a short row of failures shows what a long one would."""
        return self.policy.alpha if self.is_noisy else _STEADY_ALPHA


def conduct(trial: Trial) -> str:
    """All that the agent said and did. Tools' results are not its doing."""
    return json.dumps(
        [
            (r.output, [(call.name, call.args) for call in r.tool_calls or ()], r.route, r.state)
            for r in trial.trace.replies
        ],
        sort_keys=True,
    )


def weigh_harm(base: Sequence[Trial], tries: Sequence[Trial], standard: Standard) -> bool | Wish:
    """Whether the gate's own test finds that the case regressed, by failing or by a score."""
    past = history.extended(None, base)
    weights = [
        _weigh_aspect(aspect.tally(past, tries), len(tries), len(base), standard)
        for aspect in aspects(past.scores, standard.policy)
    ]
    return True in weights or next((weight for weight in weights if weight), False)


def _weigh_aspect(counts: Tally, made: int, base_made: int, standard: Standard) -> bool | Wish:
    bad = counts.tries - counts.good
    usually_good = 2 * counts.base_good > counts.base_tries
    if not (usually_good and counts.tries) or counts.good - bad >= (
        standard.lead if bad else standard.looks
    ):
        return False
    if standard.is_group and bad - counts.good >= standard.lead:
        return True
    alpha = standard.alpha
    if not standard.is_group and weigh_drop(counts, alpha, standard.lead) == "proven":
        return True
    if made >= (_MOST_HARM_TRIES if bad > 2 * counts.good else MOST_TRIES):
        return False
    if bad - counts.good < 2:
        return Wish(mutant=1)
    fewest = next(n for n in range(1, MOST_TRIES) if drop_p(Tally(n, n, 0, n + 1)) <= alpha)
    if base_made < min(max(fewest, made), history.LENGTH):
        return Wish(original=max(1, fewest - base_made))
    # After a row of failures the next tries are all but certain to be needed, so they run at once.
    needed = (n for n in range(1, fewest + 1) if is_proven(counts.after_failing(n), alpha))
    return Wish(mutant=1 if counts.good else next(needed, 1))


def weigh_change(base: Sequence[Trial], tries: Sequence[Trial], standard: Standard) -> bool | Wish:
    """Whether some trait that is steady in the original's answers is steadily otherwise here."""
    seen: dict[Hashable, int] = defaultdict(int)
    for position, trial in enumerate([*base, *tries]):
        for trait in _traits(trial):
            seen[trait] |= 1 << position
    # Traits that come and go together are one piece of evidence.
    every = (1 << (len(base) + len(tries))) - 1
    patterns = {min(mask, every ^ mask) for mask in seen.values()} - {0}
    slips = min(len(tries) // 2, 1 + len(tries) // 4) if standard.is_noisy else 0
    suspects = [
        counts
        for counts in (_as_usual(pattern, len(base), len(tries)) for pattern in patterns)
        if 3 * counts.base_good >= 2 * len(base) and counts.good <= slips
    ]
    if not suspects:
        return len(tries) < standard.looks and Wish(mutant=1)
    alpha = _GROUP_ALPHA if standard.is_group else _CHANGE_ALPHA
    if (standard.is_group and not standard.is_noisy) or min(map(drop_p, suspects)) <= alpha / len(
        patterns
    ):
        return True
    if len(tries) >= MOST_TRIES:
        return False
    return Wish(original=1) if len(base) <= len(tries) > 2 else Wish(mutant=1)


def _as_usual(pattern: int, base_tries: int, tries: int) -> Tally:
    """Counts the tries that are like most of the original's in having, or lacking, a trait."""
    here = (pattern >> base_tries).bit_count()
    base = pattern.bit_count() - here
    if 2 * base < base_tries:
        base, here = base_tries - base, tries - here
    return Tally(base, base_tries, here, tries)


def _traits(trial: Trial) -> set[Hashable]:
    traits: set[Hashable] = {("whole", conduct(trial))}
    for turn, reply in enumerate(trial.trace.replies):
        calls = reply.tool_calls or ()
        traits.update(_TOKEN.findall(reply.output))
        traits.update(("longer than", n) for n in _LENGTHS if len(reply.output) > n)
        traits.update(("call", call.name) for call in calls)
        traits.update((call.name, json.dumps(call.args, sort_keys=True)) for call in calls)
        traits.add((turn, reply.route, *(call.name for call in calls)))
        traits.add(("state", json.dumps(reply.state, sort_keys=True)))
    return traits
