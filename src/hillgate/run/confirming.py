"""Makes the tries that the gate's open questions want, round by round, on either side."""

from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack

from msgspec import Struct, field
from msgspec.structs import replace

from hillgate.gate.assessment import sampled
from hillgate.gate.draft import Draft, Try
from hillgate.results import CaseResult, Control, Unproved
from hillgate.run.control import proof
from hillgate.run.replay.step import Replaying
from hillgate.run.scheduler import CONTROL_STDERR, Scheduler
from hillgate.run.trying import Trying
from hillgate.run.variants import Runner
from hillgate.system.errors import HillgateError
from hillgate.system.processes.installer import InstallError


class Confirming(Struct):
    scheduler: Scheduler
    trying: Trying
    replaying: Replaying
    # By id, the base's cases that asked what this run's do.
    earlier: Mapping[str, CaseResult]
    # Called once a round first needs the control.
    open_control: Callable[[ExitStack], Runner]
    _stack: ExitStack = field(default_factory=ExitStack)
    # By case id, whether the control did as well as the base on the base's recordings.
    _replays_well: dict[str, bool] = {}
    _has_tried_health: bool = False

    def confirmed(self, draft: Draft) -> Draft:
        with self._stack:
            draft = self._with_replayed_differences(draft)
            return sampled(draft, self._run_round, self.trying.budget)

    def _with_replayed_differences(self, draft: Draft) -> Draft:
        if self.replaying.differing and draft.has_control and not draft.stopped:
            draft = self._with_control(draft)
        return self.replaying.with_differences(draft)

    def _run_round(self, draft: Draft, tries: list[Try]) -> Draft:
        asked = {one.id for one in tries if one.side == "control"}
        if asked and "control" not in self.trying.runners:
            draft = self._with_control(draft)
            if not draft.has_control:
                self.trying.budget.refund(len(tries))
                return draft
        draft = self.scheduler.run_round("Re-running", draft, tries, self.replaying.make)
        return self._with_proof(draft, asked) if asked and not draft.stopped else draft

    def _with_control(self, draft: Draft) -> Draft:
        """A control that cannot start is no error of the run: it only clears nothing."""
        assert draft.control, "the gate asks only a control that there is"
        name, redacted = draft.control.source, self.scheduler.terms.redactor.text
        self.scheduler.context.progress("Setting up the control", 0, 1)
        try:
            runner = self.trying.runners["control"] = self.open_control(self._stack)
            control = replace(runner.control or draft.control, source=name, used=True)
        except (HillgateError, OSError) as error:
            control = Control(name, True, ("cannot start",), redacted(str(error)))
            output = error.output if isinstance(error, InstallError) else ""
            self.scheduler.note_stderr(CONTROL_STDERR, output)
        return replace(draft, control=control, stopped=self.scheduler.stopped)

    def _with_proof(self, draft: Draft, asked: Collection[str]) -> Draft:
        assert draft.control
        if draft.control.trusted:
            draft = self._with_health_tries(draft)
        else:
            draft = self._with_replays([c for c in draft.cases if c.id in asked], draft)
            cases = [
                replace(case, unproved=self._unproved(case, draft)) if case.id in asked else case
                for case in draft.cases
            ]
            draft = replace(draft, cases=cases)
        own = self.trying.runners["control"].control
        flaws = (*(own.flaws if own else ()), *proof.flaws_shown(draft))
        return replace(draft, control=draft.control and replace(draft.control, flaws=flaws))

    def _with_health_tries(self, draft: Draft) -> Draft:
        tries = [] if self._has_tried_health else proof.health_tries(draft.cases)
        if not (tries and self.trying.budget.pay(len(tries))):
            return draft
        self._has_tried_health = True
        return self.scheduler.run_round("Checking the control", draft, tries, self.replaying.make)

    def _with_replays(self, cases: list[CaseResult], draft: Draft) -> Draft:
        """The stronger proof: the control does as well as the base did on the base's replies."""
        jobs = [
            (case.id, path)
            for case in cases
            if case.id not in self._replays_well
            and proof.has_stumbled(case, paths := self.replaying.best_paths(case.id), draft)
            and self.trying.budget.pay(len(paths))
            for path in paths
        ]
        tried = self.scheduler.run_aside(
            "Replaying on the control", len(jobs), lambda job: self.replaying.prove(*jobs[job])
        )
        for (id, path), made in zip(jobs, tried, strict=True):
            is_as_good = made is not None and self.replaying.does_as_well(made[0], path, draft)
            self._replays_well[id] = is_as_good and self._replays_well.get(id, True)
        return replace(draft, stopped=self.scheduler.stopped)

    def _unproved(self, case: CaseResult, draft: Draft) -> Unproved | None:
        if case.id in self._replays_well:
            return None if self._replays_well[case.id] else "fails on replay"
        return proof.why_unproved(case, self.earlier.get(case.id), draft)
