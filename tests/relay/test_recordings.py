"""What a baseline stores for replay, and when a stored reply is not served."""

import itertools

import pytest

from hillgate.system.errors import HillgateError
from tests.support.captured import CUT_ANSWERS, greeting_case, prompts
from tests.support.model_server import Raw, completion, failure


@pytest.fixture(autouse=True)
def replaying(suite):
    suite.options["replay"] = True


def test_users_are_told_what_spoils_their_matches_and_can_ignore_it(suite):
    stamped = {'"content": SYSTEM': '"content": f"{SYSTEM}\\nRun {uuid.uuid4().int}"'}
    suite.base(stamped)
    assert "Ever-changing text in the system prompt spoils replay" in suite.read(out="base")
    assert suite.pull(stamped).cost.replayed_calls == 0 and "+ Run " in suite.read()
    suite.options["replay_ignore"] = "Run .*"
    suite.base(stamped)
    assert suite.pull(stamped).comparison.requests == () and prompts(suite) == []
    with pytest.raises(HillgateError, match="regular expression"):
        suite.run(replay_ignore="(")


def test_a_reply_with_a_secret_is_neither_stored_nor_replayed(suite, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "open-sesame-42")
    suite.cases = [greeting_case()]
    suite.provider.script = lambda question: "Hello, open-sesame-42."
    hiding = {'return message["content"]': 'return "Hello"'}
    suite.base(hiding)
    assert '"frame"' not in suite.stored("base") and "sesame" not in suite.stored("base")
    assert suite.pull(hiding).cost.model_calls == 1 and "redaction" in suite.read()


def test_confidential_stores_no_recording(suite):
    suite.base(confidential=True)
    assert '"frame"' not in suite.stored("base") and "look it up" not in suite.stored("base")
    assert suite.pull().cost.model_calls == 5 and "Nothing was replayed" in suite.read()


def test_a_damaged_recording_is_a_miss(suite):
    suite.base()
    stored = suite.read("results.json", "base").replace('"eJ', '"AA')
    (suite.root / "base/results.json").write_text(stored)
    run = suite.pull()
    assert (run.verdict, run.cost.model_calls) == ("pass", 5)


def test_a_request_that_is_made_twice_gets_both_replies_and_then_the_model(suite):
    counter = itertools.count()
    suite.cases, suite.options["concurrency"] = [greeting_case()], 1
    suite.provider.script = lambda question: f"Hello {next(counter)}"

    def asking(times):
        return {
            'answer(json.loads(line)["prompt"])': f'str([answer("Hi") for _ in range({times})])'
        }

    suite.base(asking(2), max_reruns=0)
    [reply] = suite.pull(asking(3)).cases[0].trials[0].trace.replies
    assert reply.output == "['Hello 0', 'Hello 1', 'Hello 2']"


def test_embeddings_that_a_worker_asks_for_once_are_replayed_in_any_case(suite):
    indexing = {"for line in": 'post("/embeddings", {"model": "small", "input": "a"})\nfor line in'}
    suite.base(indexing, concurrency=1)
    assert suite.pull(indexing, concurrency=3).verdict == "pass"
    assert suite.provider.questions == []


def test_a_vector_that_every_case_asks_for_is_stored_once(suite):
    embedding = '    post("/embeddings", {"model": "small", "input": "a"})\n    while True:'
    base = suite.base({"    while True:": embedding})
    calls = base.cases[0].trials[0].trace.capture.recording.calls
    assert suite.read("results.json", "base").count(calls[0].frame) == 1


def also_posting(suite, path):
    suite.cases = [greeting_case()]
    suite.provider.script = lambda q: completion("Hello") if q.api else Raw(body={})
    asking = {'return message["content"]': f'post("{path}", {{}}); return message["content"]'}
    suite.base(asking)
    return suite.pull(asking).cases[0]


def test_a_request_that_cannot_be_replayed_sends_the_whole_try_live(suite):
    case = also_posting(suite, "/images/generations")
    assert (case.replay.finding, case.trials[0].trace.capture.served) == ("live", ())


@pytest.mark.parametrize("path", ["/moderations", "/messages/count_tokens"])
def test_a_request_that_writes_nothing_runs_beside_the_replay(suite, path):
    assert also_posting(suite, path).replay.finding == "same"
    assert [question.path for question in suite.provider.questions] == ["/v1" + path]


def test_a_reply_that_the_provider_has_forgotten_starts_the_try_again_live(suite):
    source = suite.source
    suite.source = (
        source[: source.index("def answer")] + STATEFUL + source[source.index("for line") :]
    )
    suite.cases = [greeting_case()]
    suite.provider.script = lambda question: "Hello"
    suite.base()

    def forgetful(question):
        known = any(asked.body["input"] == "Hi!" for asked in suite.provider.questions)
        return "Hello" if known else failure(400, "Previous response not found.")

    suite.provider.script = forgetful
    run = suite.pull({"Go on.": "Carry on."})
    assert run.verdict == "pass" and prompts(suite) == ["Carry on.", "Hi!", "Carry on."]


STATEFUL = """
def answer(prompt):
    first = json.load(post("/responses", dict(OPTIONS, input=prompt)))
    body = dict(OPTIONS, input="Go on.", previous_response_id=first["id"])
    return json.load(post("/responses", body))["output"][0]["content"][0]["text"]

"""


def test_shards_replay_and_their_merge_adds_them_up(suite, project):
    suite.base()
    for n in (1, 2):
        suite.pull(CUT_ANSWERS, out=f"shard{n}", shard=f"{n}/2")
    done = project.hillgate("merge", "shard1", "shard2", "--baseline", "base/results.json")
    results = project.results()
    assert (done.returncode, results["totals"]["regressions"]) == (1, 2)
    assert (results["cost"]["model_calls"], results["comparison"]["requests"]) == (0, [])


def test_replayed_results_still_serve_as_a_baseline_and_as_a_candidate(suite, project):
    suite.base()
    suite.pull(out="replayed")
    assert suite.run(CUT_ANSWERS, baseline="replayed/results.json").totals.regressions == 2
    suite.provider.script = lambda question: "Pardon?"
    suite.run(out="bad", as_baseline=True)
    suite.run(baseline="bad/results.json")
    compared = project.hillgate("compare", "base/results.json", "here/results.json")
    assert compared.returncode == 1 and "3 regressions" in compared.stdout
