"""`replay`: what a pull request pays for, and what it must still catch. The model is scripted."""

import itertools
import json
import random
import time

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
    weather_case,
)
from tests.support.model_server import ModelServer
from tests.support.provider import KEY, forecaster

REFACTORED = {"SKIES[city]": "dict(SKIES)[city]", '{"model": "large"}': 'dict(model="large")'}
SIGNED_ANSWERS = {'return message["content"]': 'return message["content"] + " Bye."'}
UNCHANGED = dict.fromkeys(["Oslo", "Lima", "hello"], "unchanged")


@pytest.fixture(autouse=True)
def replaying(suite):
    suite.options["replay"] = True


def noisy(chance, seed):
    dice = random.Random(seed)

    def script(question):
        answer = forecaster(question) if dice.random() < chance else "Pardon?"
        return f"{answer} ({dice.random()})" if isinstance(answer, str) else answer

    return script


@pytest.fixture
def judge(suite):
    with ModelServer(chat=[{"score": 5, "explanation": "Fine."}]) as server:
        suite.options |= {"judge_url": server.url, "judge_model": "judge"}
        rubric = {"type": "rubric", "value": "Is polite."}
        suite.cases = [case | {"assertions": [*case["assertions"], rubric]} for case in CASES]
        yield server


def test_a_refactoring_calls_neither_the_model_nor_the_judge(suite, judge):
    suite.options["metrics"] = "response_quality"
    base = suite.base()
    assert (base.cost.model_calls, base.cost.replayed_calls) == (25, 0)
    judge.requests.clear()
    run = suite.pull(REFACTORED, max_score_drop=0, max_token_increase="1%")
    assert (run.verdict, by_id(run, "change")) == ("pass", UNCHANGED)
    assert suite.provider.questions == judge.requests == []
    assert (run.cost.model_calls, run.cost.replayed_calls, run.cost.usd) == (0, 5, 0)
    assert by_id(run, "history") == by_id(base, "history")
    assert "Replayed 3 of 3 cases, which saved 5 model calls and" in suite.read()
    assert KEY not in suite.stored("base") and '"frame"' not in suite.stored("here")


@pytest.mark.parametrize(("chance", "repeats"), [(0.9, 1), (0.6, 1), (0.6, 3)])
def test_a_refactoring_never_regresses_however_noisy_the_model(suite, chance, repeats):
    suite.cases = [weather_case("Oslo", "snowy", prefix=f"{n}. ") for n in range(12)]
    suite.options |= {"repeats": repeats, "min_passes": 1}
    suite.provider.script = noisy(chance, seed=1)
    base = suite.base()
    suite.provider.script = noisy(0, seed=2)
    run = suite.pull(REFACTORED)
    assert (run.verdict, set(by_id(run, "change").values())) == ("pass", {"unchanged"})
    assert by_id(run, "status") == by_id(base, "status") and prompts(suite) == []
    assert 1 < max(case.replay.paths for case in run.cases) <= 5


def test_base_runs_and_scheduled_runs_are_live(suite):
    suite.base()
    again = suite.run(as_baseline=True, baseline="base/results.json")
    suite.run(out=None, archive="runs", as_baseline=True)
    scheduled = suite.run(out=None, archive="runs")
    assert again.cost.replayed_calls == scheduled.cost.replayed_calls == 0
    assert scheduled.source.role == "drift" and prompts(suite)


@pytest.mark.parametrize("fault", [CRASHING_TOOL, CUT_ANSWERS])
def test_broken_code_is_shown_with_no_model_call(suite, fault):
    suite.base()
    run = suite.pull(fault, max_errors=9)
    assert by_id(run, "change") == UNCHANGED | dict.fromkeys(["Oslo", "Lima"], "regressed")
    assert run.verdict == "fail" and prompts(suite) == []
    assert "on the same model replies" in suite.read()


def test_a_changed_result_goes_live_only_from_there_and_only_in_its_case(suite):
    suite.base()
    run = suite.pull({'"Oslo": "snowy"': '"Oslo": "snowy, cold"'})
    assert suite.provider.questions[0].results == ["snowy, cold"]
    assert (run.verdict, run.cost.replayed_calls) == ("pass", 4)
    # Its later tries confirm that the answer changed.
    assert set(prompts(suite)) == {"Weather in Oslo?"}
    assert [one.after for one in run.all_differences] == ["Forecast: snowy, cold"]
    assert "1 case could not be replayed to the end, because the conversation" in suite.read()


def test_a_wrong_result_is_confirmed_by_live_reruns(suite):
    suite.base()
    run = suite.pull(WRONG_TOOL)
    assert by_id(run, "change") == UNCHANGED | {"Oslo": "regressed"}
    assert set(prompts(suite)) == {"Weather in Oslo?"}
    assert not any(trial.trace.capture.replayed.calls for trial in run.cases[0].trials[1:])


def test_an_edited_prompt_costs_one_live_try_a_case_and_is_caught(suite):
    suite.provider.script = noisy(1, seed=1)
    suite.base()
    assert suite.pull({"Always": "Please"}).cost.model_calls == 5
    run = suite.pull({"Always look it up first.": "Refuse."})
    assert set(by_id(run, "change").values()) == {"regressed"} and "+ Refuse." in suite.read()


@pytest.mark.parametrize("fault", [CRASHING_TOOL, WRONG_TOOL])
@pytest.mark.parametrize("choices", [(True,), (False, False, True)])
def test_a_path_that_skips_a_broken_tool_cannot_clear_it(suite, fault, choices):
    suite.cases, suite.options["concurrency"] = [answer_only()], 1
    suite.provider.script = looking_up(*choices)
    suite.base()
    run = suite.pull(fault, max_errors=9)
    assert (run.verdict, run.cases[0].change) == ("fail", "regressed")
    assert not run.cases[0].evidence.unconfirmed


def test_one_unlucky_ending_of_a_changed_path_is_no_regression(suite):
    suite.cases, suite.options["concurrency"] = [answer_only()], 1
    suite.provider.script = looking_up(False, True)
    suite.base()
    endings = iter(["Pardon?"])
    suite.provider.script = lambda question: next(endings, "Forecast: snowy")
    run = suite.pull({'"Oslo": "snowy"': '"Oslo": "snowy, cold"'})
    assert (run.verdict, run.cases[0].change, run.cost.model_calls) == ("pass", "unchanged", 4)


def test_a_tool_that_fails_once_is_no_regression(suite, tmp_path_factory):
    suite.cases = [answer_only()]
    suite.base()
    once = 'return "?" if not os.path.exists({0!r}) and open({0!r}, "w") else message["content"]'
    outside = str(tmp_path_factory.mktemp("outside") / "x")
    run = suite.pull({'return message["content"]': once.format(outside)}, concurrency=1)
    assert run.verdict == "pass" and not run.cases[0].trials[0].replayed
    # What fails until a try has left a file behind fails in every fresh job.
    run = suite.pull({'return message["content"]': once.format("x")}, concurrency=1)
    assert run.cases[0].change == "regressed"


def test_a_break_is_caught_though_the_only_stored_path_failed(suite):
    suite.cases = [answer_only()]
    suite.base()
    suite.provider.script = lambda question: "Pardon me, what?"
    suite.run(out="unlucky", as_baseline=True, baseline="base/results.json", max_reruns=0)
    stored = json.loads(suite.read("results.json", "unlucky"))
    stored["cases"][0]["history"] = {"outcomes": "P" * 19 + "F"}
    (suite.root / "base/results.json").write_text(json.dumps(stored))
    suite.provider.script = forecaster
    assert suite.pull(CUT_ANSWERS).cases[0].change == "regressed"


def test_a_judges_whim_about_a_changed_answer_is_no_regression(suite, judge):
    suite.base()
    scores = itertools.chain([1], itertools.repeat(5))
    judge.chat = lambda request: {"score": next(scores), "explanation": "Hm."}
    assert suite.pull(SIGNED_ANSWERS).verdict == "pass"


def test_lower_scores_of_changed_answers_reach_the_statistics(suite, judge):
    suite.base()
    assert suite.pull(SIGNED_ANSWERS).verdict == "pass" and prompts(suite) == []
    judge.chat = lambda request: {"score": 4 if "Bye" in request.text else 5, "explanation": "Hm."}
    run = suite.pull(SIGNED_ANSWERS)
    assert run.verdict == "fail" and "rubric mean dropped" in suite.read()


def test_checks_run_again_and_another_judge_is_asked(suite, judge):
    suite.base()
    judge.requests.clear()
    stricter = [*suite.cases[0]["assertions"], {"type": "contains", "value": "degrees"}]
    suite.cases = [suite.cases[0] | {"assertions": stricter}, *suite.cases[1:]]
    run = suite.pull()
    assert (run.cases[0].status, by_id(run, "change")) == ("fail", UNCHANGED)
    assert prompts(suite) == judge.requests == []
    suite.pull(judge_model="other")
    assert judge.requests and prompts(suite) == []


def test_a_critical_case_that_fails_on_the_stored_path_runs_live(suite):
    suite.cases = [answer_only(critical=True)]
    suite.provider.script = lambda question: "Pardon?"
    suite.base()
    assert suite.pull().verdict == "fail" and prompts(suite)
    suite.provider.script = forecaster
    assert suite.pull().cases[0].status == "pass"


def test_latency_counts_the_time_that_the_replayed_calls_took(suite):
    def slow(question):
        time.sleep(0.2)
        return forecaster(question)

    suite.cases, suite.provider.script = [answer_only()], slow
    suite.base()
    assert suite.pull().cost.median_latency_seconds >= 0.4


@pytest.mark.parametrize("withheld", ["", None])
def test_a_fork_needs_no_key_for_what_is_unchanged(suite, monkeypatch, withheld):
    suite.base()
    suite.use_key("")
    if withheld is None:
        monkeypatch.delenv("OPENAI_API_KEY")
    assert suite.pull(REFACTORED).verdict == "pass"
    swallowing = {'{"error": repr(error)}': '{"output": "Forecast: snowy"}'}
    run = suite.pull(WRONG_TOOL | swallowing)
    assert by_id(run, "status") == {"Oslo": "error", "Lima": "pass", "hello": "pass"}
    assert run.verdict == "fail" and "no API key" in suite.read() and prompts(suite) == []


def test_a_fork_cannot_pass_on_a_later_path_that_needs_the_model(suite):
    suite.cases, suite.options["concurrency"] = [answer_only()], 1
    suite.provider.script = looking_up(False, True)
    suite.base()
    suite.use_key("")
    assert suite.pull(WRONG_TOOL).cases[0].status == "error"
