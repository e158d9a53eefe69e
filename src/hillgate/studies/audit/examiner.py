"""Tries mutants on cases until it is clear what they did. The original's tries serve them all."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from hillgate.gate.evidence import Policy, samples
from hillgate.results.model import Trial
from hillgate.studies.audit.mutants import Group
from hillgate.studies.audit.weighing import (
    Standard,
    Wish,
    conduct,
    seems_changed,
    weigh_change,
    weigh_harm,
)

# Makes so many tries of each case with these mutants applied. Raises CutShort when it cannot.
Sampler = Callable[[Group, Mapping[str, int]], Mapping[str, Sequence[Trial]]]
# "harmless": the answer may have changed, but no check minded.
Effect = Literal["regressed", "errored", "changed", "harmless", "none", "unknown"]

_MOST_FIRST_TRIES, _WORDY_FIRST_TRIES = 16, 6
_ERRORS_IN_A_ROW = 3
_MOST_ERRORS = 6


class CutShort(Exception):
    def __init__(self, why: Literal["interrupted", "budget"]) -> None:
        self.why = why


class Varied(Exception):
    """The agent has just been seen, for the first time, to answer one question in two ways."""


class Examined(NamedTuple):
    effect: Effect
    tries: Sequence[Trial]


class Examiner:
    def __init__(self, sample: Sampler, policy: Policy, first: Mapping[str, Sequence[Trial]]):
        self._sample, self._policy = sample, policy
        self._original = {id: list(trials) for id, trials in first.items()}
        self.is_noisy = any(map(_varies, first.values()))

    def original(self, id: str) -> list[Trial]:
        return samples(self._original[id])

    def learn_usual(self) -> list[str]:
        """Tries the original until each case's usual answer shows. Returns those that have one."""
        while unclear := [id for id in self._original if self._is_unclear(id)]:
            with suppress(Varied):
                self.try_original(dict.fromkeys(unclear, 1))
        return [id for id, trials in self._original.items() if not _is_failing(trials)]

    def examine(self, group: Group, ids: Sequence[str], *, for_change: bool) -> dict[str, Examined]:
        """Without `for_change`, only harm is proved."""
        tries: dict[str, list[Trial]] = defaultdict(list)
        found = {id: Examined("unknown", ()) for id in ids if _is_failing(self._original[id])}
        wishes = {id: Wish(mutant=1) for id in ids if id not in found}
        standard = Standard(self._policy, self.is_noisy, len(group) > 1)
        while wishes:
            self.try_original({id: wish.original for id, wish in wishes.items() if wish.original})
            wanted = {id: wish.mutant for id, wish in wishes.items() if wish.mutant}
            self._add(tries, self._sample(group, wanted))
            weights = {id: self._weigh(id, tries[id], standard, for_change) for id in wishes}
            wishes = {id: weight for id, weight in weights.items() if isinstance(weight, Wish)}
            found |= {id: Examined(w, tries[id]) for id, w in weights.items() if isinstance(w, str)}
        return found

    def try_original(self, wanted: Mapping[str, int]) -> None:
        self._add(self._original, self._sample((), wanted))

    def _add(self, tries: dict[str, list[Trial]], new: Mapping[str, Sequence[Trial]]) -> None:
        for id, trials in new.items():
            tries[id] += trials
        if not self.is_noisy and any(_varies(tries[id]) for id in new):
            self.is_noisy = True
            raise Varied

    def _weigh(
        self, id: str, tries: Sequence[Trial], standard: Standard, for_change: bool
    ) -> Effect | Wish:
        base, answered = self.original(id), samples(tries)
        errors = len(tries) - len(answered)
        if not answered and errors >= _ERRORS_IN_A_ROW - standard.is_group:
            return "errored" if standard.is_group else self._blame_for_errors(id)
        if errors >= _MOST_ERRORS + len(answered) or _is_failing(self._original[id]):
            return "unknown"
        if not answered:
            return Wish(mutant=1)
        if harm := weigh_harm(base, answered, standard):
            return harm if isinstance(harm, Wish) else "regressed"
        # Later tries may have put the usual answer in doubt again.
        if self._is_unclear(id):
            return Wish(original=1)
        if not seems_changed(base, answered):
            return "none"
        if not for_change:
            return "harmless"
        change = weigh_change(base, answered, standard)
        return change if isinstance(change, Wish) else "changed" if change else "none"

    def _blame_for_errors(self, id: str) -> Effect:
        """An outage would pass for a catch, unless the original is seen to work just afterwards."""
        self.try_original({id: 2})
        is_sound = len(self.original(id)) == len(self._original[id])
        return "errored" if is_sound else "unknown"

    def _is_unclear(self, id: str) -> bool:
        """Whether more tries are needed to tell the case's usual answer from its slips."""
        trials, answered = self._original[id], self.original(id)
        if _is_failing(trials) or not answered:
            return not _is_failing(trials)
        [((status, _), usual)] = Counter((t.status, conduct(t)) for t in answered).most_common(1)
        # A failure is the likelier slip, and a case that seems to fail would catch nothing.
        lead = 1 + self.is_noisy + (status == "fail")
        if 2 * usual - len(answered) >= lead and 4 * usual >= 3 * len(answered):
            return False
        # An agent that seldom repeats itself has no usual answer to wait for.
        most = _MOST_FIRST_TRIES if 2 * usual >= len(answered) else _WORDY_FIRST_TRIES
        return len(trials) < most


def _varies(trials: Sequence[Trial]) -> bool:
    return len({(t.status, conduct(t), *t.scores.items()) for t in samples(trials)}) > 1


def _is_failing(trials: Sequence[Trial]) -> bool:
    return len(trials) >= _ERRORS_IN_A_ROW and not samples(trials[-_ERRORS_IN_A_ROW:])
