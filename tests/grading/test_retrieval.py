"""Checks of a tool's results, `recall` and `faithfulness`. The judge is scripted."""

import json

import pytest

import hillgate
from hillgate.evals.datasets import load_dataset
from hillgate.evals.grading.declaration import assertion_of
from hillgate.results.model import Assertion, Reply, ToolCall
from tests.support.grading import case_with, grade, judged_by
from tests.support.model_server import ModelServer

FOUND = [{"id": "doc-12", "text": 'Say "hej"\nin Malmö.'}]


def searched(*results):
    return Reply("An answer", [ToolCall("search", {"q": "doc-7"}, result) for result in results])


def checked(reply, type, value=None, **more):
    written = {"type": type, "of": "tool:search", **more} | ({"value": value} if value else {})
    return grade(case_with(assertion_of(written)), reply)[0]


@pytest.mark.parametrize("result", [FOUND, json.dumps(FOUND)], ids=["reported", "captured"])
def test_a_search_sees_every_result_and_through_jsons_escapes(result):
    reply = searched("nothing", result)
    assert checked(reply, "contains", '"hej"\nin Malmö').status == "pass"
    assert checked(reply, "not_contains", "Malmö").status == "fail"
    assert checked(reply, "contains_json", [{"id": "doc-12"}]).status == "pass"
    assert checked(reply, "contains", ["doc-7", "An answer"]).status == "fail"


def test_any_other_check_must_hold_for_each_result_also_if_inverted():
    mixed, inverted = searched({"ok": True}, {"error": "down"}), {"not": True}
    assert checked(mixed, "is_json").status == "pass"
    assert checked(mixed, "json_path", path="ok").status == "fail"
    assert checked(mixed, "json_path", path="error", **inverted).status == "fail"
    assert checked(mixed, "json_path", path="other", **inverted).status == "pass"


@pytest.mark.parametrize("inverted", [False, True])
def test_a_missing_call_fails_and_an_unknown_result_is_an_error(inverted):
    replies = searched(), searched("a", None), Reply("An answer")
    statuses = [checked(r, "not_contains", "x", **{"not": inverted}).status for r in replies]
    assert statuses == ["fail", "error", "error"]


def test_recall_is_the_share_found():
    wanted = ["doc-12", "doc-1", "doc-7", '"hej" in Malmö']
    half = checked(searched(FOUND), "recall", wanted)
    assert (half.status, half.metric, half.score) == ("fail", "recall", 0.5)
    assert half.reason.endswith('search: scored 0.5, needs at least 1: it lacks "doc-1", "doc-7"')
    assert checked(searched(FOUND), "recall", wanted, threshold=0.5).status == "pass"
    assert checked(searched(), "recall", wanted).score == 0
    assert checked(searched(), "recall", ["answer"], of="answer").score == 1


def test_naming_the_answer_is_no_edit():
    assert assertion_of({"type": "is_json", "of": "answer"}) == Assertion("is_json")


@pytest.fixture
def judge():
    with ModelServer(chat=[{"score": 3, "explanation": "The price has no source."}]) as server:
        yield server


def test_faithfulness_sees_the_sources_and_not_the_reference(judge):
    case = case_with(expected="The reference", extra={"context": "A handbook"})
    [check] = grade(case, searched(FOUND), options=judged_by(judge, metrics="faithfulness"))
    assert (check.status, check.metric, check.score) == ("fail", "faithfulness", 3)
    shown = judge.requests[0].text
    assert "doc-12" in shown and "A handbook" in shown and "The reference" not in shown


def test_faithfulness_is_an_error_where_the_sources_are_unknown(judge):
    case = case_with(Assertion("faithfulness", threshold=3))
    replies = Reply("An answer"), searched(None), searched()
    statuses = [grade(case, reply, options=judged_by(judge))[0].status for reply in replies]
    assert statuses == ["error", "error", "pass"]


def test_a_ragas_answer_is_held_to_what_was_retrieved(judge, tmp_path):
    sample = {"user_input": "Why?", "response": "So.", "reference_contexts": ["The ideal"]}
    (path := tmp_path / "a.jsonl").write_text(json.dumps(sample | {"retrieved_contexts": ["Got"]}))
    hillgate.evaluate(path, metrics="faithfulness", judge_url=judge.url, judge_model="scripted")
    assert "Got" in judge.requests[0].text and "The ideal" not in judge.requests[0].text


def test_promptfoos_faithfulness_is_ours_and_its_recall_is_not(tmp_path):
    def load(**assertion):
        test = {"vars": {"query": "Why?", "context": "Because."}, "assert": [assertion]}
        (path := tmp_path / "a.json").write_text(
            json.dumps({"prompts": ["{{query}}"], "tests": [test]})
        )
        return load_dataset(str(path)).cases[0]

    case = load(type="context-faithfulness", threshold=0.75)
    assert case.turns[0].assertions == (Assertion("faithfulness", threshold=4),)
    assert case.extra["context"] == "Because."
    with pytest.raises(hillgate.HillgateError, match="context_transform: this is not"):
        load(type="context-faithfulness", contextTransform="output.context")
    with pytest.raises(hillgate.HillgateError, match="type: recall"):
        load(type="context-recall", value="Because.")
