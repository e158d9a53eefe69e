"""Asks the gate's test what mutants did to a case. The original's tries are its history."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from hillgate.gate import numbers
from hillgate.gate.aspects import PASSING
from hillgate.gate.draft import Draft, Try
from hillgate.gate.history import extended, fit_prior
from hillgate.gate.questions import aspects_of
from hillgate.gate.rulings import Question, Ruling, Subject, by_history
from hillgate.gate.sampler import Budget, default_budget, next_round
from hillgate.results import CaseResult, History
from hillgate.results.model import Trial
from hillgate.results.tries import samples
from hillgate.studies.audit.mutants import Group
from hillgate.studies.audit.traits import conduct, unusual_traits

# The results, after these tries with these mutants applied. Raises CutShort when it cannot.
RunRound = Callable[[Group, Sequence[CaseResult], Sequence[Try]], Sequence[CaseResult]]
# "harmless": the answer may have changed, but no check minded.
Effect = Literal["regressed", "errored", "changed", "harmless", "none", "unknown"]

# An audit blocks no merge, so it needs the proof of an improvement. A group is only a suspect.
_MUTANT_SCALE = numbers.RISE[-1].proof / numbers.HISTORY[-1].proof
_GROUP_SCALE = numbers.SUSPECT_ODDS / numbers.HISTORY[0].proof


class CutShort(Exception):
    def __init__(self, why: Literal["interrupted", "budget"]) -> None:
        self.why = why


class Examined(NamedTuple):
    effect: Effect
    tries: Sequence[Trial]


class Examiner:
    def __init__(self, run_round: RunRound, draft: Draft) -> None:
        """`draft` has the cases, without tries."""
        self._run_round, self._definition = run_round, draft.definition
        self._blanks = {case.id: case for case in draft.cases}
        # The original's tries of each case, errors included.
        self.original: dict[str, Sequence[Trial]] = {}
        self._histories: dict[str, History] = {}
        # The agent was seen to answer one question in two ways.
        self.is_noisy = False

    def try_original(self, ids: Sequence[str]) -> None:
        """One more try for each time that a case is named."""
        results = [
            replace(self._blanks[id], trials=[*self.original.get(id, ())])
            for id in dict.fromkeys(ids)
        ]
        for case in self._tried((), results, [*map(Try, ids)]):
            self.original[case.id] = case.trials
            self._histories[case.id] = extended(None, case.trials)

    def fill_histories(self, ids: Sequence[str], depth: int = 0) -> None:
        """To the length of a first base run's. Where answers vary, to twice that or to `depth`."""
        if_varied = min(max(2 * numbers.FIRST_HISTORY, depth), numbers.HISTORY_LENGTH)

        def lacking(id: str) -> int:
            trials = self.original[id]
            if len(trials) - len(samples(trials)) >= numbers.MOST_WASTED_TRIES:
                return 0
            return (if_varied if _varies(trials) else numbers.FIRST_HISTORY) - len(samples(trials))

        while wanted := [id for id in ids for _ in range(lacking(id))]:
            self.try_original(wanted)

    def examine(self, group: Group, ids: Sequence[str], *, for_change: bool) -> dict[str, Examined]:
        """Without `for_change`, only harm is proved."""
        # A slip in the original's only try could look just like the mutant's answer.
        self.try_original([id for id in ids if self.is_noisy and len(self.original[id]) == 1])
        results: Sequence[CaseResult] = [self._blanks[id] for id in ids]
        budget = Budget(default_budget(1) * len(ids))
        while True:
            for case in filter(self._differs, results):
                self.fill_histories([case.id], depth=len(case.trials))
            found = [self._effect(case, len(group) > 1, for_change) for case in results]
            if not (tries := next_round((r for _, rulings in found for r in rulings), budget)):
                break
            results = self._tried(group, results, tries)
        return {
            case.id: Examined(self._unless_outage(case.id, effect), case.trials)
            for case, (effect, _) in zip(results, found, strict=True)
        }

    def _tried(
        self, group: Group, results: Sequence[CaseResult], tries: Sequence[Try]
    ) -> Sequence[CaseResult]:
        results = self._run_round(group, results, tries) if tries else results
        self.is_noisy |= any(_varies(case.trials) for case in results)
        return results

    def _differs(self, case: CaseResult) -> bool:
        firsts = samples(case.trials)[:1]
        return bool(firsts) and _varies([*firsts, *self.original[case.id]])

    def _effect(
        self, case: CaseResult, is_group: bool, for_change: bool
    ) -> tuple[Effect, list[Ruling]]:
        """What stands if no more tries are made, and the rulings that want more."""
        scale = _GROUP_SCALE if is_group else _MUTANT_SCALE
        harm = [*map(by_history, self._harm(case, scale))]
        if any(ruling.outcome == "fell" for ruling in harm):
            return "regressed", []
        if any(ruling.outcome != "held" for ruling in harm):
            crashes = all(trial.status == "error" and not trial.cached for trial in case.trials)
            return "errored" if crashes else "unknown", harm
        questions = [*self._change(case, scale)]
        if not for_change:
            return "harmless" if questions else "none", []
        change = [*map(by_history, questions)]
        if any(ruling.outcome == "fell" for ruling in change):
            return "changed", []
        return "unknown" if any(ruling.stands for ruling in change) else "none", change

    def _harm(self, case: CaseResult, scale: float) -> Iterator[Question]:
        """The gate's own questions about the case."""
        history, firsts = self._histories[case.id], samples(case.trials)[:1]
        for aspect in aspects_of(case, history, self._definition):
            is_short = not all(aspect.values(firsts))
            if is_short or aspect is PASSING:
                is_fitted = is_short and aspect is PASSING
                prior = fit_prior(self._histories.values()) if is_fitted else numbers.DEFAULT_PRIOR
                yield Question(aspect, [Subject(case, aspect.past(history))], prior, scale=scale)

    def _change(self, case: CaseResult, scale: float) -> Iterator[Question]:
        original = samples(self.original[case.id])
        for aspect in unusual_traits(samples(case.trials)[0], original):
            yield Question(aspect, [Subject(case, aspect.values(original))], scale=scale)

    def _unless_outage(self, id: str, effect: Effect) -> Effect:
        """An outage would pass for a catch, unless the original is seen to work just afterwards."""
        if effect != "errored":
            return effect
        self.try_original([id, id])
        trials = self.original[id]
        return effect if len(samples(trials)) == len(trials) else "unknown"


def _varies(trials: Sequence[Trial]) -> bool:
    return len({(t.status, conduct(t), *t.scores.items()) for t in samples(trials)}) > 1
