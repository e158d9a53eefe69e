"""Hands each try the base's replies, and makes the tries that replay's findings need."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import zip_longest

from msgspec import Struct, field
from msgspec.structs import astuple, replace

from hillgate.agents.relay.playback import Playback
from hillgate.evals.grading.verdicts import Verdicts, reusable
from hillgate.gate.acceptances import may_cover
from hillgate.gate.draft import Draft, Try
from hillgate.gate.habit_questions import is_isolated
from hillgate.gate.trials import critical_misses, graded
from hillgate.results import CaseResult, Replay, Run
from hillgate.results.model import Case, Recording, Reply, Side, Trace, Trial
from hillgate.results.storable import Recorder
from hillgate.results.tries import missed_checks
from hillgate.run.carry_over import known_cases
from hillgate.run.context import Baseline
from hillgate.run.control.proof import scored_worse
from hillgate.run.paths import (
    forgotten_paths,
    passing_paths,
    recording_of,
    stored_paths,
    with_distinct_paths,
    without_recording,
)
from hillgate.run.replay import differences, findings, push
from hillgate.run.replay.findings import Followed, as_replayed, is_same, is_sample, is_whole
from hillgate.run.scheduler import Scheduler, Tried
from hillgate.run.stages import Plan, earlier_cases
from hillgate.run.terms import Terms
from hillgate.run.trying import Trying

# Repeats of a replay that lost a check. They tell broken code from a flaky tool or judge.
CONFIRMATIONS = 2


class Replaying(Struct, dict=True):
    """What a run records or replays. As it comes, it does neither, and every try is live."""

    plan: Plan
    scheduler: Scheduler
    trying: Trying
    # For a try that follows no path.
    live: Playback = field(default_factory=Playback)
    # By id, the base's cases that asked what this run's do.
    earlier: Mapping[str, CaseResult] = {}
    # By case id, the paths that a push to the base may replay.
    replayable: Mapping[str, list[Trial]] = {}
    # By case id, the path that all further tries follow.
    _pins: dict[str, Trial] = {}
    # By case id, the paths on which the model said the same, and the agent did not.
    differing: dict[str, list[Followed]] = {}

    def __post_init__(self) -> None:
        self._planned = {case.id: case for case in self.plan.draft.cases}

    def make(self, one: Try, number: int, *, is_first: bool = False) -> Tried:
        """A try for the gate."""
        if not (path := self._pins.get(one.id)):
            return self.trying.make(one, number, self.live, is_first=is_first)
        # Both sides are judged anew, or the judge's luck would favour the control.
        trial, attempted = self.trying.make(one, number, self.live.following(path.trace))
        return replace(trial, replayed=True), attempted

    def first_tries(self) -> Draft:
        """Each case's first tries: replayed ones if they settle it, and otherwise live ones."""

        live = partial(self.make, is_first=True)

        def along_first_paths(one: Try, number: int) -> Tried:
            if one.id in self.earlier and (paths := self._first_paths(one.id)[number - 1 :]):
                return self._follow(one.id, paths[0], is_first=True)
            return live(one, number)

        run_round, draft = self.scheduler.run_round, self.plan.draft
        # A case's first try runs alone, so that later ones can be told from it.
        firsts = [Try(id) for id in self.plan.cases]
        draft = run_round("Running cases", draft, firsts, along_first_paths, required=True)
        kept: dict[str, list[Trial]] = {}
        if self.earlier and not self.live.records:
            more = [Try(id) for id in self.plan.cases for _ in self._first_paths(id)[1:]]
            draft = run_round("Running cases", draft, more, along_first_paths, required=True)
            draft = self._examined(draft, kept)
        elif self.replayable:
            draft = self._with_unchanged(draft, kept)
        cases = (case for case in draft.cases if case.id in self.plan.cases)
        short = [case for case in cases if len(case.trials) < case.repeats]
        lacking = [Try(case.id) for case in short for _ in range(case.repeats - len(case.trials))]
        draft = run_round("Running cases", draft, lacking, live, required=True)
        return draft.with_trials((Try(id), trial) for id in kept for trial in kept[id])

    def best_paths(self, id: str) -> list[Trial]:
        """The base's recorded tries that missed the fewest checks."""
        paths = [*filter(None, self._paths(id))]
        fewest = min((len(missed_checks(path)) for path in paths), default=0)
        return [path for path in paths if len(missed_checks(path)) == fewest]

    def pinned_path(self, id: str) -> Trial | None:
        return self._pins.get(id)

    def prove(self, id: str, path: Trial) -> Tried:
        return self._follow(id, path, "control")

    def does_as_well(self, trial: Trial, path: Trial, draft: Draft) -> bool:
        is_worse = missed_checks(trial) - missed_checks(path) or scored_worse(trial, path, draft)
        return is_whole(trial) and trial.status != "error" and not is_worse

    def with_differences(self, draft: Draft) -> Draft:
        """Each differing path is followed once more: by the control, or else by this side."""
        side: Side = "control" if draft.has_control and is_isolated(draft) else "here"
        jobs = [(id, one) for id, every in self.differing.items() for one in every]
        paid = [job for job in jobs if self.trying.budget.pay(1)]
        tried = self.scheduler.run_aside(
            "Replaying", len(paid), lambda n: self._follow(paid[n][0], paid[n][1].path, side)
        )
        seconds: dict[str, list[Trial | None]] = defaultdict(list)
        for (id, _), made in zip_longest(jobs, tried):
            seconds[id].append(made and made[0])

        def with_found(case: CaseResult) -> CaseResult:
            pairs = zip(self.differing[case.id], seconds[case.id], strict=True)
            recorder = Recorder(self.scheduler.terms.redactor)
            return differences.with_found(case, pairs, side, recorder)

        cases = [with_found(case) if case.id in seconds else case for case in draft.cases]
        stopped = draft.stopped or self.scheduler.stopped
        return replace(draft, cases=cases, stopped=stopped)

    def verdicts(self, id: str, case: Case, replies: Sequence[Reply]) -> Verdicts:
        """What the base's judge said of one of the base's own answers, if it is the same judge."""
        old, now = self.earlier.get(id), self._planned[id].fingerprint
        if not (replies and old and old.fingerprint.graders == now.graders):
            return {}
        checks = next((t.checks for t in stored_paths(old) if t.trace.replies is replies), ())
        before = case if old.fingerprint.checks == now.checks else old.case
        return reusable(before.played(replies), checks, case.played(replies))

    def with_recordings(self, draft: Draft) -> Draft:
        """Leaves a base run with the paths that pull requests are to replay."""
        scheduler = self.scheduler
        recorder = Recorder(scheduler.terms.redactor)
        draft = replace(draft, carried=[_screened(c, recorder) for c in draft.carried])
        if not self.live.records:
            return draft
        from hillgate.agents.relay.learning import with_varying, worth_repeating

        # One live try may skip a tool, and every pull request that breaks it would then pass.
        jobs, unrenewed = [], {}
        for case in draft.cases:
            if _is_unchanged(case) or not (old := case.trials and self.earlier.get(case.id)):
                continue
            paths = forgotten_paths(case, old) or worth_repeating(case.trials, stored_paths(old))
            if not (draft.stopped or case.status == "error") and self.trying.budget.pay(len(paths)):
                jobs += [(case.id, path) for path in paths]
            # An outage or an empty budget leaves a case its paths, as it leaves it its history.
            elif old.fingerprint == case.fingerprint:
                unrenewed[case.id] = forgotten_paths(case, _screened(old, recorder))
        tried = scheduler.run_aside("Renewing paths", len(jobs), lambda n: self._follow(*jobs[n]))
        made = defaultdict(list)
        for (id, _), one in zip(jobs, tried, strict=True):
            if one:
                made[id].append(one[0])

        def stored(case: CaseResult) -> CaseResult:
            old, count = self.earlier.get(case.id), len(case.trials)
            tries = with_varying(case.trials + made[case.id], stored_paths(old) if old else [])
            case, followed = replace(case, trials=tries[:count]), tries[count:]
            case = replace(case, paths=unrenewed.get(case.id) or passing_paths(followed))
            return with_distinct_paths(case, case.repeats)

        cases = [case if _is_unchanged(case) else stored(case) for case in draft.cases]
        return replace(draft, cases=cases, stopped=scheduler.stopped)

    def _paths(self, id: str) -> list[Trial | None]:
        old = None if self.live.records else self.earlier.get(id)
        return findings.usable_paths(self._planned[id], old) if old else []

    def _first_paths(self, id: str) -> list[Trial]:
        """Those that give the case its status. Empty unless the base has them all."""
        if not (paths := self._paths(id)):
            return self.replayable.get(id, [])
        repeats = self._planned[id].case.repeats or self.plan.draft.sampling.repeats
        usable = [*filter(None, paths[:repeats])]
        return usable if len(usable) == repeats else []

    def _follow(
        self, id: str, path: Trial, side: Side = "here", *, is_first: bool = False
    ) -> Tried:
        def verdicts(trace: Trace) -> Verdicts:
            replies = path.trace.replies if is_same(trace, path) else ()
            return self.verdicts(id, self.plan.cases[id], replies)

        return self.trying.make(
            Try(id, side), 1, self.live.following(path.trace), verdicts, is_first=is_first
        )

    def _with_unchanged(self, draft: Draft, kept: dict[str, list[Trial]]) -> Draft:
        """A case that a push changed on any path comes back without its replays, to run live."""
        paths = self.replayable
        made = {case.id: list(case.trials) for case in draft.cases if case.id in paths}
        jobs = [
            (id, path)
            for id, (first,) in made.items()
            if push.is_unchanged(first, paths[id][0])
            for path in paths[id][1:]
        ]
        tried = self.scheduler.run_aside("Replaying", len(jobs), lambda n: self._follow(*jobs[n]))
        for (id, _), one in zip(jobs, tried, strict=True):
            made[id] += [one[0]] if one else []

        def ended(case: CaseResult) -> CaseResult:
            trials, old = made[case.id], paths[case.id]
            if len(trials) == len(old) and all(map(push.is_unchanged, trials, old)):
                return push.as_unchanged(case, trials, old)
            # A first try whose very first request differed was live all along.
            live = [t for t in case.trials if not (t.trace.capture and t.trace.capture.served)]
            seen = [t for t in trials[len(live) :] if critical_misses(case.case, t)]
            kept[case.id] = as_replayed([*map(without_recording, seen)])
            return replace(case, trials=live)

        cases = [ended(case) if case.id in made else case for case in draft.cases]
        return replace(draft, cases=cases, stopped=self.scheduler.stopped)

    def _examined(self, draft: Draft, kept: dict[str, list[Trial]]) -> Draft:
        """A case comes back without the tries that must be made again, live. Replays with a
        critical failure go to `kept`, since what was seen stays seen.
        """
        followed = {
            case.id: [Followed(p, [t]) for p, t in zip(self._first_paths(case.id), case.trials)]  # noqa: B905
            for case in draft.cases
            if case.trials and case.id in self.earlier
        }
        others = [
            (id, Followed(path, []))
            for id, firsts in followed.items()
            for path in filter(None, self._paths(id)[len(firsts) :])
            if firsts and findings.is_untried(path, firsts)
        ]
        draft = self._followed(draft, others, 1)
        for id, one in others:
            followed[id] += [one] * bool(one.trials)
        self._regrade_edited(followed)
        failing = [
            (id, one)
            for id, every in followed.items()
            for one in every
            if findings.may_be_broken(one, every, self.earlier[id])
        ]
        draft = self._followed(draft, failing, CONFIRMATIONS)

        def ended(case: CaseResult) -> CaseResult:
            every = followed[case.id]
            made = [trial for one in every for trial in one.trials]
            case = self._ended(case, every, draft)
            dropped = [t for t in made if all(t.trace is not own.trace for own in case.trials)]
            kept[case.id] = as_replayed([t for t in dropped if critical_misses(case.case, t)])
            # Without these, `grade` could pass the traces on their first try.
            for trial in kept[case.id] + case.trials * (case.id in self._pins):
                self.scheduler.keep(Try(case.id), trial)
            return case

        cases = [ended(case) if case.id in followed else case for case in draft.cases]
        return replace(draft, cases=cases)

    def _followed(self, draft: Draft, jobs: list[tuple[str, Followed]], times: int) -> Draft:
        """Replay runs the agent's real tools, so these tries are re-runs like any other."""
        paid = [job for job in jobs for _ in range(times) if self.trying.budget.pay(1)]
        tried = self.scheduler.run_aside(
            "Replaying", len(paid), lambda n: self._follow(paid[n][0], paid[n][1].path)
        )
        for (id, one), made in zip(paid, tried, strict=True):
            if made:
                one.trials.append(made[0])
                self.scheduler.note_stderr(id, made[1].stderr)
        return replace(draft, stopped=self.scheduler.stopped)

    def _regrade_edited(self, followed: Mapping[str, list[Followed]]) -> None:
        """Holds the base's answers to this run's checks, where those were edited."""
        jobs = [
            (id, n, one)
            for id, every in followed.items()
            if self.earlier[id].fingerprint != self._planned[id].fingerprint
            for n, one in enumerate(every)
            if not one.path.trace.altered
        ]

        def grade(job: int) -> Trial:
            id, _, (path, (trial, *_)) = jobs[job]
            if findings.is_graded_alike(trial, path):
                return trial
            case, replies = self.plan.cases[id], path.trace.replies
            grader = self.trying.runners["here"].grader
            return graded(path.trace, grader.grade(case, replies, self.verdicts(id, case, replies)))

        for (id, n, one), new in zip(jobs, self.scheduler.regrade(len(jobs), grade), strict=True):
            if new and new.status != "error":
                followed[id][n] = one._replace(path=replace(new, trace=one.path.trace))

    def _ended(self, case: CaseResult, every: list[Followed], draft: Draft) -> CaseResult:
        old, firsts = self.earlier[case.id], case.trials
        tried = [trial for one in every for trial in one.trials]
        misses = (trial.trace.capture.miss for trial in tried if trial.trace.capture)
        unrecorded = old.replay.unrecorded if old.replay else None
        replay = Replay(
            "live", len(every), miss=next(filter(None, misses), None), unrecorded=unrecorded
        )
        if broken := next((one for one in every if findings.may_be_broken(one, every, old)), None):
            self._pins[case.id] = findings.pinned_path(broken)
            return findings.as_pinned(case, old, broken, len(every))
        # What could not be measured on any one path is not measured.
        if error := next(filter(None, (one.error for one in every)), None):
            return replace(case, trials=[error], replay=replay, repeats=1, min_passes=1)
        if not (every and all(map(is_whole, firsts))) or findings.needs_live_tries(
            old, every, draft
        ):
            return replace(case, trials=[*filter(is_sample, firsts)], replay=replay)
        is_unchanged = all(is_same(one.trials[0].trace, one.path) for one in every)
        if differing := [one for one in every if differences.may_differ(one)]:
            self.differing[case.id] = differing
        return replace(
            case,
            trials=as_replayed(firsts),
            replay=replace(replay, finding="same" if is_unchanged else "differs"),
            repeats=len(firsts),
            min_passes=min(case.min_passes, len(firsts)),
        )


def replaying_for(
    plan: Plan, baseline: Baseline, scheduler: Scheduler, trying: Trying
) -> Replaying:
    source, terms = plan.draft.source, scheduler.terms
    # A first local run is what the next one will be compared with.
    records = source.on_base_branch or (baseline.run is None and source.role == "local")
    if not terms.replay or (records and terms.confidential):
        return Replaying(plan, scheduler, trying)
    base = (records and baseline.newest) or baseline.run
    live = Playback(records=True) if records else _shared_by(known_cases(base) if base else ())
    earlier, is_push = earlier_cases(plan, base), scheduler.context.is_push
    may_replay = is_push and source.role == "baseline" and terms.replay_max_age
    replayable = _replayable(plan, base, earlier, terms) if base and may_replay else {}
    return Replaying(plan, scheduler, trying, live, earlier, replayable)


def _replayable(
    plan: Plan, base: Run, earlier: Mapping[str, CaseResult], terms: Terms
) -> dict[str, list[Trial]]:
    since = time.time() - terms.replay_max_age * push.SECONDS_A_DAY
    recorder, is_accepted = Recorder(terms.redactor), may_cover(terms.acceptances, base.seen)
    return {
        case.id: paths
        for case in plan.draft.cases
        if case.id in plan.cases and case.id in earlier and not is_accepted(case.id)
        if (paths := push.replayable_paths(case, _screened(earlier[case.id], recorder), since))
    }


def _is_unchanged(case: CaseResult) -> bool:
    return case.replay is not None and case.replay.finding == "same"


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
