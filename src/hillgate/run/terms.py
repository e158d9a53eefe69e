"""What a job takes from its settings and context. Nothing past a job's entry sees Settings."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from hillgate.evals.grading.metric_config import words_in_metrics
from hillgate.evals.options import GradingOptions
from hillgate.gate.evidence import default_rerun_budget
from hillgate.results import AcceptanceFile, Gate, Sampling
from hillgate.results.acceptance_files import read_acceptances
from hillgate.run import provenance
from hillgate.run.context import Context
from hillgate.run.options import SamplingOptions, Settings
from hillgate.run.selection import Selection, selection_of
from hillgate.run.settings import redactor_for
from hillgate.system.errors import HillgateError
from hillgate.system.redaction import Redactor
from hillgate.system.resources import Resources


@dataclass(frozen=True)
class Terms:
    redactor: Redactor
    selection: Selection
    origin: provenance.Origin
    sampling: SamplingOptions
    gate: Gate
    protocol: str
    concurrency: int
    retries: int
    timeout_seconds: float
    resume: bool
    confidential: bool
    simulator: GradingOptions
    # The option is on, whether or not this run can have a control.
    controlled: bool
    metric_words: frozenset[str]
    replay: bool
    acceptances: tuple[AcceptanceFile, ...]


def resources_for(settings: Settings, context: Context) -> Resources:
    redactor = redactor_for(context.environ, settings, context.redactor)
    return Resources(
        context.environ, stop=context.stop, redactor=redactor, may_be_fork=context.may_be_fork
    )


def terms_of(settings: Settings, context: Context, redactor: Redactor) -> Terms:
    agent, gate = settings.agent, Gate.of(vars(settings.gate))
    return Terms(
        redactor=redactor,
        selection=selection_of(settings),
        origin=provenance.origin_of(settings, context, redactor),
        sampling=settings.sampling,
        gate=gate,
        acceptances=acceptances_for(gate, redactor),
        protocol=agent.protocol,
        concurrency=agent.concurrency,
        retries=agent.retries,
        timeout_seconds=agent.timeout_seconds,
        resume=agent.resume,
        replay=agent.replay and agent.names_an_agent,
        confidential=settings.privacy.confidential,
        simulator=settings.grading,
        controlled=settings.control.is_on,
        metric_words=words_in_metrics(settings),
    )


def acceptances_for(gate: Gate, redactor: Redactor) -> tuple[AcceptanceFile, ...]:
    return tuple(
        replace(file, content=replace(file.content, reason=redactor.text(file.content.reason)))
        for file in read_acceptances(Path(gate.accepted_folder))
    )


def sampling_of(terms: Terms, case_count: int, *, can_rerun: bool) -> Sampling:
    options, controlled = terms.sampling, terms.controlled and can_rerun
    if (options.min_passes or 0) > options.repeats:
        raise HillgateError(
            f"min-passes is {options.min_passes} but repeats is {options.repeats}, so no case "
            "could pass. Raise repeats or lower min-passes."
        )
    budget = options.max_reruns
    if budget is None:
        uses_control = controlled and terms.origin.role not in ("baseline", "drift")
        budget = default_rerun_budget(case_count, controlled=uses_control)
    min_passes = options.min_passes or options.repeats
    return Sampling(options.repeats, min_passes, budget * can_rerun, controlled)
