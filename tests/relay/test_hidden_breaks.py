"""What replay could hide of an agent's client: its key and its timeout. And what it passes on."""

import json
import threading
from itertools import pairwise

import pytest

from hillgate.agents.relay import timing
from hillgate.agents.relay.calls import Caller, ModelCall
from hillgate.agents.relay.keys import placeholders
from hillgate.results.model import RequestSetup
from hillgate.results.requests import differences
from tests.support.captured import AGENT, CASES, IMPATIENT, by_id, prompts, rewritten
from tests.support.model_server import Raw, failure
from tests.support.provider import KEY, forecaster

OWN_KEY = 'os.environ["OPENAI_API_KEY"]'
BEFORE_READING = "for line in sys.stdin:"
BEFORE_ASKING = "    while True:"


@pytest.fixture(autouse=True)
def replaying(suite):
    suite.cases = CASES[2:]
    suite.options |= {"replay": True, "concurrency": 1, "max_reruns": 0}


def test_a_lost_key_does_not_pass_and_a_rotated_or_withheld_one_does(suite, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "the-key-of-another-service")
    suite.base()
    for key in ("a-rotated-key", ""):
        suite.use_key(key)
        assert (suite.pull().verdict, prompts(suite)) == ("pass", [])
        for lost in ('os.getenv("OPENAI_APIKEY")', '""', 'os.environ["SHOP_KEY"]')[
            : 3 if key else 2
        ]:
            assert suite.pull({OWN_KEY: lost}).verdict == "fail", (key, lost)


def test_a_timeout_that_is_now_too_short_does_not_pass(suite, clock):
    suite.provider.script = lambda question: clock.sleep(100) or "Hello!"
    suite.options["timeout_seconds"] = 600
    assert suite.base().verdict == "pass"
    assert suite.pull(IMPATIENT).verdict == "fail"


def test_a_slow_stream_is_replayed_with_no_longer_silence_and_is_slow_only_once(
    start, provider, clock, monkeypatch
):
    passed, add = threading.Semaphore(0), ModelCall.add
    monkeypatch.setattr(ModelCall, "add", lambda *given: add(*given) or passed.release())
    monkeypatch.setattr(timing, "time", clock)

    def trickling():
        yield b'{"id": "a reply that is slow to come", '
        for chunk in (b" ", b" ", b'"choices": [{"message": {"content": "Hello!"}}]}'):
            assert passed.acquire(timeout=60)
            clock.sleep(100)
            yield chunk

    def waited():
        before = clock.skipped
        [reply] = one_try("Hi!", recording=recording).replies
        assert reply.output == "Hello!" and reply.latency_seconds >= 300
        return clock.skipped - before

    provider.script = lambda question: Raw(body=trickling())
    one_try = start()
    recording = one_try("Hi!", records=True).capture.recording
    assert waited() > 250 and waited() == 0 and len(provider.questions) == 1
    arrivals = (
        clock.monotonic() for _ in timing.in_real_time(b" " * 99, *recording.calls, Caller())
    )
    assert 100 <= max(b - a for a, b in pairwise([clock.monotonic(), *arrivals])) < 200


def test_a_sign_in_is_passed_on_and_never_stored(suite):
    token = {"access_token": "a-short-lived-pass"}
    suite.provider.script = lambda q: Raw(body=token) if "oauth" in q.path else forecaster(q)
    signing_in = f"    post('/oauth/token', {{'assertion': 'who-i-am'}}).read()\n{BEFORE_ASKING}"
    suite.source = rewritten(AGENT, {BEFORE_ASKING: signing_in})
    suite.base()
    assert suite.pull().verdict == "pass"
    assert {question.path for question in suite.provider.questions} == {"/v1/oauth/token"}
    assert "short-lived" not in suite.stored("base") and "who-i-am" not in suite.stored("base")
    assert not placeholders((), {"ANTHROPIC_API_KEY": "", "ANTHROPIC_FEDERATION_RULE_ID": "rule"})


def test_a_workers_start_up_calls_belong_to_no_case(suite):
    starting = (
        f"post('/embeddings', {{'input': 'all'}}).read()\nanswer('Snow in Oslo?')\n{BEFORE_READING}"
    )
    suite.source = rewritten(AGENT, {BEFORE_READING: starting})
    suite.cases = [CASES[2], CASES[1]]
    base = suite.base()
    [reply] = base.cases[0].trials[0].trace.replies
    assert (base.verdict, reply.usage.input_tokens, base.cost.model_calls) == ("pass", 100, 6)
    suite.cases.reverse()
    assert (suite.pull().verdict, suite.provider.questions) == ("pass", [])


def test_a_429_that_no_wait_can_cure_is_an_error_at_once(suite):
    suite.provider.script = lambda question: failure(429, "Request too large for large: Limit 3.")
    run = suite.run(retries=2)
    assert by_id(run, "status") == {"hello": "error"} and len(suite.provider.questions) == 1
    assert "Request too large" in suite.read()


def with_credentials(mark, index):
    search = {"index_name": index, "authentication": {"type": "api_key", "key": f"{mark}1"}}
    server = {
        "authorization_token": f"{mark}2",
        "url": f"https://crm.test/s/{mark}3Lw8Rt2Vb6Nc4/mcp",
    }
    server["headers"] = {"X-Crm-Auth": f"{mark}4", "X-Crm": f"{mark}5Kd3Hs7", "X-Region": index}
    return {"model": "large", "data_sources": [{"parameters": search}], "mcp_servers": [server]}


def test_credentials_in_a_body_are_not_stored_and_a_setting_beside_them_shows(suite):
    def sending(mark, index):
        return {'{"model": "large"}': json.dumps(with_credentials(mark, index))}

    suite.cases = CASES[1:2]
    suite.base(sending("Qz5xT9", "handbook"))
    assert (suite.pull(sending("Qz5xT9", "handbook")).verdict, prompts(suite)) == ("pass", [])
    suite.pull(sending("Jy7kP2", "archive"))
    assert "Jy7kP2" in suite.provider.questions[0].raw.decode()
    stored = suite.stored("base") + suite.stored("here")
    assert not any(secret in stored for secret in ("Qz5xT9", "Jy7kP2", KEY))
    assert "handbook" in suite.read() and "archive" in suite.read()


def test_the_diff_hides_the_credentials_in_an_older_baseline():
    old, new = (
        RequestSetup("", "", "", "{}", json.dumps(with_credentials("Qz5xT9", index)))
        for index in ("handbook", "archive")
    )
    shown = str(list(differences(old, new, str)))
    assert "archive" in shown and "Qz5xT9" not in shown
