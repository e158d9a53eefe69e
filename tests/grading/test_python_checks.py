"""The user's own Python, over several runs and commands."""

import json
import sys
from pathlib import Path

import pytest

import hillgate
from hillgate.system.errors import HillgateError
from tests.support.readers import write
from tests.support.runs import asks

pytestmark = pytest.mark.usefixtures("scratch_folder")

PYTHON = {"metric_python": sys.executable}
ACTUAL = {"output": "<think>Hm.</think>Paid", "tool_calls": [{"name": "pay"}], "state": {"n": 1}}


def evaluate(body, *, check=None, total=3, actual=ACTUAL, **options):
    write("evals/checks.py", f"def mine(case, reply):\n    {body}\n")
    assertion = {"type": "python", "value": "checks.py:mine"} | (check or {})
    case = {"id": "a", "prompt": "x", "total": total, "actual": actual, "assertions": [assertion]}
    return hillgate.evaluate(write("evals/cases.json", [case]), **PYTHON, **options)


def the_check(run):
    [check] = run.cases[0].trials[0].checks
    return check


def test_the_function_gets_two_plain_dicts():
    run = evaluate("return {'pass': False, 'reason': [case['id'], case['total'], reply]}")
    calls = [{"name": "pay", "args": {}, "result": None}]
    assert json.loads(the_check(run).detail) == [
        "a",
        3,
        {"output": "Paid", "tool_calls": calls, "usage": None, "state": {"n": 1}, "metadata": None},
    ]


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        ("return True", "pass", "returned True"),
        ("return {'pass': False, 'score': 0.5, 'reason': 'half'}", "fail", "mine: half"),
        ("pass", "error", "but returned null"),
        ("return {'pass': 'no'}", "error", "must return True, False or"),
        ("return 1 / 0", "error", "ZeroDivisionError on line 2"),
        ("__import__('os')._exit(3)", "error", "exited with status 3"),
        ("__import__('time').sleep(60)", "error", "timed out"),
    ],
)
def test_what_it_returns(body, status, reason):
    check = the_check(evaluate(body, timeout_seconds=1 if "sleep" in body else 60))
    assert check.status == status and reason in check.reason


def test_only_a_named_score_is_a_metric():
    body = "return {'pass': True, 'score': 0.5}"
    assert evaluate(body).metrics == {}
    assert evaluate(body, check={"name": "fit"}).metrics["fit"].mean == 0.5


def test_a_file_that_does_not_load_stops_the_run():
    with pytest.raises(HillgateError, match="there is no function other"):
        evaluate("return True", check={"value": "checks.py:other"})


def test_editing_the_source_or_what_it_reads_edits_the_checks():
    group = {"type": "all_of", "value": [{"type": "python", "value": "checks.py:mine"}]}
    evaluate("return case['total'] == 3", check=group, as_baseline=True, out="base")
    against = {"check": group, "baseline": "base"}
    assert evaluate("return case['total'] == 3", **against).verdict == "pass"
    assert "checks of 1 case were edited" in asks(evaluate("return True", **against))
    edited = evaluate("return case['total'] == 3", total=4, **against)
    assert "checks of 1 case were edited" in asks(edited)


def test_grading_later_neither_misses_a_secret_nor_an_edit(project):
    project.write("checks.py", "def clean(case, reply):\n    return '4111' not in reply['output']")
    check = {"type": "python", "value": "checks.py:clean"}
    project.dataset({"id": "a", "prompt": "x", "actual": "card 4111", "assertions": [check]})
    python = ("--metric-python", sys.executable)
    recording = ("--dataset", "cases.json", "--redact", r"\d{4}", "--output", "t.jsonl")
    assert project.hillgate("generate", *recording, *python).returncode == 0
    project.hillgate("grade", "--traces", "t.jsonl", *python)
    assert project.cases()["a"]["status"] == "fail"
    project.write("checks.py", "def clean(case, reply):\n    return True")
    assert (
        "has been edited since" in project.hillgate("grade", "--traces", "t.jsonl", *python).stderr
    )


def scored_by(expression, **options):
    source = f"def evaluate(instance):\n    return {expression}"
    metric = {"name": "mine", "custom_function": source}
    write("hillgate.json", {"metrics": ["mine"], "custom_metrics": [metric]})
    actual = ACTUAL | {"usage": {"input_tokens": 7}, "latency_seconds": 2}
    checked = {"prompt": "x", "actual": actual, "assertions": [{"type": "contains", "value": "P"}]}
    cases = [
        checked | {"id": "a", "tags": ["pay"]},
        checked | {"id": "b"},
        {"id": "c", "prompt": "y", "actual": "z"},
    ]
    return hillgate.evaluate(write("c.json", cases), config="hillgate.json", **PYTHON, **options)


def test_a_metric_reads_what_the_agent_reported_and_need_not_apply():
    total = (
        "instance['usage']['input_tokens'] + instance['latency_seconds'] + instance['state']['n']"
    )
    run = scored_by(f"{total} if 'pay' in instance['tags'] else None", min_score=10)
    metric = run.metrics["mine"]
    assert (metric.mean, metric.scored, metric.unscored, run.verdict) == (10, 1, 0, "pass")
    assert [case.status for case in run.cases] == ["pass", "pass", "skip"]


def test_a_metric_that_never_applies_meets_no_limit_and_is_pointed_out():
    run = scored_by("None", min_score=1)
    assert run.verdict == "fail"
    assert any("mine applied to no case" in gap.problem for gap in run.gaps if gap.is_warning)


def test_a_configs_defaults_reach_every_case_and_editing_them_edits_checks():
    write("conf/checks.py", "def brief(case, reply):\n    return len(reply['output']) < 9")
    turns = [{"prompt": "x", "actual": "v1.10"}, {"prompt": "y", "actual": "bye"}]
    write("c.json", [{"id": "a", "turns": turns}, {"id": "b", "prompt": "z", "actual": "v1.1"}])

    def with_defaults(*checks, **options):
        config = write("conf/hillgate.yaml", f"defaults:\n  assertions: [{', '.join(checks)}]")
        return hillgate.evaluate("c.json", config=config, **PYTHON, **options)

    brief = "{type: python, value: 'checks.py:brief'}"
    base = with_defaults(brief, "{type: not_contains, value: 1.10}", out="base")
    assert [case.status for case in base.cases] == ["fail", "pass"]
    assert "checks of 2 cases were edited" in asks(with_defaults(brief, baseline=Path("base")))


@pytest.mark.parametrize(
    ("defaults", "message"),
    [("[]", "defaults must"), ("{critical: true}", "critical"), ("{assertions: [{}]}", "type")],
)
def test_a_configs_faulty_defaults_are_refused(defaults, message):
    write("c.json", [{"id": "a", "prompt": "x", "actual": "y"}])
    with pytest.raises(HillgateError, match=message):
        hillgate.evaluate("c.json", config=write("h.yaml", f"defaults: {defaults}"))
