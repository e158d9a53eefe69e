"""Tries mutants on cases until it is clear what they did. The original's tries serve them all."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from hillgate.model import Trial
from hillgate.regression.evidence import Policy, samples
from hillgate.studies.audit.mutants import Mutant
from hillgate.studies.audit.weighing import Standard, Wish, conduct, weigh_change, weigh_harm

Group = tuple[Mutant, ...]
# Makes so many tries of each case with these mutants applied. Raises CutShort when it cannot.
Sampler = Callable[[Group, Mapping[str, int]], Mapping[str, Sequence[Trial]]]
Effect = Literal["regressed", "errored", "changed", "none", "unknown"]

FIRST_TRIES = 2
_MOST_FIRST_TRIES, _WORDY_FIRST_TRIES = 16, 6
# So many tries with no slip leave little chance that one in ten is noise.
_TRIES_TO_TRUST = 36
_ERRORS_IN_A_ROW = 3
_MOST_ERRORS = 6


class CutShort(Exception):
    def __init__(self, why: Literal["interrupted", "budget"]) -> None:
        self.why = why


class Examined(NamedTuple):
    effect: Effect
    tries: Sequence[Trial]


class Examiner:
    def __init__(self, sample: Sampler, policy: Policy, first: Mapping[str, Sequence[Trial]]):
        self._sample, self._policy = sample, policy
        self._original = {id: list(trials) for id, trials in first.items()}
        self._is_noisy = any(len(_habits(trials)) > 1 for trials in first.values())
        self._when_broken: Counter[str] = Counter()

    def original(self, id: str) -> list[Trial]:
        return samples(self._original[id])

    def learn_variation(self) -> list[str]:
        """Tries the original until each case's usual answer shows. Returns those that have one."""
        while not self._is_noisy and sum(map(len, self._original.values())) < _TRIES_TO_TRUST:
            self._try_original(dict.fromkeys(self._original, 1))
        while unclear := {id: 1 for id, trials in self._original.items() if _is_unclear(trials)}:
            self._try_original(unclear)
        return [id for id in self._original if len(self.original(id)) >= FIRST_TRIES]

    def examine(self, group: Group, ids: Sequence[str], *, for_change: bool) -> dict[str, Examined]:
        """Without `for_change`, only harm is looked for."""
        tries: dict[str, list[Trial]] = defaultdict(list)
        found = {id: Examined("unknown", ()) for id in ids if _is_failing(self._original[id])}
        wishes = {id: Wish(mutant=self._looks) for id in ids if id not in found}
        while wishes:
            self._try_original({id: wish.original for id, wish in wishes.items() if wish.original})
            wanted = {id: wish.mutant for id, wish in wishes.items() if wish.mutant}
            for id, trials in self._sample(group, wanted).items():
                tries[id] += trials
            weights = {id: self._weigh(id, tries[id], len(group) > 1, for_change) for id in wishes}
            wishes = {id: weight for id, weight in weights.items() if isinstance(weight, Wish)}
            found |= {id: Examined(w, tries[id]) for id, w in weights.items() if isinstance(w, str)}
        for effect, trials in found.values():
            if effect == "regressed" and len(group) == 1:
                self._when_broken.update(trial.status for trial in trials)
        return found

    @property
    def _looks(self) -> int:
        """Some noise makes a broken agent look whole for a try. Caught mutants show if it does."""
        never_hides = self._when_broken["fail"] >= _TRIES_TO_TRUST and not self._when_broken["pass"]
        return 2 if self._is_noisy and not never_hides else 1

    def _try_original(self, wanted: Mapping[str, int]) -> None:
        for id, trials in self._sample((), wanted).items():
            self._original[id] += trials
            self._is_noisy |= len(_habits(self._original[id])) > 1

    def _weigh(
        self, id: str, tries: Sequence[Trial], is_group: bool, for_change: bool
    ) -> Effect | Wish:
        answered = samples(tries)
        errors = len(tries) - len(answered)
        if not answered and errors >= (1 + self._is_noisy if is_group else _ERRORS_IN_A_ROW):
            return "errored" if is_group else self._blame_for_errors(id)
        base = self.original(id)
        if errors >= _MOST_ERRORS + len(answered) or _is_failing(self._original[id]):
            return "unknown"
        if not answered:
            return Wish(mutant=1)
        standard = Standard(self._policy, self._is_noisy, self._looks, is_group)
        if harm := weigh_harm(base, answered, standard):
            return harm if isinstance(harm, Wish) else "regressed"
        if change := for_change and weigh_change(base, answered, standard):
            return change if isinstance(change, Wish) else "changed"
        # Later tries may have put the usual answer in doubt again.
        return Wish(original=1) if _is_unclear(self._original[id]) else "none"

    def _blame_for_errors(self, id: str) -> Effect:
        """An outage would pass for a catch, unless the original is seen to work just afterwards."""
        self._try_original({id: FIRST_TRIES})
        is_sound = len(self.original(id)) == len(self._original[id])
        return "errored" if is_sound else "unknown"


def _habits(trials: Sequence[Trial]) -> Counter[tuple[str, str]]:
    return Counter((trial.status, conduct(trial)) for trial in samples(trials))


def _is_unclear(trials: Sequence[Trial]) -> bool:
    """Whether more tries are needed to tell the case's usual answer from its slips."""
    tries = len(samples(trials))
    habits = _habits(trials).most_common(1)
    (status, _), usual = habits[0] if habits else (("pass", ""), 0)
    # Two failures alike may both be slips.
    lead = FIRST_TRIES + (status == "fail")
    if (2 * usual - tries >= lead and 4 * usual >= 3 * tries) or _is_failing(trials):
        return False
    # An agent that seldom repeats itself has no usual answer to wait for.
    return len(trials) < (_MOST_FIRST_TRIES if 2 * usual >= tries else _WORDY_FIRST_TRIES)


def _is_failing(trials: Sequence[Trial]) -> bool:
    return len(trials) >= _ERRORS_IN_A_ROW and not samples(trials[-_ERRORS_IN_A_ROW:])
