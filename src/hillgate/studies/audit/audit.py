"""One audit from start to end: measure the original, try the mutants, and gather findings."""

import json
from collections.abc import Callable, Collection, Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hillgate.gate.draft import Try
from hillgate.gate.trials import breaks_critical, is_known_failure
from hillgate.results import CaseResult, Gate, Run
from hillgate.results.model import Trial
from hillgate.results.tries import samples
from hillgate.run.context import Context, silent
from hillgate.run.options import Settings
from hillgate.run.variants import PROMPT_VARIABLE
from hillgate.studies.audit.examiner import CutShort, Examiner
from hillgate.studies.audit.findings import AuditFindings, Ending
from hillgate.studies.audit.gathering import describe_mutants, shown_lines
from hillgate.studies.audit.likelihood import Likelihood
from hillgate.studies.audit.mutants import Group, Mutant, lines_of, prompt_mutants
from hillgate.studies.audit.next_steps import draft_command
from hillgate.studies.audit.search import MutantOutcome, MutantSearch, MutantState
from hillgate.studies.audit.subject import Subject
from hillgate.studies.variant_runner import VariantRunner, open_variant_runner
from hillgate.system.documents import read_text
from hillgate.system.errors import HillgateError
from hillgate.system.text import one_line, plural

# From benchmarks/audit.py, for an agent that never varies: the sweeps, and the proof.
_CALLS_A_CASE, _CALLS_A_MUTANT = 5, 5


class AuditRequest(Struct, frozen=True):
    prompt_file: Path | None
    max_calls: int | None
    min_caught: float | None


def audit(
    request: AuditRequest, settings: Settings, context: Context, say: Callable[[str], None]
) -> AuditFindings:
    """`say` gets the estimate and lines of progress."""
    file = request.prompt_file
    prompt = read_prompt(file)
    with open_variant_runner(
        "audit", settings, context, request.max_calls, file, capture=not file
    ) as runner:
        found = Audit(runner, Subject(prompt, runner.terms.redactor.text), say).run(request)
        command = draft_command(runner.terms.origin.reproduce, settings, file)
        return replace(found, draft_command=runner.terms.redactor.text(command))


def read_prompt(file: Path | None) -> str | None:
    prompt = read_text(file) if file else None
    if prompt is not None and not prompt_mutants(lines_of(prompt)):
        raise HillgateError(f"{file} has no line with words in it. Give the agent's system prompt.")
    return prompt


def require_going_on(runner: VariantRunner) -> None:
    if runner.context.stop.is_set():
        raise CutShort("interrupted")
    if runner.ledger.refusals:
        raise CutShort("budget")


class Audit:
    def __init__(self, runner: VariantRunner, subject: Subject, say: Callable[[str], None]) -> None:
        self._runner, self._subject, self._say = runner, subject, say
        self._cases, draft = runner.plan.cases, runner.plan.draft
        self._variant = cache(subject.variant)
        self._examiner = Examiner(self._run_round, draft)
        # The cases that the gate counts.
        self._counted = {c.id: c for c in draft.cases if not is_known_failure(c, draft.source)}
        self._lines = subject.file_lines if subject.prompt else []
        self._states = {mutant: MutantState(()) for mutant in prompt_mutants(self._lines)}
        self._reported: set[Mutant] = set()
        self._moved_a_score: set[Mutant] = set()
        self._edited_calls = self._unedited_copies = 0
        self._warnings = list(runner.warnings)

    def run(self, request: AuditRequest) -> AuditFindings:
        if not self._cases:
            raise HillgateError("No selected case may run and has a check. Add checks, then audit.")
        stopped: Ending | None = None
        try:
            self._search()
        except CutShort as cut:
            stopped = cut.why
        if not stopped and any(state.unknown for state in self._states.values()):
            stopped = "errors"
        if not stopped or (stopped == "errors" and self._unedited_copies):
            self._require_reach()
        confidential = self._runner.terms.confidential
        mutants = describe_mutants(self._states, self._lines, self._examiner.original, confidential)
        caught = sum(mutant.outcome == "caught" for mutant in mutants)
        return AuditFindings(
            confidential=confidential,
            mutants=mutants,
            lines=shown_lines(self._lines, confidential),
            caught_share=caught / len(mutants) if mutants else None,
            min_caught=request.min_caught,
            case_count=len(self._cases),
            agent_calls=self._runner.ledger.calls,
            stopped=stopped,
            warnings=self._warnings,
        )

    def outcomes(self, is_wanted: Callable[[Mutant], bool]) -> dict[Mutant, MutantOutcome]:
        """Tries only some of the mutants, for another study. Raises CutShort."""
        self._states = {m: state for m, state in self._states.items() if is_wanted(m)}
        self._search(is_wanted)
        return {mutant: state.outcome for mutant, state in self._states.items()}

    def _search(self, is_wanted: Callable[[Mutant], bool] = lambda _: True) -> None:
        terms, examiner = self._runner.terms, self._examiner
        self._estimate("Measuring the original first.")
        examiner.try_original(list(self._cases))
        examiner.try_original(self._subject.in_doubt(examiner.original))
        # A case that seems to fail would catch nothing, so that must not rest on one try.
        firsts = examiner.original.items()
        examiner.fill_histories([id for id, trials in firsts if trials[0].status != "pass"])
        measured = {id: kept for id, tries in examiner.original.items() if (kept := samples(tries))}
        self._require_answers(measured)
        known = len(self._states)
        self._lines, reach = self._subject.survey(measured)
        reach = {mutant: ids for mutant, ids in reach.items() if is_wanted(mutant)}
        self._states = {mutant: MutantState(dict.fromkeys(ids)) for mutant, ids in reach.items()}
        if len(reach) != known:
            self._estimate("Found the mutants.")
        likelihood = Likelihood({id: self._words(id, tries[0]) for id, tries in measured.items()})
        MutantSearch(self._states, examiner, likelihood, self._fails_gate, terms.concurrency).run()
        self._apply_whole_gate()

    def _estimate(self, news: str) -> None:
        cap, count = self._runner.ledger.max_calls, len(self._states)
        turns = sum(case.most_turns for case in self._cases.values())
        calls = _CALLS_A_CASE * turns
        calls += _CALLS_A_MUTANT * count * turns // len(self._cases)
        mutants = plural(count, "mutant") if count else "the mutants"
        more = "" if count else f", and {_CALLS_A_MUTANT} for each mutant"
        limit = f", of which max-calls allows {cap:,}" if cap < calls else ""
        self._say(
            f"{news} Trying {mutants} on {plural(len(self._cases), 'case')} takes an estimated "
            f"{calls:,} agent calls{more}{limit}. Answers that vary take up to five times as many."
        )

    def _run_round(
        self, group: Group, results: Sequence[CaseResult], tries: Sequence[Try]
    ) -> list[CaseResult]:
        self._show_progress()
        results = self._runner.with_tries(results, tries, {"here": self._variant(group)}, silent)
        require_going_on(self._runner)
        return [self._noted(group, case) for case in results] if group else results

    def _noted(self, group: Group, case: CaseResult) -> CaseResult:
        """Notes what the tries show of the mutants' reach and of scores, and marks the copies."""
        usual, trials = samples(self._examiner.original[case.id])[0], []
        for trial in case.trials:
            capture = trial.trace.capture
            self._edited_calls += capture.edited_calls if capture else 0
            # The original called its model on this case, so an answer with no call is a stored one.
            is_edited = self._variant(group).edit and not trial.trace.error
            is_copy = bool(is_edited and capture and not capture.seen)
            self._unedited_copies += is_copy
            trials.append(replace(trial, cached=True) if is_copy else trial)
        if any(trial.scores != usual.scores for trial in samples(trials)):
            self._moved_a_score.update(group)
        return replace(case, trials=trials)

    def _show_progress(self) -> None:
        outcomes = {mutant: state.outcome for mutant, state in self._states.items()}
        done = sum(outcome != "untested" for outcome in outcomes.values())
        self._runner.context.progress("Trying mutants", done, len(outcomes) or 1)
        for mutant in [m for m in outcomes if outcomes[m] == "caught" and m not in self._reported]:
            self._reported.add(mutant)
            hidden = self._runner.terms.confidential and not mutant.is_of_tool
            what = mutant.kind if hidden else f"{mutant.kind}: {one_line(mutant.text, 60)}"
            self._say(f"[{self._runner.ledger.calls:,} calls] Caught {what}")

    def _words(self, id: str, trial: Trial) -> str:
        parts: list[object] = [id, self._cases[id].tags]
        parts += [
            (t.prompt, t.expected, [a.value for a in t.assertions]) for t in self._cases[id].turns
        ]
        parts += [(r.output, [c.name for c in r.tool_calls or ()]) for r in trial.trace.replies]
        return json.dumps(parts, ensure_ascii=False, default=str)

    def _fails_gate(self, state: MutantState) -> bool:
        gate = self._runner.terms.gate
        regressed = self._counted.keys() & state.regressed
        errored = self._counted.keys() & state.errored
        results = (
            replace(self._counted[id], trials=list(state.changed[id]), status=status)
            for ids, status in ((regressed, "fail"), (errored, "error"))
            for id in ids
        )
        is_too_many = len(regressed) > gate.max_regressions or len(errored) > gate.max_errors
        return is_too_many or any(map(breaks_critical, results))

    def _apply_whole_gate(self) -> None:
        """A rule on a rate or a mean can fail where no single case does."""

        def run(group: Group, base: Run | None) -> Run:
            variant, cases = self._variant(group), self._runner.cases
            outcome = self._runner.run(variant, cases, base, None, as_baseline=base is None)
            require_going_on(self._runner)
            return outcome.run

        gate = self._runner.terms.gate
        has_limits = gate != Gate(gate.max_errors, gate.max_regressions, fail_on=gate.fail_on)
        missed = {
            mutant: state
            for mutant, state in self._states.items()
            if state.outcome == "missed" and (has_limits or mutant in self._moved_a_score)
        }
        if not missed:
            return
        self._say(f"Running the whole gate on {plural(len(missed), 'mutant')} that no case caught.")
        for state in missed.values():
            state.awaits_gate = True
        base = run((), None)
        for mutant, state in missed.items():
            # Twice, since a limit on a rate makes no allowance for noise.
            state.is_caught = all(_unmet(run((mutant,), base)) - _unmet(base) for _ in range(2))
            state.awaits_gate = False

    def _require_answers(self, measured: Collection[str]) -> None:
        if not measured:
            trial = next(iter(self._examiner.original.values()))[0]
            reason = trial.trace.error or next(
                c.reason for c in trial.checks if c.status == "error"
            )
            shown = "" if self._runner.terms.confidential else f": {one_line(reason, 300)}"
            raise HillgateError(
                f"Every case ends in an error before any mutation{shown}\n"
                "Get 'hillgate run' to work first."
            )
        if count := len(self._cases) - len(measured):
            self._warnings.append(f"Left out {plural(count, 'case')} in error before any mutation.")
        original = self._examiner.original
        passes = (any(t.status == "pass" for t in samples(original[id])) for id in measured)
        if count := len(measured) - sum(passes):
            self._warnings.append(f"{plural(count, 'case')} failed already, and can catch nothing.")

    def _require_reach(self) -> None:
        of_lines = [s for mutant, s in self._states.items() if not mutant.is_of_tool]
        if any(state.changed for state in of_lines):
            return
        if self._subject.prompt is not None:
            raise HillgateError(
                "The mutants do not reach the agent: no answer changed, even with the whole prompt "
                f"gone. The agent must read its prompt from the path in {PROMPT_VARIABLE}. If it "
                "does, add a case whose answer depends on the prompt."
            )
        if not self._edited_calls:
            raise HillgateError(
                "The mutants do not reach the agent: none of its requests could be edited. If it "
                "caches its answers, turn that off. Or give --prompt-file, and have the agent read "
                f"the path in {PROMPT_VARIABLE}."
            )


def _unmet(run: Run) -> set[str]:
    return {rule.name for rule in run.rules if rule.outcome == "not met"}
