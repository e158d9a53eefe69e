"""One audit from start to end: measure the original, hunt the mutants, and gather findings."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from hillgate.gate.evidence import Policy, samples
from hillgate.gate.trials import breaks_critical, is_known_failure
from hillgate.results import CaseResult, Gate, Run, Sampling
from hillgate.results.model import Trial
from hillgate.results.storable import Recorder
from hillgate.run.bench import PROMPT_VARIABLE, Bench, open_bench
from hillgate.run.context import Context, silent
from hillgate.run.options import Settings
from hillgate.studies.audit.examiner import CutShort, Examiner
from hillgate.studies.audit.findings import AuditFindings, Ending
from hillgate.studies.audit.gathering import describe_mutants, shown_lines
from hillgate.studies.audit.hunt import Hunt, Standing
from hillgate.studies.audit.likelihood import Likelihood
from hillgate.studies.audit.mutants import Group, Mutant, lines_of, prompt_mutants
from hillgate.studies.audit.subject import Subject
from hillgate.system import limits
from hillgate.system.documents import read_text
from hillgate.system.errors import HillgateError
from hillgate.system.text import one_line, plural

# From benchmarks/audit.py, for an agent that never varies: the sweeps, and the proof.
_CALLS_A_CASE, _CALLS_A_MUTANT = 3, 4


@dataclass(frozen=True)
class AuditRequest:
    prompt_file: Path | None
    max_calls: int | None
    min_caught: float | None


def audit(
    request: AuditRequest, settings: Settings, context: Context, say: Callable[[str], None]
) -> AuditFindings:
    """`say` gets the estimate and lines of progress."""
    file = request.prompt_file
    prompt = read_text(file) if file else None
    if prompt is not None and not prompt_mutants(lines_of(prompt)):
        raise HillgateError(f"{file} has no line with words in it. Give the agent's system prompt.")
    name = file.name if file else "prompt.txt"
    with open_bench(
        "audit", settings, context, request.max_calls, prompt_name=name, capture=not file
    ) as bench:
        return Audit(bench, Subject(prompt, bench.terms.redactor.text), say).run(request)


class Audit:
    def __init__(self, bench: Bench, subject: Subject, say: Callable[[str], None]) -> None:
        self._bench, self._subject, self._say = bench, subject, say
        recorder = Recorder(bench.terms.redactor, limits.STORED_TEXT_CHARS)
        self._cases = {recorder.id(case.id): case for case in bench.cases}
        self._original: dict[str, list[Trial]] = {}
        # The cases that the gate counts.
        self._counted: dict[str, CaseResult] = {}
        self._lines = subject.file_lines if subject.prompt else []
        self._standings = {mutant: Standing(()) for mutant in prompt_mutants(self._lines)}
        self._reported: set[Mutant] = set()
        self._moved_a_score: set[Mutant] = set()
        self._edited_calls = 0
        self._warnings = list(bench.warnings)

    def run(self, request: AuditRequest) -> AuditFindings:
        if not self._cases:
            raise HillgateError("No selected case may run and has a check. Add checks, then audit.")
        stopped: Ending | None = None
        try:
            self._hunt()
        except CutShort as cut:
            stopped = cut.why
        if not stopped and any(standing.unknown for standing in self._standings.values()):
            stopped = "errors"
        if not stopped:
            self._require_reach()
        confidential = self._bench.terms.confidential
        mutants = describe_mutants(self._standings, self._lines, self._original, confidential)
        caught = sum(mutant.outcome == "caught" for mutant in mutants)
        return AuditFindings(
            mutants=mutants,
            lines=shown_lines(self._lines, confidential),
            caught_share=caught / len(mutants) if mutants else None,
            min_caught=request.min_caught,
            case_count=len(self._cases),
            agent_calls=self._bench.budget.spent,
            stopped=stopped,
            warnings=self._warnings,
        )

    def _hunt(self) -> None:
        terms, cases = self._bench.terms, self._bench.cases
        self._estimate("Measuring the original first.")
        self._sample((), dict.fromkeys(self._cases, 1))
        self._sample((), dict.fromkeys(self._subject.in_doubt(self._original), 1))
        definitions = self._bench.evaluation.grader.definitions(cases)
        policy = Policy(Sampling(), len(cases), definitions)
        examiner = Examiner(self._sample, policy, self._original)
        measured = {id: examiner.original(id) for id in examiner.learn_usual()}
        self._require_answers(measured)
        known = len(self._standings)
        self._lines, reach = self._subject.survey(measured)
        self._standings = {mutant: Standing(dict.fromkeys(ids)) for mutant, ids in reach.items()}
        if len(reach) != known:
            self._estimate("Found the mutants.")
        likelihood = Likelihood({id: self._words(id, tries[0]) for id, tries in measured.items()})
        Hunt(self._standings, examiner, likelihood, self._fails_gate, terms.concurrency).run()
        self._apply_whole_gate()

    def _estimate(self, news: str) -> None:
        budget, count = self._bench.budget, len(self._standings)
        turns = sum(case.most_turns for case in self._cases.values())
        calls = _CALLS_A_CASE * turns
        calls += _CALLS_A_MUTANT * count * turns // len(self._cases)
        mutants = plural(count, "mutant") if count else "the mutants"
        more = "" if count else f", and {_CALLS_A_MUTANT} for each mutant"
        limit = f", of which max-calls allows {budget.cap:,}" if budget.cap < calls else ""
        self._say(
            f"{news} Trying {mutants} on {plural(len(self._cases), 'case')} takes an estimated "
            f"{calls:,} agent calls{more}{limit}. Answers that vary take two to five times as many."
        )

    def _sample(self, group: Group, wanted: Mapping[str, int]) -> dict[str, list[Trial]]:
        by_count = defaultdict(list)
        tries: dict[str, list[Trial]] = {}
        for id, count in wanted.items():
            by_count[count].append(self._cases[id])
        variant = self._subject.variant(group)
        self._show_progress()
        for count, cases in by_count.items():
            run = self._whole(self._bench.run(variant, cases, repeats=count, progress=silent).run)
            self._counted |= {c.id: c for c in run.cases if not is_known_failure(c, run.source)}
            tries |= {case.id: case.trials for case in run.cases}
        for id, trials in tries.items():
            self._edited_calls += sum(
                t.trace.capture.edited_calls for t in trials if t.trace.capture
            )
            if not group:
                self._original.setdefault(id, []).extend(trials)
            elif any(t.scores != samples(self._original[id])[0].scores for t in samples(trials)):
                self._moved_a_score.update(group)
        return tries

    def _whole(self, run: Run) -> Run:
        if run.stopped == "interrupted":
            raise CutShort("interrupted")
        if self._bench.budget.refusals:
            raise CutShort("budget")
        return run

    def _show_progress(self) -> None:
        fates = {mutant: standing.fate for mutant, standing in self._standings.items()}
        done = sum(fate != "untested" for fate in fates.values())
        self._bench.context.progress("Trying mutants", done, len(fates) or 1)
        for mutant in [m for m in fates if fates[m] == "caught" and m not in self._reported]:
            self._reported.add(mutant)
            hidden = self._bench.terms.confidential and not mutant.is_of_tool
            what = mutant.kind if hidden else f"{mutant.kind}: {one_line(mutant.text, 60)}"
            self._say(f"[{self._bench.budget.spent:,} calls] Caught {what}")

    def _words(self, id: str, trial: Trial) -> str:
        parts: list[object] = [id, self._cases[id].tags]
        parts += [
            (t.prompt, t.expected, [a.value for a in t.assertions]) for t in self._cases[id].turns
        ]
        parts += [(r.output, [c.name for c in r.tool_calls or ()]) for r in trial.trace.replies]
        return json.dumps(parts, ensure_ascii=False, default=str)

    def _fails_gate(self, standing: Standing) -> bool:
        gate = self._bench.terms.gate
        regressed = self._counted.keys() & standing.regressed
        errored = self._counted.keys() & standing.errored
        results = (
            replace(self._counted[id], trials=list(standing.changed[id]), status=status)
            for ids, status in ((regressed, "fail"), (errored, "error"))
            for id in ids
        )
        is_too_many = len(regressed) > gate.max_regressions or len(errored) > gate.max_errors
        return is_too_many or any(map(breaks_critical, results))

    def _apply_whole_gate(self) -> None:
        """A rule on a rate or a mean can fail where no single case does."""

        def run(group: Group, base: Run | None) -> Run:
            variant, cases = self._subject.variant(group), self._bench.cases
            outcome = self._bench.run(variant, cases, base, None, as_baseline=base is None)
            return self._whole(outcome.run)

        gate = self._bench.terms.gate
        has_limits = gate != Gate(gate.max_errors, gate.max_regressions, fail_on=gate.fail_on)
        missed = {
            mutant: standing
            for mutant, standing in self._standings.items()
            if standing.fate == "missed" and (has_limits or mutant in self._moved_a_score)
        }
        if not missed:
            return
        self._say(f"Running the whole gate on {plural(len(missed), 'mutant')} that no case caught.")
        for standing in missed.values():
            standing.awaits_gate = True
        base = run((), None)
        for mutant, standing in missed.items():
            # Twice, since a limit on a rate makes no allowance for noise.
            standing.is_caught = all(_unmet(run((mutant,), base)) - _unmet(base) for _ in range(2))
            standing.awaits_gate = False

    def _require_answers(self, measured: Collection[str]) -> None:
        if not measured:
            trial = next(iter(self._original.values()))[0]
            reason = trial.trace.error or next(
                c.reason for c in trial.checks if c.status == "error"
            )
            shown = "" if self._bench.terms.confidential else f": {one_line(reason, 300)}"
            raise HillgateError(
                f"Every case ends in an error before any mutation{shown}\n"
                "Get 'hillgate run' to work first."
            )
        if count := len(self._cases) - len(measured):
            self._warnings.append(f"Left out {plural(count, 'case')} in error before any mutation.")
        passes = (any(t.status == "pass" for t in samples(self._original[id])) for id in measured)
        if count := len(measured) - sum(passes):
            self._warnings.append(f"{plural(count, 'case')} failed already, and can catch nothing.")

    def _require_reach(self) -> None:
        of_lines = [s for mutant, s in self._standings.items() if not mutant.is_of_tool]
        if any(standing.changed for standing in of_lines):
            return
        if self._subject.prompt is not None:
            raise HillgateError(
                "The mutants do not reach the agent: no answer changed, even with the whole prompt "
                f"gone. The agent must read its prompt from the path in {PROMPT_VARIABLE}. If it "
                "does, add a case whose answer depends on the prompt."
            )
        if not self._edited_calls:
            raise HillgateError(
                "The mutants do not reach the agent: none of its requests could be edited. Give "
                f"--prompt-file, and have the agent read the path in {PROMPT_VARIABLE}."
            )


def _unmet(run: Run) -> set[str]:
    return {rule.name for rule in run.rules if rule.outcome == "not met"}
