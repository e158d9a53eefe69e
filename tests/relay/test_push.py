"""A push to the base that replays, over several runs. The model is scripted."""

import time

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from hillgate import cli
from hillgate.cli import api
from tests.support.captured import (
    AGENT,
    CRASHING_TOOL,
    WRONG_TOOL,
    answer_only,
    by_id,
    looking_up,
    prompts,
)
from tests.support.provider import forecaster

REWORDED = {"Always": "Please"}


@pytest.fixture
def push(suite, monkeypatch):
    """Runs as the Action does for a push, and stores the baseline if it would."""
    usual = api.local_context
    monkeypatch.setattr(api, "local_context", lambda s: replace(usual(s), is_push=True))
    suite.options |= {"replay": True, "concurrency": 1}
    stored = suite.root / "base/results.json"

    def pushed(changes=None, **options):
        if not stored.exists():
            return suite.base(changes, **options)
        run = suite.pull(changes, as_baseline=True, **options)
        if not run.stopped:
            (suite.root / "here/results.json").replace(stored)
        return run

    return pushed


def replayed(run):
    return {case.id for case in run.cases if case.replay and case.replay.finding == "same"}


def test_unchanged_pushes_are_free_until_the_live_run_is_too_old(suite, push, monkeypatch):
    first, now = push(), time.time()
    for days in (3, 6):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        run = push()
        assert (run.verdict, prompts(suite), len(replayed(run))) == ("pass", [], 3)
        assert by_id(run, "history") == by_id(first, "history")
    assert "Replayed 3 of 3 cases, which saved 5 model calls" in suite.read()
    assert suite.pull().cost.model_calls == 0
    assert by_id(suite.pull(WRONG_TOOL), "change")["Oslo"] == "regressed"

    monkeypatch.setattr(time, "time", lambda: now + 8 * 86400)
    assert not replayed(old := push())
    assert len(old.cases[0].history.outcomes) > len(first.cases[0].history.outcomes)
    assert len(replayed(push())) == 3


def test_a_changed_case_is_wholly_live_and_its_fall_stays_live_while_in_doubt(suite, push):
    push()
    run = push(WRONG_TOOL)
    assert (run.verdict, replayed(run)) == ("fail", {"Lima", "hello"})
    assert not any(trial.trace.capture.served for trial in run.cases[0].trials)
    assert run.cases[0].history.doubted
    assert replayed(push(WRONG_TOOL)) == {"Lima", "hello"}


def test_a_change_to_every_request_wastes_no_call(suite, push):
    push()
    run = push(REWORDED)
    assert (run.verdict, replayed(run), run.cost.parts["first"].calls) == ("pass", set(), 5)
    assert len(replayed(push(REWORDED))) == 3


def test_every_path_is_checked_and_handed_on(suite, push):
    suite.cases, suite.provider.script = [answer_only()], looking_up(False, True)
    push()
    assert replayed(push()) == replayed(push()) == {"Oslo"}
    assert suite.pull(CRASHING_TOOL).verdict == "fail"
    assert not replayed(push(CRASHING_TOOL))


def test_an_accepted_case_runs_live_once(suite, push):
    push()
    suite.provider.script = lambda q: "No idea." if "Oslo" in q.prompt else forecaster(q)
    assert suite.pull(REWORDED).verdict == "fail"
    assert CliRunner().invoke(cli.main, ["accept", "here", "--reason", "Intended"]).exit_code == 0
    suite.provider.script = forecaster
    assert replayed(push()) == {"Lima", "hello"}
    assert len(replayed(push())) == 3


def test_a_capped_push_leaves_its_break_for_the_next_one(suite, push):
    push()
    assert push(WRONG_TOOL, max_calls=2).stopped == "max-calls"
    assert by_id(push(WRONG_TOOL), "change")["Oslo"] == "regressed"


def test_the_control_still_clears_drift_after_a_replayed_push(suite, push, tmp_path_factory):
    control = tmp_path_factory.mktemp("control")
    (control / "agent.py").write_text(AGENT)
    push(), push()
    suite.provider.script = lambda q: "No idea." if "Oslo" in q.prompt else forecaster(q)
    for options in ({}, {"replay": False, "capture": True}):
        run = suite.pull(REWORDED, control=str(control), control_setup="true", **options)
        assert (run.verdict != "fail", by_id(run, "change")["Oslo"]) == (True, "drifted")


def test_a_watched_case_is_replayed_and_keeps_its_habits(suite, push):
    suite.cases = [{"id": "Oslo", "prompt": "Weather in Oslo?"}]
    habits = push().cases[0].history.habits
    run = push()
    assert habits and (run.verdict, prompts(suite), run.cases[0].history.habits) == (
        "pass",
        [],
        habits,
    )
    assert suite.pull(WRONG_TOOL, on_change="fail").verdict == "fail"
