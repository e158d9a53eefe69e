"""What a file says must be checked, refused or warned of."""

from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from hillgate.cli import main
from hillgate.evals.datasets.coverage import coverage_gaps
from tests.support.grading import grade, grader_for, judged_by
from tests.support.model_server import ModelServer
from tests.support.readers import checks_of, load, refusal, write

NO_CARD = {"type": "not_contains", "value": "4111"}
PARAGRAPH = "Pack it in its box and post it to us within 30 days. We refund you once it arrives."


def hillgate(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("top", "check"),
    [
        ({"defaults": {"assertions": [NO_CARD]}}, NO_CARD),
        ({"default_assertions": [NO_CARD]}, NO_CARD),
        ({"defaultTest": {"assert": [NO_CARD | {"type": "not-contains"}]}}, NO_CARD),
        ({"evaluators": [{"LLMJudge": "Kind"}]}, {"type": "rubric", "value": "Kind"}),
    ],
)
def test_checks_at_the_top_reach_every_case_and_move_no_id(top, check):
    rows = [{"question": "Same", "expected": answer} for answer in "ab"]
    cases = load({"cases": rows} | top).cases
    assert [checks_of(case) for case in cases] == [[{"type": "exact_match"}, check]] * 2
    assert [case.id for case in cases] == [case.id for case in load(rows).cases]


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ({"defaults": {"critical": True}}, "defaults.critical: only assertions"),
        ({"defaults": {"assertions": [{"type": "contain"}]}}, "defaults.assertions[0].type: "),
        ({"defaults": [NO_CARD]}, "defaults: this must be an object"),
        ({"defaultTest": {"vars": {"a": 1}}}, "defaultTest.vars: only assert"),
        ({"defaultTest": {"assert": [{"type": "ruby"}]}}, "defaultTest.assert[0].type: "),
        ({"evaluators": ["Toxicity"]}, "evaluators[0]: the evaluator Toxicity"),
    ],
)
def test_the_rest_is_refused_by_name_and_once(top, message):
    said = refusal({"cases": [{"prompt": "a"}, {"prompt": "b"}]} | top)
    assert said.startswith(f"cases.json: {message}")
    assert "\n" not in said


def test_evaluators_left_on_a_converted_case_are_honoured():
    row = {"input": "x", "expected_output": "y", "evaluators": [{"Contains": "z"}]}
    assert checks_of(load([row]).cases[0])[1] == {"type": "contains", "value": "z"}


def test_borrowed_checks_are_named_also_when_one_stops_the_run():
    row = {"input": "x", "evaluators": [{"Contains": "z"}]}
    top = {"defaultTest": {"assert": [{"type": "llm-rubric", "value": "Kind"}]}}
    write("cases.json", {"cases": [row]} | top)
    assert "under evaluators and defaultTest" in hillgate("validate", "cases.json").output
    stopped = hillgate("run", "--dataset", "cases.json", "--command", "echo z")
    assert "needs a judge" in stopped.output
    assert "under evaluators and defaultTest" in stopped.output


def test_a_stored_total_of_tokens_is_not_read_as_none_used():
    actual = {"output": "y", "usage": {"total_tokens": 5000}}
    budget = {"type": "max_tokens", "value": 10}
    (case,) = load([{"prompt": "x", "actual": actual, "assertions": [budget]}]).cases
    assert grade(case, case.turns[0].actual)[0].status == "error"


def test_defaults_that_cases_take_through_an_anchor_are_neither_refused_nor_doubled():
    text = f"defaults: &d {{critical: true, assertions: [{NO_CARD}]}}\n"
    text += "cases: [{<<: *d, prompt: a}]"
    dataset = load(text, "cases.yaml")
    assert (checks_of(dataset.cases[0]), dataset.cases[0].critical) == ([NO_CARD], True)
    assert not dataset.warnings
    assert not load(text.replace("defaults", "common"), "cases.yaml").warnings


@pytest.mark.parametrize(
    "top",
    [{"default": {"assertions": [NO_CARD]}}, {"checks": [NO_CARD]}, {"more": [{"prompt": "b"}]}],
)
def test_checks_and_cases_under_another_key_are_warned_of(top):
    (warning,) = load({"cases": [{"prompt": "a"}], "authors": [{"name": "A"}]} | top).warnings
    assert f"under {next(iter(top))} in" in warning.problem


@pytest.mark.parametrize(
    "ban",
    [
        {"type": "all_of", "value": [NO_CARD, {"type": "exact_match", "value": "Bye"}]},
        {"type": "any_of", "not": True, "value": [NO_CARD | {"type": "contains"}]},
    ],
)
def test_a_default_group_forbids_in_every_turn(ban):
    turns = [{"prompt": "a"}, {"prompt": "b"}]
    (case,) = load({"defaults": {"assertions": [ban]}, "cases": [{"turns": turns}]}).cases
    assert [grade(case, first, "Bye")[0].status for first in ("4111", "Hi")] == ["fail", "pass"]


@pytest.mark.parametrize(("choice", "types"), [("rubric", ["rubric"]), ("none", [])])
def test_reference_check_replaces_the_implied_check_beside_others(choice, types):
    golden = {"input": "x", "expected_output": PARAGRAPH, "expected_tools": [{"name": "t"}]}
    dataset = load([golden], reference_check=choice)
    assert [check["type"] for check in checks_of(dataset.cases[0])] == ["tool_called", *types]
    assert not dataset.warnings


@pytest.mark.parametrize("name", ["reference", "ground_truth", "truth", "target", "Ground Truth"])
def test_a_reference_by_another_name_feeds_the_judge_and_adds_no_check(name):
    (case,) = load(f"question,{name}\nWarranty?,Seven years\n", "t.csv").cases
    (edited,) = load(f"question,{name}\nWarranty?,Two weeks\n", "t.csv").cases
    assert (checks_of(case), case.turns[0].expected) == ([], None)
    with ModelServer([{"explanation": "Fine.", "score": 5}]) as server:
        options = judged_by(server, metrics=["response_quality"])
        grade(case, "An answer", options=options)
        with grader_for(options) as grader:
            assert grader.fingerprint(case) != grader.fingerprint(edited)
    assert "Seven years" in server.requests[0].text


def test_a_column_that_fills_the_prompt_is_no_reference():
    dataset = load("text,target\nHi,French\n", "t.csv", prompt_template="{{text}} in {{target}}")
    assert dataset.cases[0].reference_field is None


@pytest.mark.parametrize(
    ("choice", "types"),
    [
        (None, [["exact_match"], [], ["route", "exact_match"], ["is_json"]]),
        ("exact_match", [["exact_match"], ["exact_match"], ["route", "exact_match"], ["is_json"]]),
        ("rubric", [["rubric"], ["rubric"], ["route", "rubric"], ["is_json"]]),
        ("none", [[], [], ["route"], ["is_json"]]),
    ],
)
def test_reference_check_chooses_what_a_reference_gets_and_moves_no_id(choice, types):
    rows = [
        {"question": "Same", "expected_answer": "a"},
        {"question": "Same", "ground_truth": "b"},
        {"question": "Same", "expected_answer": "c", "expected_route": "billing"},
        {"question": "Same", "expected_answer": "d", "assertions": [{"type": "is_json"}]},
    ]
    cases = load(rows, reference_check=choice).cases
    assert [[check["type"] for check in checks_of(case)] for case in cases] == types
    assert [case.id for case in cases] == RELEASED_IDS


RELEASED_IDS = ["case-023cc6ff77", "case-8dba7bc2c2", "case-738df78864", "case-81d9c3011f"]


def test_an_object_as_the_reference_is_compared_as_json():
    (case,) = load([{"input": "x", "expected_output": {"a": 1, "b": 2}}]).cases
    assert [check.status for check in grade(case, '{"b":2,"a":1}')] == ["pass"]


def test_a_paragraph_is_warned_of_in_a_run_and_init_picks_a_rubric():
    write(
        "goldens.json", [{"input": "Returns?", "expected_output": PARAGRAPH, "actual": "Post it"}]
    )
    assert "Set reference-check to rubric" in hillgate("run", "--dataset", "goldens.json").output
    assert "paragraph" not in hillgate("validate", "goldens.json", "--reference-check=none").output
    assert "need a judge" in hillgate("init").output
    assert yaml.safe_load(Path("hillgate.yaml").read_text())["reference-check"] == "rubric"


def test_init_gives_a_short_unchecked_reference_a_check():
    write("questions.csv", "question,ground_truth\nPeru?,Lima\n")
    hillgate("init")
    assert yaml.safe_load(Path("hillgate.yaml").read_text())["reference-check"] == "exact_match"


def test_a_field_is_unread_until_a_metric_names_it():
    write("t.csv", "prompt,must_say,truth\nx,y,z\n")
    assert "own: must_say, truth." in hillgate("validate", "t.csv").output
    assert "own: must_say." in hillgate("validate", "t.csv", "--metrics=response_quality").output
    write("m.py", "def evaluate(instance):\n    return instance['must_say'] == instance['truth']")
    write("c.json", {"metrics": [{"name": "own", "custom_function_file": "m.py"}]})
    assert "your own" not in hillgate("validate", "t.csv", "--config=c.json").output


def test_an_answer_beside_a_route_assertion_is_a_gap():
    case = {"prompt": "x", "expected": "y", "assertions": [{"type": "route", "value": "billing"}]}
    gaps = coverage_gaps(load([case]).cases, scored_by_config=False)
    assert any("expected answer of 1 case, only the route" in gap.problem for gap in gaps)


def test_skip_and_xfail_are_warned_of():
    marks = {"a": {"skip": True}, "b": {"xfail": "flaky"}, "c": {"skip": "no"}}
    cases = load([{"id": id, "prompt": id} | mark for id, mark in marks.items()]).cases
    (gap,) = (g for g in coverage_gaps(cases, scored_by_config=True) if "known_failure" in g.remedy)
    assert gap.cases == ("a", "b")
    assert "skip and xfail do nothing" in gap.problem


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "```csv\nprompt,expected\nx,y\n```\n"),
        ("a.json", '```json\n[{"prompt": "x"}]\n```'),
        ("a.yaml", "Here it is:\n\n```yaml\n- prompt: x\n```\nEnjoy."),
        ("a.jsonl", '~~~\n{"prompt": "x"}\n~~~'),
    ],
)
def test_a_markdown_fence_is_named(name, text):
    assert "wrapped in a Markdown fence" in refusal(text, name)


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.yaml", "version:~1\ncases:\n- prompt: x\n", 1),
        ("a.yaml", "- prompt:~x\n", 1),
        ("a.yaml", "- prompt: x\n  critical~: true\n", 2),
        ("a.yaml", "cases:\n- prompt: x\n~~critical: true\n", 3),
        ("a.yaml", "- prompt: x\n  actual:\n    output:~y\n", 3),
        ("a.yaml", "- {prompt: x, critical:~true}\n", 1),
        ("a.json", '[\n{"prompt":~"x"}]', 2),
    ],
)
def test_a_no_break_space_is_named_with_its_line(name, text, line):
    said = refusal(text.replace("~", "\u00a0"), name)
    assert said.startswith(f"{name}:{line}: there is a no-break space")


def test_a_no_break_space_inside_a_quoted_key_is_named():
    assert "no-break space" in refusal([{"prompt": "x", "critical\u00a0": True}])


def test_fences_and_no_break_spaces_in_the_text_itself_stay():
    for name, text in [
        ("a.csv", 'prompt\n"Note:~x\n```\ny\n```"\n'),
        ("a.yaml", "- prompt: |-\n    Note:~x\n    ```\n    y\n    ```\n  expected: Note:~x\n"),
    ]:
        (case,) = load(text.replace("~", "\u00a0"), name).cases
        assert case.turns[0].prompt == "Note:\u00a0x\n```\ny\n```"
