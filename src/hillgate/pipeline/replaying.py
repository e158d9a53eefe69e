"""Hands each try the base's replies, and runs the errands that replay's rules ask for."""

import dataclasses
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from hillgate.grading import Grader
from hillgate.grading.verdicts import Verdicts, reusable
from hillgate.model import Case, Reply, Spending, Trace, Trial
from hillgate.pipeline.attempts import Attempted
from hillgate.pipeline.context import Baseline
from hillgate.pipeline.scheduler import Scheduler, Tried
from hillgate.pipeline.stages import Plan
from hillgate.pipeline.terms import Terms
from hillgate.regression.draft import Draft, Try
from hillgate.regression.paths import recording_of, with_distinct_paths
from hillgate.regression.replays import Errand, PathBudget, Walk
from hillgate.regression.succession import known_cases
from hillgate.regression.trials import graded
from hillgate.relay.playback import Playback
from hillgate.results import CaseResult, Replay

# Given a try, its number, and the base's trial whose path it is to follow.
PathTask = Callable[[Try, int, Trial | None], Tried]


@dataclass(frozen=True)
class Replaying:
    """What a run records or replays. As it comes, it does neither."""

    # For a try that follows no path.
    live: Playback = field(default_factory=Playback)
    # By id, the base's cases that asked what this run's do. None if nothing is to be replayed.
    earlier: Mapping[str, CaseResult] | None = None
    # The ids of those whose graders are the same, and of those whose checks are too.
    same_graders: frozenset[str] = frozenset()
    same_checks: frozenset[str] = frozenset()

    def first_tries(
        self, plan: Plan, scheduler: Scheduler, task: PathTask, grader: Grader
    ) -> Draft:
        """Each case's first tries: replayed ones if they settle it, and otherwise live ones."""

        def along_first_paths(one: Try, number: int) -> Tried:
            old = self.earlier.get(one.id) if self.earlier else None
            return task(one, number, next(iter(old.trials[number - 1 :]), None) if old else None)

        def run_errand(id: str, errand: Errand) -> Tried:
            if errand.what == "replay":
                return task(Try(id), 1, errand.path)
            trace = Trace(errand.path.trace.replies)
            return graded(trace, grader.grade(plan.cases[id], trace.replies)), Attempted(trace)

        run_round = partial(scheduler.run_round, "Running cases", required=True)
        draft = run_round(plan.draft, plan.first_tries, along_first_paths)
        if self.earlier is None or draft.stopped:
            return draft
        draft = _walked(draft, self.earlier, scheduler, run_errand)
        lacking = {case.id: draft.sampling.repeats - len(case.trials) for case in draft.cases}
        again = [Try(id) for id in plan.cases for _ in range(lacking[id])]
        return run_round(draft, again, lambda one, number: task(one, number, None))

    def verdicts(self, id: str, case: Case, replies: tuple[Reply, ...]) -> Verdicts:
        """What the base's judge said of one of the base's own answers, if it is the same judge."""
        if not (replies and self.earlier and id in self.same_graders):
            return {}
        old = self.earlier[id]
        checks = next((t.checks for t in old.trials if t.trace.replies is replies), ())
        before = case if id in self.same_checks else old.case
        return reusable(before.played(replies), checks, case.played(replies))

    def kept(self, draft: Draft) -> Draft:
        if not self.live.records:
            return draft
        cases = [with_distinct_paths(case, draft.sampling.repeats) for case in draft.cases]
        return dataclasses.replace(draft, cases=cases)


def replaying_for(plan: Plan, baseline: Baseline, terms: Terms) -> Replaying:
    source = plan.draft.source
    if not terms.replay:
        return Replaying()
    # A first local run is what the next one will be compared with.
    if source.on_base_branch or (baseline.run is None and source.role == "local"):
        return Replaying(Playback(records=not terms.confidential))
    known = {case.id: case for case in known_cases(baseline.run)} if baseline.run else {}
    pairs = [
        (case.fingerprint, old)
        for case in plan.draft.cases
        if (old := known.get(case.id)) and old.fingerprint.input == case.fingerprint.input
    ]
    trials = (trial for case in known.values() for trial in case.trials)
    recordings = list(filter(None, map(recording_of, trials)))
    live = Playback(
        embeddings={c.key: c for r in recordings for c in r.calls if c.gist is None},
        key_variables=frozenset(name for r in recordings for name in r.key_variables),
    )
    return Replaying(
        live,
        {old.id: old for _, old in pairs},
        frozenset(old.id for now, old in pairs if now.graders == old.fingerprint.graders),
        frozenset(old.id for now, old in pairs if now.checks == old.fingerprint.checks),
    )


def _walked(
    draft: Draft,
    earlier: Mapping[str, CaseResult],
    scheduler: Scheduler,
    run_errand: Callable[[str, Errand], Tried],
) -> Draft:
    """All cases' walks, side by side. A case comes back without the tries to be made again."""
    budget = PathBudget(draft.sampling.rerun_budget)
    cases = {case.id: case for case in draft.cases if case.trials}
    walks = {
        id: Walk(case, earlier[id], draft.policy, budget).run()
        for id, case in cases.items()
        if id in earlier
    }
    made = {id: list(case.trials) for id, case in cases.items()}
    done: Mapping[str, list[Trial]] = {}
    calls = draft.agent_calls
    while errands := _advance(walks, done, cases):
        tried = scheduler.run_aside("Replaying", len(errands), lambda n: run_errand(*errands[n]))
        if scheduler.stopped:
            return dataclasses.replace(draft, stopped=scheduler.stopped)
        done = {id: [] for id, _ in errands}
        for (id, _), (trial, attempted) in zip(errands, filter(None, tried), strict=True):
            done[id].append(trial)
            made[id].append(trial)
            scheduler.note_stderr(id, attempted.stderr)
            calls += attempted.agent_calls
    ended = [_with_spending(cases[c.id], made[c.id]) if c.trials else c for c in draft.cases]
    return dataclasses.replace(draft, cases=ended, agent_calls=calls)


def _advance(
    walks: dict[str, Generator[list[Errand], list[Trial], CaseResult]],
    done: Mapping[str, list[Trial]],
    cases: dict[str, CaseResult],
) -> list[tuple[str, Errand]]:
    """Takes each walk one step on. One that ends moves from `walks` to `cases`."""
    errands = []
    for id, walk in list(walks.items()):
        try:
            errands += [(id, e) for e in (walk.send(done[id]) if id in done else next(walk))]
        except StopIteration as ended:
            cases[id] = ended.value
            del walks[id]
    return errands


def _with_spending(case: CaseResult, made: Sequence[Trial]) -> CaseResult:
    kept = {id(trial.trace) for trial in case.trials}
    captures = [t.trace.capture for t in made if t.trace.capture and id(t.trace) not in kept]
    replay = replace(
        case.replay or Replay("live"),
        sent=sum((capture.sent for capture in captures), Spending()),
        replayed=sum((capture.replayed for capture in captures), Spending()),
    )
    return replace(case, replay=replay)
