import itertools
import statistics as standard
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hillgate.system import statistics
from hillgate.system.statistics import Tally


@pytest.mark.parametrize(
    ("tally", "p"),
    [
        (Tally(20, 20, 0, 1), 1 / 21),
        (Tally(20, 20, 0, 4), 1 / 10626),
        (Tally(5, 5, 0, 12), 1 / 6188),
        (Tally(3, 4, 1, 4), 17 / 70),
        (Tally(0, 5, 3, 3), 1),
    ],
)
def test_fisher_matches_counted_values(tally, p):
    assert statistics.drop_p(tally) == pytest.approx(p)


def test_mirroring_swaps_good_and_bad():
    assert Tally(1, 20, 3, 4).mirrored() == Tally(19, 20, 1, 4)


@st.composite
def tallies(draw):
    base_tries = draw(st.integers(1, 5))
    return Tally(draw(st.integers(0, base_tries)), base_tries, draw(st.integers(0, 1)), 1)


@given(st.lists(tallies(), min_size=1, max_size=5))
def test_broad_drop_equals_trying_every_shuffle(cases):
    pools, observed = [], 0
    for tally in cases:
        good = tally.base_good + tally.good
        bad = tally.base_tries + 1 - good
        weight = {1: 4, 2: 2}.get(bad, 1)
        pools.append([weight] * good + [0] * bad)
        observed += weight * tally.good
    sums = [sum(deal) for deal in itertools.product(*pools)]
    expected = sum(total <= observed for total in sums) / len(sums)
    assert statistics.broad_drop_p(cases) == pytest.approx(expected)


def test_broad_drop_copes_with_a_large_suite():
    even = [Tally(1, 1, 0, 1)] * 3000 + [Tally(0, 1, 1, 1)] * 3000
    assert statistics.broad_drop_p(even) == pytest.approx(0.505, abs=0.001)


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=20))
def test_mean_and_deviation_agree_with_the_standard_library(values):
    assert statistics.mean(values) == pytest.approx(standard.fmean(values), abs=1e-6)
    assert statistics.stdev(values) == pytest.approx(standard.stdev(values), abs=1e-6)


def test_intervals():
    assert statistics.wilson_interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert statistics.wilson_interval(0, 0) is None
    assert statistics.paired_interval([1]) is None
    assert statistics.paired_interval([1, 2, 3]) == pytest.approx((-0.4843, 4.4843), abs=1e-3)
    # Student's t with 9 degrees of freedom is 2.262.
    assert statistics.paired_interval([0, 1] * 5) == pytest.approx((0.123, 0.877), abs=1e-3)


def test_a_tally_after_more_misses():
    assert Tally(5, 5, 1, 2).after_failing(3) == Tally(5, 5, 1, 5)


def test_a_lone_miss_weighs_as_much_as_four_ordinary_ones():
    # So one miss of the steady case ties with a miss in each of the others.
    cases = [Tally(3, 3, 0, 1), *[Tally(2, 5, 1, 1)] * 4]
    assert statistics.broad_drop_p(cases) == pytest.approx(1 / 4 + 3 / 4 / 16)


@pytest.mark.parametrize(
    "cases",
    [
        [([5, 5, 5, 5], [1])],
        [([5, 4, 5], [4, 4]), ([3, 3], [2, 3]), ([1], [1])],
        [([0.9, 0.8], [0.7])] * 4,
        [([1e308], [-1e308])] * 6,
    ],
)
def test_the_bound_on_a_drop_in_the_mean_is_safe_and_not_far_off(cases):
    def gaps(before, now):
        pool = [Fraction(score) for score in before + now]
        drawn = map(sum, itertools.combinations(pool, len(now)))
        return [(sum(pool) - total) / len(before) - total / len(now) for total in drawn]

    # The last way to draw a case's scores is the one that was seen.
    totals = [sum(deal) for deal in itertools.product(*(gaps(*sides) for sides in cases))]
    exact = sum(total >= totals[-1] for total in totals) / len(totals)
    assert exact * (1 - 1e-9) <= statistics.mean_drop_p(cases) <= 4 * exact
