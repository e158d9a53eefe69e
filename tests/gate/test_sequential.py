"""The one test keeps its promise about chance, and the sampler keeps to its budget."""

import itertools
import math
import random

import pytest

from hillgate.gate import numbers
from hillgate.gate.aspects import PASSING, Score
from hillgate.gate.draft import Try
from hillgate.gate.history import fit_prior
from hillgate.gate.numbers import Look
from hillgate.gate.rulings import Question, Ruling
from hillgate.gate.sampler import Budget, next_round
from hillgate.gate.sequential import Evidence, Observation, compare, decide
from hillgate.results import History


def test_odds_are_the_mean_over_the_falls_of_a_likelihood_ratio():
    miss, good = Observation(0, 0.9, 0.9), Observation(1, 0.9, 0.9)
    ratios = [(1 - kept * 0.9) / 0.1 * kept for kept in numbers.FALLS]
    assert compare([miss, good]) == pytest.approx(sum(ratios) / 3)
    assert compare([]) == 1
    assert math.isfinite(compare([miss] * 10_000)) and compare([good] * 10_000) < 1e-9


@pytest.mark.parametrize("chance", [0.1, 0.5, 0.97])
@pytest.mark.parametrize("usual", [0.3, 0.99])
def test_if_both_sides_are_alike_the_odds_of_pairs_have_a_mean_of_one(chance, usual):
    total = 0
    for tries in itertools.product((0, 1), repeat=6):
        likelihood = math.prod(chance if good else 1 - chance for good in tries)
        total += likelihood * compare(PASSING.beside(tries[:3], tries[3:], usual))
    assert total == pytest.approx(1)


def test_the_same_holds_against_history_for_a_case_drawn_from_the_prior():
    def log_beta(a, b):
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)

    total = 0
    for now in itertools.product((0, 1), repeat=5):
        likelihood = math.exp(log_beta(5 + sum(now), 1.5 + 5 - sum(now)) - log_beta(5, 1.5))
        total += likelihood * compare(PASSING.after([1, 1, 0, 1], now, (2, 0.5)))
    assert total == pytest.approx(1)


def test_and_for_scores_in_any_order():
    score = Score("quality", least=0.2)
    orders = list(itertools.permutations([1, 2, 2.1, 4, 5]))
    paired = [compare(score.beside(order[:2], order[2:4], 0.5)) for order in orders]
    after = [compare(score.after(order[:4], order[4:], (1, 1))) for order in orders]
    assert (sum(paired) / 120, sum(after) / 120) == pytest.approx((1, 1))


LOOKS = (Look(1, 2, 100), Look(3, 10, 10))


@pytest.mark.parametrize(
    ("evidence", "scale", "outcome"),
    [
        ([Evidence(1.9)], 1, "held"),
        ([Evidence(100)], 1, "fell"),
        ([Evidence(2), Evidence(10)], 1, "fell"),
        ([Evidence(100), Evidence(19)], 2, "held"),
        ([Evidence(2), Evidence(50, is_short=True)], 1, "open"),
        ([Evidence(0.5, is_total=True), Evidence(10)], 1, "fell"),
    ],
)
def test_the_looks_are_taken_in_turn(evidence, scale, outcome):
    assert decide(LOOKS, evidence.__getitem__, scale).outcome == outcome


@pytest.mark.parametrize("looks", [numbers.SCREEN, numbers.PAIRS, numbers.HISTORY, numbers.RISE])
def test_every_table_of_looks_ends_its_question(looks):
    assert looks[-1].floor == looks[-1].proof
    assert [look.tries for look in looks] == sorted({look.tries for look in looks})


def wanting(*rounds, is_rise=False):
    return Ruling(Question(PASSING, [], is_rise=is_rise), "open", wanted=rounds)


A, B, PAIR = Try("a"), Try("b"), [Try("a", paired=True), Try("a", "control")]


def test_a_try_is_made_once_however_many_questions_want_it():
    budget = Budget(10)
    assert next_round([wanting([A, A]), wanting([A, B])], budget, free=[B]) == [B, A, A]
    assert (budget.left, budget.ran_out) == (8, False)


def test_a_look_is_bought_whole_or_the_next_best_is():
    budget = Budget(3)
    assert next_round([wanting(PAIR * 2, [A])], budget) == [A]
    assert (budget.left, budget.ran_out) == (2, True)
    assert next_round([wanting(PAIR * 2)], Budget(4)) == PAIR * 2


def test_cheap_questions_come_first_and_a_rise_leaves_half_for_falls():
    assert next_round([wanting([A] * 3), wanting([B])], Budget(3)) == [B]
    budget = Budget(4)
    assert next_round([wanting([A], is_rise=True), wanting([B, B])], budget) == [B, B]
    assert not budget.ran_out


def test_the_prior_is_as_strong_as_the_suites_cases_waver():
    rng = random.Random(1)
    chances = [rng.betavariate(2, 1) for _ in range(2000)]
    histories = [History("".join("FP"[rng.random() < p] for _ in range(10))) for p in chances]
    assert fit_prior(histories) == pytest.approx((2, 1), rel=0.15)
    assert fit_prior([History("PPPPP")] * 9) == (0.1, 0.1)
    assert sum(fit_prior([History("PF" * 5)] * 9)) == pytest.approx(numbers.PRIOR_MOST)
