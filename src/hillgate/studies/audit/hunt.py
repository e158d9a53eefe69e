"""Decides which mutants to try on which cases, so as to spend few calls.

Each mutant is first tried alone, on its likeliest cases. Most that survive matter to few cases, so
they are then applied together: a case that does not notice the group clears them all at once, and
one that does is tried on each half.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from hillgate.model import Trial
from hillgate.studies.audit.examiner import Examined, Examiner, Group
from hillgate.studies.audit.likelihood import Likelihood
from hillgate.studies.audit.mutants import Mutant

Fate = Literal["caught", "missed", "inert", "untested"]

_LIKELIEST = 2


@dataclass
class Standing:
    """What is known of one mutant. `reach` are the cases that it could affect."""

    reach: Collection[str]
    regressed: list[str] = field(default_factory=list)
    errored: list[str] = field(default_factory=list)
    is_caught: bool = False
    # No single case caught it, but the gate's rules on the whole suite still might.
    awaits_gate: bool = False
    # The mutant's tries on each case where it changed the answer, harmfully or not.
    changed: dict[str, Sequence[Trial]] = field(default_factory=dict)
    unharmed: set[str] = field(default_factory=set)
    unchanged: set[str] = field(default_factory=set)
    unknown: set[str] = field(default_factory=set)

    def needs(self, id: str) -> bool:
        """Once it is known to change something, only a catch is still of interest."""
        is_cleared = id in (self.unharmed if self.changed else self.unchanged)
        is_settled = is_cleared or id in self.changed or id in self.unknown
        return id in self.reach and not (self.is_caught or is_settled)

    @property
    def fate(self) -> Fate:
        if self.is_caught:
            return "caught"
        if not self.reach or self.unknown or self.awaits_gate or any(map(self.needs, self.reach)):
            return "untested"
        return "missed" if self.changed else "inert"


@dataclass
class Hunt:
    standings: dict[Mutant, Standing]
    examiner: Examiner
    likelihood: Likelihood
    # Whether the gate fails when these cases regress and those end in errors.
    fails_gate: Callable[[Collection[str], Collection[str]], bool]
    # How many cases to try side by side.
    width: int = 1

    def run(self) -> None:
        for mutant in self.standings:
            self._try_likeliest(mutant)
        for group in self._groups():
            self._sweep(group)

    def _try_likeliest(self, mutant: Mutant) -> None:
        standing = self.standings[mutant]
        ranks = {id: self._rank(mutant, id) for id in standing.reach}
        likely = [id for id in sorted(ranks, key=ranks.__getitem__, reverse=True) if any(ranks[id])]
        for id in likely[:_LIKELIEST]:
            # A case that guards a line of a section may catch it even after another saw a change.
            if standing.needs(id) and (not standing.changed or ranks[id][0]):
                # Finding nothing clears nothing: the sweep gives these cases a second look.
                self._record(standing, id, self._examine((mutant,), [id])[id])

    def _rank(self, mutant: Mutant, id: str) -> tuple[bool, bool, float]:
        """First the cases that caught, or noticed, another mutant of the same text."""
        texts = _texts(mutant)
        kin = [s for other, s in self.standings.items() if s.changed and texts & _texts(other)]
        guards = any(id in (*standing.regressed, *standing.errored) for standing in kin)
        noticed = any(id in standing.changed for standing in kin)
        return guards, noticed, self.likelihood.of(mutant.subject, id)

    def _groups(self) -> list[Group]:
        """A dropped line would hide its rewrite, and a dropped tool whatever led to its call."""
        lines = [mutant for mutant in self.standings if not mutant.is_of_tool]
        tools = [mutant for mutant in self.standings if mutant.is_of_tool]
        called = {tool.text for tool in tools if tool.kind == "empty result"}
        return [
            *((tool,) for tool in tools if tool.text in called),
            tuple(mutant for mutant in lines if not mutant.rewrites),
            tuple(mutant for mutant in lines if mutant.rewrites),
            tuple(tool for tool in tools if tool.text not in called),
        ]

    def _sweep(self, group: Group) -> None:
        ids = list(dict.fromkeys(id for mutant in group for id in self.standings[mutant].reach))
        ids.sort(key=lambda id: max(self._rank(m, id) for m in group), reverse=True)
        while ids := [id for id in ids if self._needing(group, id)]:
            batch, ids = ids[: self.width], ids[self.width :]
            # The same group for case after case, since a new prompt file restarts the workers.
            alive = tuple(mutant for mutant in group if not self.standings[mutant].is_caught)
            for id, examined in self._examine(alive, batch).items():
                self._follow_up(alive, id, examined)

    def _search(self, group: Group, id: str) -> None:
        if group := self._needing(group, id):
            self._follow_up(group, id, self._examine(group, [id])[id])

    def _examine(self, group: Group, ids: Sequence[str]) -> dict[str, Examined]:
        for_change = not all(self.standings[mutant].changed for mutant in group)
        return self.examiner.examine(group, ids, for_change=for_change)

    def _follow_up(self, group: Group, id: str, examined: Examined) -> None:
        for standing in (self.standings[mutant] for mutant in group):
            if examined.effect == "unknown":
                standing.unknown.add(id)
            if examined.effect in ("none", "changed"):
                standing.unharmed.add(id)
            if examined.effect == "none":
                standing.unchanged.add(id)
        if len(group) == 1:
            self._record(self.standings[group[0]], id, examined)
        elif (suspects := self._needing(group, id)) != group and self._is_explained(group, id):
            self._search(suspects, id)
        else:
            ranked = tuple(sorted(suspects, key=lambda m: self._rank(m, id), reverse=True))
            self._search(ranked[: len(ranked) // 2], id)
            self._search(ranked[len(ranked) // 2 :], id)

    def _is_explained(self, group: Group, id: str) -> bool:
        """A mutant that is no longer in question may be all that the case noticed."""
        standings = (self.standings[mutant] for mutant in group)
        return any(standing.changed and not standing.needs(id) for standing in standings)

    def _record(self, standing: Standing, id: str, examined: Examined) -> None:
        if examined.effect in ("none", "unknown") or standing.is_caught:
            return
        standing.changed[id] = examined.tries
        standing.regressed += [id] * (examined.effect == "regressed")
        standing.errored += [id] * (examined.effect == "errored")
        standing.is_caught = self.fails_gate(standing.regressed, standing.errored)

    def _needing(self, group: Group, id: str) -> Group:
        return tuple(mutant for mutant in group if self.standings[mutant].needs(id))


def _texts(mutant: Mutant) -> set[str]:
    return {mutant.text, *(splice.line for splice in mutant.splices)}
