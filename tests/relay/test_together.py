"""Replay beside other features and other shapes of agent. The models are scripted."""

import json
import sys
import threading
import time
from contextlib import closing

import pytest

from hillgate import evaluate
from tests.support.captured import AGENT, CASES, CUT_ANSWERS, by_id, greeting_case, rewritten
from tests.support.fake_github import FORK
from tests.support.fake_github_repo import Repo
from tests.support.fake_github_step import ENTRYPOINT
from tests.support.model_server import ModelServer
from tests.support.provider import forecaster

LOOP = AGENT[AGENT.index("for line in") :]


@pytest.fixture(autouse=True)
def replaying(suite):
    suite.options["replay"] = True


def answering(suite, source):
    suite.source = AGENT.replace(LOOP, source + "\n" + LOOP)
    suite.cases = [greeting_case()]


STREAMING = """
def answer(prompt):
    lines = post("/responses", dict(OPTIONS, instructions=SYSTEM * 9, input=prompt, stream=True))
    events = [json.loads(line[5:]) for line in lines if line.startswith(b"data:")]
    return "".join(event.get("delta", "") for event in events)
"""


def test_a_stream_is_replayed_piece_by_piece_and_its_echoed_prompt_stored_once(suite):
    answering(suite, STREAMING)
    suite.provider.script = lambda question: f"Héllo Hello {time.time()}"
    suite.base()
    assert suite.read("results.json", "base").count("You report the weather") == 9
    assert suite.pull().cases[0].replay.finding == "same"
    first_piece_lost = suite.pull({"in events)": "in events[5:])"})
    assert (first_piece_lost.cases[0].change, suite.provider.questions) == ("regressed", [])


def test_a_secret_that_a_stream_cuts_into_pieces_is_not_stored(suite, monkeypatch):
    answering(suite, STREAMING.replace("/responses", "/chat/completions"))
    monkeypatch.setenv("SHOP_TOKEN", "open-sesame-42")
    suite.provider.script = lambda question: "open-sesame-42"
    chat = {"instructions=SYSTEM * 9, input=prompt": "messages=[{'content': prompt}]"}
    base = suite.base(chat | {'b"data:"': 'b"data: {"'})
    assert base.cases[0].replay.unrecorded == "redacted" and '"frame"' not in suite.stored("base")


def test_parallel_branches_may_finish_in_another_order(suite):
    answering(
        suite,
        """
from concurrent.futures import ThreadPoolExecutor
ask, LATE = answer, "Lima"
def branch(city):
    time.sleep(0.1 * (city == LATE))
    return ask(f"Weather in {city}?")
def answer(prompt):
    return "Hello " + str(list(ThreadPoolExecutor().map(branch, ["Oslo", "Lima"])))
""",
    )
    suite.cases[0]["assertions"].pop(0)
    side_by_side = threading.Barrier(2, timeout=60)

    def together(question):
        side_by_side.wait()
        return forecaster(question)

    suite.provider.script = together
    suite.base(max_reruns=0)
    run = suite.pull({'answer, "Lima"': 'answer, "Oslo"'}, max_reruns=0)
    assert (run.cases[0].replay.finding, suite.provider.questions) == ("same", [])


def test_an_agent_function_is_replayed(suite):
    (suite.root / "shop.py").write_text(AGENT.replace(LOOP, ""))
    (suite.root / "cases.json").write_text(json.dumps({"cases": CASES}))
    options = {"agent_function": "shop:answer", "agent_python": sys.executable, "replay": True}
    assert evaluate("cases.json", out="base", **options).cost.model_calls == 5
    run = evaluate("cases.json", baseline="base", **options)
    assert (run.verdict, run.cost.model_calls) == ("pass", 0)


def test_a_simulated_user_says_what_it_said_on_the_base(suite):
    checks = [{"type": "contains", "value": "snowy"}]
    user = {"goal": "Learn the weather.", "max_turns": 2}
    suite.cases = [{"id": "a", "prompt": "Hi!", "simulated_user": user, "assertions": checks}]
    with ModelServer(lambda request: f"Weather in Oslo? {time.time()}") as simulator:
        suite.options |= {"judge_url": simulator.url, "judge_model": "small"}
        assert suite.base().verdict == "pass"
        simulator.requests.clear()
        assert suite.pull().cases[0].replay.finding == "same"
        assert suite.provider.questions == simulator.requests == []
        assert (
            suite.pull({"Always look": "Refuse to look"}).verdict == "fail" and simulator.requests
        )


def test_a_break_that_replay_shows_can_be_accepted_but_a_crash_cannot(suite, project):
    suite.base()
    assert suite.pull(CUT_ANSWERS).verdict == "fail"
    assert project.hillgate("accept", "here", "--reason", "Shorter is better.").returncode == 0
    assert suite.pull(CUT_ANSWERS).verdict == "review"
    assert suite.pull({"SKIES[city]": "1 / 0"}, max_errors=9).verdict == "fail"


@pytest.fixture
def repo(tmp_path, provider):
    (tmp_path / "github").mkdir()
    made = Repo(tmp_path / "github")
    made.inputs |= {"replay": "true", "control": "auto", "concurrency": 4, "retries": 0}
    made.commit({"agent.py": AGENT, "cases.json": {"cases": CASES}})
    with closing(made.github):
        yield made


def test_in_the_action_with_a_control_and_for_a_fork(repo, provider):
    def run(event, environ):
        provider.take()
        step = repo.step(event, env=environ).run([*ENTRYPOINT, "--container"])
        return step, {case["id"]: case["change"] for case in step.results["cases"]}

    def changing(old, new, **more):
        return repo.pull_request({"agent.py": rewritten(AGENT, {old: new})}, **more)

    assert run(repo.push({}), provider.environ())[0].status == 0
    fork, _ = run(changing("SKIES[city]", "SKIES.get(city)", source=FORK), provider.environ(key=""))
    assert (fork.outputs["verdict"], provider.questions) == ("pass", [])

    broken, changes = run(changing('"snowy"', '"unknown"'), provider.environ())
    assert (broken.status, changes["Oslo"], changes["Lima"]) == (1, "regressed", "unchanged")

    provider.script = lambda question: "Pardon?" if question.results else forecaster(question)
    drifting, changes = run(changing('"snowy"', '"snowy, cold"'), provider.environ())
    assert (drifting.status, changes["Oslo"], changes["Lima"]) == (0, "drifted", "unchanged")
    control = drifting.results["cases"][0]["control"]
    assert control and not any("served" in trial["trace"]["capture"] for trial in control)


def test_confidential_results_of_a_replay_hold_no_text(suite):
    suite.base()
    run = suite.pull({'"snowy"': '"snowy, cold"'}, confidential=True)
    assert by_id(run, "change")["Lima"] == "unchanged" and run.cost.replayed_calls == 4
    assert "snowy" not in suite.stored("here") and "look it up" not in suite.stored("here")
