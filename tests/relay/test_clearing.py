"""A control that fails too clears a case only if the model is shown to be the cause.

The model is scripted, and the control is a real second tree.
"""

import pytest

from tests.support.captured import (
    AGENT,
    CUT_ANSWERS,
    WRONG_TOOL,
    answer_only,
    looking_up,
    rewritten,
)
from tests.support.provider import forecaster

EDITED_PROMPT = {"You report the weather.": "You report on the weather."}
READING = {"SKIES[city]": '(os.path.exists("index") and open("index").read() or "unknown")'}


@pytest.fixture(autouse=True, params=["capture", "replay"])
def seeing(request, suite):
    suite.cases = [answer_only()]
    suite.options |= {request.param: True}


@pytest.fixture
def control(tmp_path_factory):
    def with_source(changes=None):
        folder = tmp_path_factory.mktemp("control")
        (folder / "agent.py").write_text(rewritten(AGENT, changes or {}))
        return {"control": str(folder), "control_setup": "true"}

    return with_source


def forgetful(question):
    return "Pardon?" if question.results else forecaster(question)


def test_a_model_that_changed_is_drift(suite, control):
    suite.base()
    suite.provider.script = forgetful
    run = suite.pull(EDITED_PROMPT, **control())
    assert (run.verdict, run.cases[0].change) == ("pass", "drifted")


def test_a_control_that_lacks_a_built_file_clears_nothing(suite, control):
    (suite.root / "index").write_text("snowy")
    suite.base(READING)
    (suite.root / "index").write_text("rubbish")
    run = suite.pull(READING, **control(READING))
    assert (run.verdict, run.cases[0].change) == ("fail", "regressed")
    assert {trial.status for trial in run.cases[0].control} == {"fail"}


def test_a_control_that_mangles_a_good_reply_clears_nothing(suite, control):
    suite.base()
    run = suite.pull(WRONG_TOOL, **control(CUT_ANSWERS))
    assert (run.verdict, run.cases[0].change) == ("fail", "regressed")


def test_a_break_of_a_tool_that_the_base_seldom_used_is_convicted_by_the_control(suite, control):
    suite.provider.script = looking_up(True, False, False, False, False)
    suite.base()
    suite.provider.script = forecaster
    run = suite.pull(WRONG_TOOL, **control())
    assert (run.verdict, run.cases[0].change) == ("fail", "regressed")
    assert {trial.status for trial in run.cases[0].control} == {"pass"}
