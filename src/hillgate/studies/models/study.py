"""Runs the suite on each model, then spends further tries only on the cases that differ."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hillgate.agents.relay.playback import RequestEdit
from hillgate.gate.numbers import PAIRS
from hillgate.gate.rulings import Ruling
from hillgate.gate.sampler import Budget, default_budget
from hillgate.reports import wording
from hillgate.results import CaseResult, Run
from hillgate.results.model import Case
from hillgate.results.storable import Recorder
from hillgate.run.context import Context
from hillgate.run.options import Settings
from hillgate.run.variants import Variant
from hillgate.studies.models import differences, figures, reach
from hillgate.studies.models.figures import Contrast, Ending, ModelFigures, ModelStudy
from hillgate.studies.variant_runner import Sides, VariantRunner, open_variant_runner
from hillgate.system.documents import read_text
from hillgate.system.errors import HillgateError
from hillgate.system.text import one_line, plural

_CONTRASTS_FOR_A_MODEL = 5


class ModelsRequest(Struct, frozen=True):
    names: Sequence[str]
    # By model.
    prompts: dict[str, Path]
    # The current prompt, for an agent that reads it from the file that hillgate names.
    prompt_file: Path | None
    max_calls: int | None


class _Contender(Struct):
    name: str
    prompt_path: Path | None
    variant: Variant
    # Its first tries of every case.
    run: Run | None = None
    # Those cases, with the later tries of both models.
    results: Sequence[CaseResult] = ()


def compare_models(
    request: ModelsRequest, settings: Settings, context: Context, say: Callable[[str], None]
) -> ModelStudy:
    file = request.prompt_file
    current = Variant(prompt=read_text(file) if file else None)
    contenders = [_contender(name, request.prompts.get(name), current) for name in request.names]
    with open_variant_runner(
        "models", settings, context, request.max_calls, file, capture=True
    ) as runner:
        for name in request.names:
            runner.ledger.expect(name)
        return _Study(runner, _Contender("the current model", None, current), contenders, say).run()


def _contender(name: str, path: Path | None, current: Variant) -> _Contender:
    own = read_text(path) if path else None
    if own is not None and not own.strip():
        raise HillgateError(f"{path} is empty. Put the system prompt for {name} in it.")
    if own is None or current.prompt is not None:
        return _Contender(name, path, Variant(own or current.prompt, edit=RequestEdit(model=name)))
    return _Contender(name, path, Variant(edit=RequestEdit(lambda _: own, model=name)))


class _Study:
    def __init__(
        self,
        runner: VariantRunner,
        current: _Contender,
        contenders: list[_Contender],
        say: Callable[[str], None],
    ) -> None:
        self._runner, self._current, self._contenders, self._say = runner, current, contenders, say
        self._recorder = Recorder(runner.terms.redactor)
        self._warnings = list(runner.warnings)
        self._ran_short = False
        self._reruns_left = runner.terms.sampling.max_reruns

    def run(self) -> ModelStudy:
        cases, confidential = self._chosen_cases(), self._runner.terms.confidential
        calls = sum(map(self._first_calls, cases))
        self._say(
            f"Trying {plural(len(cases), 'case')} on the current model and "
            f"{plural(len(self._contenders), 'other')}: an estimated {calls:,} agent calls, "
            f"and at least {2 * PAIRS[0].tries} more for each case that differs."
        )
        base = self._run(self._current, cases)
        if not self._is_interrupted:
            self._warnings += reach.of_current(base, confidential=confidential)
        for contender in self._each(self._contenders):
            run = contender.run = self._run(contender, cases, base)
            contender.results = figures.tried(run)
            if not self._is_interrupted:
                self._warnings += reach.of_swap(
                    contender.name, run, base, confidential=confidential
                )
                self._warnings += self._reach_of_prompt(contender, run, base)
        for done, contender in enumerate(self._each(self._contenders)):
            self._confirm(contender, cases, waiting=len(self._contenders) - done)
        return self._findings(base)

    @property
    def _is_interrupted(self) -> bool:
        return self._runner.context.stop.is_set()

    def _each(self, contenders: Sequence[_Contender]) -> Iterator[_Contender]:
        return (contender for contender in contenders if not self._is_interrupted)

    def _run(self, contender: _Contender, cases: Sequence[Case], base: Run | None = None) -> Run:
        self._say(f"Running {plural(len(cases), 'case')} on {self._name(contender)}.")
        return self._runner.run(contender.variant, cases, base).run

    def _name(self, contender: _Contender) -> str:
        return one_line(self._recorder.text(contender.name), 80)

    def _reach_of_prompt(self, contender: _Contender, run: Run, base: Run) -> list[str]:
        path, in_file = contender.prompt_path, contender.variant.prompt
        if path and in_file is None:
            return reach.of_system_prompt(path, base)
        if path and in_file != self._current.variant.prompt:
            reach.require_other_requests(path, run, base)
        return []

    def _first_calls(self, case: Case) -> int:
        return (len(self._contenders) + 1) * self._runner.first_calls([case])

    def _chosen_cases(self) -> list[Case]:
        """As many as max-calls stretches to, from all over the dataset, in their order."""
        cases, left = self._runner.cases, self._runner.ledger.calls_left
        if not cases:
            raise HillgateError("No case has a check and may run. Add assertions, or a metric.")
        drawn = sorted(cases, key=lambda case: zlib.crc32(case.id.encode()))
        sums = list(accumulate(map(self._first_calls, drawn)))
        ids = {case.id for case, calls in zip(drawn, sums, strict=True) if calls <= left}
        if not ids:
            raise HillgateError(
                "max-calls does not stretch to one case on every model. The whole dataset takes "
                f"{sums[-1]:,}."
            )
        if missing := len(cases) - len(ids):
            self._ran_short = True
            self._warnings.append(
                f"Left out {plural(missing, 'case')} that max-calls does not stretch to."
            )
        return [case for case in cases if case.id in ids]

    def _confirm(self, contender: _Contender, cases: Sequence[Case], waiting: int) -> None:
        """The `waiting` models, this one among them, get equal shares of the tries left."""
        runner, reruns = self._runner, self._reruns_left
        allowed = default_budget(len(cases)) if reruns is None else reruns // waiting
        affordable = runner.tries_left(cases) // waiting
        budget = Budget(min(allowed, affordable))
        sides: Sides = {"here": contender.variant, "control": self._current.variant}
        self._say(f"Re-running the cases that differ on {self._name(contender)}.")
        for ask in (self._of_cases, self._of_the_rest):
            contender.results = runner.sampled(contender.results, ask, sides, budget)
        if reruns is not None:
            self._reruns_left = reruns - (budget.size - budget.left)
        is_open = any(ruling.wanted for ruling in self._of_cases(contender.results))
        self._ran_short |= affordable < allowed and (is_open or budget.ran_out)

    def _of_case(self, case: CaseResult) -> list[Ruling]:
        return differences.of_case(case, self._runner.plan.draft)

    def _of_cases(self, cases: Sequence[CaseResult]) -> list[Ruling]:
        return [ruling for case in cases for ruling in self._of_case(case)]

    def _of_the_rest(self, cases: Sequence[CaseResult]) -> list[Ruling]:
        """A lost case is named on its own, and proves nothing of the others."""
        rest = [c for c in cases if differences.difference(self._of_case(c))[0] != "lost"]
        return differences.of_pass_rate(rest)

    def _ruled(self, model: ModelFigures, cases: Sequence[CaseResult]) -> ModelFigures:
        rulings = {case.id: self._of_case(case) for case in cases}
        found = {
            id: differences.difference(r) for id, r in rulings.items() if differences.differed(r)
        }
        return replace(
            model,
            lost=[id for id, (direction, _) in found.items() if direction == "lost"],
            gained=[id for id, (direction, _) in found.items() if direction == "gained"],
            noisy=[id for id, (direction, _) in found.items() if direction is None],
            unconfirmed=[id for id, (_, is_settled) in found.items() if not is_settled],
            passes_less=any(r.by_control and r.outcome == "fell" for r in self._of_the_rest(cases)),
        )

    def _findings(self, base: Run) -> ModelStudy:
        text, ledger = self._recorder.text, self._runner.ledger
        models: list[ModelFigures] = []
        contrasts: list[Contrast] = []
        for one in self._contenders:
            if one.run and figures.tried(one.run):
                prompt = text(str(one.prompt_path)) if one.prompt_path else None
                first = figures.measured(text(one.name), prompt, one.run)
                models.append(self._ruled(first, one.results))
                contrasts += self._contrasts(models[-1], one.results)
            else:
                self._warnings.append(f"{one.name} was not tried.")
        stopped: Ending | None = "budget" if self._ran_short or ledger.refusals else None
        return ModelStudy(
            confidential=self._runner.terms.confidential,
            dataset=base.source.dataset,
            current=figures.measured(", ".join(figures.models_in(base)) or "unknown", None, base),
            models=models,
            agent_calls=ledger.calls,
            stopped="interrupted" if self._is_interrupted else stopped,
            warnings=list(map(text, self._warnings)),
            contrasts=contrasts,
        )

    def _contrasts(self, model: ModelFigures, cases: Sequence[CaseResult]) -> Iterator[Contrast]:
        lost = [case for case in cases if case.id in model.lost]
        for case in () if self._runner.terms.confidential else lost[:_CONTRASTS_FOR_A_MODEL]:
            after = case.shown_trial.trace.replies
            before = (case.base and case.base.replies) or after
            yield Contrast(
                model.name, case.id, before[-1].output, after[-1].output, wording.problem(case)
            )
