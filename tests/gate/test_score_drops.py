"""When a mean has dropped. The metric ranges over 100 points, so a loss of 5 counts."""

import pytest
from msgspec.structs import replace

from hillgate.gate import chasing
from hillgate.gate.score_drops import inquiries, score_drops
from hillgate.results import Gate, History
from tests.support.drafts import draft, result, scored


def history(score, anchor=None, doubted=None):
    anchors = {} if anchor is None else {"quality": [anchor] * 5}
    return History("P" * 5, {"quality": [score] * 5}, anchors, doubted=doubted)


def suite(here, before, control=(), count=20, start=0):
    ids = map(str, range(start, start + count))
    return [result(scored(here), scored(control), before, id=id) for id in ids]


def outcome(cases, **terms):
    return [(drop.outcome, drop.against) for drop in score_drops(cases, draft(cases, **terms))]


def limit(points):
    return {"gate": Gate(max_score_drop={"*": points})}


@pytest.mark.parametrize(
    ("cases", "terms", "found"),
    [
        (suite([75], history(80)), {}, ("dropped", "history")),
        (suite([75.1], history(80)), {}, ("held", "history")),
        (suite([90], history(80)), {}, ("held", "history")),
        (suite([70], history(80), count=3), {}, ("doubtful", "history")),
        (suite([70], history(80), count=2), {}, ("held", "history")),
        (suite([76], history(80), count=3), {}, ("held", "history")),
        (suite([75], history(77, anchor=80)), {}, ("dropped", "anchor")),
        (suite([75], history(75, anchor=80)), {}, ("doubtful", "anchor")),
        (suite([75], history(75, anchor=80)), {"role": "baseline"}, ("dropped", "anchor")),
        (suite([60], history(60, doubted=history(80))), {}, ("doubtful", "doubted")),
        (suite([70], history(80)), limit(10), ("held", "history")),
        (suite([69.9], history(80), count=1), limit(10), ("dropped", "history")),
    ],
)
def test_against_history(cases, terms, found):
    assert outcome(cases, flaws=None, **terms) == [found]


@pytest.mark.parametrize(
    ("cases", "terms", "found"),
    [
        (suite([70] * 3, history(80), [75] * 2), {}, ("dropped", "control")),
        (suite([70] * 3, history(80), [74] * 2), {}, ("drifted", "control")),
        (suite([70] * 3, history(80), [74] * 2), {"exhausted": True}, ("dropped", "history")),
        (suite([70] * 3, history(80), [71] * 2), {"exhausted": True}, ("drifted", "control")),
        (suite([70] * 3, history(80), [70] * 2), {"flaws": ("errors",)}, ("dropped", "history")),
        (suite([70] * 3, history(70), [75] * 2), {}, ("dropped", "control")),
        (suite([70] * 3, history(70), [70] * 2), {}, ("held", "history")),
        (suite([70] * 3, history(80), [80] * 2, count=3), {}, ("doubtful", "control")),
        # Its own 2 points finish a slide that had lost 3.
        (suite([75] * 3, history(77, anchor=80), [77] * 2), {}, ("dropped", "control")),
        (suite([75] * 3, history(77, anchor=80), [75] * 2), {}, ("drifted", "control")),
        (suite([70] * 3, None, [75] * 2), {}, ("dropped", "control")),
        (suite([70] * 3, None, [70] * 2), {}, ("held", "control")),
        (suite([60] * 3, history(80), [71] * 2), limit(10), ("dropped", "control")),
        (suite([60] * 3, history(80), [70] * 2), limit(10), ("drifted", "control")),
        (suite([80, 60, 60], history(80), [80] * 2), limit(10), ("held", "history")),
    ],
)
def test_beside_the_control(cases, terms, found):
    assert outcome(cases, **terms) == [found]


def test_a_few_pairs_say_nothing_of_the_cases_that_had_none():
    paired = suite([70] * 3, history(80), [70] * 2, count=18)
    cases = paired + suite([70], history(80), count=2, start=18)
    assert outcome(cases, exhausted=True) == [("dropped", "history")]
    assert outcome(suite([70] * 3, None, [80] * 2) + suite([70], None, start=20)) == []


@pytest.mark.parametrize(
    ("cases", "terms", "is_open"),
    [
        (suite([76], history(80)), {}, True),
        (suite([77], history(80)), {}, False),
        (suite([75], history(80)), {}, False),
        (suite([76], history(80)), limit(10), False),
        # Large on average, but just what these cases often do.
        (suite([0], History("PP", {"quality": [0, 100]}), count=1), {}, False),
    ],
)
def test_only_a_likely_drop_that_is_not_yet_proven_costs_more_tries(cases, terms, is_open):
    [inquiry] = inquiries(cases, draft(cases, **terms))
    assert inquiry.is_unsettled == is_open


@pytest.mark.parametrize(("budget", "bought"), [(99, 39), (39, 39), (38, 19), (18, 0)])
def test_a_repeat_brings_every_case_to_one_depth_or_is_not_made(budget, bought):
    cases = suite([76], history(80), count=19) + suite([76] * 2, history(80), count=1, start=19)
    assert len(chasing.for_means(draft(cases), [], budget)) == bought


def test_a_regressed_case_counts_against_a_limit_but_not_against_chance():
    cases = suite([80], history(80)) + suite([0], history(80), count=5, start=20)
    cases[20:] = [replace(case, change="regressed") for case in cases[20:]]
    assert outcome(cases, flaws=None) == [("held", "history")]
    assert outcome(cases, flaws=None, **limit(10)) == [("dropped", "history")]
