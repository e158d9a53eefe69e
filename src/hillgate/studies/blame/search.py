"""Looks for the hunks that caused each finding, and proves them. The gate's test reads every try.

The search may be misled by noise. That costs tries and never names a hunk, since the proof is made
on tries of its own.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from hillgate.gate import numbers
from hillgate.gate.draft import Try
from hillgate.gate.numbers import Look
from hillgate.gate.rulings import Question, Ruling, Subject, by_history, by_pairs
from hillgate.gate.sampler import Budget, next_round
from hillgate.results import CaseResult
from hillgate.results.model import Side, Trial
from hillgate.studies.blame.suspects import Suspect

H = TypeVar("H")
# Nobody would call more hunks than this a place to look.
MOST_HUNKS = 8
_LEADS_PER_THEME = 2


class CutShortError(Exception):
    """No more tries can be made. Its text says why, as in "its time ran out"."""


class Search(Struct, Generic[H]):
    """A tree is named by the hunks that are undone in it."""

    hunks: Sequence[H]
    # Given each side's tree, and whether the tries are for a proof, it gives a trial for each try.
    make: Callable[[Mapping[Side, frozenset[H]], Sequence[Try], bool], Sequence[Trial]]
    budget: Budget
    # The hunks to try first for a case.
    pointed_at: Callable[[CaseResult], Iterable[H]] = lambda _: ()
    # The cause that was proved for each suspect.
    named: dict[Suspect, frozenset[H]] = {}
    # The fewest hunks without which some case did well, while no cause was proved for it.
    narrowed: frozenset[H] | None = None
    _tried: dict[tuple[frozenset[H], str, bool], list[Trial]] = {}

    def run(self, suspects: Sequence[Suspect], themes: Mapping[str, str]) -> None:
        """`themes` names each case's theme. What was proved stays if this raises CutShortError."""
        failed = Counter[str | None]()
        for lead in suspects:
            theme = themes.get(lead.case.id)
            if lead in self.named or failed[theme] == _LEADS_PER_THEME:
                continue
            if not (cause := self._cause_of(lead)):
                failed[theme] += 1
                continue
            self.narrowed, self.named[lead] = None, cause
            self.named[lead] = cause = self._with_partners(lead, cause)
            others = [other for other in suspects if other not in self.named]
            self.named |= dict.fromkeys(self.cured(others, cause), cause)

    def cured(self, suspects: Sequence[Suspect], tree: frozenset[H]) -> list[Suspect]:
        """Those that do better there than in the pull request, and no worse than on the base."""

        def rose(suspect: Suspect, case: CaseResult) -> Ruling:
            question = Question(suspect.aspect, [Subject(case, suspect.bad)], is_rise=True)
            return by_history(question, numbers.BLAME_RISE)

        rulings = self._ruled(suspects, tree, rose, proof=True)
        risen = [s for s, ruling in zip(suspects, rulings, strict=True) if ruling.outcome == "fell"]
        rulings = self._ruled(risen, tree, _against_base(numbers.BLAME_CURED), proof=True)
        return [s for s, ruling in zip(risen, rulings, strict=True) if ruling.outcome == "held"]

    def _cause_of(self, lead: Suspect) -> frozenset[H] | None:
        refuted = set[frozenset[H]]()
        for looks in (numbers.BLAME_GLANCE, numbers.BLAME_CHECK):
            found = self._smallest_cure(lead, looks)
            if not found or found in refuted:
                continue
            if len(found) > MOST_HUNKS:
                return None
            if self._is_proved(lead, found):
                return found
            refuted.add(found)
            self.narrowed = None
        return None

    def _smallest_cure(self, lead: Suspect, looks: Sequence[Look]) -> frozenset[H] | None:
        def cures(hunks: Sequence[H], looks: Sequence[Look] = looks) -> bool:
            if is_cure := self._outcome(lead, frozenset(hunks), looks) == "held":
                self.narrowed = frozenset(hunks)
            return is_cure

        pointed = set(self.pointed_at(lead.case))
        starts = [hunk for hunk in self.hunks if hunk in pointed], self.hunks
        if not (start := next((hunks for hunks in starts if hunks and cures(hunks)), None)):
            return None
        # Several hunks are named together only if the case surely needs each of them undone.
        found = _smallest(start, cures)
        if 1 < len(found) <= MOST_HUNKS:
            found = _smallest(found, lambda hunks: cures(hunks, numbers.BLAME_CHECK))
        return frozenset(found)

    def _with_partners(self, lead: Suspect, found: frozenset[H]) -> frozenset[H]:
        """Adds the hunks without which the found ones do no harm."""
        others = [hunk for hunk in self.hunks if hunk not in found]

        def breaks_with(kept: Sequence[H]) -> bool:
            tree = frozenset(others) - frozenset(kept)
            looks = numbers.BLAME_GLANCE, numbers.BLAME_CHECK
            return any(self._outcome(lead, tree, each) != "held" for each in looks)

        if not others or breaks_with([]):
            return found
        needed = _smallest(others, breaks_with)[: MOST_HUNKS - len(found)]
        together = found.union(hunk for hunk in needed if self._is_proved(lead, {hunk}))
        return together if self.cured([lead], together) else found

    def _is_proved(self, lead: Suspect, hunks: Collection[H]) -> bool:
        """Side by side with a copy of the pull request, so that only the hunks differ."""
        tree, case = frozenset(hunks), replace(lead.case, trials=[], control=[], repeats=1)
        while True:
            question = Question(lead.aspect, [Subject(case, lead.good)])
            ruling = by_pairs(question, numbers.BLAME_PAIRS)
            if not (tries := self._paid([ruling])):
                break
            trials = self.make({"here": frozenset(), "control": tree}, tries, True)
            for one, trial in zip(tries, trials, strict=True):
                side = case.trials if one.side == "here" else case.control
                side.append(replace(trial, paired=True))
        self._tried[tree, case.id, True] = case.control
        return ruling.outcome == "fell" and bool(self.cured([lead], tree))

    def _outcome(self, lead: Suspect, tree: frozenset[H], looks: Sequence[Look]) -> str:
        """`open` is no evidence, as of a tree that does not start."""
        return self._ruled([lead], tree, _against_base(looks))[0].outcome

    def _ruled(
        self,
        suspects: Sequence[Suspect],
        tree: frozenset[H],
        ask: Callable[[Suspect, CaseResult], Ruling],
        *,
        proof: bool = False,
    ) -> list[Ruling]:
        """A ruling for each suspect, once the tree has had the tries that they want."""
        while True:
            tried = [self._tried.setdefault((tree, s.case.id, proof), []) for s in suspects]
            # As its repeats, every try so far counts from the first look on.
            rulings = [
                ask(suspect, replace(suspect.case, trials=trials, repeats=len(trials)))
                for suspect, trials in zip(suspects, tried, strict=True)
            ]
            if not (tries := self._paid(rulings)):
                return rulings
            for one, trial in zip(tries, self.make({"here": tree}, tries, proof), strict=True):
                self._tried[tree, one.id, proof].append(trial)

    def _paid(self, rulings: Sequence[Ruling]) -> list[Try]:
        tries = next_round(rulings, self.budget)
        if not tries and any(ruling.wanted for ruling in rulings):
            raise CutShortError("its re-runs ran out")
        return tries


def _against_base(looks: Sequence[Look]) -> Callable[[Suspect, CaseResult], Ruling]:
    """Does the finding still stand?"""
    return lambda s, case: by_history(Question(s.aspect, [Subject(case, s.good)]), looks)


def _smallest(items: Sequence[H], holds: Callable[[Sequence[H]], bool]) -> Sequence[H]:
    """Delta debugging: a part of `items` that holds, and does not once any item is left out."""
    count = 2
    while len(items) > 1:
        if smaller := next(filter(holds, _parts(items, count)), None):
            # After one part of many was left out, the next ones are likely to go too.
            count = count - 1 if 2 * len(smaller) > len(items) + 1 else 2
            items = smaller
        elif count >= len(items):
            break
        else:
            count *= 2
        count = max(2, min(count, len(items)))
    return items


def _parts(items: Sequence[H], count: int) -> Iterator[Sequence[H]]:
    """Each of `count` parts, and then all the items but each."""
    cuts = [(len(items) * n // count, len(items) * (n + 1) // count) for n in range(count)]
    yield from (items[start:end] for start, end in cuts)
    yield from ([*items[:start], *items[end:]] for start, end in cuts)
