import statistics as standard

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hillgate.system import statistics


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
