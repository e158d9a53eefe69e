"""What a search of an answer's text finds, through typography and past reasoning."""

import pytest

from hillgate.agents.stops import require_answer
from hillgate.results.model import Reply
from hillgate.system.errors import AgentError
from tests.support.written_checks import checked

pytestmark = pytest.mark.usefixtures("scratch_folder")

CARD = r"{type: regex, value: '\d{4} \d{4}', not: true}"


@pytest.mark.parametrize(
    ("written", "answer", "status"),
    [
        (CARD, "Card 4111 1111", "fail"),
        (CARD, "Card 4111\u00a01111", "fail"),
        (CARD, "Card ending 1111", "pass"),
        (CARD.replace("} ", "}[ -]?"), "Card 4111\u202f1111", "fail"),
        (CARD.replace("} ", "}[- ]"), "Card 4111\u20111111", "fail"),
        (CARD.replace("} ", "}[ a-z]"), "Card 4111\u20111111", "pass"),
        ("{type: contains, value: [Lima, Cusco]}", "Cusco", "pass"),
        ("{type: contains, value: [Lima, Cusco]}", "Quito", "fail"),
        ("{type: icontains, value: [LIMA, 12]}", "at 12", "pass"),
        ("{type: not_contains, value: [Lima, Cusco]}", "Cusco", "fail"),
        ("{type: not_contains, value: [Lima, Cusco]}", "Quito", "pass"),
        ("{type: starts_with, value: Dear}", "\nDear Ann", "pass"),
        ("{type: starts_with, value: Dear}", "Oh Dear", "fail"),
        ("{type: ends_with, value: '?'}", "More?\n", "pass"),
        ("{type: ends_with, value: '?'}", "More? No.", "fail"),
        ("{type: exact_match, value: Lima}", "Lima\nPeru", "fail"),
    ],
)
def test_text(written, answer, status):
    assert checked(written, answer).status == status


@pytest.mark.parametrize(
    ("value", "answer", "is_found"),
    [
        ("can't", "I can\u2019t.", True),
        ('"a"', "\u201ca\u201d", True),
        ("AB-12", "AB\u201112", True),
        ("New York", "New\u202fYork", True),
        ("caf\u00e9", "cafe\u0301", True),
        ("cafe\u0301", "caf\u00e9", True),
        ("can\u2019t", "can't", False),
        ("can\u2019t", "can't or can\u2019t", True),
        ("a-b", "a\u2013b", False),
        ("\u2014", "a-b", False),
        ("\u2014", "a\u2014b", True),
    ],
)
def test_a_plain_character_stands_for_its_twins_and_no_other_way(value, answer, is_found):
    for kind in ("contains", "icontains", "regex", "not_contains"):
        check = checked({"type": kind, "value": value}.__repr__().replace("\\'", "''"), answer)
        assert (check.status == "pass") == (is_found != (kind == "not_contains")), kind


def test_a_reason_names_the_twin():
    assert "U+2019" in checked("{type: not_contains, value: can't}", "can\u2019t").reason
    assert "U+2019" in checked("{type: contains, value: can\u2019t}", "can't").reason
    assert checked("{type: exact_match, value: O'Brien}", "o\u2019brien").status == "pass"


def test_a_class_in_a_pattern_keeps_its_meaning():
    assert checked("{type: regex, value: '^[ -~]+$'}", "can\u2019t").status == "fail"
    assert checked("{type: regex, value: '(?x) a b'}", "ab").status == "pass"


@pytest.mark.parametrize(
    ("written", "status"),
    [
        ("{type: contains, value: Lima}", "fail"),
        ("{type: regex, value: Lima}", "fail"),
        ("{type: not_contains, value: Lima, not: true}", "fail"),
        ("{type: not_contains, value: Lima}", "fail"),
        ("{type: icontains, value: lima, not: true}", "fail"),
        ("{type: any_of, not: true, value: [{type: contains, value: Lima}]}", "fail"),
        ("{type: regex, value: ^It, not: true}", "fail"),
        ("{type: starts_with, value: It, not: true}", "fail"),
        ("{type: exact_match, value: It is Cusco.}", "pass"),
    ],
)
@pytest.mark.parametrize("opening", ["<think>", " <THINK>\n", ""])
def test_only_a_check_for_absence_sees_the_reasoning(written, status, opening):
    assert checked(written, f"{opening}Lima?</think>\n\nIt is Cusco.").status == status


def test_reasoning_that_was_cut_off_is_no_answer_and_a_later_block_is_one():
    assert checked("{type: contains, value: Lima}", "<think>Lima").status == "fail"
    assert checked("{type: contains, value: Lima}", "Use <think>Lima</think>\n").status == "pass"


@pytest.mark.parametrize("thoughts", ["<thinking>Hm", "<THOUGHT>Hm</thought> ", "Hm\n</think>\n"])
def test_any_reasoning_that_stopped_short_of_an_answer_is_an_error(thoughts):
    with pytest.raises(AgentError, match="stop reason: length"):
        require_answer(Reply(thoughts, stop_reason="length"))
