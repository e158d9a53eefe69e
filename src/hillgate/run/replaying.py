"""Hands each try the base's replies, and runs the errands that replay's rules ask for."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import astuple, replace

from hillgate.agents.relay.learning import with_varying, worth_repeating
from hillgate.agents.relay.playback import Playback
from hillgate.evals.grading.grader import Grader
from hillgate.evals.grading.verdicts import Verdicts, reusable
from hillgate.gate.draft import Draft, Try
from hillgate.gate.paths import (
    forgotten_paths,
    passing_paths,
    recording_of,
    stored_paths,
    with_distinct_paths,
    without_recording,
)
from hillgate.gate.replays import Errand, PathBudget, Walk, has_broken_path, is_sample
from hillgate.gate.succession import known_cases
from hillgate.gate.trials import graded
from hillgate.results import CaseResult, Replay
from hillgate.results.model import Capture, Case, Recording, Reply, Spending, Trace, Trial
from hillgate.results.storable import Recorder
from hillgate.run.attempts import Attempted
from hillgate.run.context import Baseline
from hillgate.run.scheduler import Scheduler, Tried
from hillgate.run.stages import Plan
from hillgate.run.terms import Terms

# Given a try, its number, and the base's trial whose path it is to follow.
PathTask = Callable[[Try, int, Trial | None], Tried]


@dataclass(frozen=True)
class Replaying:
    """What a run records or replays. As it comes, it does neither."""

    # For a try that follows no path.
    live: Playback = field(default_factory=Playback)
    # By id, the base's cases that asked what this run's do. None in a run without replay.
    earlier: Mapping[str, CaseResult] | None = None
    # The ids of those whose graders are the same, and of those whose checks are too.
    same_graders: frozenset[str] = frozenset()
    same_checks: frozenset[str] = frozenset()

    def first_tries(
        self, plan: Plan, scheduler: Scheduler, task: PathTask, grader: Grader
    ) -> Draft:
        """Each case's first tries: replayed ones if they settle it, and otherwise live ones."""

        earlier = None if self.live.records else self.earlier

        def along_first_paths(one: Try, number: int) -> Tried:
            old = earlier.get(one.id) if earlier else None
            paths = stored_paths(old)[number - 1 :] if old else []
            return task(one, number, paths[0] if paths else None)

        def run_errand(id: str, errand: Errand) -> Tried:
            if errand.what == "replay":
                return task(Try(id), 1, errand.path)
            trace = Trace(errand.path.trace.replies)
            return graded(trace, grader.grade(plan.cases[id], trace.replies)), Attempted(trace)

        run_round = partial(scheduler.run_round, "Running cases", required=True)
        draft = run_round(plan.draft, plan.first_tries, along_first_paths)
        if earlier is None:
            return draft
        draft = _walked(draft, earlier, scheduler, run_errand)
        for case in filter(has_broken_path, draft.cases):
            # The first try may have passed, and `grade` would then pass these traces.
            for trial in case.trials[draft.sampling.repeats :]:
                scheduler.keep(Try(case.id), trial)
        lacking = {case.id: draft.sampling.repeats - len(case.trials) for case in draft.cases}
        again = [Try(id) for id in plan.cases for _ in range(lacking[id])]
        return run_round(draft, again, lambda one, number: task(one, number, None))

    def verdicts(self, id: str, case: Case, replies: tuple[Reply, ...]) -> Verdicts:
        """What the base's judge said of one of the base's own answers, if it is the same judge."""
        if not (replies and self.earlier and id in self.same_graders):
            return {}
        old = self.earlier[id]
        checks = next((t.checks for t in stored_paths(old) if t.trace.replies is replies), ())
        before = case if id in self.same_checks else old.case
        return reusable(before.played(replies), checks, case.played(replies))

    def with_recordings(self, draft: Draft, scheduler: Scheduler, task: PathTask) -> Draft:
        """Leaves a base run with the paths that pull requests are to replay."""
        recorder = Recorder(scheduler.terms.redactor)
        draft = dataclasses.replace(draft, carried=[_screened(c, recorder) for c in draft.carried])
        if not self.live.records:
            return draft
        # One live try may skip a tool, and every pull request that breaks it would then pass.
        jobs, unrenewed = [], {}
        for case in draft.cases:
            if not (old := self.earlier and case.trials and self.earlier.get(case.id)):
                continue
            if not (draft.stopped or case.status == "error"):
                again = worth_repeating(case.trials, stored_paths(old))
                paths = forgotten_paths(case, old) or again[: draft.sampling.rerun_budget]
                jobs += [(case.id, path) for path in paths]
            # An outage leaves a case its paths, as it leaves it its history.
            elif old.fingerprint == case.fingerprint:
                unrenewed[case.id] = forgotten_paths(case, _screened(old, recorder))
        tried = scheduler.run_aside(
            "Renewing paths", len(jobs), lambda n: task(Try(jobs[n][0]), 1, jobs[n][1])
        )
        made, calls = defaultdict(list), draft.agent_calls
        for (id, _), one in zip(jobs, tried, strict=True):
            if one:
                made[id].append(one[0])
                calls += one[1].agent_calls

        def stored(case: CaseResult) -> CaseResult:
            old, count = (self.earlier or {}).get(case.id), len(case.trials)
            tries = with_varying(case.trials + made[case.id], stored_paths(old) if old else [])
            case, followed = replace(case, trials=tries[:count]), tries[count:]
            if followed:
                case = replace(case, replay=Replay("live", sent=_spent(followed).sent))
            case = replace(case, paths=unrenewed.get(case.id) or passing_paths(followed))
            return with_distinct_paths(case, draft.sampling.repeats)

        cases = list(map(stored, draft.cases))
        return dataclasses.replace(draft, cases=cases, agent_calls=calls, stopped=scheduler.stopped)


def replaying_for(plan: Plan, baseline: Baseline, terms: Terms) -> Replaying:
    source = plan.draft.source
    if not terms.replay:
        return Replaying()
    # A first local run is what the next one will be compared with.
    records = source.on_base_branch or (baseline.run is None and source.role == "local")
    if records and terms.confidential:
        return Replaying()
    base = (records and baseline.newest) or baseline.run
    known = {case.id: case for case in known_cases(base)} if base else {}
    pairs = [
        (case.fingerprint, old)
        for case in plan.draft.cases
        if (old := known.get(case.id)) and old.fingerprint.input == case.fingerprint.input
    ]
    return Replaying(
        Playback(records=True) if records else _shared_by(known.values()),
        {old.id: old for _, old in pairs},
        frozenset(old.id for now, old in pairs if now.graders == old.fingerprint.graders),
        frozenset(old.id for now, old in pairs if now.checks == old.fingerprint.checks),
    )


def _shared_by(cases: Iterable[CaseResult]) -> Playback:
    """What any try may take from any of the base's recordings."""
    recordings = _recordings(cases)
    return Playback(
        embeddings={c.key: c for r in recordings for c in r.calls if c.gist is None},
        key_variables=frozenset(name for r in recordings for name in r.key_variables),
    )


def _recordings(cases: Iterable[CaseResult]) -> list[Recording]:
    return [found for case in cases for t in stored_paths(case) if (found := recording_of(t))]


def _screened(carried: CaseResult, recorder: Recorder) -> CaseResult:
    """Its recordings may be older than one of this run's secrets or patterns."""
    calls = (call for recording in _recordings([carried]) for call in recording.calls)
    texts = [(call.messages, call.texts, astuple(call.setup)) for call in calls]
    trials = carried.trials + carried.paths
    if not texts or (recorder.value(texts) == texts and [*map(recorder.trial, trials)] == trials):
        return carried
    replay = Replay("live", unrecorded="redacted")
    trials = [*map(without_recording, carried.trials)]
    return replace(carried, trials=trials, paths=[], replay=replay)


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
            break
        done = {id: [] for id, _ in errands}
        for (id, _), (trial, attempted) in zip(errands, filter(None, tried), strict=True):
            done[id].append(trial)
            made[id].append(trial)
            scheduler.note_stderr(id, attempted.stderr)
            calls += attempted.agent_calls
    # A replay that nothing has confirmed is no measurement.
    for id in walks:
        standing = [t for t in cases[id].trials if is_sample(t) or t.status == "error"]
        cases[id] = replace(cases[id], trials=standing)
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
    """Adds the calls of the tries that the case does not keep."""
    kept = {id(trial.trace) for trial in case.trials}
    spent = _spent(trial for trial in made if id(trial.trace) not in kept)
    replay = replace(case.replay or Replay("live"), sent=spent.sent, replayed=spent.replayed)
    return replace(case, replay=replay)


def _spent(trials: Iterable[Trial]) -> Capture:
    captures = [trial.trace.capture for trial in trials if trial.trace.capture]
    return Capture(
        sent=sum((capture.sent for capture in captures), Spending()),
        replayed=sum((capture.replayed for capture in captures), Spending()),
    )
