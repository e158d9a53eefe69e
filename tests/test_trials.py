import pytest

from hillgate.gate.trials import graded, outcome
from hillgate.results.model import Check, Trace, Trial


@pytest.mark.parametrize(
    ("checks", "status"),
    [
        ("", "watched"),
        ("pass fail", "fail"),
        ("fail error", "error"),
        ("pass error:review", "pass"),
        ("fail:review", "pass"),
        ("pass:review error:review", "pass"),
        ("error:review", "error"),
    ],
)
def test_a_trials_status(checks, status):
    parts = (check.partition(":") for check in checks.split())
    made = tuple(Check("any", state, "", severity or "normal") for state, _, severity in parts)
    assert graded(Trace(), made).status == status


def test_a_metric_is_the_mean_of_its_checks_unless_one_errored():
    scores = [("a", 1), ("a", 4), ("b", 5), ("b", None), (None, 9)]
    checks = tuple(Check("any", "pass" if s else "error", "", metric=m, score=s) for m, s in scores)
    assert graded(Trace(), checks).scores == {"a": 2.5}


def test_repeats_average_only_the_metrics_that_every_try_has():
    trials = [Trial("pass", Trace(), (), {"a": 1, "b": 1}), Trial("error", Trace(), (), {"a": 2})]
    assert outcome(trials, min_passes=1) == ("error", {"a": 1.5})
