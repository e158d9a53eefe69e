import json
from importlib.resources import files

import pytest
from jsonschema import Draft202012Validator

from hillgate.results.model import Assertion, Reply, ToolCall, Usage
from tests.support.readers import fixture, load, refusal


def one(**fields):
    return load({"cases": [{"id": "a", **fields}]}).cases[0]


def test_the_published_schema_is_valid_and_accepts_a_dataset():
    schema = json.loads((files("hillgate") / "schemas/dataset.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    assert validator.is_valid(json.loads(fixture("native.json")))
    assert not validator.is_valid({"cases": [{"prompt": "x", "assertions": [{"type": "regex"}]}]})


@pytest.mark.parametrize(
    ("name", "format", "lines"),
    [
        ("native.json", "native JSON", [4, 12, 18]),
        ("native.jsonl", "native JSON Lines", [1, 2, 3]),
        ("native.yaml", "native YAML", [4, 11, 17]),
    ],
)
@pytest.mark.parametrize("saved_as", ["{}", "no-extension"])
def test_each_syntax_gives_the_same_cases(name, format, lines, saved_as):
    dataset = load(fixture(name), saved_as.format(name))
    first, second, third = dataset.cases
    assert dataset.format == format
    assert [case.line for case in dataset.cases] == lines
    assert (first.id, first.critical, first.turns[0].expected) == ("007", True, "No")
    assert second.turns[0].expected == "12:30"
    assert [assertion.value for assertion in second.turns[0].assertions] == ["1.10", 0.5]
    assert (third.turns[0].expected_route, third.turns[0].actual) == (False, Reply("2024-05-01"))
    assert dataset.hash == load(fixture("native.json"), "other/place.json").hash


@pytest.mark.parametrize("name", ["native.json", "native.jsonl", "native.yaml"])
def test_a_byte_order_mark_and_crlf_change_nothing(name):
    saved = "\ufeff" + fixture(name).replace("\n", "\r\n") + "\r\n"
    assert load(saved, name) == load(fixture(name), name)


def test_the_hash_follows_content_and_not_key_order():
    case = {"id": "a", "prompt": "x", "state": {"p": 1, "q": 2}}
    assert load([case]).hash == load([case | {"state": {"q": 2, "p": 1}}]).hash
    assert load([case]).hash != load([case | {"critical": True}]).hash


def test_numbers_keep_their_spelling_only_where_text_is_meant():
    dataset = load('{"version": 1.10, "cases": [{"id": 7, "prompt": 1e3, "weight": 1.50}]}')
    (case,) = dataset.cases
    assert (dataset.version, case.id, case.turns[0].prompt) == ("1.10", "7", "1e3")
    assert case.extra == {"weight": 1.5}


def test_yaml_arguments_are_typed_as_json_would_be():
    text = """
    - prompt: x
      assertions:
        - type: tool_trajectory
          value: [look, {name: book, args: {seats: 2, window: true, land: NO, zip: 01234, n: '2'}}]
    """
    args = {"seats": 2, "window": True, "land": "NO", "zip": "01234", "n": "2"}
    (assertion,) = load(text, "cases.yaml").cases[0].turns[0].assertions
    assert assertion.value == [{"name": "look"}, {"name": "book", "args": args}]


def test_lines_are_right_for_identical_cases_and_wide_characters():
    text = '{"note": {"prompt": "é"},\n"cases": [\n{"prompt": "é"},\n\n{"prompt": "é"}]}'
    assert [case.line for case in load(text).cases] == [3, 5]


def test_the_last_message_is_the_prompt_unless_there_is_one():
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    alone, before = one(messages=messages), one(messages=messages, prompt="Well?")
    assert (alone.earlier, alone.turns[0].prompt) == (tuple(messages[:1]), "Hi")
    assert (before.earlier, before.turns[0].prompt) == (tuple(messages), "Well?")


def test_a_conversations_own_checks_go_to_its_last_turn():
    turns = [{"prompt": "1"}, {"prompt": "2", "assertions": [{"type": "is_json"}]}]
    first, last = one(turns=turns, expected="x", assertions=[{"type": "exact_match"}]).turns
    assert (first.assertions, first.expected) == ((), None)
    assert last.assertions == (Assertion("is_json"), Assertion("exact_match"))
    assert last.expected == "x"


def test_a_stored_answer_may_be_a_whole_reply():
    actual = {
        "output": "ok",
        "tool_calls": [{"name": "look", "args": {"q": 1}}],
        "route": "billing",
        "usage": {"input_tokens": 3},
        "latency_seconds": 0.5,
    }
    reply = Reply("ok", [ToolCall("look", {"q": 1})], "billing", Usage(3, 0), 0.5)
    assert one(prompt="x", actual=actual).turns[0].actual == reply


def test_expected_alone_is_no_check_and_own_fields_are_kept():
    own = {"expected_output": "y", "criteria": "z", "status": "draft", "factual": True}
    case = one(prompt="x", expected="y", **own)
    assert (case.turns[0].assertions, case.extra) == ((), own)


def test_ids_from_content_survive_inserted_rows_and_edited_checks():
    a, b = {"prompt": "secret plan"}, {"prompt": "b"}
    before = [case.id for case in load([a, b]).cases]
    after = [case.id for case in load([{"prompt": "new"}, a | {"expected": "x"}, b]).cases]
    assert after[1:] == before
    assert "secret" not in before[0]


def test_cases_that_share_a_prompt_get_distinct_ids_in_any_order():
    a, b = {"prompt": "x", "expected": "1"}, {"prompt": "x", "expected": "2"}
    forward, backward = ([case.id for case in load(rows).cases] for rows in ([a, b], [b, a]))
    assert forward == backward[::-1]
    assert len({case.id for case in load([a, a, b]).cases}) == 3


def test_every_fault_is_reported_with_its_file_case_field_and_remedy():
    checks = [{"type": "contain"}, {"type": "contains"}, {"type": "exact_match"}]
    cases = [{"id": "a", "prompt": "x", "assertions": checks}, {"id": "a", "prompt": "y"}, "z"]
    assert refusal("\n".join(map(json.dumps, cases)), "c.jsonl").splitlines() == [
        "The dataset has 5 faults.",
        "c.jsonl:1: case 'a', assertions[0].type: 'contain' is not known. Did you mean 'contains'?",
        "c.jsonl:1: case 'a', assertions[1].value: missing, but contains needs one. "
        "Give the text to look for, or a list of which any will do.",
        "c.jsonl:1: case 'a', assertions[2].value: exact_match has nothing to match. "
        "Give a value, or expected.",
        "c.jsonl:2: case 'a', id: a duplicate of the id at c.jsonl:1. Rename one.",
        'c.jsonl:3: case #3: a case is an object with a prompt, such as {"prompt": "Hello"}.',
    ]


@pytest.mark.parametrize(
    ("assertion", "message"),
    [
        ({"type": "contains", "value": ""}, "value: empty text will not do"),
        ({"type": "contains", "value": []}, "value: an empty list will not do"),
        ({"type": "contains", "value": "a", "threshold": 3}, "threshold: no such field"),
        ({"type": "is_json", "severty": "review"}, "Did you mean 'severity'?"),
        ({"type": "is_json", "severity": "low"}, "Use one of critical, normal, review"),
        ({"type": "exact_match", "value": []}, "an empty list will not do"),
        ({"type": "route"}, "Give a value, or expected_route"),
        ({"type": "regex", "value": "("}, "does not compile"),
        ({"type": "rouge", "value": 0.5}, "Give expected too"),
        ({"type": "bleu", "value": 30}, "from 0 to 1"),
        ({"type": "rubric", "value": "Polite", "threshold": 0.8}, "from 1 to 5"),
        ({"type": "max_latency_seconds", "value": "soon"}, "a number of seconds"),
        ({"type": "tool_trajectory", "value": [], "threshold": 0.5}, "average: true"),
        ({"type": "tool_trajectory", "value": [{"name": "a", "arg": {}}]}, "Did you mean 'args'"),
        ({"type": "json_schema", "value": {"type": "text"}}, "not a valid JSON Schema"),
        ({"type": "json_schema", "value": {"$schema": 5}}, "not a valid JSON Schema"),
        ({"type": "json_schema", "value": {"$ref": "#/$defs/gone"}}, "is not in this schema"),
        ({"type": "json_schema", "value": {"items": {"$ref": "item.json"}}}, "never fetched"),
    ],
)
def test_a_faulty_assertion_is_refused_beside_a_sound_one(assertion, message):
    sound = [{"type": "contains", "value": "a"}, {"type": "bleu", "value": 0.3}]
    cases = [{"prompt": "x", "expected": "y", "assertions": [check]} for check in sound]
    text = refusal([*cases, {"id": "bad", "prompt": "x", "assertions": [assertion]}])
    assert "case 'bad', assertions[0]" in text
    assert message in text


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"prompt": None}, "prompt: missing"),
        ({"asertions": []}, "did you mean 'assertions'"),
        ({"assert": []}, "did you mean 'assertions'"),
        ({"critcal": True}, "did you mean 'critical'"),
        ({"sideEffectRisk": "high"}, "did you mean 'side_effect_risk'"),
        ({"critical": "maybe"}, "true or false"),
        ({"assertions": {"type": "is_json"}}, "a list of assertions"),
        ({"turns": [{"prompt": "y"}]}, "the case has turns too"),
        ({"prompt": None, "turns": [{"prompt": "y", "critical": True}]}, "turns[0].critical"),
        (
            {"prompt": None, "expected": "a", "turns": [{"prompt": "y", "expected": "b"}]},
            "Keep one",
        ),
        ({"prompt": None, "messages": [{"role": "assistant", "content": "y"}]}, "nothing is asked"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "images"),
    ],
)
def test_a_faulty_case_is_refused(fields, message):
    assert message in refusal([{"id": "a", "prompt": "x"} | fields])


@pytest.mark.parametrize("content", ["", "[]", "{}", "null", '{"cases": []}', '{"caes": {}}'])
def test_a_file_without_cases_is_refused(content):
    assert "cases.json has no cases" in refusal(content)


def test_checks_at_the_top_of_the_file_are_not_ignored():
    assert "applies to no case" in refusal({"assertions": [], "cases": [{"prompt": "x"}]})


def test_a_flood_of_faults_is_cut_short():
    heading, *faults = refusal([{"id": n} for n in range(250)]).splitlines()
    assert (heading, len(faults)) == ("The dataset has over 200 faults. These are the first.", 200)


def test_ids_from_content_ignore_padding_and_how_accents_are_saved():
    assert load([{"prompt": " cafe\u0301\n"}]).cases[0].id == load([{"prompt": "café"}]).cases[0].id


def test_an_own_field_that_another_format_uses_does_not_change_the_format():
    case = one(prompt="x", should_trigger=True, expected="y", assertions=[{"type": "exact_match"}])
    assert (case.turns[0].expected, case.extra) == ("y", {"should_trigger": True})
