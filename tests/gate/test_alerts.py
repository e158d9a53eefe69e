"""Which push ends a scheduled run's red alert, and for which cases."""

import pytest
from msgspec.structs import replace

from hillgate.results import Alert, History
from hillgate.run.carry_over import alert_of, as_accepted, still_open
from tests.support.drafts import result, scored
from tests.support.runs import push, run

WELL = {f"c{n}": "P" for n in range(12)}
CLEAN = push(WELL, times=2)
SLIPPING = WELL | dict.fromkeys(["c0", "c1", "c2", "c3", "c4"], "FP")


def alert(scripts, role="drift"):
    return alert_of(run(scripts, CLEAN, role=role), CLEAN.source, WELL)


def test_only_a_scheduled_run_raises_one():
    assert alert(WELL) == alert(WELL | {"c1": "F"}, "baseline") == Alert()
    assert (alert(WELL | {"c1": "F"}), alert(SLIPPING)) == (Alert(("c1",)), Alert(is_wide=True))


def test_an_excused_regression_raises_none():
    red = run(WELL | {"c1": "F"}, CLEAN, role="drift")
    excused = replace(red, cases=[replace(case, excused="accepted") for case in red.cases])
    assert alert_of(excused, CLEAN.source, WELL) == Alert()


def test_a_broad_drop_of_the_first_release_is_known_by_its_rule():
    stored = replace(run(SLIPPING, CLEAN, role="drift"), drops=[])
    assert alert_of(stored, CLEAN.source, WELL).is_wide


@pytest.mark.parametrize(("tone", "left"), [(5, None), (1, Alert(("a",)))])
def test_a_case_that_was_red_for_a_score_recovers_only_if_all_its_scores_do(tone, left):
    before = History("P", {"quality": [5], "tone": [5]})
    case = result(scored([5]), history=History("P", doubted=before))
    case = replace(case, scores={"quality": 5, "tone": tone})
    assert still_open(Alert(("a",)), [case]) == left


def test_a_scheduled_run_answers_to_the_newest_where_the_accepted_run_measured_nothing():
    accepted = push({"a": "E", "b": "P", "gone": "E"})
    newest = run({"a": "P", "b": "F"}, accepted, role="drift")
    cases = as_accepted(accepted, newest, {"a", "b"}).cases
    assert {case.id: case.status for case in cases} == {"a": "pass", "b": "pass", "gone": "error"}
