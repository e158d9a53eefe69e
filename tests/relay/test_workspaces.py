"""Replay with a workspace, whose path is new in every try. The model and judge are scripted."""

import json
import re
from pathlib import Path

import pytest

from hillgate.agents.relay.workspace_paths import with_stand_in
from tests.support.captured import AGENT, rewritten
from tests.support.model_server import ModelServer
from tests.support.relayed import call, stream

WRITING = {
    "def get_weather(city):\n    return SKIES[city]": (
        "def get_weather(path):\n    open(path, 'w').write('snowy')\n    return f'Wrote {path}'"
    ),
    'answer(json.loads(line)["prompt"])': 'answer("Work in " + json.loads(line)["workspace"])',
}
SNOWY = {"type": "contains", "of": "file:sky.txt", "value": "snowy"}
BROKEN = {"write('snowy')": "write('')"}


def writer(question):
    path = re.search(r"/\S+", question.prompt)[0] + "/sky.txt"
    return f"It is in {path}." if question.results else [("get_weather", {"path": path})]


@pytest.fixture(autouse=True)
def writing(suite):
    (suite.root / "files").mkdir()
    suite.source, suite.provider.script = rewritten(AGENT, WRITING), writer
    suite.cases = [{"id": "a", "prompt": "Go", "workspace": "files", "assertions": [SNOWY]}]
    suite.options["replay"] = True


def test_a_recorded_call_writes_to_this_trys_copy(suite):
    [case] = suite.base().cases
    assert sum(bool(t.trace.capture.recording) for t in case.trials + case.paths) == 1
    assert len({trial.trace.capture.replies for trial in case.trials}) == 1
    run = suite.pull()
    assert (run.verdict, run.cases[0].replay.finding) == ("pass", "same")
    assert suite.pull(BROKEN).cases[0].replay.finding == "broke"
    assert suite.provider.questions == []


def test_a_verdict_on_a_file_is_not_reused_for_the_same_answer(suite):
    def judging(request):
        return {"score": 5 if "\nsnowy\n" in request.text else 1, "explanation": "So."}

    suite.cases[0]["assertions"] = [SNOWY | {"type": "rubric", "value": "Names the sky."}]
    with ModelServer(chat=judging) as judge:
        suite.options |= {"judge_url": judge.url, "judge_model": "scripted"}
        suite.base()
        assert suite.pull(BROKEN).verdict == "fail"


def test_an_edited_check_does_not_excuse_a_broken_file(suite):
    suite.base()
    suite.cases[0]["assertions"] = [SNOWY | {"value": "snow"}]
    assert suite.pull(BROKEN).verdict == "fail"


def test_a_path_that_a_stream_cuts_into_pieces_is_still_found():
    folder = Path("/tmp/hillgate-aaaaaaaa/bbbbbbbb/workspace")
    arguments = json.dumps({"paths": [f"{folder}/a", f"{folder}/b"]})

    def asked(*pieces):
        parts = [{"index": n, "function": {"name": "cat"}, "id": str(n)} for n in range(2)]
        parts += [{"index": n, "function": {"arguments": text}} for n, text in pieces]
        events = [{"choices": [{"delta": {"tool_calls": [part]}}]} for part in parts]
        end = {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}
        return with_stand_in(call("/chat/completions", {}, stream(*events, end)), folder).reply

    pieces = re.findall(".{1,3}", arguments)
    said = asked(*((0, piece) for piece in pieces))
    assert said.calls[0].args == {"paths": ["/hillgate-workspace/a", "/hillgate-workspace/b"]}
    # Two calls whose pieces alternate are not recorded.
    assert asked(*((n, piece) for piece in pieces for n in range(2))) is None
