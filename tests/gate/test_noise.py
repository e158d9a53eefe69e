"""A quick, seeded pass of benchmarks/noise.py. So few draws need wide bounds on the shares."""

import pytest

from benchmarks.noise import BASE_CALLS, CALLS, CALLS_UNPREPARED, SWAP, TABLES, measure


@pytest.mark.parametrize("base_runs", [1, 10])
def test_with_a_control_only_a_real_change_is_red(base_runs):
    rows = measure(TABLES["real"]["Holmes Sonnet"], base_runs, True, 20, seed=1)
    assert rows.pop(CALLS) <= 1.3 and rows.pop(BASE_CALLS) <= 12
    assert 1 <= rows.pop(CALLS_UNPREPARED) <= 2
    for name, red in rows.items():
        assert red <= 0.05 if name.startswith("Harmless") else red >= 0.7, name
    assert SWAP in rows


def test_without_a_control_drift_is_red_and_noise_is_not():
    harmless, drift, _, steady_break, *_ = measure(
        TABLES["real"]["Holmes Sonnet"], 10, False, 20, seed=1
    ).values()
    assert harmless <= 0.05 and drift >= 0.95 and steady_break >= 0.95


def test_a_wavering_judge_is_not_red_and_a_real_fall_is():
    harmless, _, half_a_point, collapse, *_ = measure(
        TABLES["scores"]["4 or 5"], 1, False, 20, seed=1
    ).values()
    assert (harmless, half_a_point, collapse) == (0, 1, 1)
