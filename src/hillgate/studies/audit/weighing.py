"""Weighs a mutant's tries on one case against the original's. Pure.

Each function gives a result, or the tries that it needs before it can.
"""

import json
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from hillgate.gate import history
from hillgate.gate.evidence import MOST_TRIES, Policy, aspects, was_steady
from hillgate.gate.pairs import FEWEST_PAIRS, PAIRS_ALPHA
from hillgate.results.model import Trial
from hillgate.system.statistics import Tally, drop_p

_TOKEN = re.compile(r"\w+|[^\w\s]")
_LENGTHS = [int(8 * 1.5**step) for step in range(20)]
# The chance of taking noise for a change. A group's only decides whether to look closer.
_CHANGE_ALPHA, _GROUP_ALPHA = 0.03, 0.17
# Half as many again as the gate makes, so that one unlucky stretch does not hide a catch.
_MOST_HARM_TRIES = 21
# Tries on each side, for an agent that has never varied. The verdict is withdrawn if it does.
_TO_PROVE_HARM, _TO_PROVE_CHANGE = 3, 2


class Wish(NamedTuple):
    original: int = 0
    mutant: int = 0


class Standard(NamedTuple):
    policy: Policy
    # Whether the agent was ever seen to answer one question in two ways.
    is_noisy: bool
    # Several mutants were applied at once, so a hint is enough and proof comes later.
    is_group: bool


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
    """Whether the case regressed, by failing or by a score, so that the gate would see it."""
    past = history.extended(None, base)
    weights = [
        _weigh_aspect(aspect.tally(past, tries), len(tries), len(base), standard)
        for aspect in aspects(past.scores, standard.policy)
    ]
    return True in weights or next((weight for weight in weights if weight), False)


def _weigh_aspect(counts: Tally, made: int, base_made: int, standard: Standard) -> bool | Wish:
    lead = counts.tries - 2 * counts.good
    if 2 * counts.base_good <= counts.base_tries or not counts.tries or lead < 0:
        return False
    if standard.is_group and lead > standard.is_noisy:
        return True
    if not standard.is_noisy:
        return _until_each_has(_TO_PROVE_HARM, base_made, made)
    # Looking again and again at a case that wavers takes the stricter of the gate's two levels.
    wavers = counts.good or counts.base_good < counts.base_tries
    is_proven = drop_p(counts) <= (standard.policy.alpha if wavers else PAIRS_ALPHA)
    if is_proven and was_steady(counts.base_good, counts.base_tries):
        return True
    if made >= (_MOST_HARM_TRIES if lead > counts.good else MOST_TRIES):
        return False
    if lead < 2:
        return Wish(mutant=1)
    if base_made < min(max(FEWEST_PAIRS, made), history.LENGTH):
        return Wish(original=max(1, FEWEST_PAIRS - base_made))
    # After a row of failures the next tries are all but certain to be needed, so they run at once.
    return Wish(mutant=1 if counts.good else max(1, FEWEST_PAIRS - 1 - made))


def _until_each_has(tries: int, base_made: int, made: int) -> bool | Wish:
    wish = Wish(max(0, tries - base_made), max(0, tries - made))
    return wish if any(wish) else True


def seems_changed(base: Sequence[Trial], tries: Sequence[Trial]) -> bool:
    return bool(_suspects(_patterns(base, tries), len(base), len(tries)))


def weigh_change(base: Sequence[Trial], tries: Sequence[Trial], standard: Standard) -> bool | Wish:
    """Of tries that seem changed: whether they are, beyond the original's variation."""
    if not standard.is_noisy:
        return standard.is_group or _until_each_has(_TO_PROVE_CHANGE, len(base), len(tries))
    patterns = _patterns(base, tries)
    alpha = _GROUP_ALPHA if standard.is_group else _CHANGE_ALPHA
    if min(map(drop_p, _suspects(patterns, len(base), len(tries)))) <= alpha / len(patterns):
        return True
    if len(tries) >= MOST_TRIES:
        return False
    return Wish(original=1) if len(base) <= len(tries) > 2 else Wish(mutant=1)


def _patterns(base: Sequence[Trial], tries: Sequence[Trial]) -> set[int]:
    """Which tries have each trait, as bits. Traits that come and go together count once."""
    seen: dict[Hashable, int] = defaultdict(int)
    for position, trial in enumerate([*base, *tries]):
        for trait in _traits(trial):
            seen[trait] |= 1 << position
    every = (1 << (len(base) + len(tries))) - 1
    return {min(mask, every ^ mask) for mask in seen.values()} - {0}


def _suspects(patterns: set[int], base_tries: int, tries: int) -> list[Tally]:
    """The traits that are steady in the original's answers, and steadily otherwise here."""
    slips = min(tries // 2, 1 + tries // 4)
    tallies = (_as_usual(pattern, base_tries, tries) for pattern in patterns)
    return [one for one in tallies if 3 * one.base_good >= 2 * base_tries and one.good <= slips]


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
