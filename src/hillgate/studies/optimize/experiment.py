"""One search from start to end: climb, compare on the held-out cases, and write what was found."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hillgate.gate.rulings import Ruling
from hillgate.gate.sampler import Budget, default_budget
from hillgate.reports.overview import headline
from hillgate.reports.privacy import withhold
from hillgate.results import CaseResult
from hillgate.run.context import Outcome
from hillgate.run.options import OutputOptions
from hillgate.run.outputs import clear_outputs, write_outputs
from hillgate.run.variants import Variant
from hillgate.studies.blame.patches import unified_diff
from hillgate.studies.optimize import findings, gain
from hillgate.studies.optimize.candidates import Candidate
from hillgate.studies.optimize.climb import Search
from hillgate.studies.optimize.findings import BEST, DIFF, FINDINGS, HOLDOUT, Ending, Findings
from hillgate.studies.optimize.proposer import Proposer
from hillgate.studies.optimize.split import Split
from hillgate.studies.variant_runner import Sides, VariantRunner
from hillgate.system.errors import HillgateError
from hillgate.system.files import write_atomically


class Experiment(Struct, dict=True):
    runner: VariantRunner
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
            self.runner, self.proposer, self.split.search, self.original, self._scored
        )
        self._held_out: list[findings.CaseChange] = []
        self._gate: findings.GateResult | None = None
        self._gain: findings.Gain = "untested"

    def run(self, seed: int) -> Findings | None:
        """None if it was interrupted before the original had a score."""
        ledger = self.runner.ledger
        caps = ledger.max_calls, ledger.max_usd
        # The search gets the same share of both caps, and the comparison gets the rest.
        ledger.share(self.split.search_calls, of=self.max_calls)
        try:
            ending = self._search.climb(seed)
        except HillgateError as error:
            found = self._save("error")
            kept = (
                f"\nThe best prompt so far is in {self.out / BEST}." if found and found.best else ""
            )
            raise HillgateError(f"{error}{kept}") from None
        ledger.max_calls, ledger.max_usd = caps
        best = self._search.best
        if best and best.number and ending != "interrupted":
            self._compare(best)
        return self._save("interrupted" if self.runner.context.stop.is_set() else ending)

    def _scored(self, candidate: Candidate) -> None:
        name = f"Candidate {candidate.number}" if candidate.number else "Original"
        if len(candidate.results) < len(self.split.search):
            name += ", on a sample"
        is_best = candidate.number and candidate is self._search.best
        self.say(
            f"[{self.runner.ledger.calls}/{self.max_calls} calls] {name}: "
            f"{candidate.count('pass')} of {len(candidate.results)} pass, "
            f"score {candidate.score:.2f}" + (", the best so far" if is_best else "")
        )
        if not candidate.number:
            clear_outputs(self._reports)
        # Saved as it goes, so that even a kill keeps the best so far.
        self._save("interrupted")

    def _compare(self, best: Candidate) -> None:
        runner, cases = self.runner, self.split.held_out
        self.say(f"Comparing candidate {best.number} with the original on the held-out cases.")
        sampling = runner.terms.sampling
        original = Variant(self.original)
        base = runner.run(original, cases).run
        spare = max(0, runner.tries_left(cases) - sum(case.repeats for case in base.cases))
        wanted = default_budget(len(cases)) if sampling.max_reruns is None else sampling.max_reruns
        # The other half is for the proof of a gain.
        reruns = min(wanted, spare // 2)
        outcome = runner.run(Variant(best.prompt), cases, base, reruns, control=original)
        if runner.context.stop.is_set():
            return
        sides = [Candidate(0, self.original), Candidate(best.number, best.prompt)]
        for side, run in zip(sides, (base, outcome.run), strict=True):
            side.record(cases, run)
        self._held_out = findings.case_changes(*sides, held_out=True)
        if runner.terms.confidential:
            outcome = Outcome(withhold(outcome.run))
        write_outputs(outcome, self._reports)
        self._gate = findings.GateResult(outcome.run.verdict, headline(outcome.run))
        self._gain = self._prove_gain(*sides)

    def _prove_gain(self, original: Candidate, leader: Candidate) -> findings.Gain:
        """On fresh tries of the held-out cases on which the two differed, either way."""
        runner = self.runner
        differing = [
            replace(old, trials=[])
            for id, old in original.results.items()
            if (old.status, old.scores) != (leader.results[id].status, leader.results[id].scores)
        ]

        def rulings(cases: Sequence[CaseResult]) -> list[Ruling]:
            return gain.rulings(cases, runner.plan.draft)

        def open_rulings(cases: Sequence[CaseResult]) -> list[Ruling]:
            return [] if gain.holds(found := rulings(cases)) else found

        sides: Sides = {"here": Variant(original.prompt), "control": Variant(leader.prompt)}
        budget = Budget(runner.tries_left(self.split.held_out))
        if gain.holds(rulings(runner.sampled(differing, open_rulings, sides, budget))):
            return "proved"
        if runner.context.stop.is_set():
            return "untested"
        return "out of calls" if budget.ran_out or runner.ledger.refusals else "not proved"

    def _save(self, ending: Ending) -> Findings | None:
        if (leader := self._search.best) is None:
            return None
        candidates = [c for c in self._search.candidates.values() if c.results]
        best = leader if self._gain in ("proved", "untested") else candidates[0]
        redacted = self.runner.terms.redactor.text
        cases = findings.case_changes(candidates[0], leader, held_out=False) + self._held_out
        warnings = [*self.warnings, *findings.search_warnings(candidates, leader)]
        if self._gain != "proved":
            warnings += findings.reach_warnings(candidates)
        if self._held_out:
            warnings += findings.comparison_warnings(cases)
        found = Findings(
            ending=ending,
            best=best.number,
            leader=leader.number,
            gain=self._gain if leader.number else None,
            agent_calls=self.runner.ledger.calls,
            max_calls=self.max_calls,
            gate=self._gate,
            warnings=warnings,
            candidates=[self._describe(candidate) for candidate in candidates],
            cases=cases,
            confidential=self.runner.terms.confidential,
        )
        before, after = redacted(self.original), redacted(best.prompt)
        write_atomically(self.out / BEST, after)
        diff = unified_diff(before.encode(), after.encode(), self.runner.prompt_name, BEST)
        write_atomically(self.out / DIFF, diff)
        write_atomically(self.out / FINDINGS, msgspec.json.format(msgspec.json.encode(found)))
        return found

    def _describe(self, candidate: Candidate) -> findings.Scored:
        confidential = self.runner.terms.confidential
        return findings.Scored(
            number=candidate.number,
            score=round(candidate.score, 4),
            passed=candidate.count("pass"),
            errors=candidate.count("error"),
            cases=len(candidate.results),
            prompt=None if confidential else self.runner.terms.redactor.text(candidate.prompt),
        )
