"""What tries beside the control prove, at the edges of each rule."""

import pytest
from msgspec.structs import replace

from hillgate.gate import broad, pairs
from hillgate.gate.changes import classified
from hillgate.gate.draft import Try
from hillgate.gate.pairing import Purse
from hillgate.gate.reviews import find_reviews
from hillgate.system.statistics import Tally
from hillgate.results import Control
from hillgate.results.model import Capture, Trace, Trial
from tests.support.drafts import draft, result, tries
from tests.support.runs import push, run


@pytest.mark.parametrize(
    ("counts", "suspects", "convicts"),
    [(Tally(6, 6, 0, 6), 1, True), (Tally(6, 6, 0, 6), 3, False), (Tally(5, 5, 0, 5), 1, False)],
)
def test_the_level_of_proof_is_shared_among_the_suspects(counts, suspects, convicts):
    assert pairs.convicts(counts, suspects) == convicts


@pytest.mark.parametrize(
    ("counts", "with_budget", "without"),
    [
        (Tally(0, 6, 0, 6), True, True),
        (Tally(0, 5, 0, 6), False, False),
        (Tally(0, 6, 0, 5), False, False),
        (Tally(4, 6, 3, 6), True, True),
        (Tally(1, 6, 0, 6), True, False),
        (Tally(5, 6, 2, 6), True, False),
        (Tally(3, 11, 0, 12), True, False),
        (Tally(3, 12, 0, 12), True, True),
    ],
)
def test_it_takes_enough_tries_on_both_sides_to_acquit(counts, with_budget, without):
    assert [pairs.acquits(counts, exhausted=e) for e in (False, True)] == [with_budget, without]


@pytest.mark.parametrize(
    ("counts", "fell"),
    [(Tally(2, 2, 2, 6), True), (Tally(2, 2, 3, 6), False), (Tally(20, 20, 3, 6), True)],
)
def test_a_side_has_fallen_if_it_is_halved_or_worse_beyond_chance(counts, fell):
    assert pairs.has_fallen(counts) == fell


def flaws(control, here="P"):
    return pairs.examined(draft([result(tries(here), control)])).control.flaws


@pytest.mark.parametrize(
    ("control", "here", "found"),
    [
        ("", "P", ()),
        ("P" * 9 + "E", "P", ()),
        ("P" * 8 + "E", "P", ("errors",)),
        ("FFF", "P", ("does not work",)),
        ("PPP", "FFF", ("does not work",)),
        ("FFP", "FFP", ()),
    ],
)
def test_a_controls_own_tries_show_its_flaws(control, here, found):
    assert flaws(tries(control), here) == found


def test_one_seen_model_call_shows_that_a_control_does_not_just_forward():
    seen, unseen = (Trial("pass", Trace(capture=Capture(seen))) for seen in (True, False))
    assert (flaws([unseen, seen]), flaws([unseen, unseen])) == ((), ("calls not seen",))


@pytest.mark.parametrize(
    ("here", "control", "change", "doubt"),
    [
        ("F" * 9, "P" * 6, "regressed", None),
        ("F" * 9, "F" * 6, "drifted", None),
        ("F" * 9, "PPPPPF", "flaky", "behind the control"),
        ("FFF" + "PPPPPP", "P" * 6, "flaky", None),
        ("F" * 9, "FFFEEE", "regressed", None),
    ],
)
def test_a_suspect_is_ruled_on_by_its_pairs(here, control, change, doubt):
    [case] = classified(draft([result(tries(here), tries(control), "P" * 20)]))
    assert (case.change, case.evidence.doubt) == (change, doubt)


def broad_outcome(count, control_passes, *, unpaired=0, **terms):
    """Steady cases that all miss here. So many of them pass their one try on the control."""
    controls = ["P"] * control_passes + ["F"] * (count - control_passes) + [""] * unpaired
    cases = [
        result(tries("FF" + "F" * len(control)), tries(control), "P" * 20, id=str(n))
        for n, control in enumerate(controls)
    ]
    whole = draft(cases, **terms)
    drop = broad.broad_drop(cases, whole, broad.history_p(cases, whole))
    return drop.outcome, drop.against


@pytest.mark.parametrize(
    ("control_passes", "terms", "outcome"),
    [
        (10, {}, ("dropped", "control")),
        (9, {}, ("doubtful", "control")),
        (5, {}, ("drifted", "control")),
        (5, {"exhausted": True}, ("dropped", "history")),
        (1, {"exhausted": True}, ("drifted", "control")),
        (0, {"unpaired": 3}, ("dropped", "history")),
        (0, {"flaws": ("shared server",)}, ("dropped", "history")),
    ],
)
def test_a_broad_drop_is_cleared_only_where_the_control_saw_it_all(control_passes, terms, outcome):
    assert broad_outcome(20, control_passes, **terms) == outcome


def test_the_budget_buys_a_whole_test_or_none_of_it():
    purse, three = Purse(6), [Try("a")] * 3
    assert (purse.buy(three), purse.buy(three), purse.fell_short) == (three, three, False)
    purse = Purse(2)
    assert (purse.buy(three), purse.left, purse.fell_short) == ([], 2, True)
    assert purse.buy_some({"a": 3}, keeping=1) == [Try("a")]


@pytest.mark.parametrize(
    ("cases", "set_up", "asked"),
    [
        ([("FFFPP", "PP", "PPP")], True, True),
        ([("FFFPP", "PP", "PPP")], False, False),
        ([("FFPP", "PP", "PPP")], True, False),
        ([("FFFP", "PP", "PPP")], True, False),
        ([("FFFPP", "", "PPP")], True, False),
        ([("FFFPP", "PF", "PPP")], True, False),
        ([("FFFPP", "PP", "PFP")], True, False),
        ([("FFFPP", "PP", "PPP"), ("FP", "", "PPP")], True, False),
        ([("FFFPP", "PP", "PPP"), ("FP", "", "PFP"), ("P", "", "PPP")], True, True),
    ],
)
def test_a_case_that_recovers_just_as_the_control_is_set_up_asks_for_review(cases, set_up, asked):
    made = [result(tries(here), tries(control), history) for here, control, history in cases]
    whole = run({"a": "P"}, push({"a": "P"}))
    whole = replace(
        whole,
        control=Control("main", set_up=set_up),
        cases=[replace(case, id=str(n), change="flaky") for n, case in enumerate(made)],
    )
    assert [review.cases for review in find_reviews(whole)] == [("0",)] * asked
