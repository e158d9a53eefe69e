import json
from pathlib import Path

import pytest

from hillgate.evals.datasets.recorded import read_recorded
from hillgate.results.model import Assertion, Reply, ToolCall
from hillgate.system.errors import HillgateError
from tests.support.readers import fixture, load, refusal, said, write


def event(author, **part):
    return {"author": author, "content": {"parts": [part]}}


def trace(id, answer="Rain."):
    events = [
        event("app", function_call={"name": "look", "args": {"city": "Oslo"}}),
        event("user", function_response={"name": "look", "response": {"sky": "rain"}}),
        event("app", text=answer),
    ]
    return {
        "eval_case_id": id,
        "prompt": said("Weather?"),
        "responses": [{"response": said(answer)}],
        "agent_data": {"turns": [{"events": events}]},
        "reference": None,
    }


def results(*scored):
    return {
        "evaluation_dataset": [{"eval_cases": [trace(id) for id in "abc"]}],
        "eval_case_results": [
            {"eval_case_index": index, "response_candidate_results": [{"metric_results": metrics}]}
            for index, metrics in scored
        ],
    }


def read(content):
    return read_recorded(Path(write("recorded.json", content)))


def test_a_single_turn_case_keeps_its_reference_rubrics_and_raw_keys():
    dataset = load(fixture("agents-cli.json"))
    case, raw = dataset.cases[0], json.loads(fixture("agents-cli.json"))["eval_cases"][0]
    assert (dataset.format, case.id) == ("Agents CLI", raw.pop("eval_case_id"))
    assert (case.turns[0].prompt, case.turns[0].expected) == ("Capital of Peru?", "Lima")
    assert case.turns[0].assertions == (Assertion("rubric", "Is one word."),)
    assert (case.extra, case.turns[0].actual) == (raw, None)


def test_earlier_events_become_messages_and_state():
    case = load(fixture("agents-cli.json")).cases[1]
    asked, called, result, answered = case.earlier
    (call,) = called["tool_calls"]
    assert (asked["content"], answered["content"]) == ("Weather in Oslo?", "Rain.")
    assert call["function"] == {"name": "get_weather", "arguments": '{"cityName": "Oslo"}'}
    assert (result["tool_call_id"], result["content"]) == (call["id"], '{"sky": "rain"}')
    assert (case.turns[0].prompt, case.state) == ("And tomorrow?", {"units": "metric"})


def test_our_marks_work_on_their_cases():
    marks = {"critical": True, "tags": ["smoke"], "side_effect_risk": "high"}
    (case,) = load({"eval_cases": [{"prompt": said("x")} | marks]}).cases
    assert (case.critical, case.tags, case.side_effect_risk) == (True, ("smoke",), "high")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"prompt": {"parts": [{"file_data": {}}]}}, "prompt.parts[0].file_data: images"),
        ({"user_scenario": {}}, "simulated user"),
        ({"prompt": said("x"), "responses": [{}, {}]}, "several candidates"),
        ({"prompt": said("x"), "rubric_groups": {"g": {"rubrics": [{}]}}}, "description: missing"),
        ({}, "prompt: missing"),
    ],
)
def test_what_cannot_be_honoured_is_refused(fields, message):
    assert message in refusal({"eval_cases": [{"eval_case_id": "a"} | fields]})


def test_traces_give_answers_and_tool_calls():
    answered, silent = read(
        {"eval_cases": [trace("a"), {"eval_case_id": "b", "prompt": said("x")}]}
    )
    call = ToolCall("look", {"city": "Oslo"}, {"sky": "rain"})
    assert (answered.trace.replies, answered.checks) == ((Reply("Rain.", [call]),), None)
    assert silent.trace.error == "Agents CLI recorded no answer"


def test_scores_join_by_index_and_a_missing_one_is_an_error():
    first = {"quality": {"score": float("nan")}, "tools": {"score": 0, "error_message": "quota"}}
    third = {"quality": {"score": 4, "explanation": "Good", "error_message": None}}
    outcomes = {
        entry.case.id: [(check.metric, check.status, check.score) for check in entry.checks]
        for entry in read(results((2, third), (0, first)))
    }
    errors = [("quality", "error", None), ("tools", "error", None)]
    assert outcomes == {"a": errors, "b": errors, "c": [("quality", "pass", 4), errors[1]]}


@pytest.mark.parametrize("indexes", [[3], [-1], [None], [0, 0]])
def test_results_that_do_not_join_are_refused(indexes):
    with pytest.raises(HillgateError, match=r"recorded\.json: .*eval_case_index"):
        read(results(*((index, {"m": {"score": 1}}) for index in indexes)))


@pytest.mark.parametrize(
    "content",
    ["", '{"format": 1, "cases": [', fixture("agents-cli.json"), fixture("adk.evalset.json")],
)
def test_other_files_are_left_to_their_own_readers(content):
    assert read(content) is None
