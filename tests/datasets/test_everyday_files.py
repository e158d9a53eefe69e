"""Files that people write without having read the manual."""

import json

import pytest

from hillgate.evals.datasets import load_dataset
from hillgate.evals.datasets.coverage import coverage_gaps
from hillgate.results.model import Assertion, Turn
from tests.support.readers import load, refusal, write

IS_JSON = [{"type": "is_json"}]


@pytest.mark.parametrize(
    ("asked", "wanted"),
    [("input", "expected"), ("Question", "Expected Response"), ("query", "ideal")],
)
def test_a_row_means_the_same_in_json_as_in_a_table(asked, wanted):
    (row,) = load([{asked: "Hi", wanted: "Hello", "is_critical": "yes"}]).cases
    (cells,) = load(f"{asked},{wanted},Critical?\nHi,Hello,yes\n", "cases.csv").cases
    assert row.turns == cells.turns == (Turn("Hi", (Assertion("exact_match"),), "Hello"),)
    assert (row.id, row.critical, cells.critical) == (cells.id, True, True)


def test_a_row_with_two_prompts_is_refused():
    assert "another field means 'prompt'" in refusal([{"question": "a", "input": "b"}])


def test_queries_with_ids_are_not_one_adk_conversation():
    rows = [{"id": id, "query": id, "reference": "x", "assertions": IS_JSON} for id in "ab"]
    assert [case.id for case in load(rows).cases] == ["a", "b"]


@pytest.mark.parametrize("key", ["tests", "test_cases", "evals", "eval_cases"])
def test_our_assertions_count_whatever_the_list_is_called(key):
    (case,) = load({key: [{"prompt": "x", "assertions": IS_JSON}]}).cases
    assert case.turns[0].assertions == (Assertion("is_json"),)


def test_a_skill_eval_may_use_our_expectations():
    case = {"prompt": "x", "expected": "y", "expected_route": True}
    checks = [{"type": "exact_match"}, {"type": "route"}, {"text": "Kind", "severity": "critical"}]
    (turn,) = load({"evals": [case | {"assertions": checks}]}).cases[0].turns
    assert (turn.expected, turn.expected_route) == ("y", True)
    assert turn.assertions[2] == Assertion("rubric", "Kind", "critical")


def test_forbidden_text_never_becomes_a_rubric():
    case = {"prompt": "x", "assertions": [{"type": "not_contains", "text": "password"}]}
    assert "not_contains needs one" in refusal({"evals": [case]})


def test_everyday_words_are_the_users_own_fields():
    own = {"message": "m", "tag": "t", "state": "draft", "turns": 1, "expected2": "z"}
    assert load([{"prompt": "x", **own}]).cases[0].extra == own


def test_a_field_that_sounds_like_a_check_is_a_gap_also_with_a_metric():
    cases = load("id,prompt,expected,Must contain,notes\na,x,y,z,n\nb,w,y,,n\n", "t.csv").cases
    gap = coverage_gaps(cases, scored_by_config=False)[0]
    assert (gap.problem, gap.cases) == (
        "No check reads these fields of your own: must_contain.",
        ("a",),
    )
    assert gap in coverage_gaps(cases, scored_by_config=True)


@pytest.mark.parametrize(
    ("check", "problem"),
    [
        ("type: contains\n    value: Café order #12", ":4: ' #' starts a comment"),
        ("{type: contains, value: Hello, world}", ":3: 'world' has no value"),
    ],
)
def test_text_that_yaml_would_cut_short_is_refused(check, problem):
    assert problem in refusal(f"- prompt: x\n  assertions:\n  - {check}\n", "cases.yaml")


def test_yaml_comments_and_blocks_are_not_part_of_a_value():
    text = (
        "- prompt: 'Order #12' #1\n  assertions:\n"
        "  - type: not_contains # 2\n    value: >\n      the\n      password\n"
    )
    turn = Turn("Order #12", (Assertion("not_contains", "the password"),))
    assert load(text, "cases.yaml").cases[0].turns == (turn,)


def test_a_folder_passes_over_the_agents_config_and_schemas():
    write("evals/cases.csv", "id,prompt\na,x\n")
    write("evals/config.yaml", "model: m\nprompt: Be helpful.")
    write("evals/answer.schema.json", {"type": "object"})
    write("evals/config.json", {"cases": [{"id": "b", "prompt": "How do I configure it?"}]})
    assert [case.id for case in load_dataset("evals").cases] == ["a", "b"]


def test_a_folder_passes_over_hillgates_config_but_not_cases_with_a_key_of_the_same_name():
    write("evals/hillgate.yaml", "dataset: evals\ncommand: [cat]\nmetrics: [{name: tone}]")
    write("evals/one.json", {"id": "a", "prompt": "x", "command": "ls"})
    write("evals/two.json", {"dataset": "shop", "rows": [{"id": "b", "prompt": "y"}]})
    assert [case.id for case in load_dataset("evals").cases] == ["a", "b"]


CHAT = [{"role": "user", "content": "Order K42."}, {"role": "assistant", "content": "Noted."}]


@pytest.mark.parametrize("name", ["history", "Chat History", "previousMessages", "conversation"])
def test_a_history_is_sent_or_refused(name):
    cell = json.dumps(CHAT).replace('"', '""')
    (row,) = load(f'{name},question\n"{cell}",Where?\n', "t.csv").cases
    (native,) = load([{"prompt": "Where?", name: CHAT}]).cases
    assert row.earlier == native.earlier == tuple(CHAT)
    prose = f"{name},question\nUser: Hi,Where?\n"
    assert f"{name}: the agent would never see this" in refusal(prose, "t.csv")
    (filled,) = load(prose, "t.csv", prompt_template="{{" + name + "}} {{question}}").cases
    assert (filled.earlier, filled.turns[0].prompt) == ((), "User: Hi Where?")
    assert load([{"prompt": "Hi", name: []}]).cases[0].earlier == ()


def test_a_system_prompt_comes_before_the_history_in_either_order():
    own = {"history": CHAT, "system_prompt": "Be brief."}
    for fields in (own, dict(reversed(own.items()))):
        (case,) = load([{"question": "Where?", **fields}]).cases
        assert case.earlier == ({"role": "system", "content": "Be brief."}, *CHAT)


@pytest.mark.parametrize("name", ["image_path", "Image", "attachments", "audioUrl", "file_name"])
def test_a_file_that_the_agent_would_not_see_is_refused(name):
    assert f"{name}: the agent would never see" in refusal([{"prompt": "See?", name: "a.png"}])
    assert load([{"prompt": "Open a.png", name: "a.png"}]).cases


def test_a_cases_origin_is_no_attachment():
    assert load([{"prompt": "x", "file": "app.py", "image": "debian:12", "audio": False}]).cases


@pytest.mark.parametrize("name", ["gold", "Gold Answer", "ideal_answer", "referenceOutput"])
def test_a_reference_of_another_name_is_checked_or_named(name):
    table = f"question,{name}\nCapital?,Lima\n"
    (case,) = load(table, "t.csv", reference_check="exact_match").cases
    assert case.turns[0].assertions == (Assertion("exact_match", ["Lima"]),)
    gaps = coverage_gaps(load(table, "t.csv").cases, scored_by_config=True)
    assert gaps[0].is_warning and "No check reads" in gaps[0].problem


@pytest.mark.parametrize("option", ["say.txt", "file://say.txt"])
def test_a_template_may_be_a_file(option):
    write("say.txt", "Say {{word}}\n")
    assert (
        load("word\nowl\n", "t.csv", prompt_template=option).cases[0].turns[0].prompt == "Say owl"
    )
    assert "path of a file" in refusal("word\nowl\n", "t.csv", prompt_template="gone.txt")
