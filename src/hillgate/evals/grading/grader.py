"""Runs a case's assertions and the configured metrics on the agent's replies."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from hillgate.evals.grading.applying import find, outcome
from hillgate.evals.grading.averages import held_to_their_means
from hillgate.evals.grading.checks import CHECK_TYPES, assertions_in, services_for, types_in
from hillgate.evals.grading.findings import DoesNotApply, Exchange, Service
from hillgate.evals.grading.instances import THE_REFERENCE, own_fields
from hillgate.evals.grading.judge import FaithfulnessJudge, Judge
from hillgate.evals.grading.metric_config import read_metrics
from hillgate.evals.grading.metrics import Scorer, build_scorer
from hillgate.evals.grading.replies import without_reasoning
from hillgate.evals.grading.similarity import Similarity
from hillgate.evals.grading.verdicts import Verdicts
from hillgate.evals.options import EvalSettings
from hillgate.results.model import Assertion, Case, Check, MetricDefinition, Reply
from hillgate.system.errors import HillgateError
from hillgate.system.resources import Resources

# The assertions that call a model.
BY_MODEL = {name for name, kind in CHECK_TYPES.items() if kind.service and kind.service.calls_model}


class Grader:
    """One for a whole run. Any thread may grade."""

    def __init__(
        self,
        models: Sequence[Service],
        metrics: Sequence[Scorer],
        resources: Resources,
        settings: EvalSettings,
    ) -> None:
        self.owned = ExitStack()
        self.has_metrics = bool(metrics)
        self._metrics, self._redactor = metrics, resources.redactor
        self._services = {type(model): model for model in models}
        for kind in CHECK_TYPES.values():
            if kind.service and kind.service not in self._services:
                self._services[kind.service] = kind.service(settings, resources)
        self._identities = {
            name: identity
            for name, kind in CHECK_TYPES.items()
            if kind.service and (identity := self._services[kind.service].identity())
        }
        self._fingerprints: dict[frozenset[str], str] = {}

    def prepare(self, cases: Sequence[Case]) -> None:
        """Raises HillgateError now for what would make a check fail on every answer."""
        for case in cases if services_for(cases) else ():
            for assertion in assertions_in([case]):
                if service := CHECK_TYPES[assertion.type].service:
                    self._services[service].prepare(case, assertion)
        if not self._metrics:
            return
        names = _assertion_metrics(cases).keys() | self._identities_in(cases).keys()
        for metric in self._metrics:
            if metric.config.name in names:
                raise HillgateError(
                    f"'{metric.config.name}' names both a metric of the config and assertions in "
                    "the dataset, so their scores would be mixed. Rename one of them."
                )
            metric.prepare(cases)

    def grade(
        self, case: Case, replies: Sequence[Reply], verdicts: Verdicts | None = None
    ) -> tuple[Check, ...]:
        """A model is not asked for what `verdicts` already says of these replies."""
        case, verdicts = case.played(replies), verdicts or {}
        if len(replies) != len(case.turns):
            reason = f"the trace has answers to {len(replies)} turns, not {len(case.turns)}"
            return (Check("conversation", "error", reason),)
        answers = list(map(without_reasoning, replies))
        checks: list[Check] = []
        averaged = []
        for index, turn in enumerate(case.turns):
            exchange = Exchange(
                case, answers, replies, index, turn, answers[index],
                self._services, self._redactor, find,
            )  # fmt: skip
            for place, assertion in enumerate(turn.assertions):
                known = verdicts.get((index, place))
                if assertion.average and not known:
                    averaged.append(len(checks))
                checks.append(known or outcome(find, assertion, exchange, _metric_name(assertion)))
        if averaged:
            checks = held_to_their_means(checks, averaged)
        for metric in self._metrics:
            name = metric.config.name
            known = verdicts.get(name) if metric.calls_model else None
            with suppress(DoesNotApply):
                checks.append(known or outcome(metric.check, Assertion(name), exchange, name))
        return tuple(checks)

    def is_slow(self, cases: Iterable[Case]) -> bool:
        """Whether grading any of the cases calls a server or a process."""
        return self.has_metrics or any(service.waits for service in services_for(cases))

    def model_calls(self, case: Case) -> int:
        """Those that grading one try takes, if none is retried."""
        asking = (a for a in assertions_in([case]) if a.type in BY_MODEL)
        judged = (metric.config for metric in self._metrics if metric.calls_model)
        return len(list(asking)) + sum(config.judge_model_sampling_count for config in judged)

    def metric_names(self, case: Case) -> tuple[str, ...]:
        return tuple(self.definitions([case]))

    def definitions(self, cases: Sequence[Case]) -> dict[str, MetricDefinition]:
        found = _assertion_metrics(cases)
        for metric in self._metrics:
            found[metric.config.name] = metric.definition
        return found

    def fingerprint(self, case: Case) -> str:
        """A hash of the case's graders and of its own fields that they read; empty if none."""
        kinds = frozenset(self._identities_in([case]))
        if not (kinds or self._metrics):
            return ""
        if kinds not in self._fingerprints:
            self._fingerprints[kinds] = _digest(self.identity([case]))
        readers: list[Scorer | Service] = [*self._metrics]
        readers += [self._services[service] for service in services_for([case])]
        read = {k: v for k, v in own_fields(case).items() if any(r.reads(k) for r in readers)}
        if case.reference_field and any(reader.reads(THE_REFERENCE) for reader in readers):
            read[case.reference_field] = own_fields(case).get(case.reference_field)
        return _digest([self._fingerprints[kinds], read]) if read else self._fingerprints[kinds]

    def identity(self, cases: Sequence[Case]) -> dict[str, Any]:
        """The model, prompt and parameters, or the source, of each grader in use."""
        identity = self._identities_in(cases)
        for metric in self._metrics:
            config = metric.config
            limit = {"threshold": config.threshold, "higher_is_better": config.higher_is_better}
            identity[config.name] = metric.identity | limit
        return identity

    def close(self) -> None:
        for service in self._services.values():
            service.close()
        for metric in self._metrics:
            metric.close()
        self.owned.close()

    def _identities_in(self, cases: Iterable[Case]) -> dict[str, Any]:
        names = {kind.name for kind in types_in(cases)}
        return {name: known for name, known in self._identities.items() if name in names}


def build_grader(
    settings: EvalSettings,
    environ: Mapping[str, str],
    resources: Resources | None = None,
    *,
    with_metrics: bool = True,
) -> Grader:
    """Without `resources` the grader has its own, which its `close` ends."""
    options, used = settings.grading, resources or Resources(environ)
    configs = read_metrics(settings) if with_metrics else []
    metrics = [build_scorer(config, settings, environ, used) for config in configs]
    judges = [
        kind(options, environ, options.judge_model, used.http)
        for kind in (Judge, FaithfulnessJudge)
    ]
    grader = Grader([*judges, Similarity(options, environ, used.http)], metrics, used, settings)
    if not resources:
        grader.owned.enter_context(used)
    return grader


def _assertion_metrics(cases: Sequence[Case]) -> dict[str, MetricDefinition]:
    return {
        name: MetricDefinition(scale.description, range=scale.range)
        for case in cases
        for turn in case.turns
        for assertion in turn.assertions
        if (scale := CHECK_TYPES[assertion.type].scale) and (name := _metric_name(assertion))
    }


def _metric_name(assertion: Assertion) -> str | None:
    scale = CHECK_TYPES[assertion.type].scale
    # A metric's mean can fail the gate, which a review assertion must never do.
    if scale is None or assertion.severity == "review" or assertion.negated:
        return None
    return assertion.name or (None if scale.needs_name else assertion.type)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
