"""Runs the configured judge over labelled answers."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from msgspec.structs import replace

from hillgate.evals.grading.grader import build_grader
from hillgate.evals.grading.metric_config import read_metrics
from hillgate.reports.privacy import WITHHELD
from hillgate.results.storable import Recorder
from hillgate.run.context import Context
from hillgate.run.options import Settings
from hillgate.run.selection import open_dataset, selection_of
from hillgate.run.terms import resources_for
from hillgate.studies.calibration import figures
from hillgate.studies.calibration.figures import Calibration, MetricAgreement
from hillgate.studies.calibration.judging import judge_all
from hillgate.studies.calibration.labels import read_labels
from hillgate.system import limits
from hillgate.system.errors import HillgateError
from hillgate.system.text import plural


class CalibrationRequest(NamedTuple):
    labels: str
    repeats: int
    max_calls: int | None = None
    min_kappa: float | None = None


def calibrate(
    request: CalibrationRequest, settings: Settings, context: Context, say: Callable[[str], None]
) -> Calibration:
    cases = selection_of(settings).choose(
        open_dataset(settings, context.environ, request.labels).cases
    )
    if not (every := read_labels(cases)):
        raise HillgateError(
            f"No case in {request.labels} has a label. Give each a field or column called label, "
            "with pass or fail."
        )
    metrics = read_metrics(settings)
    labelled = [one for one in every if metrics or any(t.assertions for t in one.case.turns)]
    if not labelled:
        raise HillgateError(
            f"No judge scores the cases of {request.labels}. Give --metrics response_quality, or "
            "the config with your metrics, or give the cases rubric assertions."
        )
    with resources_for(settings, context) as resources:
        ledger = resources.ledger
        ledger.max_calls = request.max_calls or ledger.max_calls
        with closing(build_grader(settings, context.environ, resources)) as grader:
            grader.prepare([one.case for one in labelled])
            costs = [grader.model_calls(one.case) for one in labelled]
            say(_estimate(request, costs))
            concurrency = settings.agent.concurrency
            judging = judge_all(
                labelled, costs, request.repeats, grader, ledger, concurrency, context
            )
            ledger.require_prices()
            definitions = grader.definitions([one.case for one in labelled])
    recorder = Recorder(resources.redactor, limits.STORED_TEXT_CHARS)
    found = Calibration(
        confidential=settings.privacy.confidential,
        file=recorder.text(request.labels),
        labelled=len(labelled),
        unlabelled=len(cases) - len(every),
        unjudged=judging.repeats.count([]),
        repeats=request.repeats,
        calls=ledger.calls,
        stopped=judging.stopped,
        metrics={
            recorder.text(name): _storable(metric, recorder, settings.privacy.confidential)
            for name, metric in figures.compare(labelled, judging, definitions).items()
        },
        min_kappa=request.min_kappa,
    )
    warnings = list(figures.warnings_about(found))
    if idle := len(every) - len(labelled):
        warnings.append(f"Left out {plural(idle, 'labelled case')} that no judge scores.")
    return replace(found, warnings=warnings, shortfalls=list(figures.shortfalls(found)))


def _estimate(request: CalibrationRequest, costs: Sequence[int]) -> str:
    calls = sum(costs) * request.repeats
    work = f"{plural(len(costs), 'labelled answer')} with {plural(request.repeats, 'repeat')}"
    line = f"Judging {work}: an estimated {plural(calls, 'model call')}."
    is_short = request.max_calls is not None and request.max_calls < calls
    return f"{line} max-calls will stop it at {request.max_calls:,}." if is_short else line


def _storable(metric: MetricAgreement, recorder: Recorder, confidential: bool) -> MetricAgreement:
    def text(given: str) -> str:
        return WITHHELD if confidential else recorder.text(given)

    return replace(
        metric,
        errors={recorder.id(id): text(cause) for id, cause in metric.errors.items()},
        disagreements=[
            replace(
                one,
                id=recorder.id(one.id),
                reason=text(one.reason),
                prompt=text(one.prompt),
                answer=text(one.answer),
            )
            for one in metric.disagreements
        ],
    )
