import pytest

from hillgate.evals.datasets.coverage import coverage_gaps
from tests.support.readers import load

SOUND = {"id": "sound", "prompt": "x", "critical": True, "assertions": [{"type": "is_json"}]}


def gaps(*cases, scored=False):
    found = coverage_gaps(load(list(cases)).cases, scored_by_config=scored)
    return [(gap.problem.partition(",")[0], gap.cases) for gap in found]


def routed(*routes):
    check = [{"type": "route"}]
    return [{"prompt": str(r), "expected_route": r, "assertions": check} for r in routes]


def test_an_unchecked_case_is_a_gap_unless_a_config_scores_it():
    bare = {"id": "bare", "prompt": "y", "expected": "z"}
    assert gaps(SOUND, bare) == [("Nothing checks 1 case.", ("bare",))]
    assert gaps(SOUND, bare, scored=True) == []


@pytest.mark.parametrize(
    ("routes", "expected"),
    [
        ([True], [("No routing case is negative", ())]),
        (["billing"], [("No routing case is negative", ())]),
        ([False], [("No routing case is positive", ())]),
        ([True, False], []),
        (["billing", "sales"], []),
    ],
)
def test_routing_needs_both_sides(routes, expected):
    assert gaps(SOUND, *routed(*routes)) == expected


def test_a_route_that_no_assertion_checks_is_a_gap():
    expected = [("Nothing checks the expected_route of 1 case.", ("sound",))]
    assert gaps(SOUND | {"expected_route": False}) == expected


def test_prompts_are_duplicates_only_in_the_same_setting():
    twin, elsewhere = (
        SOUND | {"id": "twin", "prompt": " X "},
        SOUND | {"id": "e", "state": {"a": 1}},
    )
    assert gaps(SOUND, twin, elsewhere) == [("2 cases have a duplicate prompt", ("sound", "twin"))]


def test_a_critical_case_or_assertion_is_wanted():
    plain = SOUND | {"critical": False}
    assert gaps(plain) == [("No case is critical", ())]
    assert gaps(plain | {"assertions": [{"type": "is_json", "severity": "critical"}]}) == []
