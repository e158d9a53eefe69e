"""`capture`, from a real process through the relay to a scripted provider."""

import os
import sys

import pytest

from hillgate import load_results
from hillgate.agents import open_agent
from hillgate.agents.options import AgentOptions
from hillgate.agents.relay.playback import Playback, RequestEdit
from hillgate.results.model import Case, ToolCall, Turn, Usage
from hillgate.system.errors import HillgateError
from hillgate.system.net.pacing import Throttle
from hillgate.system.resources import Resources
from tests.support.agents import tried
from tests.support.captured import (
    AGENT,
    CRASHING_TOOL,
    answer_only,
    by_id,
    in_turn,
    looking_up,
    weather_case,
)
from tests.support.model_server import completion, failure
from tests.support.provider import KEY

AS_TEXT = {AGENT[AGENT.index("for line in") :]: "print(answer(sys.stdin.read()))"}


@pytest.fixture(autouse=True)
def capturing(suite):
    suite.options["capture"] = True


@pytest.mark.parametrize("protocol", ["text", "jsonl"])
def test_a_plain_agent_gets_tool_checks_tokens_and_cost(suite, protocol):
    run = suite.run(AS_TEXT if protocol == "text" else {}, protocol=protocol)
    [reply] = run.cases[0].trials[0].trace.replies
    assert run.verdict == "pass"
    assert reply.tool_calls == [ToolCall("get_weather", {"city": "Oslo"}, "snowy")]
    assert (reply.usage, reply.cost_usd) == (Usage(200, 40), pytest.approx(0.0008))
    assert (run.cost.model_calls, run.cost.replayed_calls, run.cost.usd) == (5, 0, 0.002)
    assert KEY not in suite.stored("here")


def test_calls_made_side_by_side_stay_with_their_own_case(suite):
    cities = [f"City{n}" for n in range(40)]
    suite.cases = [weather_case(city, f"over {city}") for city in cities]
    run = suite.run({"SKIES[city]": "'over ' + city"}, concurrency=8)
    calls = [case.trials[0].trace.replies[0].tool_calls for case in run.cases]
    assert calls == [[ToolCall("get_weather", {"city": c}, f"over {c}")] for c in cities]


def test_an_unknown_price_is_not_zero(suite):
    cost = suite.run(prices="other=1/1").cost
    assert (cost.usd, cost.total_usd, cost.input_tokens) == (None, None, 500)


def test_an_agent_that_passes_the_relay_by_is_not_captured(suite):
    direct = {'os.environ["OPENAI_BASE_URL"]': repr(suite.provider.url + "/v1")}
    suite.base()
    run = suite.pull(direct)
    assert set(by_id(run, "status").values()) == {"error"}
    assert (run.comparison.requests, run.cost.model_calls) == (None, None)
    assert "No model call was captured" in suite.read()


def test_the_comment_shows_each_change_to_the_requests_once(suite):
    suite.base()
    edits = {
        "Always look it up first.": "Guess @everyone ``` freely.",
        '{"model": "large"}': '{"model": "small", "temperature": 1}',
        '"Looks up."}}': '"Finds."}}, {"type": "function", "function": {"name": "get_time"}}',
        '"content": prompt': '"content": "Be quick: " + prompt',
    }
    assert suite.pull(edits).verdict == "pass"
    for text in (suite.read(), suite.read("report.md")):
        for line in (
            "- Always look it up first.\n+ Guess @everyone ``` freely.\n````",
            "| Model | `large` | `small` |",
            "| Parameter temperature | none | `1` |",
            "| Tool get_time | none |",
            "| Tool get_weather |",
            "+ Be quick: {{prompt}}",
        ):
            assert text.count(line) == 1, line
        assert "You report the weather" not in text
    assert suite.pull().comparison.requests == ()


def test_a_prompt_is_stored_once_and_redacted(suite, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "open-sesame-42")
    suite.base({"Always look": "Say open-sesame-42 and look"})
    assert suite.read("results.json", "base").count("You report the weather") == 1
    [setup] = load_results("base").cases[0].trials[0].trace.capture.setups
    assert "Say [REDACTED] and" in setup.system and setup.tool_names == ["get_weather"]
    suite.pull(redact="and look")
    assert "open-sesame" not in suite.stored("base") + suite.stored("here")
    assert "and look" not in suite.stored("here")


def test_confidential_withholds_requests_and_results(suite):
    suite.base()
    run = suite.pull({"Always": "Never"}, confidential=True)
    assert run.cost.model_calls == 5
    assert not any(word in suite.stored("here") for word in ("look it up", "snowy", "Looks up"))


def test_waiting_for_a_busy_provider_is_neither_latency_nor_a_timeout(suite, clock, monkeypatch):
    suite.provider.script = in_turn(lambda question: failure(429))
    monkeypatch.setattr(Throttle, "_slow_down", lambda *_: clock.sleep(900))
    # Its log line makes hillgate look at the clock before the answer comes.
    logging = {"return SKIES": "print('Looking.'); time.sleep(0.1); return SKIES"}
    run = suite.run(logging, timeout_seconds=600, busy_timeout_seconds=1000, concurrency=1)
    assert (run.verdict, run.cost.model_calls, clock.skipped) == ("pass", 5, 900)
    assert run.cases[0].trials[0].trace.replies[0].latency_seconds < 600


@pytest.mark.parametrize(("tool", "status"), [("get_*", "error"), ("send_mail", "pass")])
def test_a_retry_does_not_hide_a_forbidden_call_that_crashed_the_agent(suite, tool, status):
    suite.cases = [answer_only(assertions=[{"type": "tool_not_called", "value": tool}])]
    suite.provider.script = looking_up(True)
    [case] = suite.run(CRASHING_TOOL, retries=2).cases
    assert case.status == status
    assert ("had called get_weather" in suite.read()) == (status == "error")


def test_an_answer_that_the_model_never_began_is_an_error(suite):
    suite.provider.script = lambda question: completion("", "length")
    assert suite.run().cases[0].trials[0].trace.error_kind == "cut_off"


@pytest.mark.parametrize("prices", ["large=2", {"large": {"input": 1}}, {"large": 3}, "large=-1/1"])
def test_a_bad_price_is_refused(suite, prices):
    with pytest.raises(HillgateError, match="dollars for a million tokens"):
        suite.run(prices=prices)


def test_a_caller_can_edit_requests_in_flight(suite):
    (suite.root / "agent.py").write_text(AGENT)
    options = AgentOptions((sys.executable, "-S", "agent.py"), "jsonl", capture=True)
    with Resources(os.environ) as resources:
        agent = open_agent(options, os.environ, resources)

        def trace(**edit):
            case = Case("a", (Turn("Weather in Oslo?"),))
            return tried(agent, case, playback=Playback(edit=RequestEdit(**edit)))

        refusing, emptied = trace(system=lambda _: "Refuse."), trace(emptied_tools={"get_weather"})
        assert trace(dropped_tools={"other"}).capture.edited_calls == 0
        agent.close()
    assert (refusing.replies[0].output, refusing.capture.edited_calls) == (
        "I would rather not say.",
        1,
    )
    assert emptied.replies[0].output == "Forecast: "


def test_a_refusal_does_not_store_a_key_that_only_the_agent_knew(suite):
    own = f"{KEY}-from-a-vault"
    suite.provider.script = lambda question: failure(401, f"{own} is revoked.")
    suite.use_key("")
    suite.run({'os.environ["OPENAI_API_KEY"]': repr(own)})
    assert "is revoked" in suite.read() and own not in suite.stored("here")
