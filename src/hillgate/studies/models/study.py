"""Runs the suite on each model, then spends further tries only on the cases that differ."""

import math
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from msgspec.structs import replace

from hillgate.agents.relay.playback import RequestEdit
from hillgate.gate.evidence import Policy
from hillgate.reports import wording
from hillgate.results import Run
from hillgate.results.model import Case
from hillgate.results.storable import Recorder
from hillgate.run.bench import Bench, Variant, open_bench
from hillgate.run.context import Context
from hillgate.run.options import Settings
from hillgate.studies.models import figures, reach
from hillgate.studies.models.differences import (
    Difference,
    differences_in,
    failed_on_both,
    policy_of,
    rounds,
    ruling,
)
from hillgate.studies.models.figures import Contrast, Ending, ModelFigures, ModelStudy
from hillgate.system.documents import read_text
from hillgate.system.errors import HillgateError
from hillgate.system.text import one_line, plural

_CONTRASTS_FOR_A_MODEL = 5


@dataclass(frozen=True)
class ModelsRequest:
    names: Sequence[str]
    # By model.
    prompts: dict[str, Path]
    # The current prompt, for an agent that reads it from the file that hillgate names.
    prompt_file: Path | None
    max_calls: int | None


@dataclass
class _Contender:
    name: str
    prompt_path: Path | None
    variant: Variant
    # Its first tries of every case.
    run: Run | None = None
    differences: dict[str, Difference] = field(default_factory=dict)


def compare_models(
    request: ModelsRequest, settings: Settings, context: Context, say: Callable[[str], None]
) -> ModelStudy:
    file = request.prompt_file
    current = Variant(prompt=read_text(file) if file else None)
    contenders = [_contender(name, request.prompts.get(name), current) for name in request.names]
    prompt_name = file.name if file else "prompt.txt"
    with open_bench(
        "models", settings, context, request.max_calls, prompt_name=prompt_name, capture=True
    ) as bench:
        return _Study(bench, _Contender("the current model", None, current), contenders, say).run()


def _contender(name: str, path: Path | None, current: Variant) -> _Contender:
    own = read_text(path) if path else None
    if own is not None and not own.strip():
        raise HillgateError(f"{path} is empty. Put the system prompt for {name} in it.")
    if own is None or current.prompt is not None:
        return _Contender(name, path, Variant(own or current.prompt, RequestEdit(model=name)))
    return _Contender(name, path, Variant(edit=RequestEdit(lambda _: own, model=name)))


def _ruled(
    model: ModelFigures, differences: Mapping[str, Difference], policy: Policy
) -> ModelFigures:
    rulings = {id: ruling(differences, id, policy) for id in model.cases if id in differences}
    return replace(
        model,
        lost=[id for id, (direction, _) in rulings.items() if direction == "lost"],
        gained=[id for id, (direction, _) in rulings.items() if direction == "gained"],
        noisy=[id for id, (direction, _) in rulings.items() if direction is None],
        unconfirmed=[id for id, (_, is_settled) in rulings.items() if not is_settled],
    )


class _Study:
    def __init__(
        self,
        bench: Bench,
        current: _Contender,
        contenders: list[_Contender],
        say: Callable[[str], None],
    ) -> None:
        self._bench, self._current, self._contenders, self._say = bench, current, contenders, say
        self._recorder = Recorder(bench.terms.redactor)
        self._cost_of_a_look = (len(contenders) + 1) * bench.terms.sampling.repeats
        self._warnings = list(bench.warnings)
        self._ran_short = False
        reruns = bench.terms.sampling.max_reruns
        self._reruns_left = math.inf if reruns is None else reruns

    def run(self) -> ModelStudy:
        cases, confidential = self._chosen_cases(), self._bench.terms.confidential
        calls = self._cost_of_a_look * sum(case.most_turns for case in cases)
        self._say(
            f"Trying {plural(len(cases), 'case')} on the current model and "
            f"{plural(len(self._contenders), 'other')}: an estimated {calls:,} agent calls, "
            f"and about {2 * rounds(len(cases))[0]} more for each case that differs."
        )
        base = self._run("Running", self._current, cases)
        if not self._is_interrupted:
            self._warnings += reach.of_current(base, confidential=confidential)
        for contender in self._each(self._contenders):
            run = contender.run = self._run("Running", contender, cases, base)
            contender.differences = differences_in(run)
            if not self._is_interrupted:
                self._warnings += reach.of_swap(
                    contender.name, run, base, confidential=confidential
                )
                self._warnings += self._reach_of_prompt(contender, run, base)
        self._look_again(cases)
        self._confirm(cases, policy_of(base))
        return self._findings(base)

    @property
    def _is_interrupted(self) -> bool:
        return self._bench.context.stop.is_set()

    def _each(self, contenders: Sequence[_Contender]) -> Iterator[_Contender]:
        return (contender for contender in contenders if not self._is_interrupted)

    def _run(
        self,
        stage: str,
        contender: _Contender,
        cases: Sequence[Case],
        base: Run | None = None,
        repeats: int | None = None,
    ) -> Run:
        name = one_line(self._recorder.text(contender.name), 80)
        self._say(f"{stage} {plural(len(cases), 'case')} on {name}.")
        return self._bench.run(contender.variant, cases, base, repeats=repeats).run

    def _reach_of_prompt(self, contender: _Contender, run: Run, base: Run) -> list[str]:
        path, in_file = contender.prompt_path, contender.variant.prompt
        if path and in_file is None:
            return reach.of_system_prompt(path, base)
        if path and in_file != self._current.variant.prompt:
            reach.require_other_requests(path, run, base)
        return []

    def _within(self, cases: Sequence[Case], tries: Callable[[Case], int]) -> list[Case]:
        """As many as the budget stretches to, from all over the dataset, in their order."""
        drawn = sorted(cases, key=lambda case: zlib.crc32(case.id.encode()))
        sums = accumulate(tries(case) * case.most_turns for case in drawn)
        left = self._bench.budget.left
        ids = {case.id for case, calls in zip(drawn, sums, strict=True) if calls <= left}
        self._ran_short |= len(ids) < len(cases)
        return [case for case in cases if case.id in ids]

    def _chosen_cases(self) -> list[Case]:
        bench = self._bench
        if not bench.cases:
            raise HillgateError("No case has a check and may run. Add assertions, or a metric.")
        cases = self._within(bench.cases, lambda _: self._cost_of_a_look)
        if not cases:
            raise HillgateError(
                "max-calls does not stretch to one case on every model. The whole dataset takes "
                f"{self._cost_of_a_look * sum(case.most_turns for case in bench.cases):,}."
            )
        if missing := len(bench.cases) - len(cases):
            self._warnings.append(
                f"Left out {plural(missing, 'case')} that max-calls does not stretch to."
            )
        return cases

    def _look_again(self, cases: Sequence[Case]) -> None:
        """One unlucky try on the better side would hide a difference behind two failures."""
        ids = {one.name: failed_on_both(one.run) for one in self._contenders if one.run}
        for contender, _, run in self._side_by_side(cases, ids, 1):
            contender.differences |= differences_in(run)

    def _confirm(self, cases: Sequence[Case], policy: Policy) -> None:
        most = max(len(contender.differences) for contender in self._contenders)
        for tries in rounds(most) if most else ():
            open_ids = {
                one.name: {
                    id for id in one.differences if not ruling(one.differences, id, policy)[1]
                }
                for one in self._contenders
            }
            for contender, base, run in self._side_by_side(cases, open_ids, tries):
                current, known = (
                    {case.id: case.trials for case in base.cases},
                    contender.differences,
                )
                for case in run.cases:
                    known[case.id] = known[case.id].with_tries(current[case.id], case.trials)

    def _side_by_side(
        self, cases: Sequence[Case], ids: Mapping[str, Collection[str]], tries: int
    ) -> Iterator[tuple[_Contender, Run, Run]]:
        """Fresh runs of each model's `ids`, beside one of the current model on them all."""

        def takers(case: Case) -> list[str]:
            return [name for name, own in ids.items() if self._recorder.id(case.id) in own]

        def cost(case: Case) -> int:
            return tries * (1 + len(takers(case)))

        wanted = list(filter(takers, cases))
        sums = accumulate(map(cost, wanted))
        wanted = [case for case, n in zip(wanted, sums, strict=True) if n <= self._reruns_left]
        if (chosen := self._within(wanted, cost)) and not self._is_interrupted:
            self._reruns_left -= sum(map(cost, chosen))
            base = self._run("Re-running", self._current, chosen, repeats=tries)
            for contender in self._each(self._contenders):
                if own := [case for case in chosen if contender.name in takers(case)]:
                    yield contender, base, self._run("Re-running", contender, own, base, tries)

    def _findings(self, base: Run) -> ModelStudy:
        text, budget = self._recorder.text, self._bench.budget
        models: list[ModelFigures] = []
        contrasts: list[Contrast] = []
        for one in self._contenders:
            if one.run and figures.tried(one.run):
                prompt = text(str(one.prompt_path)) if one.prompt_path else None
                first = figures.measured(text(one.name), prompt, one.run)
                models.append(_ruled(first, one.differences, policy_of(base)))
                contrasts += self._contrasts(models[-1], one.differences)
            else:
                self._warnings.append(f"{one.name} was not tried.")
        stopped: Ending | None = "budget" if self._ran_short or budget.refusals else None
        return ModelStudy(
            confidential=self._bench.terms.confidential,
            dataset=base.source.dataset,
            current=figures.measured(", ".join(figures.models_in(base)) or "unknown", None, base),
            models=models,
            agent_calls=budget.spent,
            stopped="interrupted" if self._is_interrupted else stopped,
            warnings=list(map(text, self._warnings)),
            contrasts=contrasts,
        )

    def _contrasts(
        self, model: ModelFigures, differences: Mapping[str, Difference]
    ) -> Iterator[Contrast]:
        for id in () if self._bench.terms.confidential else model.lost[:_CONTRASTS_FOR_A_MODEL]:
            case = differences[id].first
            after = case.shown_trial.trace.replies
            before = (case.base and case.base.replies) or after
            yield Contrast(
                model.name, id, before[-1].output, after[-1].output, wording.problem(case)
            )
