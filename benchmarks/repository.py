"""A repository whose jobs are run by hillgate's own code, with a scripted shop as the agent."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace
from unittest import mock

from msgspec.structs import replace

from benchmarks.scripted_shop import CHECKS, Code, Shop, World
from hillgate.evals.grading.grader import build_grader
from hillgate.results import AcceptanceFile, Control, Run
from hillgate.results.model import Assertion, Case, Dataset, Turn
from hillgate.run import attempts, scheduler, stages
from hillgate.run.combine import merge
from hillgate.run.context import Baseline, Context
from hillgate.run.evaluation import Evaluation
from hillgate.run.settings import load_settings
from hillgate.run.terms import resources_for, terms_of
from hillgate.run.variants import Runner, Variant
from hillgate.system.redaction import Redactor

_REDACTOR = Redactor({})
_TREE = Variant(tree=SimpleNamespace(source="main"))


@contextmanager
def scripted() -> Iterator[None]:
    """Puts the shop in the place of processes and threads, and leaves out the themes."""

    def in_turn(work, take, *_):
        return ((job, work(job)) for job in iter(lambda: take(0), None))

    with (
        mock.patch.object(attempts, "answer", lambda attempt, shop, *_: shop.answer(attempt)),
        mock.patch.object(scheduler, "as_finished", in_turn),
        mock.patch.object(stages, "find_themes", lambda *_: []),
    ):
        yield


def case_of(
    id: str, *, edits: int = 0, critical: bool = False, smoke: bool = False, watched: bool = False
) -> Case:
    if watched:
        return Case(id, (Turn(f"Ask {id}"),), tags=("smoke",) * smoke)
    checks = [Assertion("contains", check) for check in CHECKS]
    checks += [Assertion("not_contains", "4111", "critical")] * critical
    checks += [Assertion("not_contains", f"edit {edits}")] * bool(edits)
    return Case(id, (Turn(f"Ask {id}", tuple(checks)),), tags=("smoke",) * smoke)


@dataclass
class Job:
    run: Run
    shops: list[Shop]


@dataclass
class Repository:
    world: World
    cases: list[Case]
    replay: bool
    has_control: bool
    code: Code = field(default_factory=Code)
    acceptances: tuple[AcceptanceFile, ...] = ()
    # The newest stored results, and those of the last push.
    newest: Run | None = None
    accepted: Run | None = None

    def base_run(self, role: str, **options: object) -> Job:
        """A run with the role `baseline` is a push."""
        if role == "drift":
            newest = None if self.newest is self.accepted else self.newest
            job = self._job(role, self.code, Baseline(self.accepted, newest=newest), **options)
        else:
            job = self._job(role, self.code, Baseline(self.newest), **options)
            self.accepted = job.run
        self.newest = job.run
        return job

    def pull_request(self, code: Code, control: Code, **options: object) -> Job:
        """`control` is how the base's tree behaves in this job."""
        there = control if self.has_control else None
        return self._job("pull_request", code, Baseline(self.newest), there, **options)

    def _job(
        self,
        role: str,
        code: Code,
        baseline: Baseline,
        control: Code | None = None,
        *,
        cases: list[Case] | None = None,
        smoke: bool = False,
        shards: int = 0,
        max_age: float = 7,
    ) -> Job:
        context, runs, shops = Context({}, _REDACTOR, role, is_push=True), {}, []
        dataset = Dataset("cases.json", "native", "", cases or self.cases)
        for shard in [f"{n + 1}/{shards}" for n in range(shards)] or [""]:
            settings, grader = _settings(self.replay, smoke, shard)
            shops.append(shop := Shop(self.world, code))

            def open_control(_: Variant, __: ExitStack, grader=grader) -> Runner:
                base = Shop(self.world, control)
                return Runner(base, grader, base.fresh, control=Control("main"))

            with resources_for(settings, context) as resources:
                terms = terms_of(settings, context, _REDACTOR)
                terms = replace(terms, acceptances=self.acceptances, replay_max_age=max_age)
                runner = Runner(shop, grader, shop.fresh)
                evaluation = Evaluation(dataset, runner, terms, context, resources, open_control)
                runs[shard] = evaluation.run(baseline, control=control and _TREE).run
        if not shards:
            return Job(runs[""], shops)
        return Job(merge(runs, _settings(self.replay, smoke, "")[0], context, baseline).run, shops)


@cache
def _settings(replay: bool, smoke: bool, shard: str):
    given = {"command": "shop", "capture": True, "replay": replay, "shard": shard}
    settings = load_settings(given | {"tag": ["smoke"] * smoke})
    return settings, build_grader(settings, {})
