import json
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from hillgate.results.model import Assertion, Case, Reply, ToolCall, Turn
from hillgate.system.errors import HillgateError
from tests.support.grading import case_with, grade, grader_for, judged_by
from tests.support.model_server import ModelServer

# Without site-packages, as in a user's Python that has no hillgate.
BARE_PYTHON = f"{sys.executable} -I -S"
ECHO = "import json\ndef evaluate(i): return {'score': 1, 'explanation': json.dumps(i)}"


@pytest.fixture
def configured(project):
    def configure(text=None, **metric):
        config = text or {
            "metrics_to_run": ["mine"],
            "custom_metrics": [{"name": "mine", **metric}],
        }
        name = project.write("evals/config.yaml", config)
        return {"config": str(project.root / name), "metric-python": BARE_PYTHON}

    return configure


def returning(expression):
    return f"def evaluate(instance):\n    return {expression}"


@pytest.mark.parametrize(
    ("expression", "score"),
    [
        ("3", 3),
        ("1e100", 1e100),
        ("False", 0),
        ("{'score': 0.5}", 0.5),
        ("__import__('decimal').Decimal(2)", 2),
    ],
)
def test_a_score_without_a_threshold_passes_and_says_so(configured, expression, score):
    [scored] = grade(case_with(), "Hi", options=configured(custom_function=returning(expression)))
    assert (scored.status, scored.metric, scored.score) == ("pass", "mine", score)
    assert "no threshold" in scored.reason


@pytest.mark.parametrize(
    ("threshold", "higher", "status"),
    [
        (3, True, "pass"),
        (4, True, "fail"),
        (3, False, "pass"),
        (4, "no", "pass"),
        (2, "no", "fail"),
    ],
)
def test_a_threshold_is_a_floor_or_a_ceiling(configured, threshold, higher, status):
    options = configured(custom_function=returning(3), threshold=threshold, higher_is_better=higher)
    assert grade(case_with(), "Hi", options=options)[0].status == status
    with grader_for(options) as grader:
        assert grader.definitions([])["mine"].higher_is_better == (higher is True)


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("{'score': 1, 'error': 'no quota'}", "mine reported an error: no quota"),
        ("'5'", "must return a number"),
        ("{'rating': 5}", 'but returned {"rating": 5}'),
        ("float('nan')", "cannot be averaged"),
        ("{'score': float('inf')}", "cannot be averaged"),
        ("-1e308", "cannot be averaged"),
        (r"['\ud800é']", 'but returned ["?é"]'),
        ("1 / 0", "mine raised ZeroDivisionError on line 2: division by zero"),
        ("__import__('sys').exit(0)", "SystemExit"),
        ("__import__('os')._exit(3)", "mine exited with status 3"),
        ("input()", "EOFError"),
    ],
)
def test_no_score_is_an_error(configured, expression, reason):
    [broken] = grade(case_with(), "Hi", options=configured(custom_function=returning(expression)))
    assert (broken.status, broken.metric, broken.score) == ("error", "mine", None)
    assert reason in broken.reason


@pytest.mark.parametrize(
    ("score", "status"), [(0, "error"), (1, "pass"), (5, "pass"), (6, "error")]
)
def test_a_range_bounds_the_score(configured, score, status):
    options = configured(custom_function=returning(score), range=[1, 5])
    assert grade(case_with(), "Hi", options=options)[0].status == status


def test_a_hang_costs_one_case_and_prints_do_no_harm(configured):
    source = """
        import time
        def evaluate(instance):
            text = instance["response"]["parts"][0]["text"]
            print('{"output": 99}', flush=True)
            return time.sleep(999) if text == "hang" else int(text)
    """
    options = configured(custom_function=textwrap.dedent(source)) | {"timeout-seconds": 3}
    with grader_for(options) as grader, ThreadPoolExecutor(2) as pool:
        answers = ["hang", "1", "2", "3"]
        checks = list(pool.map(lambda text: grader.grade(case_with(), [Reply(text)])[0], answers))
        assert grader.grade(case_with(), [Reply("4")])[0].score == 4
    assert [c.score for c in checks] == [None, 1, 2, 3]
    assert checks[0].reason == "mine timed out after 3 s"


def test_a_rate_limit_inside_the_function_is_retried(configured):
    source = """
        calls = []
        class Limited(Exception):
            code = 429
        def evaluate(instance):
            calls.append(instance.pop("response"))
            if len(calls) == 1:
                raise Limited
            return len(calls)
    """
    options = configured(custom_function=textwrap.dedent(source))
    assert grade(case_with(), "Hi", options=options)[0].score == 2


def test_a_file_is_found_from_the_config_and_imports_its_neighbours(project, configured):
    project.write("evals/code/words.py", "SCORE = 7")
    project.write("evals/code/m.py", "\ufeffimport words\r\n" + returning("words.SCORE"))
    options = configured(custom_function_file="code/m.py")
    del options["metric-python"]
    assert grade(case_with(), "Hi", options=options)[0].score == 7
    with grader_for(options) as before:
        project.write("evals/code/m.py", returning(8))
        with grader_for(options) as after:
            assert before.fingerprint(case_with()) != after.fingerprint(case_with())
            assert after.identity([])["mine"]["source"] == returning(8)


def test_the_instance_has_the_shape_of_agents_cli(configured):
    call = {"id": "1", "function": {"name": "locate", "arguments": '{"q": "me"}'}}
    earlier = (
        {"role": "user", "content": "Where am I?"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Lima"},
    )
    extra = {
        "rubric_groups": {"g": {}},
        "responses": ["stale"],
        "agent_data": {"agents": {"a": {}}},
    }
    case = Case("talk", (Turn("Weather?", expected="Fog"),), earlier, extra=extra)
    reply = Reply("Foggy", [ToolCall("get_weather", {"city": "Lima"}, {"sky": "fog"})])
    [echoed] = grade(case, reply, options=configured(custom_function=ECHO))
    instance = json.loads(echoed.reason.partition(": ")[2])
    turns = instance["agent_data"].pop("turns")
    for reported in ("tags", "usage", "latency_seconds", "cost_usd", "state", "metadata"):
        assert not instance.pop(reported)
    assert instance == {
        "eval_case_id": "talk",
        "prompt": {"role": "user", "parts": [{"text": "Weather?"}]},
        "response": {"role": "model", "parts": [{"text": "Foggy"}]},
        "reference": {"response": {"role": "model", "parts": [{"text": "Fog"}]}},
        "rubric_groups": {"g": {}},
        "agent_data": {"agents": {"a": {}}},
    }
    assert [[(e["author"], *e["content"]["parts"]) for e in t["events"]] for t in turns] == [
        [
            ("user", {"text": "Where am I?"}),
            ("agent", {"function_call": {"name": "locate", "args": {"q": "me"}}}),
            ("tool", {"function_response": {"name": "locate", "response": {"result": "Lima"}}}),
        ],
        [
            ("user", {"text": "Weather?"}),
            ("agent", {"function_call": {"name": "get_weather", "args": {"city": "Lima"}}}),
            ("tool", {"function_response": {"name": "get_weather", "response": {"sky": "fog"}}}),
            ("agent", {"text": "Foggy"}),
        ],
    ]


def test_only_chosen_metrics_run_and_a_custom_one_beats_the_built_in(configured):
    config = """
        metrics_to_run: [response_quality]
        custom_metrics:
          - name: response_quality
            custom_function: "def evaluate(instance): return 0.5"
          - name: unused
            execution: remote
            custom_function_file: missing.py
    """
    [scored] = grade(case_with(), "Hi", options=configured(textwrap.dedent(config)))
    assert (scored.metric, scored.status, scored.score) == ("response_quality", "pass", 0.5)


def test_the_fingerprint_follows_the_fields_that_a_metric_reads(configured):
    def noticed(options, *assertions):
        with grader_for(options) as grader:
            bare = grader.fingerprint(case_with(*assertions))
            return [
                field
                for field in ("context", "tone", "responses", "agent_data")
                if grader.fingerprint(case_with(*assertions, extra={field: "x"})) != bare
            ]

    assert noticed(configured(custom_function=returning(1))) == ["context", "tone"]
    assert noticed(configured(prompt_template="{response} {tone}")) == ["tone"]
    assert noticed({"metrics": "response_quality"}) == ["context"]
    assert noticed({}, Assertion("rubric", "Is polite")) == ["context"]
    assert noticed({}, Assertion("min_semantic_similarity", 0.5)) == []


def test_the_order_of_a_cases_fields_leaves_the_fingerprint_alone(configured):
    one, other = case_with(extra={"a": 1, "b": 2}), case_with(extra={"b": 2, "a": 1})
    with grader_for(configured(custom_function=returning(1))) as grader:
        assert grader.fingerprint(one) == grader.fingerprint(other)
        assert grader.is_slow([one])


def test_a_metric_may_share_its_name_with_an_assertion_that_gives_no_score(configured):
    metric = {"name": "is_json", "custom_function": returning(1)}
    checks = grade(case_with(Assertion("is_json")), "1", options=configured({"metrics": [metric]}))
    assert [(c.status, c.metric) for c in checks] == [("pass", None), ("pass", "is_json")]


TEMPLATE = 'Q: {prompt}\nA: {response}\nRight: {reference}\nReturn {"score": <0-10>}'


def test_a_template_is_filled_once_and_its_answer_is_fenced(configured):
    case = case_with(prompt="Say {reference}", expected="Fog")
    with ModelServer([{"score": 7.5}]) as server:
        options = configured(prompt_template=TEMPLATE, threshold=8) | judged_by(server)
        [scored] = grade(case, "{prompt}", options=options)
    assert (scored.status, scored.score) == ("fail", 7.5)
    lines = server.requests[0].body["messages"][1]["content"].splitlines()
    assert lines[0::2] == ["Q: Say {reference}", "{prompt}", "Right: Fog"]
    assert lines[1].startswith("A: <response-")
    assert lines[5] == 'Return {"score": <0-10>}'


def test_a_template_may_choose_its_judge_and_average_samples(configured):
    options = configured(
        prompt_template="{response}",
        range=[1, 5],
        judge_model="own",
        judge_model_sampling_count=3,
        judge_model_system_instruction="Be strict.",
        judge_model_generation_config={"temperature": 0.5},
    )
    with ModelServer([{"score": score} for score in (9, 2, 2, 5)]) as server:
        assert grade(case_with(), "Hi", options=options | {"judge-url": server.url})[0].score == 3
        grade(case_with(), "Hi", options=options | judged_by(server))
    first, last = server.requests[0], server.requests[-1]
    assert (first.body["model"], first.body["temperature"]) == ("own", 0.5)
    assert first.text.startswith("Be strict.")
    assert last.body["model"] == "scripted"


def test_a_case_that_lacks_a_placeholders_field_is_an_error(configured):
    with ModelServer([{"score": 5}]) as server:
        with grader_for(configured(prompt_template=TEMPLATE) | judged_by(server)) as grader:
            grader.prepare([case_with(), case_with(expected="Fog")])
            [lacking] = grader.grade(case_with(), [Reply("Hi")])
        assert (lacking.status, server.requests) == ("error", [])


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("metrics_to_run: [final_response_quality, safety_v3]", "(?s)'final_r.*'safety_v3'.*cloud"),
        ("metrics: [rouge_l]", "'rouge_l': in hillgate this is an assertion"),
        ("metrics: [response_qualty]", "Did you mean 'response_quality'"),
        ("metrics: [{name: response_quality, treshold: 3}]", "Did you mean 'threshold'"),
        ("metrics: [{name: response_quality, threshold: high}]", r"\$.threshold"),
        ("metrics: [{name: response_quality, threshold: nan}]", r"\$.threshold"),
        ("metrics: [{name: response_quality, higher_is_better: 7}]", "true or false"),
        ("metrics: [{threshold: 3}]", "has no name"),
        ("metrics: [response_quality, {name: response_quality, threshold: 1}]", "twice"),
        ("custom_metrics: [{name: mine, custom_function: x}]", "List one under metrics: mine"),
        ({}, "nothing to run"),
        ({"custom_function": "x", "prompt_template": "y"}, "Keep one"),
        ({"custom_function": "x", "execution": "remote"}, "only in Google's cloud"),
        ({"custom_function_file": "gone.py"}, "gone.py.*No such file"),
        ({"custom_function": "def evaluate(:"}, "does not load.*SyntaxError"),
        ({"custom_function": "def other(i): pass"}, "no function evaluate"),
        ({"custom_function": "import hillgate"}, "No module named 'hillgate'.*metric-python"),
        ({"prompt_template": "Rate {prompt}"}, "never shows the judge the answer"),
        ({"prompt_template": "{response} {referance}"}, "{referance}.*no case has"),
    ],
)
def test_a_bad_config_is_refused_before_the_run(configured, config, message):
    options = configured(config) if isinstance(config, str) else configured(**config)
    with ModelServer() as server, pytest.raises(HillgateError, match=message):
        grade(case_with(), "Hi", options=options | judged_by(server))


def test_a_missing_python_is_refused_before_the_run(configured):
    options = configured(custom_function=returning(1)) | {"metric-python": "no-such-python"}
    with pytest.raises(HillgateError, match=r"Cannot start 'no-such-python'.*metric-python"):
        grade(case_with(), "Hi", options=options)


def test_a_function_may_be_async_and_give_a_reason(configured):
    source = "async " + returning("{'score': 2, 'reason': 'Short.'}")
    [scored] = grade(case_with(), "Hi", options=configured(custom_function=source, threshold=1))
    assert (scored.status, scored.reason) == ("pass", "mine scored 2: Short.")
