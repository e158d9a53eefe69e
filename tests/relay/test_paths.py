"""Cases that have several stored paths, or whose replay cannot finish. The model is scripted."""

import itertools
import json

import pytest

from tests.support.captured import (
    CRASHING_TOOL,
    CUT_ANSWERS,
    WRONG_TOOL,
    answer_only,
    looking_up,
    prompts,
)
from tests.support.model_server import ModelServer, failure
from tests.support.provider import forecaster


@pytest.fixture(autouse=True)
def replaying(suite):
    suite.cases = [answer_only()]
    suite.options |= {"replay": True, "concurrency": 1}


def next_base(suite, changes=None, **options):
    return suite.base(changes, baseline="base/results.json", **options)


@pytest.mark.parametrize("fault", [CRASHING_TOOL, WRONG_TOOL])
def test_a_path_to_a_tool_outlasts_base_runs_that_skip_the_tool(suite, fault):
    suite.provider.script = looking_up(False, True)
    suite.base()
    for _ in range(2):
        base = next_base(suite, max_reruns=0)
        assert len(prompts(suite)) == base.cost.model_calls == 1
    assert base.cases[0].history.outcomes == "P" * 7
    assert (suite.pull().cases[0].replay.finding, prompts(suite)) == ("same", [])
    assert suite.pull(fault, max_errors=9).cases[0].change == "regressed"


def test_a_crash_on_a_later_path_is_what_the_reports_show(suite):
    suite.provider.script = looking_up(False, True)
    suite.base()
    assert suite.pull(CRASHING_TOOL).cases[0].change == "regressed"
    assert "KeyError" in suite.read() and "KeyError" in suite.read("junit.xml")
    assert 'errors="1"' in suite.read("junit.xml")


def test_a_pull_request_that_passes_the_relay_by_is_not_said_to_make_no_calls(suite):
    suite.base()
    run = suite.pull({'os.environ["OPENAI_BASE_URL"]': repr(f"{suite.provider.url}/v1")})
    assert (run.cases[0].replay.finding, run.cost.model_calls) == ("live", None)
    assert "No model call was captured" in suite.read() and "Replayed" not in suite.read()
    assert [one.cause for one in run.cases[0].differences if one.kind == "tool"] == [
        "calls of get_weather can no longer be seen"
    ]


def test_a_kept_path_follows_the_bases_own_changes_to_its_tool(suite):
    suite.provider.script = looking_up(False, True)
    suite.base()
    colder = {'"snowy"': '"snowy, cold"'}
    suite.provider.script = looking_up(False)
    assert next_base(suite, colder).cost.model_calls == 3
    replay = suite.pull(colder).cases[0].replay
    assert (replay.finding, replay.paths, prompts(suite)) == ("same", 2, [])
    next_base(suite, CRASHING_TOOL)
    assert suite.pull(CRASHING_TOOL).verdict == "pass"


def test_a_path_that_goes_live_spares_only_those_that_begin_alike(suite):
    routes = iter([["Oslo"], ["Lima", "Oslo"]])
    route = []

    def script(question):
        if not question.results:
            route[:] = next(routes, ["Oslo"])
        return [("get_weather", {"city": route.pop(0)})] if route else forecaster(question)

    suite.provider.script = script
    suite.base()
    run = suite.pull({'"snowy", "Lima": "sunny"': '"snowy, cold"'})
    assert run.verdict == "fail"


def test_a_wavering_judge_does_not_excuse_a_check_that_the_code_broke(suite):
    checks = [{"type": "contains", "value": "snowy"}, {"type": "rubric", "value": "Is polite."}]
    suite.cases = [answer_only(assertions=checks)]
    suite.provider.script = looking_up(True)
    with ModelServer(chat=[{"score": 5, "explanation": "Fine."}]) as judge:
        suite.options |= {"judge_url": judge.url, "judge_model": "judge"}
        suite.base()
        scores = itertools.chain([5] * 6, [1], itertools.repeat(5))
        judge.chat = lambda request: {"score": next(scores), "explanation": "Hm."}
        after_a_tool = {'["content"]': '["content"] if len(messages) == 3 else "?"'}
        assert suite.pull(after_a_tool).cases[0].change == "regressed"


def test_a_lower_score_on_a_later_path_that_went_live_is_not_settled(suite):
    suite.provider.script = looking_up(False, True)
    with ModelServer(lambda q: {"score": 5 - ("cold" in q.text), "explanation": "Hm."}) as judge:
        suite.cases = [answer_only(assertions=[{"type": "rubric", "value": "Is polite."}])]
        suite.options |= {"judge_url": judge.url, "judge_model": "judge"}
        suite.base()
        assert suite.pull({'"snowy"': '"snowy, cold"'}).cases[0].replay.finding == "live"


def test_a_simulator_that_fails_during_a_replay_is_an_error(suite):
    suite.cases = [answer_only(simulated_user={"goal": "Hear of Oslo."})]
    with ModelServer(lambda asked: "[END]") as user:
        suite.options |= {"judge_url": user.url, "judge_model": "small"}
        suite.base()
        user.chat = lambda asked: failure(400, "No such model.")
        [case] = suite.pull({'return message["content"]': 'return message["content"] + "!"'}).cases
    assert (case.status, case.change) == ("error", None)


def test_a_simulated_user_is_live_where_the_model_is(suite):
    suite.cases = [answer_only(simulated_user={"goal": "Hear of Oslo."})]
    with ModelServer(lambda asked: "[END]") as user:
        suite.options |= {"judge_url": user.url, "judge_model": "small"}
        suite.base(replay=False)
        user.requests.clear()
        assert suite.pull().verdict == "pass" and user.requests


def test_an_edited_check_does_not_hide_broken_metadata(suite):
    (suite.root / "checks.py").write_text("def cited(case, reply): return reply['metadata'] == 1")
    cited = {"type": "python", "value": "checks.py:cited"}
    suite.cases = [answer_only(assertions=[cited])]
    suite.base({'{"output": ': '{"metadata": 1, "output": '})
    suite.cases = [answer_only(assertions=[cited, {"type": "contains", "value": "snowy"}])]
    assert suite.pull({'{"output": ': '{"metadata": 0, "output": '}).verdict == "fail"


def test_replays_of_a_run_that_stopped_early_are_no_evidence(suite):
    suite.cases = [answer_only()] + [answer_only(id=f"{n}", prompt=f"Hi {n}") for n in range(12)]
    suite.base()
    crashing = {"    while True:": '    assert "Oslo" in prompt\n    while True:'}
    run = suite.pull(crashing | CUT_ANSWERS)
    oslo = run.cases[0]
    assert (run.stopped, oslo.history.outcomes) == ("outage", "PPPPP")


def test_a_recording_that_is_carried_along_is_held_to_new_redaction(suite):
    suite.cases.append(answer_only(id="other", tags=["quick"]))
    suite.base({'"snowy"': '"snowy, says agent-007"'})
    next_base(suite, tag="quick", redact=r"agent-\d+")
    stored = suite.read("results.json", "base")
    assert json.loads(stored)["carried"] and "agent-007" not in stored
