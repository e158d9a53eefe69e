"""Tries variants of the agent for a study: whole runs, or the tries that its questions want."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from hillgate.agents.relay.playback import Playback
from hillgate.gate.draft import Try
from hillgate.gate.rulings import Ruling
from hillgate.gate.sampler import Budget, next_round
from hillgate.results import CaseResult, Run
from hillgate.results.model import Case, Dataset, Side
from hillgate.run import stages
from hillgate.run.context import Baseline, Context, Outcome, Progress
from hillgate.run.evaluation import Evaluation, open_evaluation
from hillgate.run.options import Settings
from hillgate.run.scheduler import Scheduler, Tried
from hillgate.run.selection import Selection
from hillgate.run.terms import tries_of
from hillgate.run.trying import Trying
from hillgate.run.variants import Runner, Variant
from hillgate.studies.kept_open import KeptOpen
from hillgate.system.errors import HillgateError
from hillgate.system.text import plural

# A variant is often tried in turn with the original.
_PROMPTS_KEPT_OPEN = 2

Sides = Mapping[Side, Variant]


class VariantRunner:
    """One thread drives it. Every try is live and redacted; `confidential` is the caller's job."""

    def __init__(self, evaluation: Evaluation, max_calls: int | None, prompt_name: str) -> None:
        self.evaluation, self.prompt_name = evaluation, prompt_name
        self.ledger = evaluation.resources.ledger
        self.ledger.count_messages(max_calls)
        self.terms, self.context = evaluation.terms, evaluation.context
        chosen = self.terms.selection.choose(evaluation.dataset.cases)
        usable = [case for case in chosen if self._is_usable(case)]
        self.warnings = []
        if left_out := len(chosen) - len(usable):
            self.warnings.append(
                f"Left out {plural(left_out, 'case')} with no checks, or with a high side-effect "
                "risk while sandboxed is not set."
            )
        self._run_terms = replace(
            self.terms,
            selection=Selection(sandboxed=self.terms.selection.sandboxed),
            # That command would run the whole dataset, and without the variant.
            origin=replace(self.terms.origin, reproduce="", role="local"),
            confidential=False,
            replay=False,
        )
        self._prompts = KeptOpen(self._open_prompt, _PROMPTS_KEPT_OPEN)
        self.use(usable)

    def use(self, cases: Sequence[Case], playback: Playback | None = None) -> None:
        """Sets the cases to try. At first, they are the selected ones that may run and have a
        check. `with_tries` gives each try the `playback`.
        """
        self.cases, self._playback = list(cases), playback or Playback()
        grader = self.evaluation.runner.grader
        plan = stages.make_plan(self._only(cases), self._run_terms, scored=grader.has_metrics)
        self.plan = stages.with_grader(plan, grader, self.terms.redactor)
        self.evaluation.simulator.require(cases)
        self._trying: dict[tuple[Variant, ...], Trying] = {}

    def run(
        self,
        variant: Variant,
        cases: Sequence[Case],
        base: Run | None = None,
        reruns: int | None = 0,
        *,
        control: Variant | None = None,
        as_baseline: bool = False,
    ) -> Outcome:
        """None for `reruns` is the user's own budget. `as_baseline` gives each case a history."""
        terms = self._run_terms
        if reruns is not None:
            sampling = replace(terms.sampling, max_reruns=reruns)
            terms = replace(terms, sampling=sampling)
        if as_baseline:
            origin = replace(terms.origin, role="baseline")
            terms = replace(terms, origin=origin)
        evaluation = replace(
            self.evaluation,
            dataset=self._only(cases),
            runner=self._runner(variant),
            terms=terms,
            open=lambda other, _: self._runner(other),
        )
        note = "with the original prompt" if variant.edit is None else "with the agent unchanged"
        return evaluation.run(Baseline(base, note=note), control=control)

    def with_tries(
        self,
        results: Sequence[CaseResult],
        tries: Sequence[Try],
        sides: Sides,
        progress: Progress | None = None,
    ) -> list[CaseResult]:
        """One round. A try that an interrupt or an outage kept from running is an error."""
        runners = {side: self._runner(variant) for side, variant in sides.items()}
        evaluation = self.evaluation
        new = Trying(
            self.plan.cases,
            runners,
            # Only max-calls limits the tries that replace cached or spoiled ones.
            Budget(sys.maxsize),
            self.terms.retries,
            evaluation.simulator,
            evaluation.inspector,
            evaluation.resources,
        )
        trying = self._trying.setdefault(tuple(sides.values()), new)
        trying.runners = runners
        made = {case.id: {"here": case.trials, "control": case.control} for case in results}

        def make(one: Try, number: int) -> Tried:
            return trying.make(one, len(made[one.id][one.side]) + number, self._playback)

        context = replace(self.context, progress=progress or self.context.progress)
        draft = replace(self.plan.draft, cases=list(results))
        scheduler = Scheduler(context, self._run_terms, waits=True, ledger=self.ledger)
        return scheduler.run_round("Re-running", draft, tries, make, required=True).cases

    def sampled(
        self,
        results: Sequence[CaseResult],
        ask: Callable[[Sequence[CaseResult]], Iterable[Ruling]],
        sides: Sides,
        budget: Budget,
    ) -> Sequence[CaseResult]:
        """The results with every try that the rulings want, and that the budget pays for."""
        while not self.context.stop.is_set() and (tries := next_round(ask(results), budget)):
            results = self.with_tries(results, tries, sides)
        return results

    def first_calls(self, cases: Iterable[Case]) -> int:
        """The most messages that these cases' first tries take, without retries."""
        return sum(tries_of(case, self.terms, is_live=True)[0] * case.most_turns for case in cases)

    def tries_left(self, cases: Iterable[Case]) -> int:
        """How many tries of any of these cases max-calls is sure to pay for, without retries."""
        return self.ledger.calls_left // max((case.most_turns for case in cases), default=1)

    def close(self) -> None:
        self._prompts.close()

    def _only(self, cases: Sequence[Case]) -> Dataset:
        return replace(self.evaluation.dataset, cases=list(cases))

    def _is_usable(self, case: Case) -> bool:
        has_metrics = self.evaluation.runner.grader.has_metrics
        is_checked = has_metrics or any(turn.assertions for turn in case.turns)
        return is_checked and self.terms.selection.may_run(case)

    def _runner(self, variant: Variant) -> Runner:
        """Variants that differ only in their edits share workers."""
        prompt = variant.prompt
        runner = self.evaluation.runner if prompt is None else self._prompts.get(prompt)
        return replace(runner, edit=variant.edit)

    def _open_prompt(self, prompt: str, stack: ExitStack) -> Runner:
        return self.evaluation.open(Variant(prompt, self.prompt_name), stack)


@contextmanager
def open_variant_runner(
    command: str,
    settings: Settings,
    context: Context,
    max_calls: int | None,
    prompt_file: Path | None,
    *,
    capture: bool = False,
    dataset: Dataset | None = None,
) -> Iterator[VariantRunner]:
    """`capture` turns that option on, for a `command` that edits requests."""
    if not (settings.agent.command or settings.agent.agent_function):
        raise HillgateError(
            f"{command} needs a command or agent-function, because it changes the agent as it "
            "starts it. For an agent behind HTTP, write a command that calls the same code."
        )
    prompt_name = prompt_file.name if prompt_file else "prompt.txt"
    if capture:
        agent = replace(settings.agent, capture=True)
        settings = replace(settings, agent=agent)
    with (
        open_evaluation(settings, context, dataset=dataset) as evaluation,
        closing(VariantRunner(evaluation, max_calls, prompt_name)) as runner,
    ):
        yield runner
