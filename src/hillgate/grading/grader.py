"""Runs a case's assertions and the configured metrics on the agent's replies."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from hillgate.errors import CheckError, HillgateError
from hillgate.grading import assertions, json_answers, routing, text_metrics, tool_calls
from hillgate.grading.averages import hold_means_to_limits
from hillgate.grading.findings import Exchange, Finding
from hillgate.grading.instances import own_fields
from hillgate.grading.judge import CONTEXT, RUBRIC, Judge
from hillgate.grading.metric_config import read_metrics
from hillgate.grading.metrics import Metric, build_metric
from hillgate.grading.similarity import Similarity
from hillgate.model import Assertion, Case, Check, MetricDefinition, Reply
from hillgate.options import Settings
from hillgate.resources import Resources

Checker = Callable[[Assertion, Exchange], Finding]

_CHECKERS: dict[str, Checker] = {
    "exact_match": assertions.exact_match,
    "contains": assertions.contains,
    "icontains": assertions.icontains,
    "not_contains": assertions.not_contains,
    "regex": assertions.matches_regex,
    "min_token_overlap": assertions.min_token_overlap,
    "min_semantic_similarity_proxy": assertions.min_token_overlap,
    "max_latency_seconds": assertions.max_latency_seconds,
    "is_json": json_answers.is_json,
    "route": routing.route,
    "tool_called": tool_calls.tool_called,
    "tool_not_called": tool_calls.tool_not_called,
    "tool_trajectory": tool_calls.tool_trajectory,
    "rouge": text_metrics.rouge,
    "rouge1": text_metrics.rouge,
    "rouge2": text_metrics.rouge,
    "bleu": text_metrics.bleu,
}
# The assertions whose scores are metrics.
_DEFINITIONS = {
    "rubric": "The judge's score for each case's criteria, from 1 to 5.",
    "min_semantic_similarity": "The cosine between embeddings of the answer and the reference.",
    "rouge": "ROUGE-L F1 against the reference, from 0 to 1.",
    "rouge1": "ROUGE-1 F1 against the reference, from 0 to 1.",
    "rouge2": "ROUGE-2 F1 against the reference, from 0 to 1.",
    "bleu": "Sentence BLEU against the reference, from 0 to 1.",
}
# Keeps sums of squares finite. NaN fails the comparison with it too.
_LARGEST_SCORE = 1e100
# The assertions that call a model.
BY_MODEL = {"rubric", "min_semantic_similarity"}
_SLOW = {*BY_MODEL, "json_schema"}


class Grader:
    """One for a whole run. Any thread may grade."""

    def __init__(
        self,
        judge: Judge,
        similarity: Similarity,
        metrics: Sequence[Metric],
        resources: Resources | None = None,
    ) -> None:
        self.owned = ExitStack()
        resources = resources or self.owned.enter_context(Resources({}))
        self.has_metrics = bool(metrics)
        self._judge, self._similarity, self._metrics = judge, similarity, metrics
        self._schemas = json_answers.SchemaChecker(resources.processes)
        self._checkers = _CHECKERS | {
            "rubric": judge.rubric,
            "min_semantic_similarity": similarity.check,
            "json_schema": self._schemas.json_schema,
        }
        self._identities = {
            "rubric": judge.identity(RUBRIC),
            "min_semantic_similarity": {"model": similarity.model},
        }
        self._fingerprints: dict[frozenset[str], str] = {}

    def prepare(self, cases: Sequence[Case]) -> None:
        """Raises HillgateError now for what would make a check fail on every answer."""
        needs = {"rubric": self._judge.require, "min_semantic_similarity": self._similarity.require}
        kinds = _types(cases)
        for kind in sorted(kinds & _DEFINITIONS.keys()):
            user = next(case.id for case in cases if kind in _types([case]))
            needs.get(kind, text_metrics.require)(f"The {kind} assertion of case '{user}'")
        names = _assertion_metrics(cases).keys() | (kinds & self._identities.keys())
        for metric in self._metrics:
            if metric.config.name in names:
                raise HillgateError(
                    f"'{metric.config.name}' names both a metric of the config and assertions in "
                    "the dataset, so their scores would be mixed. Rename one of them."
                )
            metric.prepare(cases)

    def grade(self, case: Case, replies: Sequence[Reply]) -> tuple[Check, ...]:
        if len(replies) != len(case.turns):
            reason = f"the trace has answers to {len(replies)} turns, not {len(case.turns)}"
            return (Check("conversation", "error", reason),)
        checks, averaged = [], []
        for index, turn in enumerate(case.turns):
            exchange = Exchange(case, replies, index, turn, replies[index])
            for assertion in turn.assertions:
                checker = self._checkers[assertion.type]
                checks.append(_check(checker, assertion, exchange, _metric_name(assertion)))
                if assertion.average:
                    averaged.append(checks[-1])
        if averaged:
            hold_means_to_limits(averaged)
        for metric in self._metrics:
            name = metric.config.name
            checks.append(_check(metric.check, Assertion(name), exchange, name))
        return tuple(checks)

    def is_slow(self, cases: Iterable[Case]) -> bool:
        """Whether grading any of the cases calls a server or a process."""
        return self.has_metrics or not _SLOW.isdisjoint(_types(cases))

    def metric_names(self, case: Case) -> tuple[str, ...]:
        return tuple(self.definitions([case]))

    def definitions(self, cases: Sequence[Case]) -> dict[str, MetricDefinition]:
        found = _assertion_metrics(cases)
        for metric in self._metrics:
            found[metric.config.name] = metric.definition
        return found

    def fingerprint(self, case: Case) -> str:
        """A hash of the case's graders and of its own fields that they read; empty if none."""
        kinds = frozenset(self._identities.keys() & _types([case]))
        if not (kinds or self._metrics):
            return ""
        if kinds not in self._fingerprints:
            self._fingerprints[kinds] = _digest(self.identity([case]))
        read = {
            key: value
            for key, value in own_fields(case).items()
            if (key == CONTEXT and "rubric" in kinds) or any(m.reads(key) for m in self._metrics)
        }
        return _digest([self._fingerprints[kinds], read]) if read else self._fingerprints[kinds]

    def identity(self, cases: Sequence[Case]) -> dict[str, Any]:
        """The model, prompt and parameters, or the source, of each grader in use."""
        kinds = _types(cases)
        identity = {kind: known for kind, known in self._identities.items() if kind in kinds}
        for metric in self._metrics:
            config = metric.config
            limit = {"threshold": config.threshold, "higher_is_better": config.higher_is_better}
            identity[config.name] = metric.identity | limit
        return identity

    def close(self) -> None:
        self._schemas.close()
        for metric in self._metrics:
            metric.close()
        self.owned.close()


def build_grader(
    settings: Settings, environ: Mapping[str, str], resources: Resources | None = None
) -> Grader:
    """Without `resources` the grader has its own, which its `close` ends."""
    options, used = settings.grading, resources or Resources(environ)
    metrics = [build_metric(config, settings, environ, used) for config in read_metrics(settings)]
    judge = Judge(options, environ, options.judge_model, used.http)
    grader = Grader(judge, Similarity(options, environ, used.http), metrics, used)
    if not resources:
        grader.owned.enter_context(used)
    return grader


def _check(checker: Checker, assertion: Assertion, exchange: Exchange, metric: str | None) -> Check:
    kind, severity, turn = assertion.type, assertion.severity, exchange.index
    try:
        found = checker(assertion, exchange)
        if found.score is not None and not abs(found.score) <= _LARGEST_SCORE:
            raise CheckError(f"{kind} scored {found.score}, which cannot be averaged")
    # Whatever an answer sets off in a library costs this check, and not the whole run.
    except Exception as error:
        foreseen = isinstance(error, CheckError)
        reason = str(error) if foreseen else f"{kind} broke down with {type(error).__name__}"
        return Check(kind, "error", reason, severity, metric=metric, turn=turn)
    return Check(
        kind,
        "pass" if found.passed else "fail",
        found.reason,
        severity,
        found.expected,
        found.actual,
        metric,
        found.score,
        found.threshold,
        turn,
        found.routes,
    )


def _assertion_metrics(cases: Sequence[Case]) -> dict[str, MetricDefinition]:
    return {
        name: MetricDefinition(_DEFINITIONS[assertion.type])
        for case in cases
        for turn in case.turns
        for assertion in turn.assertions
        if assertion.type in _DEFINITIONS and (name := _metric_name(assertion))
    }


def _metric_name(assertion: Assertion) -> str | None:
    # A metric's mean can fail the gate, which a review assertion must never do.
    if assertion.type in _DEFINITIONS and assertion.severity != "review":
        return assertion.name or assertion.type
    return None


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _types(cases: Iterable[Case]) -> set[str]:
    return {a.type for case in cases for turn in case.turns for a in turn.assertions}
