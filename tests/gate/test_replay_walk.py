"""What a case's replays settle, and what they leave to live tries. No agent runs."""

from collections import Counter

import pytest
from msgspec.structs import replace

from hillgate.gate.evidence import is_measured
from hillgate.run.replay.stored import as_sampled
from hillgate.gate.replays import PathBudget, Walk, is_same, is_sample, ruled
from hillgate.results import History, Replay
from hillgate.results.model import (
    Capture,
    Check,
    Recording,
    Reply,
    RequestChange,
    RequestSetup,
    Spending,
    StoredCall,
    Trace,
    Trial,
)
from tests.support.drafts import draft, result

SETUP = RequestSetup("", "", "", "{}", "{}")


def graded(capture, failing=(), score=None, **trace):
    checks = tuple(Check(type, "fail", "") for type in failing)
    status = "error" if "error" in trace else "fail" if failing else "pass"
    scores = {} if score is None else {"quality": score}
    return Trial(
        status, Trace(**{"replies": (Reply(""),), "capture": capture} | trace), checks, scores
    )


def path(gists="ab", *failing, **more):
    """A try of the base, in which the model gave one reply for each letter."""
    calls = tuple(StoredCall("", SETUP, (), "", "", (), (0, 0), gist) for gist in gists)
    return graded(Capture(outcome="as before", recording=Recording(calls)), failing, **more)


def same(gists="ab", *failing, **more):
    return graded(Capture(served=tuple(gists), outcome="as before"), failing, **more)


def changed(gists="ab", *failing, **more):
    return graded(Capture(served=tuple(gists), outcome="new"), failing, **more)


def went_live(gists="a", *failing, part="message", calls=1, **more):
    miss = RequestChange(part)
    capture = Capture(sent=Spending(calls), served=tuple(gists), went_live=True, miss=miss)
    return graded(capture, failing, **more)


def walk(paths, first, replays=(), regrades=(), *, history="PPPPP", budget=99, **here):
    """The case, and how many errands it ran. The last of `replays` and of `regrades` repeats."""
    history = History(history) if isinstance(history, str) else history
    old = replace(result(paths), history=history)
    steps = Walk(result([first], history=history, **here), old, draft().policy, PathBudget(budget))
    steps, ran, done = steps.run(), Counter(), None

    def answer(errand):
        ran[errand.what] += 1
        script = replays if errand.what == "replay" else regrades or [errand.path]
        return script[: ran[errand.what]][-1]

    try:
        while True:
            done = list(map(answer, steps.send(done)))
    except StopIteration as end:
        return end.value, ran


def finding(*args, **options):
    return walk(*args, **options)[0].replay.finding


WRONG, CRASH = changed("ab", "contains"), changed("a", error="KeyError")


def test_only_the_very_same_requests_and_answer_are_the_same():
    assert is_same(same("ba").trace, path("ab"))
    others = changed(), same("a"), same(error="Crashed"), went_live("ab")
    assert not any(is_same(trial.trace, path()) for trial in others)
    assert not is_same(same("").trace, path(""))


def test_a_try_is_a_sample_only_if_the_model_answered_its_end():
    trials = went_live(), went_live(""), went_live(calls=0), same()
    assert list(map(is_sample, trials)) == [True, True, False, False]


@pytest.mark.parametrize(
    ("first", "later", "found"),
    [
        (same(), same("c"), "same"),
        (changed(), same("c"), "differs"),
        (same(), changed("c"), "differs"),
    ],
)
def test_replays_that_pass_settle_the_case_and_are_no_evidence(first, later, found):
    case, ran = walk([path(), path("c")], first, [later])
    assert (case.replay.finding, case.replay.paths, ran) == (found, 2, {"replay": 1})
    assert [trial.replayed for trial in case.trials] == [True] and not is_measured(case)
    assert ruled(case).change == "unchanged"
    assert is_measured(as_sampled(case)) and not as_sampled(case).trials[0].replayed


@pytest.mark.parametrize(("fault", "regrades"), [(WRONG, 4), (CRASH, 0)])
def test_a_fault_that_repeats_is_a_regression(fault, regrades):
    case, ran = walk([path()], fault, [fault])
    assert (ruled(case).change, case.replay.failures, case.replay.unconfirmed) == (
        "regressed",
        5,
        False,
    )
    assert (ran["replay"], ran["regrade"]) == (4, regrades)
    assert all(trial.replayed for trial in case.trials)
    assert as_sampled(case) == case


@pytest.mark.parametrize(
    "once",
    [
        changed(),
        changed("ab", "rubric"),
        went_live("a", "contains"),
        replace(WRONG, status="error"),
    ],
)
def test_a_fault_that_does_not_always_repeat_runs_live(once):
    case, _ = walk([path()], WRONG, [WRONG, once, WRONG])
    assert (case.replay.finding, case.trials) == ("live", [])


def test_a_check_that_the_bases_answer_may_fail_too_convicts_nobody():
    assert finding([path()], WRONG, [WRONG], [path(), path("ab", "contains"), path()]) == "live"
    assert finding([path()], WRONG, [WRONG], [path("ab", "rubric")]) == "broke"


@pytest.mark.parametrize(("checks", "found"), [("", "broke"), ("edited", "live")])
def test_an_answer_that_was_not_stored_whole_is_not_graded_again(checks, found):
    case, ran = walk([path(altered=True)], WRONG, [WRONG], checks=checks)
    assert (case.replay.finding, ran["regrade"]) == (found, 0)
    assert finding([path(altered=True)], CRASH, [CRASH], checks=checks) == "broke"


def test_a_path_that_failed_on_the_base_shows_no_break_unless_the_checks_were_edited():
    paths, later = [path("ab", "contains"), path("c")], [same("c"), WRONG]
    assert finding(paths, WRONG, later) == "differs"
    assert finding(paths, WRONG, later, [path()], checks="edited") == "broke"


def test_an_edited_check_that_fails_the_same_answer_breaks_no_path():
    assert finding([path()], same("ab", "contains"), checks="edited") == "same"
    costlier = same("ab", "max_cost_usd", replies=(Reply("", cost_usd=1),))
    assert finding([path()], costlier, [costlier], checks="edited") == "broke"


@pytest.mark.parametrize(
    ("first", "history", "found"),
    [(WRONG, "FPF", "live"), (WRONG, "FFF", "differs"), (same("ab", "contains"), "FPF", "same")],
)
def test_a_changed_answer_runs_live_if_no_stored_path_passes(first, history, found):
    assert finding([path("ab", "contains")], first, history=history) == found


@pytest.mark.parametrize(
    ("history", "checks", "change"),
    [("FFF", (), "fixed"), ("FPF", (), "unchanged"), ("FFF", ("checks",), "unchanged")],
)
def test_a_changed_answer_is_a_fix_only_of_a_case_that_never_passed(history, checks, change):
    case, _ = walk([path("ab", "contains")], changed(), history=history)
    assert ruled(replace(case, base=replace(case.base, edits=checks))).change == change
    assert ruled(replace(case, replay=Replay("same"))).change == "unchanged"


@pytest.mark.parametrize(
    ("first", "checks", "found"),
    [
        (changed(score=49), "", "live"),
        (changed(score=50), "", "differs"),
        (changed(score=51), "", "differs"),
        (changed(score=51), "edited", "live"),
        (changed(), "edited", "differs"),
        (same(score=49), "", "same"),
    ],
)
def test_a_lower_score_of_a_changed_answer_is_left_to_the_statistics(first, checks, found):
    assert finding([path(score=50)], first, checks=checks) == found


def test_latency_alone_is_never_settled_by_a_replay():
    case, ran = walk([path()], changed("ab", "max_latency_seconds"))
    assert (case.replay.finding, ran) == ("live", {})


@pytest.mark.parametrize(
    "terms", [{"critical": True}, {"history": History("FF", doubted=History("PPPPP"))}]
)
@pytest.mark.parametrize("first", [same("ab", "contains"), went_live("a", "contains")])
def test_an_inherited_failure_that_is_critical_or_in_doubt_is_tried_afresh(terms, first):
    case, _ = walk([path("ab", "contains")], first, **terms)
    assert (case.replay.finding, case.trials) == ("live", [])


def test_a_try_that_the_model_ended_stands_as_a_live_one():
    failed = went_live("a", "contains")
    for first, terms in [(went_live(), {}), (failed, {}), (failed, {"critical": True})]:
        case, ran = walk([path()], first, **terms)
        assert (case.replay.finding, case.trials, ran) == ("live", [first], {})


def test_an_error_on_a_later_path_is_the_cases_error():
    case, _ = walk([path(), path("c")], same(), [went_live("c", error="No key")])
    assert [(trial.status, trial.replayed) for trial in case.trials] == [("error", False)]


@pytest.mark.parametrize(
    ("part", "gists", "replays"), [("message", "ax", 0), ("message", "c", 1), ("prompt", "c", 0)]
)
def test_a_path_that_would_go_live_alike_is_not_paid_for(part, gists, replays):
    _, ran = walk([path(), path(gists)], went_live(part=part), [same(gists)])
    assert ran["replay"] == replays


LOST = went_live("a", "contains")


def chase(*replays, **terms):
    """The first path goes live and fails, and a second one never makes that request."""
    case, ran = walk([path(), path("c")], LOST, [same("c"), *replays], **terms)
    return case.replay.finding, case.replay.unconfirmed, ran["replay"] - 1


@pytest.mark.parametrize(
    ("replays", "terms", "outcome"),
    [
        ([LOST], {}, ("broke", False, 13)),
        ([LOST], {"history": "PPPF"}, ("broke", False, 13)),
        ([LOST], {"history": "PPF"}, ("live", False, 0)),
        ([LOST], {"history": ""}, ("live", False, 0)),
        ([LOST, LOST, went_live()], {}, ("live", False, 3)),
        ([went_live(error="Down")], {}, ("live", False, 3)),
        ([LOST], {"budget": 0}, ("broke", True, 0)),
        ([LOST], {"budget": 3, "history": "PPPF"}, ("live", False, 3)),
        ([LOST], {"budget": 4, "history": "PPPF"}, ("broke", True, 4)),
        ([LOST], {"checks": "edited"}, ("broke", False, 13)),
        ([LOST], {"checks": "edited", "regrades": [path("ab", "contains")]}, ("live", False, 0)),
    ],
)
def test_a_steady_case_repeats_a_failing_path_that_live_tries_might_avoid(replays, terms, outcome):
    assert chase(*replays, **terms) == outcome


def test_three_errors_end_the_repeats_of_a_path():
    down = went_live(error="Down")
    case, _ = walk([path(), path("c")], LOST, [same("c"), down])
    assert [trial.status for trial in case.trials] == ["error"]
    assert chase(down, down, LOST)[0] == "broke"


def test_an_edited_check_cannot_convict_by_an_answer_that_was_not_stored_whole():
    paths = [path(altered=True), path("c")]
    assert finding(paths, LOST, [same("c"), LOST], checks="edited") == "live"
