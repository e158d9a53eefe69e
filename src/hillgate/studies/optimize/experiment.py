"""One search from start to end: climb, compare on the held-out cases, and write what was found."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from hillgate.gate.evidence import default_rerun_budget
from hillgate.reports.overview import headline
from hillgate.reports.privacy import withhold
from hillgate.run.bench import Bench, Variant
from hillgate.run.context import Outcome
from hillgate.run.options import OutputOptions
from hillgate.run.outputs import clear_outputs, write_outputs
from hillgate.studies.optimize import findings
from hillgate.studies.optimize.candidates import Candidate
from hillgate.studies.optimize.climb import Search
from hillgate.studies.optimize.findings import BEST, DIFF, FINDINGS, HOLDOUT, Ending, Findings
from hillgate.studies.optimize.proposer import Proposer
from hillgate.studies.optimize.split import Split, calls_for
from hillgate.system.errors import HillgateError
from hillgate.system.files import write_atomically


@dataclass
class Experiment:
    bench: Bench
    proposer: Proposer
    split: Split
    original: str
    max_calls: int
    warnings: list[str]
    say: Callable[[str], None]
    out: Path

    def __post_init__(self) -> None:
        self._reports = OutputOptions(out=str(self.out / HOLDOUT))
        self._search = Search(
            self.bench, self.proposer, self.split.search, self.original, self._scored
        )
        self._held_out: list[findings.CaseChange] = []
        self._gate: findings.GateResult | None = None

    def run(self, seed: int) -> Findings | None:
        """None if it was interrupted before the original had a score."""
        self.bench.budget.cap = self.split.search_calls
        try:
            ending = self._search.climb(seed)
        except HillgateError as error:
            found = self._save("error")
            kept = (
                f"\nThe best prompt so far is in {self.out / BEST}." if found and found.best else ""
            )
            raise HillgateError(f"{error}{kept}") from None
        self.bench.budget.cap = self.max_calls
        best = self._search.best
        if best and best.number and ending != "interrupted":
            self._compare(best)
        return self._save("interrupted" if self.bench.context.stop.is_set() else ending)

    def _scored(self, candidate: Candidate) -> None:
        name = f"Candidate {candidate.number}" if candidate.number else "Original"
        if len(candidate.results) < len(self.split.search):
            name += ", on a sample"
        is_best = candidate.number and candidate is self._search.best
        self.say(
            f"[{self.bench.budget.spent}/{self.max_calls} calls] {name}: {candidate.count('pass')} "
            f"of {len(candidate.results)} pass, score {candidate.score:.2f}"
            + (", the best so far" if is_best else "")
        )
        if not candidate.number:
            clear_outputs(self._reports)
        # Saved as it goes, so that even a kill keeps the best so far.
        self._save("interrupted")

    def _compare(self, best: Candidate) -> None:
        bench, cases = self.bench, self.split.held_out
        self.say(f"Comparing candidate {best.number} with the original on the held-out cases.")
        sampling = bench.terms.sampling
        spare = bench.budget.left - 2 * calls_for(cases, sampling.repeats)
        wanted = (
            default_rerun_budget(len(cases)) if sampling.max_reruns is None else sampling.max_reruns
        )
        reruns = min(wanted, spare // max(case.most_turns for case in cases))
        base = bench.run(Variant(self.original), cases, reruns=reruns).run
        outcome = bench.run(Variant(best.prompt), cases, base, reruns)
        if bench.context.stop.is_set():
            return
        sides = [Candidate(0, self.original), Candidate(best.number, best.prompt)]
        for side, run in zip(sides, (base, outcome.run), strict=True):
            side.record(cases, run)
        self._held_out = findings.case_changes(*sides, held_out=True)
        if bench.terms.confidential:
            outcome = Outcome(withhold(outcome.run))
        write_outputs(outcome, self._reports)
        self._gate = findings.GateResult(outcome.run.verdict, headline(outcome.run))

    def _save(self, ending: Ending) -> Findings | None:
        best, candidates = (
            self._search.best,
            [c for c in self._search.candidates.values() if c.results],
        )
        if best is None:
            return None
        redacted = self.bench.terms.redactor.text
        cases = findings.case_changes(candidates[0], best, held_out=False) + self._held_out
        warnings = [*self.warnings, *findings.search_warnings(candidates, best)]
        if self._held_out:
            warnings += findings.comparison_warnings(cases)
        found = Findings(
            ending=ending,
            best=best.number,
            agent_calls=self.bench.budget.spent,
            max_calls=self.max_calls,
            gate=self._gate,
            warnings=warnings,
            candidates=[self._describe(candidate) for candidate in candidates],
            cases=cases,
            confidential=self.bench.terms.confidential,
        )
        before, after = redacted(self.original), redacted(best.prompt)
        write_atomically(self.out / BEST, after)
        write_atomically(
            self.out / DIFF, findings.prompt_diff(before, after, self.bench.prompt_name)
        )
        write_atomically(self.out / FINDINGS, msgspec.json.format(msgspec.json.encode(found)))
        return found

    def _describe(self, candidate: Candidate) -> findings.Scored:
        confidential = self.bench.terms.confidential
        return findings.Scored(
            number=candidate.number,
            score=round(candidate.score, 4),
            passed=candidate.count("pass"),
            errors=candidate.count("error"),
            cases=len(candidate.results),
            prompt=None if confidential else self.bench.terms.redactor.text(candidate.prompt),
        )
