"""Tries cases and adds the graded, redacted trials to their results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from hillgate.model import Case, Check, Reply, Trace, Trial
from hillgate.pipeline.attempts import Attempted
from hillgate.pipeline.context import Context
from hillgate.pipeline.journal import Journal
from hillgate.pipeline.outage import OutageWatch
from hillgate.pipeline.parallel import as_finished
from hillgate.plumbing import limits
from hillgate.redaction.storable import Recorder
from hillgate.regression.trials import graded
from hillgate.results import CaseResult, Stopped

_NOT_RUN = {
    "interrupted": "not run, because the run was interrupted",
    "outage": "not run, because the agent failed on every case before it",
}

Task = Callable[[int], tuple[Trial, Attempted]]


@dataclass
class Runner:
    context: Context
    concurrency: int
    # False when nothing waits on a process or a server, which makes threads pure overhead.
    waits: bool
    tolerated_errors: int = 0
    journal: Journal | None = None
    stderr: dict[str, str] = field(default_factory=dict)
    agent_calls: int = 0
    outage: bool = False

    def __post_init__(self) -> None:
        self.recorder = Recorder(self.context.redactor, limits.STORED_TEXT_CHARS)

    @property
    def stopped(self) -> Stopped | None:
        return "interrupted" if self.context.stop.is_set() else "outage" if self.outage else None

    def try_cases(
        self, stage: str, results: Sequence[CaseResult], task: Task, *, required: bool
    ) -> None:
        """One try for each item of `results`. A required try that never ran becomes an error."""
        kept = (self.journal.replay(result.id) if self.journal else None for result in results)
        trials = [self.recorder.trial(trial) if trial else None for trial in kept]
        pending = [job for job, trial in enumerate(trials) if trial is None]
        for job, (trial, attempted) in self._finished(stage, pending, len(results), task):
            id = results[job].id
            if self.journal:
                self.journal.append(id, trial)
            if attempted.stderr:
                self.stderr.setdefault(id, self.context.redactor.text(attempted.stderr))
            self.agent_calls += attempted.agent_calls
            trials[job] = self.recorder.trial(trial)
        for result, done in zip(results, trials, strict=True):
            if done:
                result.trials.append(done)
            elif required:
                result.trials.append(graded(Trace(error=_NOT_RUN[self.stopped or "interrupted"])))

    def grade_stored(
        self,
        jobs: Sequence[tuple[Case, tuple[Reply, ...]]],
        grade: Callable[[Case, tuple[Reply, ...]], tuple[Check, ...]],
    ) -> list[Trial | None]:
        def task(job: int) -> tuple[Trial, Attempted]:
            trace = Trace(jobs[job][1])
            return graded(trace, grade(*jobs[job])), Attempted(trace)

        stage, every = "Grading the base's answers again", range(len(jobs))
        done = {job: trial for job, (trial, _) in self._finished(stage, every, len(jobs), task)}
        return [self.recorder.trial(done[job]) if job in done else None for job in every]

    def _finished(
        self, stage: str, jobs: Sequence[int], total: int, task: Task
    ) -> Iterator[tuple[int, tuple[Trial, Attempted]]]:
        stop, progress = self.context.stop, self.context.progress
        if self.stopped or not jobs:
            return
        if not self.waits:
            for job in takewhile(lambda _: not stop.is_set(), jobs):
                yield job, task(job)
                progress(stage, job + 1, total)
            return
        watch = OutageWatch(jobs, self.tolerated_errors)
        already = total - len(jobs)
        progress(stage, already, total)
        finishing = as_finished(task, watch.take, self.concurrency, stop, self.context.meanwhile)
        for done, (job, (trial, attempted)) in enumerate(finishing, already + 1):
            watch.note(attempted.agent_failed)
            yield job, (trial, attempted)
            progress(stage, done, total)
        self.outage = watch.outage
