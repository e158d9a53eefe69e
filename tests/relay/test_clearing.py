"""A control that fails too clears a case only if the model is shown to be the cause.

The model is scripted, and the control is a real second tree.
"""

import itertools
from functools import partial

import pytest

from hillgate.run.control import local
from tests.support.captured import (
    AGENT,
    CUT_ANSWERS,
    WRONG_TOOL,
    answer_only,
    greeting_case,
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
def control(tmp_path_factory, monkeypatch):
    # As in the image, where an agent with no set-up needs no environment of its own.
    monkeypatch.setattr(local, "Surroundings", partial(local.Surroundings, in_image=True))

    def with_source(changes=None):
        folder = tmp_path_factory.mktemp("control")
        (folder / "agent.py").write_text(rewritten(AGENT, changes or {}))
        return {"control": str(folder)}

    return with_source


def forgetful(question):
    return "Pardon?" if question.results else forecaster(question)


def test_a_model_that_changed_is_drift(suite, control):
    suite.cases.append(greeting_case())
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


def test_nor_can_it_hide_behind_a_reply_that_always_varies(suite, control):
    numbers = itertools.count()

    def wordy(question):
        city = {"city": f"Oslo, {next(numbers)}"}
        return forecaster(question) if question.results else [("get_weather", city)]

    suite.cases.append(answer_only(id="any", assertions=[{"type": "contains", "value": "Fore"}]))
    suite.provider.script = wordy
    (suite.root / "index").write_text("snowy")
    suite.base(READING)
    (suite.root / "index").write_text("rubbish")
    assert suite.pull(READING, **control(READING)).cases[0].change == "regressed"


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
