"""The content of models.json, and how runs add up to it. Pure."""

from typing import Literal

import msgspec

from hillgate.results import CaseResult, Run, Shift, summary
from hillgate.results.model import Capture
from hillgate.system import statistics

Ending = Literal["interrupted", "budget"]


class CaseFigures(msgspec.Struct):
    status: str
    scores: dict[str, float]


class ModelFigures(msgspec.Struct):
    """From first tries, apart from the lists of cases, which further tries confirm."""

    name: str
    # The file of its own prompt.
    prompt: str | None
    pass_rate: float | None
    pass_rate_interval: tuple[float, float] | None
    scores: dict[str, float | None]
    # Dollars for 1,000 cases. None if any call's price is unknown.
    usd: float | None
    tokens_per_case: float | None
    p95_latency_seconds: float | None
    errors: list[str]
    cases: dict[str, CaseFigures]
    pass_rate_change: Shift | None = None
    lost: list[str] = []
    gained: list[str] = []
    # Those of the lost and the gained that further tries did not get to prove.
    unconfirmed: list[str] = []
    # They differed at first, but further tries could not tell that from noise.
    noisy: list[str] = []
    # It was proved to pass less often on the cases that are not lost, taken together.
    passes_less: bool = False


class Contrast(msgspec.Struct):
    """A lost case's answers."""

    model: str
    case: str
    before: str
    after: str
    reason: str


class ModelStudy(msgspec.Struct):
    dataset: str
    current: ModelFigures
    models: list[ModelFigures]
    agent_calls: int
    stopped: Ending | None
    warnings: list[str]
    contrasts: list[Contrast]
    confidential: bool = False


def tried(run: Run) -> list[CaseResult]:
    """Without the cases that the budget or an interrupt kept from their first tries."""
    return [
        case
        for case in run.cases
        if all(trial.trace.error_kind != "not_run" for trial in case.trials[: case.repeats])
    ]


def captures_in(run: Run) -> list[Capture]:
    return [t.trace.capture for case in run.cases for t in case.trials if t.trace.capture]


def models_in(run: Run) -> list[str]:
    """The models that the agent asked for an answer."""
    setups = (setup for capture in captures_in(run) for setup in capture.setups)
    return list(dict.fromkeys(s.model for s in setups if "embed" not in s.endpoint.lower()))


def measured(name: str, prompt: str | None, run: Run) -> ModelFigures:
    cases = tried(run)
    totals = summary.totals(cases)
    answered = [case.trials[0] for case in cases if not case.trials[0].trace.error]
    # An agent that prices its own calls does not know that its model was swapped.
    prices = [trial.trace.capture.sent.usd if trial.trace.capture else None for trial in answered]
    known = [price for price in prices if price is not None]
    cost = summary.cost([case for case in cases if not case.trials[0].trace.error], run.cost)
    tokens = (cost.input_tokens or 0) + (cost.output_tokens or 0)
    return ModelFigures(
        name=name,
        prompt=prompt,
        pass_rate=totals.pass_rate if totals.passed + totals.failed else None,
        pass_rate_interval=totals.pass_rate_interval if totals.passed + totals.failed else None,
        scores={name: m.mean for name, m in summary.metrics(cases, {}).items()},
        usd=round(1000 * statistics.mean(known), 9) if known and known == prices else None,
        tokens_per_case=tokens / len(answered) if tokens else None,
        p95_latency_seconds=cost.p95_latency_seconds,
        errors=[case.id for case in cases if case.status == "error"],
        cases={case.id: CaseFigures(case.status, case.scores) for case in cases},
        pass_rate_change=summary.pass_rate_shift(cases),
    )
