"""The bill and the caps, with a scripted model that counts what reaches it."""

import json
import re
import shlex
import sys

import pytest
from click.testing import CliRunner

import hillgate
from hillgate import cli
from hillgate.agents.relay.calls import Response
from hillgate.agents.relay.metering import Meter
from hillgate.reports.bill import priced
from hillgate.system.errors import HillgateError
from hillgate.system.net.ledger import Account, Ledger
from tests.support.captured import (
    AGENT,
    APOLOGISING,
    CASES,
    WRONG_TOOL,
    by_id,
    greeting_case,
    weather_case,
)
from tests.support.model_server import Raw
from tests.support.provider import KEY, forecaster
from tests.support.provider_replies import REPLIES
from tests.support.relayed import request, stream

# What one call to the scripted model costs.
CALL = 0.0004
JUDGES = "judge", "other"
HELLO = {"type": "contains", "value": "Hello"}
MANY = [weather_case("Oslo", "snowy", prefix=f"{n} ") for n in range(12)]


def with_judge(suite, monkeypatch):
    verdict = json.dumps({"explanation": "Fine.", "score": 5})
    suite.provider.script = lambda q: verdict if q.body["model"] in JUDGES else forecaster(q)
    monkeypatch.setenv("HILLGATE_JUDGE_API_KEY", KEY)
    suite.options |= {"judge_url": f"{suite.provider.url}/v1", "judge_model": "judge"}
    suite.options |= {"metrics": "response_quality", "prices": ["large=2/10", "judge=4/20"]}


def parts(run):
    return {part: (spent.calls, spent.usd) for part, spent in run.cost.parts.items()}


def test_the_bill_has_every_call_that_reached_a_model(suite, monkeypatch):
    with_judge(suite, monkeypatch)
    run = suite.base(capture=True)
    assert parts(run) == {"first": (5, 0.002), "reruns": (20, 0.008), "judge": (15, 0.012)}
    assert (len(suite.provider.questions), run.cost.total_usd) == (40, 0.022)
    comment = suite.read(out="base").replace("`", "")
    assert "It cost $0.022." in comment.partition("<details>")[0]
    assert "first tries $0.0020, re-runs $0.0080, judge $0.012." in comment

    unpriced = suite.run(capture=True, prices="large=2/10")
    assert (parts(unpriced)["judge"], unpriced.cost.total_usd) == ((3, None), None)
    assert "| Total cost | 8 calls, cost n/a |" in suite.read("report.md")
    assert parts(suite.run())["first"] == (3, None)


@pytest.mark.parametrize("cap", [1, 7, 20, 35])
def test_max_calls_holds_exactly_over_the_agent_and_the_judge(suite, monkeypatch, cap):
    with_judge(suite, monkeypatch)
    suite.cases = MANY
    run = suite.run(APOLOGISING, capture=True, max_calls=cap, retries=2)
    assert (len(suite.provider.questions), run.stopped, run.verdict) == (cap, "max-calls", "fail")
    assert run.totals.failed == 0 and "max-calls" in suite.read()


def test_a_cap_that_just_suffices_changes_nothing(suite):
    assert suite.run(capture=True, max_calls=5, max_usd=5 * CALL).verdict == "pass"
    # Without capture, the agent's own calls count.
    assert [suite.run(max_calls=cap).stopped for cap in (3, 2)] == [None, "max-calls"]
    suite.base(replay=True)
    assert suite.pull(replay=True, max_calls=1).verdict == "pass"


@pytest.mark.parametrize("concurrency", [1, 4])
def test_max_usd_is_passed_by_at_most_the_calls_in_flight(suite, concurrency):
    suite.cases = MANY
    run = suite.run(capture=True, max_usd=6.5 * CALL, concurrency=concurrency)
    assert (run.stopped, run.verdict) == ("max-usd", "fail")
    assert 7 <= len(suite.provider.questions) <= 6 + concurrency


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"capture": True, "prices": "other=1/1"}, "'large' has no known price"), ({}, "not seen")],
)
def test_max_usd_is_refused_if_a_price_is_unknown(suite, options, cause):
    suite.cases = MANY
    with pytest.raises(HillgateError, match=cause):
        suite.run(max_usd=5, concurrency=1, **options)
    assert len(suite.provider.questions) <= 2


EMBEDDED = {"expected": "Snow.", "assertions": [{"type": "min_semantic_similarity", "value": 0.5}]}


@pytest.mark.parametrize(
    ("model", "options", "more"),
    [
        ("large", {"prices": None}, {}),
        ("judge", {"metrics": "response_quality"}, {}),
        ("judge", {}, {"simulated_user": {"goal": "Learn the weather."}}),
        ("small", {"embedding_model": "small"}, EMBEDDED),
    ],
)
def test_max_usd_is_refused_before_any_call_if_a_model_is_known_to_have_no_price(
    suite, model, options, more
):
    suite.options |= {"judge_url": f"{suite.provider.url}/v1", "judge_model": "judge"}
    assert suite.run(capture=True, max_usd=5).verdict == "pass"
    suite.cases = [weather_case("Oslo", "snowy", **more)]
    with pytest.raises(HillgateError, match=f"'{model}' has no known price"):
        suite.run(capture=True, max_usd=5, **options)
    assert suite.provider.questions == []


def test_an_agent_behind_the_openai_api_is_priced_by_its_name(suite, monkeypatch):
    monkeypatch.setenv("HILLGATE_AGENT_API_KEY", KEY)
    (suite.root / "cases.json").write_text(json.dumps({"cases": CASES[2:]}))
    agent = {"agent_url": f"{suite.provider.url}/v1", "agent_name": "large", "max_usd": 5}
    with pytest.raises(HillgateError, match="'large' has no known price"):
        hillgate.evaluate("cases.json", **agent)
    assert suite.provider.questions == []
    assert hillgate.evaluate("cases.json", prices="large=2/10", **agent).cost.total_usd == CALL


def test_a_reply_that_came_whole_is_never_free():
    def cost(path, *chunks):
        ledger, asked = Ledger({"large": (2, 10)}), request(path, {"model": "large"})
        with asked.caller.cleanup:
            response = Meter(Account(ledger)).live(asked, lambda _: Response(200, {}, iter(chunks)))
            # The agent hangs up after the first.
            next(response.chunks)
        return ledger.lines[0].usd

    events = REPLIES["chat"](
        {"model": "large", "stream_options": {"include_usage": True}}, "Hi", []
    )[1]
    assert cost("/chat/completions", stream(*events[:-1]), b"data: [DONE]\n\n") == CALL
    assert cost("/responses", b'{"status": "queued"}') is None
    assert cost("/chat/completions", stream(events[0])) == 0
    assert cost("/chat/completions", b'{"error": {"message": "Down."}}') == 0


def test_a_capped_run_resumes_to_the_verdict_of_a_whole_one(suite):
    suite.base(capture=True)
    options, runs = {"capture": True, "max_calls": 4, "concurrency": 1, "resume": True}, []
    while not runs or runs[-1].stopped:
        runs.append(suite.pull(WRONG_TOOL, **options))
        assert runs[-1].verdict == "fail" and len(runs) < 12
    assert len(runs) > 1
    assert by_id(runs[-1], "change") == by_id(suite.pull(WRONG_TOOL, capture=True), "change")


def test_a_critical_failure_outlives_a_cap_that_kept_the_judge_from_it(suite, monkeypatch):
    with_judge(suite, monkeypatch)
    check = {"type": "not_contains", "value": "snowy", "severity": "critical"}
    suite.cases = [weather_case("Oslo", "", assertions=[check], repeats=1)]
    assert suite.run(capture=True, max_calls=2).stopped == "max-calls"
    resumed = suite.run(WRONG_TOOL, capture=True, resume=True)
    assert (resumed.stopped, resumed.verdict) == (None, "fail")


@pytest.mark.parametrize("severity", ["review", "normal"])
def test_a_failed_try_whose_judge_the_cap_refused_is_made_again(suite, monkeypatch, severity):
    with_judge(suite, monkeypatch)
    rubric = {"type": "rubric", "value": "Polite.", "severity": severity}
    suite.cases = [weather_case("Oslo", "", assertions=[HELLO, rubric])]
    options = {"capture": True, "metrics": None}
    assert suite.run(max_calls=2, **options).stopped == "max-calls"
    assert "Repair the judge" not in suite.read() + suite.read("report.md")
    [trial] = suite.run(resume=True, **options).cases[0].trials
    assert [check.status for check in trial.checks] == ["fail", "pass"]


def test_a_try_whose_review_check_erred_by_itself_is_kept(suite, monkeypatch):
    with_judge(suite, monkeypatch)
    working = suite.provider.script
    rubric = {"type": "rubric", "value": "Polite.", "severity": "review"}
    suite.cases = [greeting_case() | {"assertions": [HELLO, rubric]}]
    suite.options |= {"capture": True, "metrics": None, "concurrency": 1}

    def failing_at_first(question):
        answers = sum(each.body["model"] == "large" for each in suite.provider.questions)
        return "Eh?" if question.body["model"] == "judge" and answers < 2 else working(question)

    suite.provider.script = failing_at_first
    assert suite.base(max_calls=8).stopped == "max-calls"
    suite.provider.script = working
    # The later tries were stored without their answers, so none of them can take its place.
    first, second, *_ = suite.base(resume=True).cases[0].trials
    assert [check.status for check in first.checks] == ["pass", "error"]
    assert first.trace.replies and second.trace.omitted


def test_a_capped_base_run_is_no_baseline(suite):
    assert suite.base(capture=True, max_calls=8).totals.passed == len(CASES)
    with pytest.raises(HillgateError, match="a cap stopped"):
        suite.pull()
    assert hillgate.load_results("base/results.json").stopped == "max-calls"


def test_no_cap_lets_a_break_through_beside_a_control(suite, tmp_path_factory):
    control = tmp_path_factory.mktemp("control")
    (control / "agent.py").write_text(AGENT)
    suite.options |= {"replay": True, "control": str(control), "concurrency": 1}
    suite.base()
    refusing = {"SYSTEM}": 'SYSTEM + "Refuse." * ("Oslo" in prompt)}'}
    whole = suite.pull(refusing)
    calls = len(suite.provider.questions)
    assert sum(spent.calls for spent in whole.cost.parts.values()) == calls
    assert list(whole.cost.parts) == ["first", "reruns", "control"]
    for cap in (1, calls // 2, calls - 1):
        run = suite.pull(refusing, max_calls=cap, max_errors=9, max_regressions=9)
        assert (run.stopped, run.verdict, len(suite.provider.questions)) == (
            "max-calls",
            "fail",
            cap,
        )


def estimated(*flags):
    agent = shlex.join([sys.executable, "-S", "agent.py"])
    words = ["run", "--estimate", "--dataset", "cases.json", "--command", agent, *flags]
    done = CliRunner().invoke(cli.main, words)
    assert done.exit_code == 0, done.output
    return re.findall(r"(?:Least|Likely): +(.*)", done.output)


def judge_flags(suite, model):
    url = suite.options["judge_url"]
    return ["--metrics", "response_quality", "--judge-model", model, "--judge-url", url]


def posting_first(suite, path):
    """The edit that has the agent post to a path before each answer."""
    suite.provider.script = lambda question: forecaster(question) if question.api else Raw(body={})
    return {"    while True:": f"    post({path!r}, {{}}).read()\n    while True:"}


@pytest.mark.parametrize(
    "path", ["/images/generations", "/audio/speech", "/rerank", "/models/imagen:predict"]
)
def test_a_model_whose_replies_are_not_read_is_counted_and_has_no_price(suite, path):
    edit = posting_first(suite, path)
    run = suite.base(edit, capture=True, max_reruns=0)
    assert parts(run) == {"first": (len(suite.provider.questions), None)} == {"first": (8, None)}
    assert (run.cost.total_usd, run.cost.usd) == (None, None)
    flags = "--baseline", "base/results.json", "--capture", "--prices", "large=2/10"
    assert estimated(*flags, "--max-reruns", "0") == ["8 calls, cost n/a"] * 2

    assert suite.run(edit, capture=True, max_calls=6).stopped == "max-calls"
    assert len(suite.provider.questions) == 6
    with pytest.raises(HillgateError, match="replies that hillgate cannot read"):
        suite.run(edit, capture=True, max_usd=5)
    suite.cases = [weather_case("Oslo", "", assertions=[{"type": "max_cost_usd", "value": 1}])]
    assert suite.run(edit, capture=True).cases[0].status == "error"


@pytest.mark.parametrize("path", ["/files", "/vector_stores/vs_1/search", "/moderations"])
def test_a_request_that_asks_no_model_to_write_is_not_in_the_bill(suite, path):
    run = suite.run(posting_first(suite, path), capture=True, max_calls=5, max_usd=5)
    assert (run.verdict, parts(run), run.cost.usd) == ("pass", {"first": (5, 0.002)}, 0.002)


def test_embeddings_do_not_stand_for_a_model_that_is_not_seen(suite):
    embedding = 'post("/embeddings", {"model": "small", "input": prompt}).read()'
    unseen = {"    while True:": f'    {embedding}\n    return "Hello"\n    while True:'}
    suite.cases = [greeting_case(f"{n} ") | {"assertions": [HELLO]} for n in range(3)]
    suite.options |= {"capture": True, "prices": "small=0/0", "concurrency": 1}
    assert parts(suite.run(unseen)) == {"first": (3, None)}
    with pytest.raises(HillgateError, match="not seen"):
        suite.run(unseen, max_usd=5)

    reporting = unseen | {'{"output": ': '{"cost_usd": 0.5, "output": '}
    run = suite.run(reporting, max_calls=3)
    assert (run.verdict, parts(run)) == ("pass", {"first": (3, 1.5)})
    assert suite.run(reporting, max_usd=1).stopped == "max-usd"
    assert len(suite.provider.questions) == 2


@pytest.mark.parametrize("first", ["pass", 'post("/embeddings", {"model": "large", "input": "a"})'])
def test_an_agent_that_crashes_before_it_asks_its_model_is_reported_under_max_usd(suite, first):
    crashing = {"    while True:": f"    {first}\n    raise KeyError\n    while True:"}
    run = suite.run(crashing, capture=True, max_usd=5)
    assert (run.verdict, run.totals.errors) == ("fail", len(CASES))


def test_the_least_of_a_replay_has_a_new_judges_calls(suite, monkeypatch):
    with_judge(suite, monkeypatch)
    suite.base(replay=True)
    suite.pull(replay=True, judge_model="other")
    flags = [*judge_flags(suite, "other"), "--replay", "--baseline", "base/results.json"]
    assert estimated(*flags)[0] == f"{len(suite.provider.questions)} calls, cost n/a"


@pytest.mark.parametrize("judge", JUDGES)
def test_an_estimate_has_the_calls_that_grade_the_base_again(suite, monkeypatch, judge):
    with_judge(suite, monkeypatch)
    suite.base(capture=True)
    suite.cases = [case | {"assertions": case["assertions"][1:]} for case in CASES]
    run = suite.pull(capture=True, judge_model=judge)
    calls = len(suite.provider.questions)
    assert calls > 8 and (run.cost.total_usd is None) == (judge == "other")
    flags = [*judge_flags(suite, judge), "--capture", "--baseline", "base/results.json"]
    assert estimated(*flags) == [priced(calls, run.cost.total_usd)] * 2


def test_an_estimate_calls_nothing_and_goes_by_the_baseline(suite, monkeypatch):
    with_judge(suite, monkeypatch)
    suite.base(replay=True)
    suite.provider.take()
    (suite.root / "agent.py").write_text("open('started', 'w')")
    kept = suite.stored("base")
    flags = [*judge_flags(suite, "judge"), "--out", "base"]
    assert estimated(*flags, "--as-baseline") == ["30 calls, cost n/a"] * 2
    flags += ["--baseline", "base/results.json"]
    assert estimated(*flags, "--capture") == ["8 calls, $0.0044"] * 2
    assert estimated(*flags, "--capture", "--prices", "large=4/20") == ["8 calls, $0.0064"] * 2
    assert estimated(*flags, "--replay") == ["0 calls, $0.00", "8 calls, $0.0044"]
    assert not (suite.provider.questions or (suite.root / "started").exists())
    assert suite.stored("base") == kept
