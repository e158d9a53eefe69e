"""A rate limit makes a run slower, never red. Every server here is scripted."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import hillgate
from hillgate.system.net import chat, pacing
from hillgate.system.net.client import HttpClient
from hillgate.system.net.pacing import Patience
from hillgate.system.net.refusals import read_refusal
from hillgate.system.net.replies import Cancelled, HttpReply
from tests.support.agents import tried
from tests.support.clocks import Pauses
from tests.support.model_server import ModelServer, Raw, failure
from tests.support.runs import ScriptedAgent, case

VERDICT = {"explanation": "Fine.", "score": 5}
REFUSALS = [
    failure(429),
    failure(503),
    failure(529),
    failure(429, Retry_After=0.02),
    failure(429, Retry_After_Ms=10),
    Raw(429, [{"error": {"details": [{"retryDelay": "0.02s"}]}}]),
    Raw(200, {"error": {"code": 429, "message": "Rate limited upstream"}}),
]


def answer(request):
    if "response_format" in request.body:
        return VERDICT
    return "wrong" if "bad" in request.text else "right"


def evaluate(project, server, prompts, **options):
    checks = [
        {"type": "contains", "value": "right"},
        {"type": "rubric", "value": "Kind"},
        {"type": "min_semantic_similarity", "value": 0.5},
    ]
    cases = [{"id": p, "prompt": p, "expected": "right", "assertions": checks} for p in prompts]
    urls = dict.fromkeys(("agent_url", "judge_url"), server.url)
    models = dict.fromkeys(("judge_model", "embedding_model"), "scripted")
    return hillgate.evaluate(project.root / project.dataset(*cases), **urls, **models, **options)


def essence(run):
    tries = [(c.id, c.status, c.scores, [t.trace.retried for t in c.trials]) for c in run.cases]
    return run.verdict, run.reviews, run.cost.agent_calls, tries


@pytest.mark.parametrize("seed", range(20))
def test_no_schedule_of_refusals_that_ends_in_time_changes_a_verdict(project, seed):
    chance = random.Random(seed)
    prompts = [f"q{n}" for n in range(6)] + ["bad"] * chance.randint(0, 1)
    options = {"concurrency": chance.choice([1, 4, 16]), "retries": chance.choice([0, 2])}
    spells = [
        [chance.choice(REFUSALS)] * chance.randint(1, 12) for _ in range(chance.randint(1, 4))
    ]
    schedule = iter([step for spell in spells for step in [None] * chance.randint(0, 5) + spell])

    with ModelServer(answer, lambda _: [1.0]) as calm:
        expected = evaluate(project, calm, prompts, **options)
    with ModelServer(
        lambda request: next(schedule, None) or answer(request),
        lambda _: next(schedule, None) or [1.0],
    ) as busy:
        found = evaluate(project, busy, prompts, **options)
    assert len(busy.requests) > len(calm.requests)
    assert essence(found) == essence(expected)
    assert found.verdict == ("fail" if "bad" in prompts else "pass")


def post(client, server, seconds=60, body=None, **patience):
    url = server.url + "/chat/completions"
    return client.post_json(url, body or {}, {}, 60, Patience(seconds, **patience))


def test_embeddings_wait_too():
    replies = iter([failure(429)] * 5)
    with ModelServer(embed=lambda _: next(replies, [1.0])) as server:
        model = chat.EmbeddingModel(HttpClient({}), server.url, "scripted", None, 60)
        assert model.embed(["a"]) == [[1.0]]


def test_one_callers_refusal_holds_back_the_others_and_is_no_latency():
    client, times, waits, refused = HttpClient({}), [], [], threading.Event()

    def reply(_):
        times.append(time.monotonic())
        return failure(429, Retry_After=0.5) if len(times) == 1 else "Hi"

    def waited(seconds):
        waits.append(seconds)
        refused.set()

    with ModelServer(reply) as server, ThreadPoolExecutor() as pool:
        first = pool.submit(post, client, server, waited=waited)
        refused.wait()
        post(client, server)
        assert first.result().seconds <= time.monotonic() - times[0] - 0.5
    assert min(times[1:]) - times[0] >= 0.5
    assert sum(waits) >= 0.5


def test_concurrency_falls_to_what_the_server_takes():
    client, seats = HttpClient({}), threading.Semaphore(2)

    def reply(_):
        if not seats.acquire(blocking=False):
            return failure(429)
        time.sleep(0.02)
        seats.release()
        return "Hi"

    with ModelServer(reply) as server, ThreadPoolExecutor(32) as pool:
        assert {r.status for r in pool.map(lambda _: post(client, server), range(64))} == {200}
    assert len(server.requests) < 3 * 64


def test_a_server_that_stays_busy_is_waited_for_once_and_the_run_is_red(project):
    with ModelServer([failure(503, "No capacity")]) as server:
        run = evaluate(project, server, map(str, range(50)), busy_timeout_seconds=0.2)
    assert (run.verdict, run.stopped, run.totals.errors) == ("fail", "outage", 50)
    assert "HTTP 503: No capacity" in run.cases[0].trials[0].trace.error


def test_a_request_that_is_always_refused_does_not_take_the_others_with_it(project):
    with ModelServer(lambda r: failure(503) if r.text == "0" else answer(r), lambda _: [1.0]) as s:
        run = evaluate(project, s, map(str, range(8)), busy_timeout_seconds=1)
    assert [c.status for c in run.cases] == ["error"] + ["pass"] * 7


@pytest.mark.parametrize("refused", ["agent", "judge"])
@pytest.mark.parametrize(
    "refusal",
    [
        Raw(429, {"error": {"message": "The reason", "code": "insufficient_quota"}}),
        Raw(403, {"error": {"message": "The reason: Key limit exceeded"}}),
        Raw(429, [{"error": {"message": "The reason", "details": [{"quotaId": "CallsPerDay"}]}}]),
        Raw(400, [{"error": {"message": "The reason", "details": ["API_KEY_INVALID"]}}]),
        failure(401, "The reason"),
        failure(402, "The reason"),
    ],
)
def test_a_spent_quota_or_wrong_key_stops_early_with_the_reason(project, refusal, refused):
    def reply(request):
        asker = "judge" if "response_format" in request.body else "agent"
        return refusal if asker == refused else answer(request)

    with ModelServer(reply, lambda _: [1.0]) as server:
        run = evaluate(project, server, map(str, range(100)), out=project.root / "out")
    assert (run.verdict, run.totals.errors) == ("fail", 100)
    assert len(server.requests) < 50
    assert "The reason" in project.read("comment.md", "out")


def test_a_stop_ends_the_wait():
    stop = threading.Event()
    with ModelServer([failure(429, Retry_After=50)]) as server, pytest.raises(Cancelled):
        post(HttpClient({}, stop), server, waited=lambda _: stop.set())


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "7"}, "", 7),
        ({"retry-after": "7", "retry-after-ms": "6500"}, "", 6.5),
        *(({"retry-after": odd}, "", 0) for odd in ("-1", "soon", "nan", "1 Jan 2000 00:00 GMT")),
        ({}, '[{"error": {"details": [{"retryDelay": "8s"}]}}]', 8),
        ({}, "Please try again in 1m1.5s.", 61.5),
        ({}, "Please try again in 250ms.", 0.25),
        ({}, "Please retry after 6 seconds.", 6),
        ({}, "Please retry after 500 milliseconds.", 0.5),
    ],
)
def test_the_wait_that_a_server_names(headers, body, seconds):
    assert read_refusal(HttpReply(429, headers, body.encode())).wait == seconds


@pytest.mark.parametrize(
    ("status", "error", "cause"),
    [
        (402, {"metadata": {"reason": "in_flight_budget_exhausted"}}, "busy"),
        (400, {"message": "You have reached your specified API usage limits."}, "spent"),
        (429, {"details": {"error_code": "enforced_spend_limit_reached"}}, "spent"),
        (400, {"message": "Please pass a valid API key"}, "key"),
        (429, {"message": "Request too large for a model on tokens per min"}, "request"),
        (200, {"type": "overloaded_error"}, "busy"),
    ],
)
def test_a_status_may_mislead(status, error, cause):
    assert read_refusal(HttpReply(status, {}, json.dumps({"error": error}).encode())).cause == cause


def test_an_error_may_stand_in_a_choice():
    body = b'{"choices": [{"error": {"code": 429, "message": "Slow down"}}]}'
    refusal = read_refusal(HttpReply(200, {}, body))
    assert (refusal.cause, refusal.reason) == ("busy", "Slow down")


def test_retry_after_may_be_a_date():
    assert read_refusal(HttpReply(429, {"retry-after": "1 Jan 2100 00:00 GMT"}, b"")).wait > 1e6


def test_any_agents_retries_back_off_with_jitter(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_PAUSE_SECONDS", 1)
    monkeypatch.setattr(pacing, "LONGEST_PAUSE_SECONDS", 4)
    stop = Pauses()
    tried(ScriptedAgent({"a": "E"}), case("a"), 4, stop)
    shares = [pause / least for pause, least in zip(stop.taken, (1, 2, 4, 4), strict=True)]
    assert len(set(shares)) == 4 and all(1 <= share <= 1.5 for share in shares)


NO_RETRIES_AGENT = """
import json, os, sys, urllib.request
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": sys.stdin.read()}]})
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
request = urllib.request.Request(url, body.encode(), {"Content-Type": "application/json"})
print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
"""


@pytest.fixture
def captured(project, monkeypatch):
    def evaluate(server):
        monkeypatch.chdir(project.root)
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        checks = [{"type": "contains", "value": "right"}]
        dataset = project.dataset({"id": "a", "prompt": "?", "assertions": checks})
        return hillgate.evaluate(dataset, command=project.agent(NO_RETRIES_AGENT), capture=True)

    return evaluate


def test_the_relay_gives_the_providers_reason_for_an_agents_crash(captured):
    with ModelServer([failure(402, "No credit")]) as server:
        run = captured(server)
    assert "HTTP 402: No credit. The agent exited" in run.cases[0].trials[0].trace.error
    assert len(server.requests) == 1


def test_the_relay_waits_for_an_agent_that_would_not(captured):
    with ModelServer([*REFUSALS[:-1], "right"]) as server:
        run = captured(server)
    assert (run.verdict, run.cost.agent_calls, len(server.requests)) == ("pass", 1, len(REFUSALS))
