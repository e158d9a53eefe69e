"""Keeps a case's tries independent: one that is a cached copy, or that earlier tries spoiled, is
replaced by a try in a new worker with fresh state.
"""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from hillgate.gate.sampler import Budget
from hillgate.gate.trials import critical_misses
from hillgate.results.model import Case, Trial
from hillgate.results.storable import digest
from hillgate.results.tries import missed_checks
from hillgate.run.divergence import cause_of
from hillgate.run.scheduler import Tried

# These fail for what an answer lacks. Any other check may fail for what the agent did.
_ONLY_REQUIRING = frozenset(
    {"contains", "icontains", "starts_with", "ends_with", "exact_match", "number", "recall"}
    | {"is_json", "contains_json", "json_equals", "json_path", "tool_called"}
)


class Independence(Struct):
    """For one case on one side."""

    case: Case
    budget: Budget
    first: Trial | None = None
    # By a hash of an answer, the model calls that it first took.
    calls: dict[str, int] = {}
    # Whether fresh state makes a difference. None until that has been tried.
    needs_fresh: bool | None = None

    def tried(self, usual: Callable[[], Tried], fresh: Callable[[], Tried] | None) -> Tried:
        if fresh and self.needs_fresh:
            return self._marked(fresh())
        made = trial, _ = self._marked(usual())
        first = self.first = self.first or (trial if trial.status != "error" else None)
        if not (first and first is not trial and fresh and self.needs_fresh is None):
            return made
        is_suspect = trial.cached or self._may_be_spoiled(trial, first)
        if not (is_suspect and not self._may_show_harm(trial) and self.budget.pay(1)):
            return made
        again, more = self._marked(fresh())
        like_first, like_this = (cause_of(again.trace, [t.trace]) != "code" for t in (first, trial))
        # A try that differs from both shows text that varies by itself, such as the time. If it
        # did better, leftover state may be at work all the same.
        did_better = missed_checks(again) < missed_checks(trial)
        self.needs_fresh = not (again.status == "error" or again.cached) and (
            trial.cached or like_first or like_this or did_better
        )
        return (again, more) if self.needs_fresh and (trial.cached or like_first) else made

    def _marked(self, made: Tried) -> Tried:
        """A copy is what a cache says it served, or an earlier answer with no model call."""
        trial, attempted = made
        if not (capture := trial.trace.capture) or trial.status == "error":
            return made
        answer = digest([reply.output for reply in trial.trace.replies])
        calls = len(capture.requests)
        earlier = self.calls.setdefault(answer, calls)
        is_copy = calls == 0 < earlier or (capture.cached and self.first is not None)
        return (replace(trial, cached=True), attempted) if is_copy else made

    def _may_be_spoiled(self, trial: Trial, first: Trial) -> bool:
        if trial.status == "error":
            return False
        is_as_good = trial.status == first.status == "pass" and trial.scores == first.scores
        return not is_as_good and cause_of(trial.trace, [first.trace]) == "code"

    def _may_show_harm(self, trial: Trial) -> bool:
        """Leftover state can keep an agent from doing its job, but it excuses no leak."""
        misses = critical_misses(self.case, trial)
        return any(check.negated or check.type not in _ONLY_REQUIRING for check in misses)
