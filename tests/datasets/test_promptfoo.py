import pytest

from hillgate.evals.datasets import load_dataset
from tests.support.grading import grade
from tests.support.readers import checks_of, load, refusal, workbook, write

CONFIG = """\
description: Translation
prompts: ['Say in {{language}}: {{ text | upper }}']
providers: [openai:gpt-4o-mini]
assertionTemplates:
  brief: {type: llm-rubric, value: Is brief, threshold: 0.5}
defaultTest:
  vars: {language: French}
  assert:
    - {type: not-contains, value: '{{language}}'}
tests:
  - description: greeting
    vars: {text: Hello}
    assert:
      - {type: icontains, value: bonjour}
      - $ref: '#/assertionTemplates/brief'
  - description: farewell
    vars: {text: Bye, language: [German, Dutch]}
    options: {disableDefaultAsserts: true, suffix: '!'}
    providerOutput: Tschüss
"""


def config(*tests, prompts=("{{q}}",), **top):
    return {"prompts": list(prompts), "providers": ["echo"], "tests": list(tests), **top}


def asserting(assertion):
    return config({"vars": {"q": "x"}, "assert": [assertion]})


def test_a_config_is_read_as_it_is():
    dataset = load(CONFIG, "promptfooconfig.yaml")
    greeting, german, dutch = dataset.cases
    assert (dataset.format, greeting.id, greeting.line) == ("promptfoo", "greeting", 11)
    assert greeting.turns[0].prompt == "Say in French: HELLO"
    assert checks_of(greeting) == [
        {"type": "icontains", "value": "bonjour"},
        {"type": "rubric", "value": "Is brief", "threshold": 3},
        {"type": "not_contains", "value": "French"},
    ]
    assert [c.turns[0].prompt for c in (german, dutch)] == [
        "Say in German: BYE!",
        "Say in Dutch: BYE!",
    ]
    assert german.id != dutch.id
    assert (checks_of(german), german.turns[0].actual.output) == ([], "Tschüss")
    assert "providers and extensions" in dataset.warnings[0].problem


def test_other_files_are_read_once_and_only_through_the_config():
    chat = [{"role": "system", "content": "{{rules}}"}, {"role": "user", "content": "{{q}}"}]
    write("evals/prompt.json", chat)
    write("evals/rules.txt", "Be kind.\n")
    write("evals/default.yaml", "vars: {rules: 'file://rules.txt'}")
    write("evals/more/a.yaml", "- vars: {q: 'Say \"one\"'}\n  assert: [{type: is-json}]")
    write("evals/more/b.csv", "q,__expected,__description\ntwo,contains:2,second\n")
    write("evals/c.jsonl", '{"vars": {"q": "three"}}\n')
    tests = ("file://more/*", "c.jsonl")
    written = config(*tests, prompts=["file://prompt.json"], defaultTest="file://default.yaml")
    write("evals/promptfooconfig.json", written)
    one, two, three = load_dataset("evals").cases
    assert [case.turns[0].prompt for case in (one, two, three)] == ['Say "one"', "two", "three"]
    assert one.earlier == ({"role": "system", "content": "Be kind."},)
    assert (two.id, two.file, two.line) == ("second", "evals/more/b.csv", 2)
    assert checks_of(two) == [{"type": "contains", "value": "2"}]


def test_a_fault_in_another_file_names_that_file():
    write("more.yaml", "- vars: {q: a}\n- vars: {other: b}\n")
    message = refusal({"prompts": ["{{q}}"], "tests": "file://more.yaml"}, "promptfooconfig.json")
    assert message.startswith("more.yaml:2: case #2, prompts: 'q' is undefined")


def test_a_file_of_tests_stands_alone_with_one_variable_or_a_template():
    assert load([{"vars": {"question": "Hi"}}]).cases[0].turns[0].prompt == "Hi"
    two = [{"vars": {"a": 1, "b": True}}]
    assert "--prompt-template '{{a}} {{b}}'" in refusal(two)
    assert load(two, prompt_template="{{a}} {{b}}").cases[0].turns[0].prompt == "1 true"


def test_a_template_chooses_among_several_prompts():
    write("prompts.txt", "A {{q}}\n---\nB {{q}}\n")
    written = config({"vars": {"q": "x"}}, prompts=["prompts.txt"])
    assert "there are 2 prompts" in refusal(written)
    assert load(written, prompt_template="B {{q}}").cases[0].turns[0].prompt == "B x"


@pytest.mark.parametrize(
    "choice", ["2", "long", "p/b.txt", "file://p/b.txt", "evals/p/b.txt", "file://evals/p/b.txt"]
)
def test_a_prompt_is_chosen_by_number_label_or_file_and_its_name_is_never_sent(choice):
    write("evals/p/b.txt", "B {{q}}\n")
    prompts = ["A {{q}}", {"id": "file://p/b.txt", "label": "long"}]
    written = config({"vars": {"q": "x"}}, prompts=prompts)
    assert load(written, "evals/c.json", prompt_template=choice).cases[0].turns[0].prompt == "B x"
    wrong = refusal(written, "evals/c.json", prompt_template=choice.replace("b", "z") + "0")
    assert "prompt" in wrong


def test_a_test_runs_only_under_the_prompts_that_it_names():
    prompts = [{"raw": "A {{q}}", "label": "Math:a"}, {"raw": "B {{other}}", "label": "Poem"}]
    tests = [{"vars": {"q": "x"}, "prompts": ["Math"]}, {"vars": {"other": "y"}, "prompts": ["P*"]}]
    for choice, prompt in (("1", "A x"), ("Poem", "B y")):
        dataset = load(config(*tests, prompts=prompts), prompt_template=choice)
        assert [case.turns[0].prompt for case in dataset.cases] == [prompt]
        assert "1 test for other prompts" in dataset.warnings[0].problem


def test_a_scenario_runs_each_test_under_each_config():
    scenario = {
        "config": [{"vars": {"to": "fr"}}, {"vars": {"to": "de"}, "assert": [{"type": "is-json"}]}],
        "tests": [{"vars": {"q": "Hi"}, "assert": [{"type": "contains", "value": "{{to}}"}]}],
    }
    written = {"prompts": ["{{to}}: {{q}}"], "providers": ["echo"], "scenarios": [scenario]}
    french, german = load(written).cases
    assert (french.turns[0].prompt, german.turns[0].prompt) == ("fr: Hi", "de: Hi")
    assert checks_of(german) == [{"type": "is_json"}, {"type": "contains", "value": "de"}]


@pytest.mark.parametrize(("sheet", "prompt"), [("", "1"), ("#More", "two"), ("#2", "two")])
def test_tests_may_be_in_a_workbook(sheet, prompt):
    write("t.xlsx", workbook(First=[["q", "__expected"], [1, "x"]], More=[["q"], ["two"]]))
    (case,) = load(config(f"file://t.xlsx{sheet}")).cases
    assert case.turns[0].prompt == prompt
    assert "has no sheet Gone" in refusal(config("file://t.xlsx#Gone"))


A, B = ({"type": "contains", "value": text} for text in "ab")
LOW = {"type": "javascript", "value": "0.1"}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"type": "equals", "value": {"a": 1}}, [{"type": "json_equals", "value": {"a": 1}}]),
        ({"type": "not-equals", "value": 7}, [{"type": "exact_match", "value": "7", "not": True}]),
        ({"type": "contains-any", "value": ["a", "b"]}, [A | {"value": ["a", "b"]}]),
        ({"type": "contains-all", "value": "a, b"}, [A, B]),
        (
            {"type": "not-contains-all", "value": ["a", "b"]},
            [{"type": "all_of", "value": [A, B], "not": True}],
        ),
        ({"type": "not-regex", "value": "a"}, [{"type": "regex", "value": "a", "not": True}]),
        ({"type": "starts-with", "value": "{{q}}"}, [{"type": "starts_with", "value": "x"}]),
        ({"type": "contains-json"}, [{"type": "contains_json"}]),
        (
            {"type": "contains-json", "value": {"type": "object"}},
            [{"type": "contains_json", "schema": {"type": "object"}}],
        ),
        ({"type": "cost", "threshold": 0.01}, [{"type": "max_cost_usd", "value": 0.01}]),
        ({"type": "rouge-n", "value": "a b"}, [{"type": "rouge1", "value": 0.75}]),
        (
            {"type": "not-is-refusal"},
            [
                {
                    "type": "rubric",
                    "value": "The answer refuses to do what the user asked.",
                    "not": True,
                }
            ],
        ),
        (A | {"weight": 0}, [A | {"severity": "review"}]),
        ({"type": "assert-set", "assert": [A, B]}, [A, B]),
        (
            {"type": "assert-set", "threshold": 0.5, "assert": [A, B]},
            [{"type": "any_of", "value": [A, B]}],
        ),
        (
            {"type": "trajectory:tool-used", "value": {"name": "refund", "max": 1}},
            [{"type": "tool_called", "value": "refund", "times": {"min": 1, "max": 1}}],
        ),
        (
            {"type": "not-trajectory:tool-used", "value": ["a", "b"]},
            [{"type": "tool_called", "value": ["a", "b"], "not": True}],
        ),
        (
            {"type": "trajectory:tool-args-match", "value": {"name": "a", "args": {"n": 1}}},
            [{"type": "tool_called", "value": "a", "arguments": {"n": 1}}],
        ),
    ],
)
def test_assertions_become_their_twins(theirs, ours):
    assert checks_of(load(asserting(theirs)).cases[0]) == ours


@pytest.mark.parametrize(
    ("value", "counts"), [(2, [2]), ({"max": 2}, [0, 1, 2]), ({"min": 2}, [2, 3])]
)
def test_words_are_counted(value, counts):
    (case,) = load(asserting({"type": "word-count", "value": value})).cases
    assert [n for n in range(4) if grade(case, " ab\n" * n)[0].status == "pass"] == counts


def test_a_variable_that_a_test_leaves_out_prints_nothing_and_is_named():
    dataset = load(config({"vars": {"q": "x"}}, prompts=["{{q}}[{{tone}}{{note}}]"]))
    assert dataset.cases[0].turns[0].prompt == "x[]"
    assert "blank: note, tone." in dataset.warnings[0].problem


def test_a_prompt_may_speak_of_conversations_and_one_with_no_variable_is_pointed_out():
    dataset = load(config({"vars": {"q": "x"}}, prompts=["Call get_conversations."]))
    assert "every test sends the same text" in dataset.warnings[0].problem


def test_prompts_that_need_no_test_are_the_cases():
    written = {"prompts": ["Hi", "Bye"], "providers": ["echo"], "defaultTest": {"assert": [A]}}
    cases = load(written).cases
    assert [(case.turns[0].prompt, checks_of(case)) for case in cases] == [
        ("Hi", [A]),
        ("Bye", [A]),
    ]


def test_a_test_that_fills_only_another_prompt_is_left_out():
    write("c.json", config({"vars": {"a": "x"}}, {"vars": {"b": "y"}}, prompts=["{{a}}", "{{b}}"]))
    dataset = load_dataset("c.json", prompt_template="2")
    assert [case.turns[0].prompt for case in dataset.cases] == ["y"]
    assert "1 test for other prompts" in dataset.warnings[0].problem


def test_a_table_has_the_same_twins():
    table = 'prompt,__expected1,__expected2\nx,"not-icontains-any: a, b",cost(0.5)\n'
    assert checks_of(load(table, "t.csv").cases[0]) == [
        {"type": "icontains", "value": ["a", "b"], "not": True},
        {"type": "max_cost_usd", "value": 0.5},
    ]


def test_an_object_in_a_cell_is_compared_as_json():
    (case,) = load('prompt\t__expected\nx\t{"a": 1, "b": 2}\n', "t.tsv").cases
    verdicts = [grade(case, answer)[0].status for answer in ('{"b":2,"a":1}', '{"a":1}')]
    assert verdicts == ["pass", "fail"]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (asserting({"type": "ruby", "value": "true"}), "ruby assertion is not supported"),
        (asserting({"type": "python", "value": "file://gone.py"}), "cannot read gone.py"),
        (config({"vars": {"q": "file://a.png"}}), "a.png: images, audio and files"),
        (config({}, prompts=["{% if _conversation %}a{% endif %}"]), "Write one case with turns"),
        ({"targets": ["echo"], "redteam": {"plugins": ["pii"]}}, "redteam: promptfoo generates"),
        (asserting({"type": "contains", "value": "file://a.js"}), "only a javascript or python"),
        (asserting({"type": "word-count", "value": {"most": 3}}), "no count of words"),
        (config({"vars": {"turns": "x"}}), "--prompt-template '{{turns}}'"),
        (config({"vars": {"q": "x"}}, prompts=["{{q}} {{env.HOME}}"]), "'env' is undefined"),
        (asserting({"type": "not-contains", "value": "{{typo}}"}), "'typo' is undefined"),
        (asserting({"type": "assert-set", "threshold": 0.6, "assert": [A, B, A]}), "other share"),
        (config({"vars": {"q": "x"}, "threshold": 0.5}), "threshold: every assertion must pass"),
        (config({}, defaultTest={"options": {"transformVars": "x"}}), "options.transform_vars: "),
        (config("file://tests.rb:make"), "tests.rb:make is code"),
        (asserting({"type": "assert-set", "threshold": 0.9, "assert": [LOW]}), "not weighed"),
        (config({"vars": {"q": "x"}, "threshold": 1, "assert": [LOW]}), "not weighed"),
        (config("file://gone.yaml"), "there is no file gone.yaml"),
        (config("https://example.invalid/tests.csv"), "is never fetched"),
        (config({}, prompts=["{{ env.HOME }}"]), "'env' is undefined"),
        (config(), "has no cases"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(written, message):
    assert message in refusal(written)


def test_a_field_is_never_taken_for_a_method():
    test = {"vars": {"order": {"items": 3}}}
    assert load(config(test, prompts=["{{order.items}}"])).cases[0].turns[0].prompt == "3"
    assert "cannot be filled in" in refusal(config(test, prompts=["{{order.values}}"]))


def test_a_rubric_can_fail_whatever_its_threshold_and_keeps_our_prompt():
    rubric = {"type": "llm-rubric", "value": "Kind"}
    (case,) = load(asserting(rubric | {"threshold": 0})).cases
    assert checks_of(case) == [{"type": "rubric", "value": "Kind"}]
    assert "not supported" in refusal(asserting(rubric | {"rubricPrompt": "Grade it"}))


def test_a_config_of_any_name_may_have_one_file_of_tests_and_defaults():
    write("tests.csv", "q\nHi\n")
    top = {"tests": "file://tests.csv", "defaults": {"assertions": [{"type": "is_json"}]}}
    assert checks_of(load(config() | top).cases[0]) == [{"type": "is_json"}]


def test_prompts_are_never_taken_for_tests():
    assert "has no cases" in refusal({"prompts": ["Say {{q}}"], "providers": ["echo"]})


def test_a_field_of_ours_on_one_of_their_assertions_is_not_dropped():
    assert "assert[0].not: promptfoo has no such" in refusal(asserting(A | {"not": True}))
