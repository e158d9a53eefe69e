"""Makes the search's tries, each on its own tree, with unknown tool calls held back."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack

from msgspec import Struct, field
from msgspec.structs import replace

from hillgate.agents.relay.known_tools import KnownTools
from hillgate.gate.draft import Try
from hillgate.gate.sampler import Budget
from hillgate.gate.trials import graded
from hillgate.results import CaseResult
from hillgate.results.model import Side, Trace, Trial
from hillgate.run.attempts import Attempted
from hillgate.run.paths import stored_paths
from hillgate.run.replay.step import Replaying
from hillgate.run.scheduler import Scheduler, Tried
from hillgate.run.trying import Trying
from hillgate.run.variants import Runner
from hillgate.studies.blame.hunks import Hunk
from hillgate.studies.blame.search import CutShortError
from hillgate.studies.blame.suspects import Suspect
from hillgate.studies.kept_open import KeptOpen
from hillgate.system.errors import HillgateError

NEEDS_SANDBOX = "it cannot hold back this agent's tool calls, so it needs sandboxed"
# The two sides of a proof, and the tree before them.
_TREES_KEPT_OPEN = 3

Undone = frozenset[Hunk]


class TreeTries(Struct, dict=True):
    replaying: Replaying
    scheduler: Scheduler
    budget: Budget
    suspects: Mapping[str, Suspect]
    open: Callable[[Undone, ExitStack], Runner]
    _numbers: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._trees = KeptOpen(self._opened, _TREES_KEPT_OPEN)

    def __call__(
        self, trees: Mapping[Side, Undone], tries: Sequence[Try], is_proof: bool
    ) -> list[Trial]:
        self._require_going_on()
        sides = {side: self._trees.get(tree) for side, tree in trees.items()}
        is_sandboxed = self.scheduler.terms.selection.sandboxed
        guards = {one.id: KnownTools(self._known_tools(one.id), is_sandboxed) for one in tries}
        numbers = [self._next_number(one.id) for one in tries]

        def make(job: int) -> Tried:
            id, trying = tries[job].id, sides[tries[job].side]
            if not trying:
                return graded(trace := Trace(error="it cannot start")), Attempted(trace)
            playback = self.replaying.live.following(self._path(id, is_proof))
            guarded = replace(playback, guards=(guards[id],))
            # As on the control's side, an agent that cannot start is then only a try's error.
            return trying.make(Try(id, "control"), numbers[job], guarded)

        stage = "Proving the cause" if is_proof else "Looking for the cause"
        made = self.scheduler.run_aside(stage, len(tries), make, watched=False)
        self._require_going_on()
        trials = [tried[0] for tried in made if tried]
        if any(guard.needs_sandbox for guard in guards.values()):
            raise CutShortError(NEEDS_SANDBOX)
        # That would pass for a tree that does not start.
        if any(trial.trace.error_kind == "rate_limit" for trial in trials):
            raise CutShortError("the agent's provider was busy")
        return trials

    def close(self) -> None:
        self._trees.close()

    def _require_going_on(self) -> None:
        if self.scheduler.stopped == "interrupted":
            raise CutShortError("it was interrupted, or its time ran out")
        if self.scheduler.stopped:
            raise CutShortError(f"{self.scheduler.stopped} is spent")

    def _next_number(self, id: str) -> int:
        case = self.suspects[id].case
        self._numbers[id] += 1
        return len(case.trials) + len(case.control) + self._numbers[id]

    def _path(self, id: str, is_proof: bool) -> Trace | None:
        """A proof is made as the finding was. The search may follow any good path of the base."""
        if pinned := self.suspects[id].path or self.replaying.pinned_path(id):
            return pinned.trace
        paths = [] if is_proof else self.replaying.best_paths(id)
        return next((path.trace for path in paths if self.suspects[id].aspect.value(path)), None)

    def _known_tools(self, id: str) -> set[str]:
        case, old = self.suspects[id].case, self.replaying.earlier.get(id)
        trials = *case.trials, *case.control, *(stored_paths(old) if old else ())
        calls = (c for t in trials for reply in t.trace.replies for c in reply.tool_calls or ())
        # With other arguments, a call that a stub answered would reach the real tool.
        return {call.name for call in calls if not call.stubbed}

    def _opened(self, tree: Undone, stack: ExitStack) -> Trying | None:
        """None for a tree that cannot be opened."""
        own = self.replaying.trying
        try:
            runner = self.open(tree, stack)
        except (HillgateError, OSError):
            return None
        # The pull request's own checks, in its own tree, since undoing a check is no fix.
        runner = replace(runner, grader=own.runners["here"].grader)
        helpers = own.simulator, own.inspector, own.resources
        return Trying(own.cases, {"control": runner}, self.budget, 0, *helpers, part="blame")


def can_hold_back(case: CaseResult) -> bool:
    """On both sides, every model call passed through the relay and showed its tool calls."""
    traces = [t.trace for t in case.trials + case.control if not (t.trace.error or t.cached)]
    return all(t.capture and t.capture.seen for t in traces) and not any(
        reply.calls_unseen for trace in traces for reply in trace.replies
    )
