import json
import re

import pytest

from hillgate.results.model import Assertion
from tests.support.readers import fixture, load, refusal, said, write

EVALSET = fixture("adk.evalset.json")
WEATHER = {"name": "get_weather", "args": {"cityName": "Oslo"}}
LEGACY_TURNS = [
    {"query": "Hello", "expected_tool_use": [], "reference": "Hi."},
    {
        "query": "Weather?",
        "expected_tool_use": [{"tool_name": "get_weather", "tool_input": {"cityName": "Oslo"}}],
        "reference": "Rain.",
    },
    {"query": "Thanks"},
]


def evalset(turn=None, **fields):
    conversation = [{"user_content": said("Hi")} | (turn or {})]
    return {"eval_cases": [{"eval_id": "a", "conversation": conversation} | fields]}


def test_turns_get_adks_default_checks_for_what_they_recorded():
    (case,) = load(EVALSET).cases
    hello, weather, thanks = case.turns
    assert (case.id, case.line, case.state) == ("oslo", 4, {"homeTown": "Oslo"})
    assert hello.assertions[0].value == []
    assert weather.assertions == (
        Assertion("tool_trajectory", [WEATHER], threshold=1, average=True),
        Assertion("rouge1", 0.8, average=True),
    )
    assert (weather.expected, thanks.assertions) == ("Rain.", ())


def test_camel_case_keys_give_the_same_case():
    camel = re.sub(r'_(\w)(?=\w*":)', lambda match: match[1].upper(), EVALSET)
    assert "toolUses" in camel
    assert load(camel).hash == load(EVALSET).hash


def test_a_legacy_list_is_one_conversation():
    (case,) = load(LEGACY_TURNS).cases
    assert case.turns == load(EVALSET).cases[0].turns


def test_a_legacy_named_set_gives_the_same_case():
    named = {
        "name": "oslo",
        "data": LEGACY_TURNS,
        "initial_session": {"state": {"homeTown": "Oslo"}},
    }
    assert load([named]).hash == load(EVALSET).hash


def test_calls_come_from_events_without_the_frameworks_own():
    parts = [{"functionCall": WEATHER}, {"functionCall": {"name": "adk_request_confirmation"}}]
    events = [{"author": "app", "content": {"parts": parts}}, {"author": "app", "content": None}]
    (case,) = load(evalset({"intermediate_data": {"invocation_events": events}})).cases
    assert case.turns[0].assertions[0].value == [WEATHER]


def test_thoughts_are_not_the_answer_and_rubrics_are_kept():
    answer = {"parts": [{"text": "Hmm", "thought": True}, {"text": "Hello"}]}
    rubrics = [{"rubric_id": "kind", "rubric_content": {"text_property": "Is kind."}}]
    (turn,) = load(evalset({"final_response": answer}, rubrics=rubrics)).cases[0].turns
    assert (turn.expected, turn.assertions[-1]) == ("Hello", Assertion("rubric", "Is kind."))


def test_thresholds_come_from_the_config_beside_the_file():
    criterion = {"threshold": 0.5, "matchType": "IN_ORDER", "ignore_args": True}
    write("set/test_config.json", {"criteria": {"tool_trajectory_avg_score": criterion}})
    (check,) = load(EVALSET, "set/a.test.json").cases[0].turns[1].assertions
    assert (check.threshold, check.order, check.args) == (0.5, "in_order", "ignore")


@pytest.mark.parametrize(
    ("criteria", "message"),
    [
        ({"safety_v1": 0.8}, "criteria.safety_v1: this criterion is not supported"),
        ({"response_match_score": 80}, "from 0 to 1"),
        ({"tool_trajectory_avg_score": {"threshold": 1, "match_type": "FUZZY"}}, "IN_ORDER"),
        ({}, "there are no criteria"),
        ([1], "must be an object"),
    ],
)
def test_criteria_that_cannot_be_honoured_are_refused(criteria, message):
    write("test_config.json", json.dumps({"criteria": criteria}))
    assert message in refusal(EVALSET)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (evalset(conversation=None, conversation_scenario={}), "starting_prompt: missing"),
        (evalset({"user_content": {"parts": [{"inlineData": {}}]}}), "inline_data: images"),
        (evalset(final_session_state=[1]), "final_session_state"),
        (evalset(conversation=[]), "there are no turns"),
        (evalset({"user_content": {"parts": "Hi"}}), "user_content.parts: this must be a list"),
    ],
)
def test_cases_that_cannot_be_honoured_are_refused_by_name(content, message):
    text = refusal(content)
    assert "case 'a'" in text
    assert message in text
