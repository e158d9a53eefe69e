"""Whole runs of the real pipeline in this process, with a scripted agent and a scripted metric."""

from collections import Counter
from contextlib import contextmanager
from threading import Lock
from types import SimpleNamespace

from hillgate.agents.base import Agent, Session
from hillgate.evals.grading.grader import build_grader
from hillgate.results.files import parse_run, run_chunks
from hillgate.results.model import Assertion, Case, Check, Dataset, MetricDefinition, Reply, Turn
from hillgate.run.context import Baseline, Context
from hillgate.run.evaluation import Evaluation
from hillgate.run.settings import load_settings
from hillgate.run.terms import resources_for, terms_of
from hillgate.run.variants import Runner, Variant
from hillgate.system.errors import AgentError
from hillgate.system.redaction import Redactor

ANSWERS = {"P": "right", "F": "wrong"}


def case(id, wanted="right", *, severity="normal", prompt=None, **fields):
    assertions = (Assertion("contains", wanted, severity),) if wanted else ()
    return Case(id, (Turn(prompt or f"Ask {id}", assertions),), **fields)


class ScriptedAgent(Agent):
    """A script has an item for each call, and its last repeats: P, F, E (error) or any text."""

    def __init__(self, scripts):
        self.scripts, self.calls, self._lock = scripts, Counter(), Lock()

    @contextmanager
    def session(self, attempt):
        reply = self.reply_to(attempt.case)
        yield Session(lambda prompt: reply)

    def reply_to(self, case):
        with self._lock:
            self.calls[case.id] += 1
            step = self.scripts[case.id][: self.calls[case.id]][-1]
        if step == "E":
            raise AgentError("the scripted agent broke", stderr="scripted stderr")
        return step if isinstance(step, Reply) else Reply(ANSWERS.get(step, step))


class DigitMetric:
    """Adds a metric whose score is the answer, read as a number."""

    has_metrics = True

    def __init__(self, name="quality", threshold=None, higher_is_better=True, scale=1):
        self.name, self.threshold, self.scale = name, threshold, scale
        self.definition = MetricDefinition("Scripted.", higher_is_better)

    def grade(self, case, replies, verdicts=None):
        try:
            score = float(replies[-1].output) * self.scale
        except ValueError:
            return (Check(self.name, "error", "not a number", metric=self.name),)
        status = "fail" if self.threshold is not None and score < self.threshold else "pass"
        reason = f"scored {score:g}"
        return (
            Check(
                self.name, status, reason, metric=self.name, score=score, threshold=self.threshold
            ),
        )

    def prepare(self, cases):
        pass

    def is_slow(self, cases):
        return False

    def metric_names(self, case):
        return (self.name,)

    def fingerprint(self, case):
        return f"{self.name} {self.scale}"

    def identity(self, cases):
        return {self.name: {"scale": self.scale}}

    def definitions(self, cases):
        return {self.name: self.definition}


def encode_run(run):
    return b"".join(run_chunks(run))


def settings_of(**options):
    return load_settings({name.replace("_", "-"): value for name, value in options.items()})


def context(role="local", environ=None):
    return Context({}, Redactor(environ or {}), role)


def run(scripts, base=None, *, cases=None, role="local", grader=None, environ=None, **options):
    """Returns the run as a later one would read it from its file.

    `open_control` is a function that gives the control's runner, given the grader.
    """
    newest, control = options.pop("newest", None), options.pop("open_control", None)
    settings = settings_of(**{"retries": 0, "concurrency": 1} | options)
    cases = cases or [case(id) for id in scripts]
    job, grader = context(role, environ), grader or build_grader(settings, {})
    variant = control and Variant(tree=SimpleNamespace(source="main"))
    with resources_for(settings, job) as resources:
        outcome = Evaluation(
            dataset=Dataset("cases.json", "native", "hash", cases),
            runner=Runner(ScriptedAgent(scripts), grader),
            terms=terms_of(settings, job, resources.redactor),
            context=job,
            resources=resources,
            open=lambda *_: control(grader),
        ).run(Baseline(base, newest=newest), control=variant)
    return parse_run(encode_run(outcome.run), "results.json")


def push(scripts, base=None, times=1, **options):
    for _ in range(times):
        base = run(scripts, base, role="baseline", **options)
    return base


def with_history(histories, **options):
    """A baseline whose cases have exactly these outcomes."""
    base = run({id: outcomes[-1] for id, outcomes in histories.items()}, role="baseline", **options)
    for result in base.cases:
        result.history.outcomes = histories[result.id]
    return base


def by_id(run):
    return {result.id: result for result in run.cases}


def changes(run):
    return {result.id: result.change for result in run.cases}


def unmet(run):
    return [rule.name for rule in run.rules if rule.outcome == "not met"]


def asks(run):
    return " | ".join(review.reason for review in run.reviews)
