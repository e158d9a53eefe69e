import sys

import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

from hillgate.results.model import Assertion, Case, Turn
from hillgate.system.errors import HillgateError
from tests.support.grading import check, grade

ANSWER = "It's raining 🌧 in San_Francisco, and the winds were slowing at 3.5 mph."
REFERENCE = "In San Francisco it rains and the wind slows to 3.5 mph"


@pytest.mark.parametrize("kind", ["rouge", "rouge1", "rouge2"])
def test_rouge_of_english_is_the_librarys_with_stemming(kind):
    variant = "rougeL" if kind == "rouge" else kind
    wanted = RougeScorer([variant], use_stemmer=True).score(REFERENCE, ANSWER)[variant].fmeasure
    scored = check(kind, 0.1, ANSWER, expected=REFERENCE)
    assert (scored.status, scored.metric, scored.score) == ("pass", kind, pytest.approx(wanted))
    assert check(kind, wanted + 0.001, ANSWER, expected=REFERENCE).status == "fail"


def test_bleu_is_the_librarys_over_100():
    wanted = sacrebleu.sentence_bleu(ANSWER, [REFERENCE]).score / 100
    assert check("bleu", 0, ANSWER, expected=REFERENCE).score == pytest.approx(wanted)


@pytest.mark.parametrize("kind", ["rouge", "rouge1", "rouge2", "bleu"])
@pytest.mark.parametrize(
    ("reference", "close", "unrelated"),
    [
        ("今天北京天气很好", "今天北京天气不好", "我喜欢猫"),
        ("Сегодня в Москве идёт дождь", "Сегодня в Москве идёт снег", "Я люблю кошек"),
    ],
)
def test_other_scripts_are_scored(kind, reference, close, unrelated):
    same, near, far, empty = (
        check(kind, 1, answer, expected=reference) for answer in (reference, close, unrelated, "")
    )
    assert (same.status, far.score, empty.score) == ("pass", 0, 0)
    assert 0.5 < near.score < 1


def test_rouge_ignores_case_in_any_script():
    assert check("rouge1", 1, "МОСКВА", expected="москва").status == "pass"


def test_rouge_l_refuses_a_table_that_would_fill_the_memory():
    assert check("rouge", 0.5, "word " * 6000, expected="word " * 6000).status == "error"
    assert check("rouge1", 0.5, "word " * 6000, expected="word " * 6000).status == "pass"


@pytest.mark.parametrize(("limit", "status"), [(0.4, "pass"), (0.41, "fail")])
def test_an_average_keeps_each_turns_score(limit, status):
    assertion = Assertion("rouge1", limit, name="response_match_score", average=True)
    case = Case("talk", (Turn("Go", (assertion,), expected="0 1 2 3 4 5 6 7 8 9"),) * 2)
    checks = grade(case, "0 1 2 3 4 5 6 a b c", "0 a b c d e f g h i")
    assert [(c.status, c.score) for c in checks] == [("pass", 0.7), (status, 0.1)]
    assert {c.metric for c in checks} == {"response_match_score"}


def test_without_average_a_good_turn_does_not_excuse_a_bad_one():
    case = Case("talk", (Turn("Go", (Assertion("rouge1", 0.5),), expected="a"),) * 2)
    assert [c.status for c in grade(case, "a", "b")] == ["pass", "fail"]


def test_a_missing_extra_is_one_error_before_the_run(monkeypatch):
    monkeypatch.setitem(sys.modules, "rouge_score", None)
    with pytest.raises(HillgateError, match=r"rouge assertion of case 'a-case'.*text-metrics"):
        check("rouge", 0.5, "", expected="a")
