"""What people see in a handful of stories. `make expected` renews the files in tests/expected."""

import os
import re
import sys
from pathlib import Path

import pytest

from hillgate.reports.junit import junit_chunks
from tests.support import story
from tests.support.captured import Suite
from tests.support.controlled import beside
from tests.support.provider import Provider
from tests.support.rendering import render_comment, render_report, render_summary
from tests.support.runs import with_history

EXPECTED = Path(__file__).parents[1] / "expected"
AGENT = """
import json, os, sys
answers = json.loads(os.environ["ANSWERS"])
for line in sys.stdin:
    request = json.loads(line)
    reply = {"output": "Refunds take 14 days.", **answers.get(request["id"], {})}
    print(json.dumps(reply), flush=True)
"""
# What differs between two tellings of one story.
VARYING = {
    r"\d{4}-\d\d-\d\d-cash-\w+": "ACCEPTANCE",
    re.escape(sys.executable): "python",
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(\+00:00)?)?": "DATE",
    r' time="[\d.e-]+"': ' time="0"',
    r"\b\d[\d.]* m?s\b": "N s",
}


def refund_case(id, wanted="14 days", **fields):
    checks = [{"type": "contains", "value": wanted}]
    return {"id": id, "prompt": f"How long does a {id} refund take?", "assertions": checks} | fields


CASES = [refund_case("card"), refund_case("cash"), refund_case("voucher")]


def run(project, *flags, cases=CASES, answers="{}"):
    agent = ["--command", project.agent(AGENT), "--protocol", "jsonl", "--concurrency", 1]
    dataset = project.dataset(*cases)
    return project.hillgate("run", "--dataset", dataset, *agent, *flags, env={"ANSWERS": answers})


def pull_request(project, *flags, **changes):
    run(project, "--as-baseline", "--out", "base")
    return run(project, "--baseline", "base", *flags, **changes)


def unchanged(project):
    return pull_request(project)


def one_regression(project):
    return pull_request(project, answers='{"cash": {"output": "Refunds take 30 days."}}')


def confidential(project):
    return pull_request(project, "--confidential", answers='{"cash": {"output": "Ask later."}}')


def weakened_evals(project):
    cases = [refund_case("card", "days"), refund_case("cash"), refund_case("gift", "never")]
    return pull_request(project, "--max-regressions", 2, cases=cases)


def no_baseline(project):
    cases = [*CASES, refund_case("fraud", "police", critical=True), {"id": "idle", "prompt": "Hi"}]
    return run(project, cases=cases, answers='{"card": {"error": "The database is locked."}}')


def accepted(project, *flags):
    known = refund_case("euro", "EUR", known_failure="The payments API has no euros yet")
    changes = {"cases": [*CASES, known], "answers": '{"cash": {"output": "Refunds take 30 days."}}'}
    run(project, "--as-baseline", "--out", "base", *flags, cases=changes["cases"])
    run(project, "--baseline", "base", *flags, **changes)
    project.hillgate("accept", "hillgate-results", "--reason", "Cash refunds now take 30 days")
    return run(project, "--baseline", "base", *flags, **changes)


def accepted_and_trusted(project):
    return accepted(project, "--trust-accepted")


def everything(project):
    return story.tell(project, explained=True)


def hold(name, shown):
    for file, text in shown.items():
        for pattern, stand_in in VARYING.items():
            text = re.sub(pattern, stand_in, text)
        if os.environ.get("HILLGATE_RENEW_EXPECTED"):
            (EXPECTED / name).mkdir(parents=True, exist_ok=True)
            (EXPECTED / name / file).write_text(text, encoding="utf-8")
        assert text == (EXPECTED / name / file).read_text(encoding="utf-8"), file


def rendered(result):
    return {
        "terminal.txt": render_summary(result) + "\n",
        "comment.md": render_comment(result),
        "report.md": render_report(result),
        "junit.xml": b"".join(junit_chunks(result)).decode(),
    }


@pytest.mark.parametrize(
    "tell",
    [
        unchanged,
        one_regression,
        confidential,
        weakened_evals,
        no_baseline,
        accepted,
        accepted_and_trusted,
        everything,
    ],
)
def test_reports_are_as_expected(project, tell):
    shown = {"terminal.txt": tell(project).stdout}
    shown |= {name: project.read(name) for name in ("comment.md", "report.md", "junit.xml")}
    hold(tell.__name__, shown)


WELL = dict.fromkeys(["card", "cash", "voucher", "gift", "store", "online"], "P")
DRIFTED = WELL | {"voucher": ["It depends."], "gift": ["Perhaps."]}
BROKEN = DRIFTED | {"cash": ["Never."]}


@pytest.mark.parametrize(
    ("name", "here", "flaws"),
    [
        ("drift", DRIFTED, ()),
        ("break_during_drift", BROKEN, ()),
        ("control_not_isolated", DRIFTED, ("shared dependencies",)),
    ],
)
def test_reports_with_a_control_are_as_expected(name, here, flaws):
    base = with_history(dict.fromkeys(WELL, "P" * 20))
    base.source.branch, base.source.commit = "main", "abc1234"
    hold(name, rendered(beside(here, DRIFTED, base, flaws=flaws)))


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("replayed", {}),
        ("replayed_broken_tool", {"return SKIES[city]": "return 'unknown'"}),
        ("replayed_edited_prompt", {"Always look it up first.": "Refuse.", '"large"': '"small"'}),
    ],
)
def test_reports_with_replay_are_as_expected(tmp_path, monkeypatch, name, changes):
    with Provider() as provider:
        suite = Suite(tmp_path, provider, monkeypatch)
        suite.base(replay=True, concurrency=1)
        hold(name, rendered(suite.pull(changes, replay=True, concurrency=1)))
