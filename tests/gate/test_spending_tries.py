"""Which extra tries a run pays for, and which it saves."""

import pytest
from msgspec.structs import replace

from hillgate.gate.chasing import tries_to_decide
from hillgate.gate.evidence import weigh_drop
from hillgate.gate.screening import HOPEFUL, fit_prior, suspicions
from hillgate.system.statistics import Tally
from hillgate.results import History
from tests.support.controlled import beside
from tests.support.drafts import draft, result, tries
from tests.support.runs import DigitMetric, by_id, case, changes, push, with_history

WELL = {f"c{n}": "P" for n in range(12)}


def base_with(**histories):
    return with_history(dict.fromkeys(WELL, "P" * 20) | histories)


def spent(run, id="c0"):
    return len(by_id(run)[id].trials), len(by_id(run)[id].control)


@pytest.mark.parametrize(
    ("counts", "rounds_left", "wanted"),
    [
        (Tally(5, 5, 0, 1), 4, 1),
        (Tally(5, 5, 0, 1), 2, 1),
        (Tally(5, 5, 0, 3), 3, 3),
        (Tally(5, 5, 0, 3), 2, 9),
        (Tally(5, 5, 0, 3), 1, 11),
        (Tally(20, 20, 1, 2), 3, 1),
        (Tally(20, 20, 2, 3), 1, 0),
    ],
)
def test_against_history_a_suspect_gets_no_more_tries_than_could_decide(
    counts, rounds_left, wanted
):
    assert tries_to_decide(counts, lambda c: weigh_drop(c, 2e-4), rounds_left) == wanted


@pytest.mark.parametrize(
    ("history", "here", "stands"),
    [
        ("P" * 20, "F", True),
        ("PF" * 10, "F", False),
        ("PPF" * 6, "F", True),
        ("P" * 20, "FPPP", False),
    ],
)
def test_a_miss_is_a_suspect_if_the_case_mostly_passed_and_has_not_recovered(history, here, stands):
    assert bool(suspicions(result(tries(here), history=history), draft().policy)) == stands


def test_a_new_case_is_a_suspect_however_badly_the_suite_does():
    gloomy = draft(comparison=replace(beside(WELL, WELL, base_with()).comparison, prior=(1, 9)))
    [suspicion] = suspicions(result(tries("F")), gloomy.policy)
    assert suspicion.prior == HOPEFUL


@pytest.mark.parametrize(
    ("history", "here", "control", "cost"),
    [
        ("PPPF" * 5, "FP", "P", (2, 0)),
        ("P" * 20, "F", "P", (9, 6)),
        ("P" * 20, "F", "F", (9, 6)),
        # The control is ahead, so the pairs go on until they can prove it.
        ("P" * 20, "F", "FP", (25, 22)),
        # Errors prove nothing, so no pairs are bought for a case that keeps ending in them.
        ("PPPF" * 5, "FE", "P", (4, 0)),
    ],
)
def test_what_one_suspect_costs(history, here, control, cost):
    run = beside(WELL | {"c0": here}, WELL | {"c0": control}, base_with(c0=history))
    assert spent(run) == cost


def test_steady_suspects_that_share_the_level_get_twelve_pairs():
    broken = WELL | dict.fromkeys(["c0", "c1", "c2"], "F")
    run = beside(broken, WELL, base_with())
    assert (changes(run)["c0"], spent(run)[1]) == ("regressed", 12)


def test_the_steadiest_cases_show_that_the_control_works():
    shaky = dict.fromkeys(["c1", "c2", "c3"], "PPPF" * 5) | dict.fromkeys(["c4", "c5"], "P")
    run = beside(WELL | {"c0": "F"}, WELL | {"c0": "F"}, base_with(**shaky))
    assert [c.id for c in run.cases[1:] if c.control] == [f"c{n}" for n in range(6, 12)]


def test_when_the_budget_cannot_buy_pairs_history_gets_the_tries_that_it_needs():
    base = with_history(dict.fromkeys(WELL, "PPPPP"))
    run = beside(WELL | {"c0": "F"}, WELL, base, max_reruns=13)
    assert (spent(run), by_id(run)["c0"].evidence.unconfirmed) == ((14, 0), None)


def test_a_mean_that_trails_the_control_gets_more_pairs_and_a_level_one_does_not():
    scored = {"cases": [case(id, None) for id in WELL], "grader": DigitMetric()}
    base = push({id: ["100"] for id in WELL}, **scored)

    def pairs_for(on_control):
        sides = ({id: [score] for id in WELL} for score in ("80", on_control))
        return spent(beside(*sides, base, **scored))[1]

    assert (pairs_for("80"), pairs_for("84"), pairs_for("100")) == (2, 8, 2)


def test_a_base_run_tops_up_no_history_that_it_is_about_to_restart():
    run = push(WELL | {"c0": "FP", "c1": "FP", "c2": "FP"}, base_with())
    assert {len(c.trials) for c in run.cases} == {5}


def test_the_prior_is_as_strong_as_the_suites_cases_waver():
    assert sum(fit_prior([History("PPPP"), History("FFFF")])) == pytest.approx(0.1)
    assert sum(fit_prior([History("PFPF")] * 2)) == pytest.approx(4)


def test_a_fall_in_doubt_does_not_sway_the_prior():
    clean = base_with()
    bad_hour = push(dict.fromkeys(WELL, "F"), clean)
    assert len({beside(WELL, WELL, base).comparison.prior for base in (clean, bad_hour)}) == 1
