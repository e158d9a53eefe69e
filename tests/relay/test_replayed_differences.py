"""Under replay a difference is exact, and costs no model call. The model is scripted."""

import itertools

import pytest

from tests.support.captured import AGENT, CRASHING_TOOL, CUT_ANSWERS, by_id, rewritten
from tests.support.provider import forecaster

RETURN = 'return message["content"]'
SCALED = {RETURN: f'{RETURN}.replace("17", "1700")'}
STAMPED = {'"output": answer(': '"output": f"#{uuid.uuid4().int} " + answer('}
SIGNED = {'"output": answer(': '"output": os.environ["SIGN"] + answer('}


@pytest.fixture(autouse=True)
def watched(suite):
    """No two of the model's answers are the same."""
    numbers = itertools.count(100)

    def script(question):
        answer = forecaster(question)
        return f"{answer} at 17 °C, note {next(numbers)}" if isinstance(answer, str) else answer

    suite.provider.script = script
    suite.options["replay"] = True
    suite.cases = [{"id": "Oslo", "prompt": "Weather in Oslo?"}]


def found(run):
    return [(one.kind, one.before, one.after) for one in run.all_differences]


def control_in(suite, changes=None):
    (suite.root / "main").mkdir(exist_ok=True)
    (suite.root / "main/agent.py").write_text(rewritten(AGENT, changes or {}))
    return {"control": "main", "control_setup": "true"}


def test_code_that_mangles_a_good_reply_is_shown(suite):
    suite.base()
    same = suite.pull()
    assert (same.verdict, by_id(same, "status"), found(same)) == ("pass", {"Oslo": "watched"}, [])
    run = suite.pull(SCALED)
    assert (run.verdict, found(run), suite.provider.questions) == (
        "pass",
        [("fact", "17", "1700")],
        [],
    )
    run = suite.pull({RETURN: f"{RETURN}.upper()"}, **control_in(suite))
    assert (run.verdict, [one[0] for one in found(run)]) == ("review", ["answer"])
    assert suite.provider.questions == []
    assert suite.pull(CRASHING_TOOL).verdict == "fail"
    hidden = suite.pull(CUT_ANSWERS, confidential=True, on_change="fail")
    assert hidden.verdict == "fail" and "snowy" not in suite.stored("here")


def test_what_the_control_changes_too_is_no_difference(suite, monkeypatch):
    monkeypatch.setenv("SIGN", "Day 1: ")
    suite.base(SIGNED)
    monkeypatch.setenv("SIGN", "Day 2: ")
    control = control_in(suite, SIGNED)
    run = suite.pull(SIGNED, **control)
    assert (run.control.flaws, found(run)) == ((), [])
    assert [one[1] for one in found(suite.pull(SIGNED | SCALED, **control))] == ["17"]
    assert found(suite.pull(SIGNED)) == [("fact", "1", "2")]


def test_an_id_that_the_code_adds_is_no_difference_and_hides_none(suite):
    suite.base(STAMPED)
    assert found(suite.pull(STAMPED)) == []
    assert [one[1] for one in found(suite.pull(STAMPED | SCALED))] == ["17"]
