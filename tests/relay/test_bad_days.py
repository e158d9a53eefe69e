"""Replay over several runs, with a provider that is down or at its worst for some of them."""

import itertools

import pytest

from tests.support.captured import (
    CASES,
    CRASHING_TOOL,
    CUT_ANSWERS,
    WRONG_TOOL,
    answer_only,
    by_id,
    looking_up,
    prompts,
)
from tests.support.model_server import failure
from tests.support.provider import forecaster

BASE = "base/results.json"
COLDER = {'"snowy"': '"snowy, cold"'}


@pytest.fixture(autouse=True)
def replaying(suite):
    suite.cases = [answer_only()]
    suite.options |= {"replay": True, "concurrency": 1}


def down(question):
    return failure(500, "Down.")


def rambling(question):
    return "Pardon?"


def base_while(suite, script, changes=None, **options):
    before, suite.provider.script = suite.provider.script, script
    run = suite.base(changes, baseline=BASE, **options)
    suite.provider.script = before
    return run


@pytest.mark.parametrize(("script", "others"), [(down, 0), (down, 10), (rambling, 0)])
def test_a_path_to_a_tool_outlasts_a_base_run_in_which_nothing_passes(suite, script, others):
    suite.cases += [answer_only(id=f"{n}") for n in range(others)]
    suite.provider.script = looking_up(*[False] * len(suite.cases), True)
    suite.base()
    bad = base_while(suite, script)
    assert (bad.verdict, bad.stopped) == ("fail", "outage" if others else None)
    assert not any(trial.replayed for case in bad.cases for trial in case.trials)
    assert suite.pull(WRONG_TOOL).cases[0].change == "regressed"
    assert suite.base(baseline=BASE, max_reruns=0).verdict == "pass"
    assert suite.pull(WRONG_TOOL).cases[0].change == "regressed"


def test_a_fork_needs_no_key_after_an_outage_on_the_base(suite):
    suite.base()
    base_while(suite, down)
    suite.use_key("")
    assert (suite.pull().verdict, prompts(suite)) == ("pass", [])


def test_a_crash_that_the_base_has_too_is_an_error_and_no_regression(suite):
    suite.base()
    suite.base(CRASHING_TOOL, baseline=BASE)
    [case] = suite.pull(CRASHING_TOOL).cases
    assert (case.status, case.change) == ("error", None)


@pytest.mark.parametrize("privacy", [{"redact": r"agent-\d+"}, {"confidential": True}])
def test_paths_that_outlast_an_outage_are_held_to_new_privacy(suite, privacy):
    suite.base({'"snowy"': '"snowy, says agent-007"'})
    base_while(suite, down)
    base_while(suite, down, **privacy)
    assert "agent-007" not in suite.read("results.json", "base")


def test_the_replies_of_a_bad_hour_neither_fail_nor_pass_a_pull_request(suite):
    suite.cases, suite.options["min_pass_rate"] = CASES, 0.9
    suite.base()
    base_while(suite, rambling)
    assert suite.pull().verdict == "pass"
    del suite.options["min_pass_rate"]
    assert by_id(suite.pull(CUT_ANSWERS), "change")["Oslo"] == "regressed"
    suite.provider.script = rambling
    assert suite.pull().verdict != "pass"


def test_a_filtered_base_run_hands_on_the_path_of_a_late_try(suite):
    suite.cases.append(answer_only(id="other", tags=["quick"]))
    suite.provider.script = looking_up(*[False] * 8, True)
    suite.base()
    suite.base(baseline=BASE, tag="quick")
    assert suite.pull(WRONG_TOOL).cases[0].change == "regressed"


def after_the_tool(*answers):
    """A model that knows the answer, and says these things in turn once it has a tool's result."""
    turns = itertools.chain(answers, itertools.repeat(answers[-1]))
    return lambda question: next(turns)(question) if question.results else "Forecast: snowy"


def test_errors_while_a_path_is_repeated_are_no_failures(suite):
    suite.provider.script = looking_up(False, True)
    suite.base()
    suite.provider.script = after_the_tool(rambling, down)
    run = suite.pull(COLDER)
    assert (run.verdict, run.totals.errors, run.totals.regressions) == ("fail", 1, 0)
    suite.provider.script = after_the_tool(rambling, down, forecaster)
    assert suite.pull(COLDER).verdict == "pass"
    suite.provider.script = after_the_tool(rambling, down, rambling)
    [case] = suite.pull(COLDER).cases
    assert case.change == "regressed" and case.evidence.tries == 11


def grade(project, *flags):
    return project.hillgate("grade", "--traces", "here/traces.jsonl", "--baseline", BASE, *flags)


def test_grading_the_traces_again_finds_a_break_on_a_later_path(suite, project):
    suite.provider.script = looking_up(False, True)
    suite.base()
    suite.pull(WRONG_TOOL)
    assert grade(project).returncode == 1 and project.results()["totals"]["regressions"] == 1


def test_grading_the_traces_again_takes_the_live_try_that_superseded_a_replay(suite, project):
    suite.cases = [answer_only(critical=True)]
    turns = iter(["Pardon?"])
    suite.provider.script = lambda question: next(turns, "Forecast: snowy")
    suite.base()
    assert suite.pull().verdict == "pass" and grade(project).returncode == 0


def test_replayed_tries_make_no_baseline(suite, project):
    suite.base()
    suite.pull(shard="1/1")
    merged = project.hillgate("merge", "here", "--baseline", BASE, "--as-baseline")
    for done in (merged, grade(project, "--as-baseline")):
        assert done.returncode == 2 and "cannot make a new one" in done.stderr


def test_a_refactoring_uses_no_more_tokens_than_the_base(suite):
    suite.provider.script = looking_up(True)
    suite.base()
    run = suite.pull(max_token_increase="10%", max_cost_increase="10%")
    assert (run.verdict, prompts(suite)) == ("pass", [])
