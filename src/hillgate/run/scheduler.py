"""Runs rounds of tries side by side, and gives back their graded, redacted trials."""

from collections.abc import Callable, Container, Iterator, Sequence
from itertools import takewhile

from msgspec import Struct, field
from msgspec.structs import replace

from hillgate.gate.draft import Draft, Try
from hillgate.gate.trials import graded, is_known_failure
from hillgate.results import Cost, Stopped
from hillgate.results.bill import bill_of
from hillgate.results.model import Side, Trace, Trial
from hillgate.results.storable import Recorder
from hillgate.run.attempts import Attempted
from hillgate.run.context import Context
from hillgate.run.journal import Journal
from hillgate.run.outage import OutageWatch
from hillgate.run.parallel import as_finished
from hillgate.run.terms import Terms
from hillgate.run.top_ups import as_kept
from hillgate.system import limits
from hillgate.system.net.ledger import CAP_REASONS, Ledger

_NOT_RUN = {
    "interrupted": "not run, because the run was interrupted",
    "outage": "not run, because the agent or the judge failed on every case before it",
    **CAP_REASONS,
}

# The name under which the control's stderr is shown among the cases'.
CONTROL_STDERR = "the control"

Tried = tuple[Trial, Attempted]
# Given a try, and its number among the case's tries on that side, from 1.
Task = Callable[[Try, int], Tried]


class Scheduler(Struct, dict=True):
    context: Context
    terms: Terms
    # False when nothing waits on a process or a server, which makes threads pure overhead.
    waits: bool
    journal: Journal | None = None
    ledger: Ledger = field(default_factory=Ledger)
    stderr: dict[str, str] = {}

    def __post_init__(self) -> None:
        self._redacted = Recorder(self.terms.redactor).trial
        self._cut = Recorder(None, limits.STORED_TEXT_CHARS).trial
        self._stays_whole = Recorder(self.terms.redactor, limits.STORED_TEXT_CHARS).leaves_whole
        self._numbers: dict[tuple[str, Side], int] = {}
        self._outage = False
        # A study's runs share one ledger.
        self._first_line, self._first_refusal = len(self.ledger.lines), len(self.ledger.refusals)

    @property
    def stopped(self) -> Stopped | None:
        if self.context.stop.is_set():
            return "interrupted"
        return self._cap or ("outage" if self._outage else None)

    @property
    def bill(self) -> Cost:
        return bill_of(self.ledger.lines[self._first_line :])

    @property
    def _cap(self) -> Stopped | None:
        refusals = self.ledger.refusals
        return refusals[self._first_refusal] if len(refusals) > self._first_refusal else None

    def run_round(
        self, stage: str, draft: Draft, tries: Sequence[Try], task: Task, *, required: bool = False
    ) -> Draft:
        """The draft with these tries' trials. A required try that never ran becomes an error."""
        if not tries:
            return replace(draft, stopped=self.stopped)
        numbers = [self._next_number(one) for one in tries]
        kept = map(self._kept, tries) if self.journal else ()
        trials = {job: self._cut(self._redacted(trial)) for job, trial in enumerate(kept) if trial}
        pending = [job for job in range(len(tries)) if job not in trials]
        known = {case.id for case in draft.cases if is_known_failure(case, draft.source)}
        unwatched = {
            job for job in pending if tries[job].side == "control" or tries[job].id in known
        }
        finishing = self._finished(
            stage, pending, len(tries), lambda job: task(tries[job], numbers[job]), unwatched
        )
        tops_up = draft.source.on_base_branch and not required
        earlier = {Try(case.id): case.trials for case in draft.cases if tops_up}
        for job, (trial, attempted) in finishing:
            # Most have nothing to redact or cut, which one look can tell.
            stays_whole = self._stays_whole(trial)
            trial = trial if stays_whole else self._redacted(trial)
            if earlier and tries[job] in earlier:
                trial = as_kept(trial, earlier[tries[job]])
            self.keep(tries[job], trial, attempted.stderr)
            trials[job] = trial if stays_whole else self._cut(trial)
        if required and self.stopped:
            not_run = graded(Trace(error=_NOT_RUN[self.stopped], error_kind="not_run"))
            trials = dict.fromkeys(pending, not_run) | trials
        done = ((tries[job], trials[job]) for job in sorted(trials))
        return replace(draft.with_trials(done), stopped=self.stopped)

    def run_aside(
        self, stage: str, count: int, work: Callable[[int], Tried], *, watched: bool = True
    ) -> list[Tried | None]:
        """Work whose trials go to no draft and no journal. None is for a job that never ran."""
        finishing = self._finished(
            stage, range(count), count, work, () if watched else range(count)
        )
        done = {job: (self._cut(self._redacted(trial)), rest) for job, (trial, rest) in finishing}
        return [done.get(job) for job in range(count)]

    def regrade(self, count: int, grade: Callable[[int], Trial]) -> list[Trial | None]:
        def work(job: int) -> Tried:
            trial = grade(job)
            return trial, Attempted(trial.trace)

        done = self.run_aside("Grading the base's answers again", count, work)
        return [tried and tried[0] for tried in done]

    def keep(self, one: Try, trial: Trial, stderr: str = "") -> None:
        if self.journal and one.side == "here":
            self.journal.append(one.id, trial)
        self.note_stderr(one.id if one.side == "here" else CONTROL_STDERR, stderr)

    def note_stderr(self, name: str, stderr: str) -> None:
        if stderr:
            self.stderr.setdefault(name, self.terms.redactor.text(stderr))

    def _kept(self, one: Try) -> Trial | None:
        return self.journal.take_kept(one.id) if self.journal and one.side == "here" else None

    def _next_number(self, one: Try) -> int:
        key = one.id, one.side
        self._numbers[key] = number = self._numbers.get(key, 0) + 1
        return number

    def _finished(
        self,
        stage: str,
        jobs: Sequence[int],
        total: int,
        work: Callable[[int], Tried],
        unwatched: Container[int] = (),
    ) -> Iterator[tuple[int, Tried]]:
        """Errors of the `unwatched` jobs are no sign of an outage."""
        stop, progress = self.context.stop, self.context.progress
        if self.stopped or not jobs:
            return
        watch = OutageWatch(jobs, self.terms.gate.max_errors)

        def take(running: int) -> int | None:
            return None if self._cap else watch.take(running)

        finishing = (
            as_finished(work, take, self.terms.concurrency, stop)
            if self.waits
            else ((job, work(job)) for job in takewhile(lambda _: not stop.is_set(), jobs))
        )
        already = total - len(jobs)
        progress(stage, already, total)
        for done, (job, (trial, attempted)) in enumerate(finishing, already + 1):
            if self.ledger.refusals and self._cap and _shows_nothing(trial):
                continue
            if job not in unwatched:
                watch.note(attempted.agent_failed or attempted.judge_barred)
            yield job, (trial, attempted)
            progress(stage, done, total)
        self._outage = watch.outage
        self.ledger.require_prices()


def _shows_nothing(trial: Trial) -> bool:
    """A cap may have cut it short before any check failed, so it counts as never run."""
    statuses = {trial.status, *(check.status for check in trial.checks)}
    return "error" in statuses and "fail" not in statuses
