"""Workbooks, the text that Excel saves, and plain lists of prompts."""

import datetime

import pytest

from hillgate.evals.datasets import load_dataset
from tests.support.readers import load, refusal, workbook

TABLE = "id\tquestion\texpected\r\ncafe\tCafé “Zoë” – 5 €\tGröße M\r\n"


@pytest.mark.parametrize("name", ["c.csv", "c.tsv", "c.txt"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_excels_encodings_give_the_same_cases(name, encoding):
    assert load(TABLE.encode(encoding), name).hash == load(TABLE, "plain.tsv").hash


@pytest.mark.parametrize("prompt", ["€", "Ω the cat ™", "\u200b ñ"])
def test_utf_8_is_never_taken_for_another_encoding(prompt):
    assert load(f"prompt,expected\n{prompt}\n", "c.csv").cases[0].turns[0].prompt == prompt


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (42.0, "42"),
        (0.1 + 0.2, "0.3"),
        (1e-7, "0.0000001"),
        (True, "TRUE"),
        ((7, "000"), "007"),
        ((12.5, "0.00"), "12.50"),
        ((0.125, "0%"), "13%"),
        (datetime.date(2027, 3, 9), "2027-03-09"),
        ((datetime.time(17, 30), "h:mm"), "17:30"),
        ('a\t"b"\nc', 'a\t"b"\nc'),
    ],
)
def test_a_cell_is_read_as_it_is_shown(cell, text):
    dataset = load(workbook(Cases=[["prompt", "expected"], ["x", cell]]), "c.xlsx")
    assert (dataset.format, dataset.cases[0].turns[0].expected) == ("Excel", text)


def test_every_sheet_with_a_header_is_read_and_the_others_are_named():
    rows = [["Our cases"], [], ["id", "question"], ["a", "two\nlines"], ["b", "x"]]
    sheets = workbook(Notes=[["Read me"]], First=rows, Empty=[], Second=[["prompt"], ["y"]])
    dataset = load(sheets, "evals/c.xlsx")
    places = [(case.file.partition("#")[2], case.line) for case in dataset.cases]
    assert places == [("First", 4), ("First", 5), ("Second", 2)]
    assert dataset.warnings[0].problem.endswith("are not read: Notes.")
    assert load_dataset("evals").hash == dataset.hash


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (workbook(S=[["prompt", "expected"], ["x", "=1+1"]]), "S!B2 holds a formula with no saved"),
        (workbook(S=[["prompt", "expected"], ["x", "#N/A"]]), "S!B2 holds #N/A"),
        (workbook(S=[["text"], ["x"]]), "no header row"),
        (workbook(S=[]), "has no cases"),
        (b"prompt\nx\n", "Cannot read the workbook"),
    ],
    ids=range(5),
)
def test_a_workbook_that_would_lose_something_is_refused(content, message):
    assert message in refusal(content, "c.xlsx")


@pytest.mark.parametrize(
    "first",
    ["Hello", "Translate: hi", "[URGENT] help", "- milk", "Question, if I may: when?", '"a, b'],
)
def test_a_txt_has_a_prompt_on_each_line(first):
    cases = load(f"{first}\r\n\r\n query \r\n", "evals/p.txt").cases
    assert [(case.turns[0].prompt, case.line) for case in cases] == [(first, 1), ("query", 3)]
    load("prompt\nx\n", "evals/c.csv")
    assert len(load_dataset("evals").cases) == 1


@pytest.mark.parametrize(
    "text", ["Prompt\nx\n", "notes,question\nn,x\n", '{"prompt": "x"}\n', "cases:\n- prompt: x\n"]
)
def test_a_txt_may_still_be_a_table_or_a_dataset(text):
    assert [case.turns[0].prompt for case in load(text, "c.txt").cases] == ["x"]
