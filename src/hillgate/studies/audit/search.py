"""Decides which mutants to try on which cases, so as to spend few calls.

Each mutant is first tried alone, on its likeliest cases. Most that survive matter to few cases, so
they are then applied together: a case that does not notice the group clears them all at once, and
one that does is tried on each half.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Literal

from msgspec import Struct, field

from hillgate.results.model import Trial
from hillgate.studies.audit.examiner import Examined, Examiner
from hillgate.studies.audit.likelihood import Likelihood
from hillgate.studies.audit.mutants import Group, Mutant, compatible

MutantOutcome = Literal["caught", "missed", "inert", "untested"]

_LIKELIEST = 2
_NOTICED = ("regressed", "errored", "changed")


class MutantState(Struct):
    """What is known of one mutant. `reach` are the cases that it could affect."""

    reach: Collection[str]
    # How often a case must show nothing before the mutant is cleared on it.
    looks: int = 1
    regressed: list[str] = []
    errored: list[str] = []
    is_caught: bool = False
    # No single case caught it, but the gate's rules on the whole suite still might.
    awaits_gate: bool = False
    # The mutant's tries on each case where it changed the answer, harmfully or not.
    changed: dict[str, Sequence[Trial]] = {}
    unharmed: Counter[str] = field(default_factory=Counter)
    unchanged: Counter[str] = field(default_factory=Counter)
    unknown: set[str] = field(default_factory=set)

    def needs(self, id: str) -> bool:
        """Once it is known to change something, only a catch is still of interest."""
        is_cleared = (self.unharmed if self.changed else self.unchanged)[id] >= self.looks
        is_settled = is_cleared or id in self.changed or id in self.unknown
        return id in self.reach and not (self.is_caught or is_settled)

    @property
    def outcome(self) -> MutantOutcome:
        if self.is_caught:
            return "caught"
        if not self.reach or self.unknown or self.awaits_gate or any(map(self.needs, self.reach)):
            return "untested"
        return "missed" if self.changed else "inert"


class MutantSearch(Struct):
    states: dict[Mutant, MutantState]
    examiner: Examiner
    likelihood: Likelihood
    fails_gate: Callable[[MutantState], bool]
    # How many cases to try side by side.
    width: int = 1

    def run(self) -> None:
        for mutant in self.states:
            self._try_likeliest(mutant)
        survivors = self._unsettled()
        while unsettled := self._unsettled():
            self._sweep(compatible(unsettled))
            # A slip can hide a mutant, so each line gets two looks. Rivals take one each.
            for mutant in survivors if self.examiner.is_noisy else ():
                self.states[mutant].looks = 1 if any(map(mutant.rivals, survivors)) else 2

    def _unsettled(self) -> list[Mutant]:
        return [mutant for mutant, s in self.states.items() if any(map(s.needs, s.reach))]

    def _try_likeliest(self, mutant: Mutant) -> None:
        state = self.states[mutant]
        ranks = {id: self._rank(mutant, id) for id in state.reach}
        likely = [id for id in sorted(ranks, key=ranks.__getitem__, reverse=True) if any(ranks[id])]
        for id in likely[:_LIKELIEST]:
            # A case that guards a line of a section may catch it even after another saw a change.
            if state.needs(id) and (not state.changed or ranks[id][0]):
                # Finding nothing clears nothing, since the sweeps take these cases in anyway.
                found = self.examiner.examine((mutant,), [id], for_change=not state.changed)
                self._record(mutant, id, found[id])

    def _rank(self, mutant: Mutant, id: str) -> tuple[bool, bool, float]:
        """First the cases that caught, or noticed, another mutant of the same text."""
        kin = [s for other, s in self.states.items() if id in s.changed and mutant.is_kin(other)]
        guards = any(id in (*state.regressed, *state.errored) for state in kin)
        return guards, bool(kin), self.likelihood.of(mutant.subject, id)

    def _sweep(self, group: Group) -> None:
        """One look at each case, by those of the group that need it."""
        ids = dict.fromkeys(id for mutant in group for id in self.states[mutant].reach)
        waiting = sorted(ids, key=lambda id: max(self._rank(mutant, id) for mutant in group))
        while waiting:
            batch = [waiting.pop()]
            needing = self._needing(group, batch[0])
            while waiting and len(batch) < self.width:
                if self._needing(group, waiting[-1]) != needing:
                    break
                batch.append(waiting.pop())
            self._search(needing, batch)

    def _search(self, group: Group, ids: Sequence[str]) -> bool:
        """Returns whether a case noticed the group."""
        if not (group := tuple(mutant for mutant in group if not self.states[mutant].is_caught)):
            return False
        for_change = not any(self.states[mutant].changed for mutant in group)
        found = self.examiner.examine(group, ids, for_change=for_change)
        for id, examined in found.items():
            self._follow_up(group, id, examined)
        return any(examined.effect != "none" for examined in found.values())

    def _follow_up(self, group: Group, id: str, examined: Examined) -> None:
        # A varied answer takes several tries to read, and each two count as a look.
        effect, looks = examined.effect, max(1, len(examined.tries) // 2)
        for state in (self.states[mutant] for mutant in group):
            state.unknown |= {id} if effect == "unknown" else set()
            state.unharmed[id] += looks * (effect in ("none", "harmless", "changed"))
            state.unchanged[id] += looks * (effect == "none")
        if effect == "harmless":
            # Those known to change answers may be all that the case noticed.
            self._search(tuple(m for m in group if not self.states[m].changed), [id])
        elif effect in _NOTICED and len(group) > 1:
            self._halve(group, id)
        else:
            self._record(group[0], id, examined)

    def _halve(self, group: Group, id: str) -> None:
        ranked = tuple(sorted(group, key=lambda mutant: self._rank(mutant, id), reverse=True))
        halves = ranked[: len(ranked) // 2], ranked[len(ranked) // 2 :]
        for _ in range(2):
            if sum(self._search(half, [id]) for half in halves):
                return
            # A slip hid the cause, or the original's tries were unusual ones.
            self.examiner.try_original([id])

    def _record(self, mutant: Mutant, id: str, examined: Examined) -> None:
        state = self.states[mutant]
        if examined.effect not in _NOTICED or state.is_caught or id in state.changed:
            return
        state.changed[id] = examined.tries
        state.regressed += [id] * (examined.effect == "regressed")
        state.errored += [id] * (examined.effect == "errored")
        state.is_caught = self.fails_gate(state)
        for other, kin in self.states.items():
            # The case depends on their line, so a slip may be why it showed nothing for them.
            if self.examiner.is_noisy and mutant.is_kin(other):
                kin.unharmed[id] = kin.unchanged[id] = -1

    def _needing(self, group: Group, id: str) -> Group:
        return tuple(mutant for mutant in group if self.states[mutant].needs(id))
