"""What keeps large results small, and that nothing needed later goes missing."""

import json

import pytest

from hillgate.errors import HillgateError
from hillgate.model import Reply, ToolCall
from hillgate.storage import encode_run, parse_run
from tests.support.runs import run

LONG = "wrong " * 1000


def stored(result):
    return json.loads(encode_run(result))["cases"][0]["trials"]


def test_a_long_text_is_stored_once_and_every_try_gets_it_back():
    call = ToolCall("find", {}, "row " * 2000)
    replies = [Reply(LONG, [call]), Reply("another", [call]), Reply(LONG, [])]
    result = run({"a": replies}, repeats=3)
    data = encode_run(result)
    assert (data.count(LONG.encode()), data.count(call.result.encode())) == (1, 1)
    assert [t["trace"]["replies"][0]["output"] for t in stored(result)] == [LONG, "another", ""]
    traces = [trial.trace for trial in parse_run(data, "results.json").cases[0].trials]
    assert [trace.replies[0] for trace in traces] == replies
    assert not any(trace.altered for trace in traces)


def test_a_short_text_stays_in_every_try():
    trials = stored(run({"a": "F"}, repeats=3))
    assert [trial["trace"]["replies"][0]["output"] for trial in trials] == ["wrong"] * 3


@pytest.mark.parametrize("part", [b'[0,"output",9]', b'[9,"output",0]', b'[0,"other",0]'])
def test_a_reference_that_leads_nowhere_is_damage(part):
    data = encode_run(run({"a": [LONG]}, repeats=2)).replace(b'[0,"output",0]', part)
    with pytest.raises(HillgateError, match="damaged"):
        parse_run(data, "results.json")
