"""The gate's rates, from seeded draws of benchmarks/noise.py. Only the dice are scripted.

Each bound is the published target with room for the sampling error of so many draws.
"""

import pytest

from benchmarks import suites
from benchmarks.noise import (
    BASE_CALLS,
    BREAK,
    CALLS,
    DRIFTED,
    HARMLESS,
    PASS_ROWS,
    ROUNDS,
    SCORE_ROWS,
    Suite,
    measure,
)

UNSTEADY_BREAK = "Breaks a case whose chance was 0.6–0.9"


def rates(draw, names, base_runs, draws, *, controlled=True):
    suite = Suite(draw, {name: PASS_ROWS[name] for name in names})
    return measure(suite, base_runs, controlled, draws, seed=1)


def some_of(draw):
    """A quarter of a real suite, which is as noisy and four times as quick."""
    return lambda rng: rng.sample(draw(rng), 20)


@pytest.mark.parametrize("draw", [suites.SONNET, suites.GPT_5, suites.TAU])
def test_with_a_control_a_harmless_pull_request_is_almost_never_red(draw):
    rows = rates(some_of(draw), [HARMLESS], 1, 1000)
    assert rows[HARMLESS] <= 0.002
    assert rows[CALLS] <= 1.8 and rows[BASE_CALLS] == 5 and rows[ROUNDS[HARMLESS]] <= 3


def test_with_a_control_drift_is_not_red_and_a_break_is():
    rows = rates(some_of(suites.GPT_5), [DRIFTED, BREAK, UNSTEADY_BREAK], 1, 400)
    assert rows[DRIFTED] <= 0.005 and rows[BREAK] >= 0.985 and rows[UNSTEADY_BREAK] >= 0.82
    assert rows[ROUNDS[BREAK]] <= 6


def test_a_full_history_catches_more_for_less():
    rows = rates(suites.TAU, [HARMLESS, UNSTEADY_BREAK], 10, 100)
    assert rows[HARMLESS] == 0 and rows[UNSTEADY_BREAK] >= 0.94 and rows[CALLS] <= 1.5


def test_without_a_control_noise_is_not_red_and_a_break_is():
    rows = rates(some_of(suites.GPT_5), [HARMLESS, BREAK], 1, 600, controlled=False)
    assert rows[HARMLESS] <= 0.005 and rows[BREAK] >= 0.95


@pytest.mark.parametrize("controlled", [True, False])
def test_a_wavering_judge_is_not_red_and_a_real_fall_is(controlled):
    rows = {name: change for name, change in SCORE_ROWS.items() if "provider" not in name}
    suite = Suite(lambda _: suites.COIN, rows, score_range=(1, 5))
    harmless, half_a_point, collapse, *_ = measure(suite, 1, controlled, 30, seed=1).values()
    assert (harmless, half_a_point, collapse) == (0, 1, 1)
