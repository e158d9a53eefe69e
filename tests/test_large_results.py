"""What keeps large results small, and that nothing needed later goes missing."""

import json

import pytest
from msgspec.structs import replace

from hillgate.results.files import parse_run
from hillgate.results.model import Reply, ToolCall
from hillgate.system.errors import HillgateError
from tests.support.runs import by_id, case, encode_run, push, run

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
    assert [trace.replies[0] for trace in traces] == [replace(r, prompt="Ask a") for r in replies]
    assert not any(trace.altered for trace in traces)


def test_a_short_text_stays_in_every_try():
    trials = stored(run({"a": "F"}, repeats=3))
    assert [trial["trace"]["replies"][0]["output"] for trial in trials] == ["wrong"] * 3


@pytest.mark.parametrize("part", [b'[0,"output",9]', b'[9,"output",0]', b'[0,"other",0]'])
def test_a_reference_that_leads_nowhere_is_damage(part):
    data = encode_run(run({"a": [LONG]}, repeats=2)).replace(b'[0,"output",0]', part)
    with pytest.raises(HillgateError, match="damaged"):
        parse_run(data, "results.json")


def varied(*statuses):
    return [f"{'right' if status == 'P' else 'wrong'} {n}" for n, status in enumerate(statuses)]


def test_a_passing_top_up_keeps_only_its_outcome():
    base = push({"same": "P", "varied": varied(*"PPFPP"), "late": varied(*"FPPPP")})
    omitted = {c.id: [trial.trace.omitted for trial in c.trials[:5]] for c in base.cases}
    assert omitted["same"] == [None, "same", "same", "same", "same"]
    assert omitted["varied"] == [None, "passed", None, "passed", "passed"]
    assert omitted["late"][:2] == [None, None]
    for trial in (trial for result in base.cases for trial in result.trials):
        assert bool(trial.trace.replies) == bool(trial.checks) == (not trial.trace.omitted)
    assert by_id(base)["varied"].history.outcomes[:5] == "PPFPP"


def test_repeats_and_a_pull_requests_re_runs_stay_whole():
    base = push({"a": "P"}, repeats=3)
    here = run({"a": varied(*"FPPPP")}, push({"a": "P"}))
    assert all(trial.trace.replies for trial in base.cases[0].trials[:3] + here.cases[0].trials)


@pytest.mark.parametrize(
    ("script", "regraded"), [("P", "PPPPP"), (varied(*"PPFPP"), "PPFPP"), (varied(*"PPPPP"), "P")]
)
def test_new_checks_see_a_fair_sample_of_the_bases_answers(script, regraded):
    here = run({"a": "F"}, push({"a": script}), cases=[case("a", "righ")])
    assert here.cases[0].base.history.outcomes == regraded
    assert here.verdict == "fail"
