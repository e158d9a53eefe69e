"""Simulated lives of a repository find no false green, and do find one once a rule is taken out."""

from unittest import mock

import pytest
from msgspec.structs import replace

from benchmarks import life
from hillgate.gate import habit_questions, questions, rules, trials, verdict
from hillgate.gate.draft import Draft
from hillgate.reports import junit
from hillgate.run import independence, trying


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_no_break_is_green_and_hardly_any_harmless_run_is_red(first):
    counts = life.lives(range(first, first + 50))
    assert counts["breaks"] > 150 and counts["harmless"] > 150
    assert counts["harmless and red"] <= 1
    assert counts["new tools"] > 50 and counts["harmless and different"] <= 2


def test_a_fresh_try_that_did_better_keeps_spoiled_tries_out_of_the_history():
    # In this life that try differs from both others, since a merged fault rewrites the answer.
    assert life.lives(range(2196, 2197))["breaks"]


def ignoring_refusals(trace, checks=()):
    capture = trace.capture and replace(trace.capture, refused=None)
    return trials.graded(replace(trace, capture=capture), checks)


def without_rules(*names):
    return mock.patch.object(verdict, "RULES", [r for r in rules.RULES if r.name not in names])


def passing_only(case, history, definition):
    return [questions.PASSING]


# For each rule: how to take it out, the events that show that, and what then goes wrong.
ABLATIONS = {
    "a refused try is an error": (
        lambda: mock.patch.object(trying, "graded", ignoring_refusals),
        ["outage_on_the_base"],
        "measured nothing exits 0|outage changed a history",
    ),
    "a spoiled try is replaced": (
        lambda: mock.patch.object(independence.Independence, "tried", lambda _, usual, __: usual()),
        ["harmless_merge", "breaking_pull_request", "breaking_pull_request"],
        "complete break exits 0",
    ),
    "what was not measured is red": (
        lambda: mock.patch.object(life, "exit_status", lambda run: run.totals.regressions > 0),
        ["outage_on_a_pull_request"],
        "measured nothing exits 0",
    ),
    "each check is guarded": (
        lambda: mock.patch.object(questions, "aspects_of", passing_only),
        ["breaking_pull_request"] * 3,
        "complete break exits 0",
    ),
    "clearing needs proof": (
        lambda: mock.patch.object(Draft, "control_may_clear", lambda *_: True),
        ["breaking_pull_request"] * 3,
        "complete break exits 0",
    ),
    "what was seen stays seen": (
        lambda: without_rules("critical", "max-regressions", "broad-drop"),
        ["leaking_pull_request"],
        "critical failure exits 0",
    ),
    "the pass rate has an anchor": (
        lambda: mock.patch.object(questions.Inquiry, "since_anchor", lambda *_: None),
        ["slow_slide"],
        "slide of",
    ),
    "a habit is a question": (
        lambda: mock.patch.object(habit_questions, "broken", lambda *_: []),
        ["deleting_pull_request"],
        "new tool is not shown",
    ),
    "JUnit fails where the gate does": (
        lambda: mock.patch.object(junit, "_unmet_rules", lambda *_: []),
        ["slow_slide"],
        "JUnit hides",
    ),
}


@pytest.mark.parametrize("rule", ABLATIONS)
def test_without_a_rule_some_life_goes_wrong(rule):
    take_out, names, wrong = ABLATIONS[rule]

    def events_of(seed):
        return [life.Event(name, 100 * seed + n) for n, name in enumerate(names)]

    lived = mock.patch.object(life, "events_of", events_of)
    with take_out(), lived, pytest.raises(life.Violation, match=wrong) as found:
        life.lives(range(200))
    # The story is shrunk to the events that it needs.
    assert str(found.value).count("pull request") <= 1
