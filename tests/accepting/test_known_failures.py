from pathlib import Path
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from hillgate.evals.datasets import load_dataset
from hillgate.gate.trials import is_known_failure
from hillgate.system.errors import HillgateError
from tests.support.team import case, crash


def mark(team, until=None):
    team.cases[0]["known_failure"] = {"reason": "The vendor's bug", "until": until}


@pytest.mark.parametrize("answer", ["no", crash])
def test_it_runs_and_is_listed_but_does_not_block(team, answer):
    mark(team)
    assert team.push().verdict == "pass"
    team.answers["a"] = answer
    run = team.run(min_pass_rate=1)
    assert (run.verdict, bool(run.cases[0].trials)) == ("pass", True)
    assert "vendor's bug" in team.read("comment.md")
    junit = ElementTree.fromstring(team.read("junit.xml"))
    assert "vendor's bug" in junit.find(".//testcase[@name='a']/skipped").get("message")
    assert [junit[0].get(name) for name in ("failures", "errors", "skipped")] == ["0", "0", "1"]
    team.answers["b"] = "no"
    assert team.run().verdict == "fail"


def test_adding_or_extending_it_asks_for_review_and_can_be_accepted(team):
    team.push()
    team.answers["a"] = "no"
    mark(team, "2999-01-01")
    assert team.run().verdict == "review"
    team.accept()
    assert team.run().verdict == "pass"
    mark(team, "2999-01-02")
    assert team.run().verdict == "review"
    team.push()
    verdicts = []
    for until in ("2999-01-01", "2999-01-03", None):
        mark(team, until)
        verdicts.append(team.run().verdict)
    assert verdicts == ["pass", "review", "review"]


def test_past_its_date_it_counts_again(team):
    mark(team, "2001-01-01")
    team.push()
    team.answers["a"] = "no"
    assert team.push().verdict == "fail"
    assert "has passed" in team.run().reviews[0].reason
    assert "give it a later date" in team.read("comment.md")
    mark(team, "2999-01-01")
    team.accept()
    assert team.run().verdict == "pass"


def test_the_report_says_when_it_passes_again(team):
    mark(team)
    team.answers["a"] = "no"
    assert team.push().verdict == "pass"
    team.answers.clear()
    team.run()
    assert "Passing again" in team.read("comment.md").split("<details>")[0]


def test_its_errors_are_no_outage_and_a_suite_of_nothing_else_is_no_pass(team):
    known = [case(f"k{n}", known_failure="Down") for n in range(20)]
    team.cases += known
    team.answers = {each["id"]: crash for each in known}
    assert team.run().verdict == "pass"
    team.cases, team.answers = known, {}
    assert team.run().verdict == "review"


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"critical": True}, "critical"),
        ({"assertions": [{"type": "contains", "value": "x", "severity": "critical"}]}, "critical"),
        ({"known_failure": True}, "needs a reason"),
        ({"known_failure": {"until": "2999-01-01"}}, "reason"),
        ({"known_failure": {"reason": "x", "until": "01/02/2999"}}, "no date"),
        ({"known_failure": {"reason": "x", "untill": "2999-01-01"}}, "untill"),
    ],
)
def test_a_bad_mark_is_refused(team, fields, complaint):
    team.cases[0] |= {"known_failure": "A reason"} | fields
    with pytest.raises(HillgateError, match=complaint):
        team.run()


def test_tables_and_yaml_dates_can_hold_it(team):
    Path("a.csv").write_text("id,prompt,expected,Known failure\na,q,x,Slow\nb,r,x,no\nc,s,x,\n")
    assert [bool(c.known_failure) for c in load_dataset("a.csv").cases] == [True, False, False]
    Path("a.yaml").write_text("cases: [{prompt: q, known_failure: {reason: 7, until: 2999-01-01}}]")
    assert load_dataset("a.yaml").cases[0].known_failure.until == "2999-01-01"


def test_it_holds_to_the_end_of_its_last_day(team):
    mark(team, "2001-01-01")
    run = team.push()
    times = "2001-01-01T23:59:59+00:00", "2001-01-02T00:00:00+00:00"
    holds = [is_known_failure(run.cases[0], replace(run.source, created_at=time)) for time in times]
    assert holds == [True, False]
