"""What a run would cost, without calling the agent or a model.

The gate is run on made-up tries, which go as each case's history does, so that the estimate
follows whatever the gate asks for. A try costs what the baseline's did.
"""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from hillgate.evals.grading.grader import Grader, build_grader
from hillgate.gate.assessment import sampled
from hillgate.gate.draft import Draft, Try
from hillgate.gate.sampler import Budget
from hillgate.reports.overview import judge_models
from hillgate.results import CaseResult, Control, Cost, History
from hillgate.results.model import Case, Reply, Spending, Trace, Trial
from hillgate.results.tries import known_tries
from hillgate.run import stages
from hillgate.run.context import Baseline, Context
from hillgate.run.options import Settings
from hillgate.run.paths import recording_of
from hillgate.run.selection import Selection, open_dataset
from hillgate.run.stages import Plan
from hillgate.run.terms import resources_for, sampling_of, terms_of
from hillgate.system.net.ledger import Part
from hillgate.system.net.model_replies import Tokens
from hillgate.system.net.prices import Prices, price_of
from hillgate.system.statistics import mean

# A small suite is drawn many times, and a large one averages out by itself.
_CASES_DRAWN = 2000
_MOST_DRAWS = 100
# Given how many things there are to choose from, the place of one; None for the usual one.
Draw = Callable[[int], int] | None


class Amount(NamedTuple):
    calls: float = 0
    # None if it is not known.
    usd: float | None = 0

    def plus(self, other: "Amount", times: float = 1) -> "Amount":
        if not (times and other.calls):
            return self
        usd = None if self.usd is None or other.usd is None else self.usd + other.usd * times
        return Amount(self.calls + other.calls * times, usd)


class Estimate(Struct, frozen=True):
    cases: int
    least: Amount
    likely: Amount
    # Those that the baseline has no try of, and those that would replay if nothing has changed.
    unknown: int
    replayable: int
    # The most re-runs that a wide failure could take.
    rerun_budget: int


def estimate(
    settings: Settings,
    context: Context,
    baseline: Baseline,
    choose: Callable[[Selection, Sequence[Case]], Selection],
) -> Estimate:
    dataset, is_live = open_dataset(settings, context.environ), settings.agent.names_an_agent
    with (
        resources_for(settings, context) as resources,
        closing(build_grader(settings, context.environ, resources)) as grader,
    ):
        terms = terms_of(settings, context, resources.redactor)
        terms = replace(terms, selection=choose(terms.selection, dataset.cases))
        plan = stages.make_plan(dataset, terms, scored=grader.has_metrics)
        plan = stages.with_grader(plan, grader, terms.redactor)
        sampling = sampling_of(terms, len(plan.cases), can_rerun=is_live)
        plan = plan.sampled(sampling, terms, is_live=is_live)
        earlier = stages.earlier_cases(plan, baseline.newest or baseline.run)
        regraded = Counter[str]()

        def regrade(jobs: Sequence[tuple[CaseResult, Sequence[Reply]]]) -> list[Trial]:
            regraded.update(case.id for case, _ in jobs)
            return [_made_up(earlier.get(case.id), None) for case, _ in jobs]

        # Only a case that was measured has the base's answers graded again.
        cases = [replace(c, status="pass") if c.id in plan.cases else c for c in plan.draft.cases]
        draft = replace(plan.draft, cases=cases)
        draft = stages.beside_baseline(draft, plan, baseline, regrade, terms.redactor)
        has_control = settings.control.is_on and is_live and not draft.source.on_base_branch
        control = Control("the base") if has_control else None
        draft = replace(draft, control=control)

        def tries(draw: Draw) -> Counter[str]:
            return _tries_made(draft, plan, grader, earlier, draw)

        draws = max(1, min(_MOST_DRAWS, _CASES_DRAWN // max(len(plan.cases), 1)))
        fewest, drawn, rng = tries(None), Counter[str](), random.Random(0)
        for _ in range(draws):
            drawn.update(tries(rng.randrange))

    known = {id: [t for t in known_tries(old) if t.trace.replies] for id, old in earlier.items()}
    may_replay = terms.replay and not draft.source.on_base_branch
    replayable = {
        id for id in plan.cases if may_replay and any(map(recording_of, known.get(id, ())))
    }
    judged_anew = {case.id for case in draft.cases if case.base and "graders" in case.base.edits}
    base = baseline.run
    has_new_judge = not (base and {*judge_models(draft.judge)} <= {*judge_models(base.judge)})
    pricing = _Pricing(settings, base.cost if base else Cost(), grader, has_new_judge)
    # A new case is taken to cost what the others do.
    usual = _mean([pricing.agent(trial) for trials in known.values() for trial in trials])
    least = likely = Amount()
    for id, case in plan.cases.items():
        seen = [*map(pricing.agent, known.get(id, ()))]
        guess = Amount(len(case.turns), None)
        cheapest = min(seen, key=lambda each: (each.calls, each.usd or 0), default=guess)
        expected = _mean(seen) or usual or guess
        grading, simulator = pricing.grading(case), pricing.simulator(case, known.get(id, ()))
        live, usually = 0 if id in replayable else fewest[id], max(drawn[id] / draws, fewest[id])
        least = least.plus(cheapest, live * is_live).plus(simulator, live)
        # A replay reuses the base's verdicts, unless the judge has changed.
        if live or id in judged_anew:
            least = least.plus(grading, fewest[id] + regraded[id])
        likely = likely.plus(expected, usually * is_live).plus(simulator, usually)
        likely = likely.plus(grading, usually + regraded[id])
    unknown = sum(not known.get(id) for id in plan.cases) * is_live
    return Estimate(len(plan.cases), least, likely, unknown, len(replayable), sampling.rerun_budget)


def _tries_made(
    draft: Draft, plan: Plan, grader: Grader, earlier: dict[str, CaseResult], draw: Draw
) -> Counter[str]:
    """By case id, on both sides."""

    def run_round(draft: Draft, tries: list[Try]) -> Draft:
        return draft.with_trials((one, _made_up(earlier.get(one.id), draw)) for one in tries)

    draft = stages.with_statuses(run_round(draft, plan.first_tries), plan, grader)
    draft = sampled(draft, run_round, Budget(draft.sampling.rerun_budget))
    return Counter({case.id: len(case.trials) + len(case.control) for case in draft.cases})


def _made_up(earlier: CaseResult | None, draw: Draw) -> Trial:
    history = (earlier.history if earlier else None) or History()
    outcomes = sorted(history.outcomes) or ["P"]

    def pick(count: int) -> int:
        return draw(count) if draw else count // 2

    scores = {name: sorted(each)[pick(len(each))] for name, each in history.scores.items()}
    return Trial("pass" if outcomes[pick(len(outcomes))] == "P" else "fail", Trace(), (), scores)


class _Pricing(Struct, frozen=True):
    """What one try costs."""

    settings: Settings
    bill: Cost
    grader: Grader
    # Some grader asks a model that the baseline's bill says nothing of.
    has_new_judge: bool

    def agent(self, trial: Trial) -> Amount:
        options, replies, capture = self.settings.agent, trial.trace.replies, trial.trace.capture
        if capture and (options.capture or options.replay):
            spent = capture.sent + capture.replayed
            if capture.unread_calls:
                return Amount(spent.calls + capture.unread_calls, None)
            if capture.seen:
                return Amount(spent.calls, _repriced(trial, spent.usd, options.prices or {}))
        reported = [reply.cost_usd for reply in replies]
        return Amount(len(replies), None if None in reported else sum(filter(None, reported)))

    def grading(self, case: Case) -> Amount:
        calls = self.grader.model_calls(case)
        if self.has_new_judge:
            return Amount(calls, None)
        return self._at_the_bases_price(calls, "judge", "embeddings")

    def simulator(self, case: Case, trials: Sequence[Trial]) -> Amount:
        if not (case.simulated_user and self.settings.agent.names_an_agent):
            return Amount()
        turns = mean([len(trial.trace.replies) for trial in trials] or [len(case.turns)])
        # Unless the turns run out, the user is asked once more, and ends the conversation.
        asked = min(turns + 1, case.most_turns) - len(case.turns)
        return self._at_the_bases_price(asked, "simulator")

    def _at_the_bases_price(self, calls: float, *parts: Part) -> Amount:
        spent = sum((self.bill.parts.get(part, Spending()) for part in parts), Spending())
        is_known = spent.calls and spent.usd is not None
        return Amount(calls, calls * (spent.usd or 0) / spent.calls if is_known else None)


def _repriced(trial: Trial, stored: float | None, prices: Prices) -> float | None:
    """The try's tokens at today's price. Only the stored sum knows a cache's discount."""
    capture, usages = trial.trace.capture, [reply.usage for reply in trial.trace.replies]
    models = [*{setup.model for setup in capture.setups}] if capture else []
    if len(models) != 1 or None in usages:
        return stored
    if stored is not None and len(prices.get(models[0], ())) != 2:
        return stored
    used = [*filter(None, usages)]
    tokens = Tokens(sum(u.input_tokens for u in used), sum(u.output_tokens for u in used))
    return price_of(tokens, models, "", prices)


def _mean(amounts: Sequence[Amount]) -> Amount | None:
    total = Amount()
    for amount in amounts:
        total = total.plus(amount, 1 / len(amounts))
    return total if amounts else None
