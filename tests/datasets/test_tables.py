import csv
import io

import pytest

from hillgate.results.model import Assertion
from tests.support.readers import fixture, load, refusal

CLEAN = fixture("table.csv")
HEADER, _, BODY = CLEAN.partition("\n")


def delimited(delimiter, **style):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **style).writerows(csv.reader(io.StringIO(CLEAN)))
    return text.getvalue()


def test_columns_become_fields_and_checks():
    first, second, third, fourth = load(CLEAN, "t.csv").cases
    assert (first.id, first.critical, first.tags) == ("007", True, ("geography", "short"))
    assert first.turns[0].assertions == (Assertion("exact_match"),)
    assert (second.critical, second.turns[0].prompt) == (False, "When is lunch, at the café?")
    assert (third.line, third.turns[0].prompt) == (4, 'Say "hi"\non two lines')
    assert (fourth.line, fourth.turns[0].expected_route) == (6, False)
    assert fourth.turns[0].assertions == (Assertion("route"),)


SAVED = {
    "excel": "\ufeff" + delimited(";"),
    "tabs": delimited("\t"),
    "all quoted": delimited(",", quoting=csv.QUOTE_ALL),
    "separator hint": "sep=;\n" + delimited(";"),
    "header style": " ID , Question,Expected Output,TAGS,Critical,Expected-Route\n" + BODY,
    "title": 'Prompt,,,\nExported by,"Support, north"\n\n' + CLEAN,
    "blank rows": f"{HEADER}\n\n,,,,,\n{BODY},,,,,\n",
    "booleans": CLEAN.replace(",true,", ",yes,").replace("false", "FALSE"),
    "repeated header": CLEAN.replace("010,", f"{HEADER}\n010,"),
    "joined exports": "\ufeff" + CLEAN.replace("010,", f"\ufeff{HEADER}\n010,"),
}


@pytest.mark.parametrize("style", SAVED)
def test_a_table_as_people_save_it_gives_the_same_cases(style):
    assert load(SAVED[style], "t.csv").hash == load(CLEAN, "t.csv").hash


def test_one_column_is_enough_and_other_columns_are_the_users_own():
    assert [c.turns[0].prompt for c in load("prompt\na; b\ninput\n", "t.csv").cases] == [
        "a; b",
        "input",
    ]
    assert load("query,Owner Team\nx,billing\n", "t.csv").cases[0].extra == {
        "Owner Team": "billing"
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text,kind\nhello,greeting\nwhy,question\nbye,greeting\n", "has no header row"),
        ("prompt,expected\n", "has no cases"),
        ("input,question\na,b\n", "the prompt could be input or question"),
        ("prompt,expected,Expected\na,b,c\n", "2 columns mean 'expected'"),
        ("prompt,critcal\na,yes\n", "did you mean 'critical'"),
        ("prompt,assertions\na,[]\n", "a table cannot hold assertions"),
        ("prompt,expected\nOne, two,three\n", "t.csv:2: case #1: the row has more cells"),
        ('prompt,expected\n"open,a\nb,c\n', "t.csv:2: the quotes in this row do not pair up"),
        ("id,prompt\nlonely,\n", "t.csv:2: case 'lonely', prompt: empty text"),
        ("name,question,__expected\na,b,c\n", "needs a prompt template"),
        ("prompt,__expected,__threshold\na,b,0.5\n", "__threshold is not supported"),
    ],
)
def test_an_ambiguous_or_broken_table_is_refused(text, message):
    assert message in refusal(text, "t.csv")


def test_a_template_fills_prompts_and_expectations():
    template = "Say {{ Text }} in {{language}}"
    first, second = load(fixture("promptfoo.csv"), "t.csv", prompt_template=template).cases
    assert first.turns[0].prompt == "Say Good morning in French"
    assert first.turns[0].assertions == (
        Assertion("icontains", "bonjour"),
        Assertion("not_contains", "Good morning"),
    )
    assert second.turns[0].assertions == (
        Assertion("exact_match", "Danke"),
        Assertion("rubric", "Is polite"),
    )


def test_braces_in_a_cell_are_not_filled_again():
    (case,) = load("a,b\n{{b}},x\n", "t.csv", prompt_template="{{a}} {{b}}").cases
    assert case.turns[0].prompt == "{{b}} x"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{txet}}", "uses 'txet', which is no column"),
        ("{{text | upper}}", "which is no column"),
        ("Say {text}", "double braces"),
    ],
)
def test_a_faulty_template_is_refused(template, message):
    assert message in refusal(fixture("promptfoo.csv"), "t.csv", prompt_template=template)


def test_a_template_is_not_ignored_for_other_formats():
    assert "is no table" in refusal([{"prompt": "x"}], prompt_template="{{x}}")


def expecting(cell):
    return f"prompt\t__expected\nx\t{cell}\n"


@pytest.mark.parametrize(
    ("cell", "assertions"),
    [
        ("Note: not a type", [("exact_match", "Note: not a type")]),
        (r"regex:^\d{2}$", [("regex", r"^\d{2}$")]),
        ('contains-all: a, "b, c"', [("contains", "a"), ("contains", "b, c")]),
        ("not-contains-any:a,b", [("not_contains", "a"), ("not_contains", "b")]),
        ("is-json", [("is_json", None)]),
        (
            "is-json: {type: array, minItems: 1}",
            [("json_schema", {"type": "array", "minItems": 1})],
        ),
        ("latency(1500)", [("max_latency_seconds", 1.5)]),
        ("similar(0.9):Hello", [("min_semantic_similarity", 0.9)]),
        ("grade:Is kind", [("rubric", "Is kind")]),
    ],
)
def test_promptfoo_types_that_we_have(cell, assertions):
    (case,) = load(expecting(cell), "t.tsv").cases
    assert [(a.type, a.value) for a in case.turns[0].assertions] == assertions


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("file://check.js", "file:// references"),
        ("contains: file://words.txt", "file:// references"),
        ("levenshtein(2):abc", "levenshtein assertion is not supported"),
        ("not-contains:{{prompt}} {{nobody}}", "only {{column}} can be filled in"),
    ],
)
def test_other_promptfoo_types_are_refused_by_name_and_row(cell, message):
    text = refusal(expecting(cell), "t.tsv")
    assert text.startswith("t.tsv:2: case #1, __expected: ")
    assert message in text


def test_the_order_of_columns_does_not_matter():
    forward = load("prompt,__expected1,__expected2\nx,a,is-json\n", "t.csv")
    assert load("__expected2,__expected1,prompt\nis-json,a,x\n", "t.csv").hash == forward.hash


def test_a_column_may_resemble_a_field_that_tables_lack():
    (case,) = load("message,state\nhi,Ohio\n", "t.csv", prompt_template="{{message}}").cases
    assert (case.turns[0].prompt, case.extra["state"]) == ("hi", "Ohio")


def test_arguments_that_are_not_utf8_do_not_reach_a_case():
    (case,) = load("a\nb\n", "t\udce9.csv", prompt_template="\udce9{{a}}").cases
    assert (case.file, case.turns[0].prompt) == ("t\ufffd.csv", "\ufffdb")


@pytest.mark.parametrize(
    "text",
    [
        "| prompt | expected |\n|:---|---:|\n| Peru? | Lima |\n",
        "prompt | expected\n--- | ---\nPeru? | Lima\n",
    ],
)
def test_the_rule_of_a_markdown_table_is_no_case(text):
    assert [case.turns[0].prompt for case in load(text, "t.csv").cases] == ["Peru?"]


def test_dashes_are_a_prompt_in_other_tables():
    assert load("prompt,expected\n---,---\n", "t.csv").cases[0].turns[0].prompt == "---"


def test_a_second_header_in_another_order_is_refused():
    text = "prompt,expected\nPeru?,Lima\nexpected,prompt\nQuito,Ecuador?\n"
    assert "t.csv:3: the header is repeated with its columns in another" in refusal(text, "t.csv")


def test_a_row_in_yaml_may_have_a_question_and_a_trigger():
    text = "- {question: Peru?, expected_answer: Lima, should_trigger: false}"
    [turn] = load(text, "t.yaml").cases[0].turns
    assert (turn.prompt, turn.expected_route) == ("Peru?", False)
    assert turn.assertions == (Assertion("route"), Assertion("exact_match"))
