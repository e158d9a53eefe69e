"""Hill-climbs a prompt with gepa, and keeps its own record of every candidate."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch, ProposalFn
from msgspec import Struct

from hillgate.reports.terminal import stderr_lines
from hillgate.reports.themes.account import account
from hillgate.reports.wording import problem
from hillgate.results.model import Case
from hillgate.run.context import Outcome
from hillgate.run.variants import Variant
from hillgate.studies.optimize import proposer
from hillgate.studies.optimize.candidates import Candidate, best_of
from hillgate.studies.optimize.findings import Ending
from hillgate.studies.variant_runner import VariantRunner
from hillgate.system.errors import HillgateError

_PART = "prompt"
_BATCH = 4
# Proposals in a row that gave nothing new to measure. They cost no agent call, but are not free.
_PATIENCE = 6


class _Halt(BaseException):
    """Not an Exception, because gepa logs those and carries on."""

    def __init__(self, why: Ending | Exception) -> None:
        self.why = why


@contextmanager
def _past_gepa() -> Iterator[None]:
    """Otherwise any fault here would end as a search that found nothing."""
    try:
        yield
    except Exception as error:
        raise _Halt(error) from None


class _Quiet:
    def log(self, message: str) -> None:
        """gepa would print each prompt to stdout."""


class Search(Struct):
    """Also the adapter that gepa calls."""

    runner: VariantRunner
    proposer: proposer.Proposer
    cases: list[Case]
    original: str
    # Called whenever a candidate has been scored on more cases.
    on_scored: Callable[[Candidate], None]
    candidates: dict[str, Candidate] = {}
    _idle_proposals: int = 0

    # Leaves the wording of requests, and the reading of replies, to gepa.
    propose_new_texts: ProposalFn | None = None

    @property
    def best(self) -> Candidate | None:
        return best_of(self.candidates.values(), len(self.cases))

    def climb(self, seed: int) -> Ending:
        """Raises HillgateError if the proposer or the agent is broken."""
        try:
            optimize(
                seed_candidate={_PART: self._shown_original},
                trainset=self.cases,
                adapter=self,
                reflection_lm=self._propose,
                reflection_prompt_template=proposer.REQUEST,
                reflection_minibatch_size=min(_BATCH, len(self.cases)),
                stop_callbacks=[lambda gepa_state: bool(self.best and self.best.score >= 1)],
                logger=_Quiet(),
                seed=seed,
            )
        except _Halt as halt:
            if isinstance(halt.why, Exception):
                raise halt.why from None
            return halt.why
        return "perfect"

    def evaluate(
        self, batch: list[Case], candidate: dict[str, str], capture_traces: bool = False
    ) -> EvaluationBatch[Any, Any]:
        """A prompt is run on a case once, however often gepa asks."""
        prompt = self._as_file(candidate[_PART])
        known = self.candidates.setdefault(prompt, Candidate(len(self.candidates), prompt))
        if missing := {case.id: case for case in batch if case.id not in known.results}:
            with _past_gepa():
                self._measure(known, list(missing.values()))
        results = [known.results[case.id] for case in batch]
        return EvaluationBatch(results, [known.merits[case.id] for case in batch], results)

    def make_reflective_dataset(
        self,
        candidate: dict[str, str],
        eval_batch: EvaluationBatch[Any, Any],
        components_to_update: list[str],
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        with _past_gepa():
            return {_PART: [account(result) for result in eval_batch.outputs]}

    @property
    def _shown_original(self) -> str:
        return self.proposer.redactor.text(self.original).strip()

    def _as_file(self, text: str) -> str:
        # An empty original is a fair start, but an empty proposal is a fault.
        if text == self._shown_original and (text or not self._idle_proposals):
            return self.original
        if not text:
            raise _Halt(proposer.broken("it proposed an empty prompt"))
        return text + "\n" * self.original.endswith("\n")

    def _propose(self, prompt: Any) -> str:
        if self._idle_proposals == _PATIENCE:
            raise _Halt("stale")
        if self.runner.ledger.calls_left < self.runner.first_calls(self.cases):
            raise _Halt("budget")
        self._idle_proposals += 1
        self.runner.context.progress("Waiting for a proposal", 0, 1)
        with _past_gepa():
            try:
                reply = self.proposer.ask(prompt)
            finally:
                self._require_budget()
        if reply is None:
            raise _Halt("interrupted")
        return reply

    def _measure(self, candidate: Candidate, cases: list[Case]) -> None:
        outcome = self._run(candidate.prompt, cases)
        if outcome.run.totals.errors == len(cases):
            self._require_working_agent(candidate, outcome)
        candidate.record(cases, outcome.run)
        self._idle_proposals = 0
        self.on_scored(candidate)

    def _run(self, prompt: str, cases: list[Case]) -> Outcome:
        ledger = self.runner.ledger
        if self.runner.first_calls(cases) > ledger.calls_left:
            raise _Halt("budget")
        outcome = self.runner.run(Variant(prompt), cases)
        if outcome.run.stopped == "interrupted":
            raise _Halt("interrupted")
        if self.candidates[self.original].results:
            self._require_budget()
        elif outcome.run.stopped == "max-usd":
            raise HillgateError("max-usd is too low to score even the original prompt. Raise it.")
        return outcome

    def _require_budget(self) -> None:
        """What a cap cut short says nothing against a prompt, or against the proposer."""
        self.runner.ledger.require_prices()
        if self.runner.ledger.refusals:
            raise _Halt("budget")

    def _require_working_agent(self, candidate: Candidate, outcome: Outcome) -> None:
        """A bad prompt may break the agent. If the original now does too, it is an outage."""
        if candidate.number:
            known = self.candidates[self.original].results
            worked = next(case for case in self.cases if known[case.id].status != "error")
            outcome = self._run(self.original, [worked])
        if outcome.run.totals.errors == outcome.run.totals.total:
            first = outcome.run.cases[0]
            lines = [
                "No case can be judged with the original prompt. Repair the agent or judge first.",
                f"{first.id}: {problem(first)}",
                *stderr_lines(outcome.stderr),
            ]
            shown = lines[:1] if self.runner.terms.confidential else lines
            raise HillgateError("\n".join(shown))
