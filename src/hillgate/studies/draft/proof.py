"""Tries a case of draft's own, with and without what it is to guard."""

from collections.abc import Sequence

from msgspec import Struct

from hillgate.gate.draft import Try
from hillgate.results import CaseResult
from hillgate.results.model import Case, Trial
from hillgate.run.context import silent
from hillgate.studies.audit.audit import require_going_on
from hillgate.studies.audit.examiner import Examiner
from hillgate.studies.audit.gathering import told
from hillgate.studies.audit.mutants import Group, Mutant
from hillgate.studies.audit.subject import Subject
from hillgate.studies.draft.safety import GUARDED, require_harmless
from hillgate.studies.variant_runner import VariantRunner
from hillgate.system.text import one_line


class Prover(Struct, frozen=True):
    """Any method may raise CutShort or Unsafe."""

    runner: VariantRunner
    subject: Subject
    is_stubbed: bool

    def try_once(self, case: Case) -> Trial:
        return self._tried_once((), self._use(case))

    def objection(self, case: Case, target: Mutant) -> tuple[str, str] | None:
        """Why the case does not guard the target, with the answers that show it."""
        blank = self._use(case)
        examiner, id = Examiner(self._run_round, self.runner.plan.draft), blank.id
        # One try of each side turns down most proposals, for a fraction of a proof's calls.
        examiner.try_original([id])
        first = examiner.original[id][0]
        if first.status == "error":
            return f"It ends in an error: {_error(first)}", ""
        without = self._tried_once((target,), blank)
        answers = f"Today's answer: {_answer(first)}\nWithout the target: {_answer(without)}\n"
        if first.status != "pass":
            return "It fails on today's agent.", answers
        if without.status == "pass":
            return "It still passes when that is taken away.", answers
        examiner.fill_histories([id])
        is_steady = _all_pass(examiner.original[id])
        found = examiner.examine((target,), [id], for_change=False) if is_steady else {}
        if any(trial.cached for trial in examiner.original[id]):
            return "Its answers come from a cache, which proves nothing. Turn that off.", answers
        if not _all_pass(examiner.original[id]):
            return "It does not pass on every try.", answers
        if found[id].effect != "regressed":
            return "It was not proved to fail when that is taken away.", answers
        return None

    def _use(self, case: Case) -> CaseResult:
        self.runner.use([case], GUARDED if self.is_stubbed else None)
        return self.runner.plan.draft.cases[0]

    def _tried_once(self, group: Group, blank: CaseResult) -> Trial:
        return self._run_round(group, [blank], [Try(blank.id)])[0].trials[0]

    def _run_round(
        self, group: Group, results: Sequence[CaseResult], tries: Sequence[Try]
    ) -> Sequence[CaseResult]:
        variant = self.subject.variant(group)
        results = self.runner.with_tries(results, tries, {"here": variant}, silent)
        require_going_on(self.runner)
        for trial in results[0].trials if self.is_stubbed else ():
            if trial.trace.error_kind != "not_run":
                require_harmless(trial.trace)
        return results


def _all_pass(trials: Sequence[Trial]) -> bool:
    return all(trial.status == "pass" and not trial.cached for trial in trials)


def _error(trial: Trial) -> str:
    reasons = (check.reason for check in trial.checks if check.status == "error")
    return one_line(trial.trace.error or next(reasons, ""), 200)


def _answer(trial: Trial) -> str:
    return one_line(told(trial), 500) or _error(trial)
