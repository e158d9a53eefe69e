"""What a job takes from its settings and context. Nothing past a job's entry sees Settings."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from hillgate.evals.grading.metric_config import words_in_metrics
from hillgate.evals.options import GradingOptions
from hillgate.gate.numbers import CRITICAL_TRIES
from hillgate.gate.sampler import default_budget
from hillgate.results import AcceptanceFile, Gate, Sampling
from hillgate.results.acceptance_files import read_acceptances
from hillgate.results.model import Case
from hillgate.run import provenance
from hillgate.run.context import Context
from hillgate.run.options import SamplingOptions, Settings
from hillgate.run.selection import Selection, selection_of
from hillgate.run.settings import redactor_for
from hillgate.system.errors import HillgateError
from hillgate.system.net.ledger import Ledger
from hillgate.system.redaction import Redactor
from hillgate.system.resources import Resources
from hillgate.system.text import plural


class Terms(Struct, frozen=True):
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
    sets_repeats: bool
    metric_words: frozenset[str]
    replay: bool
    replay_max_age: float
    acceptances: tuple[AcceptanceFile, ...]


def resources_for(settings: Settings, context: Context, cases: Iterable[Case] = ()) -> Resources:
    """`cases` are those that an agent will be given."""
    redactor = redactor_for(context.environ, settings, context.redactor)
    ledger = Ledger(settings.agent.prices, settings.caps.max_calls, settings.caps.max_usd)
    return Resources(
        context.environ,
        stop=context.stop,
        redactor=redactor,
        may_be_fork=context.may_be_fork,
        ledger=ledger,
        has_stubs=any(case.stubs for case in cases),
    )


def terms_of(settings: Settings, context: Context, redactor: Redactor) -> Terms:
    agent, gate = settings.agent, Gate.of(asdict(settings.gate))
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
        replay_max_age=settings.baseline.replay_max_age,
        confidential=settings.privacy.confidential,
        simulator=settings.grading,
        sets_repeats="repeats" in settings.chosen,
        metric_words=words_in_metrics(settings),
    )


def acceptances_for(gate: Gate, redactor: Redactor) -> tuple[AcceptanceFile, ...]:
    return tuple(
        replace(file, content=replace(file.content, reason=redactor.text(file.content.reason)))
        for file in read_acceptances(Path(gate.accepted_folder))
    )


def sampling_of(terms: Terms, case_count: int, *, can_rerun: bool) -> Sampling:
    options = terms.sampling
    if (options.min_passes or 0) > options.repeats:
        raise HillgateError(
            f"min-passes is {options.min_passes} but repeats is {options.repeats}, so no case "
            "could pass. Raise repeats or lower min-passes."
        )
    budget = default_budget(case_count) if options.max_reruns is None else options.max_reruns
    return Sampling(options.repeats, options.min_passes or options.repeats, budget * can_rerun)


def tries_of(case: Case, terms: Terms, *, is_live: bool) -> tuple[int, int]:
    """A case's first tries, and how many of them must pass."""
    options = terms.sampling
    wants_more = is_live and not terms.sets_repeats and case.is_critical
    repeats = case.repeats or (CRITICAL_TRIES if wants_more else options.repeats)
    if (case.min_passes or 0) > repeats:
        raise HillgateError(
            f"Case '{terms.redactor.text(case.id)}' has min_passes {case.min_passes} but "
            f"{plural(repeats, 'repeat')}, so it could not pass. Raise repeats or lower min_passes."
        )
    # The option's count belongs to the option's repeats.
    return repeats, case.min_passes or (
        repeats == options.repeats and options.min_passes
    ) or repeats
