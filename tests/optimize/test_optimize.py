"""The real gepa and the real CLI, with a scripted proposer and an agent that obeys its prompt."""

import json
import random
import re
import signal
import threading

import pytest
from click.testing import CliRunner

from hillgate.cli.optimize import command
from tests.support.captured import AGENT
from tests.support.model_server import HANG, ModelServer, failure
from tests.support.provider import Provider

# Says the skill that a question needs, if the prompt names that skill or quotes the question.
BRAIN = """
import json, os, sys
PROMPT = open(os.environ["HILLGATE_PROMPT_FILE"]).read()
def answer(question):
    with open("calls.log", "a") as log:
        log.write(question + "\\n")
    skill = question.split()[0]
    return skill.upper() if skill.upper() in PROMPT or question in PROMPT else "pardon"
"""
TEXT = BRAIN + "print(answer(sys.stdin.read().strip()))"
JSONL = BRAIN + (
    "for line in sys.stdin: print(json.dumps({'output': answer(json.loads(line)['prompt'])}))"
)
ORIGINAL = "Be helpful.\nYou know GREET.\n"


def cases(each=4, skills=("greet", "add", "sort"), **more):
    return [
        {
            "id": f"{skill}-{n}",
            "prompt": f"{skill} number {n}?",
            "tags": [skill],
            "assertions": [{"type": "contains", "value": skill.upper()}],
            **more,
        }
        for skill in skills
        for n in range(each)
    ]


def adding(pattern):
    """A proposer that adds to the prompt whatever the pattern finds in the feedback."""

    def propose(request):
        _, prompt, _, feedback, *_ = request.text.split("```")
        lines = [*prompt.strip().splitlines(), *re.findall(pattern, feedback)]
        return "Here you are:\n```\n" + "\n".join(dict.fromkeys(lines)) + "\n```"

    return propose


teacher = adding(r'does not contain "(\w+)"')
memoriser = adding(r"\w+ number \d+\?")


def rambler(request):
    return f"```\n{request.text.split('```')[1].strip()} Try harder.\n```"


def endless():
    counter = iter(range(10**6))
    return lambda request: f"```\nYou know GREET. Attempt {next(counter)}.\n```"


def arguments(project, server, *more, agent=TEXT, dataset=None, calls=200, prompt=ORIGINAL):
    return [
        *("optimize", "--dataset", project.dataset(*(dataset or cases()))),
        *("--command", project.agent(agent), "--prompt-file", project.write("prompt.txt", prompt)),
        *("--judge-url", server.url, "--judge-model", "scripted"),
        *("--max-calls", calls, "--max-reruns", 0, "--out", "out", *more),
    ]


def optimize(project, proposer, *more, env=None, **options):
    with ModelServer(chat=proposer) as server:
        done = project.hillgate(*arguments(project, server, *more, **options), env=env)
    done.asked = "\n".join(request.text for request in server.requests)
    return done


def findings(project):
    return json.loads(project.read("optimize.json", "out"))


def calls(project):
    log = project.root / "calls.log"
    return log.read_text().splitlines() if log.exists() else []


def everything_written(project):
    return "".join(path.read_text() for path in (project.root / "out").rglob("*.*"))


@pytest.mark.parametrize(("agent", "protocol"), [(TEXT, "text"), (JSONL, "jsonl")], ids=["t", "j"])
def test_it_finds_a_prompt_that_also_passes_the_held_out_cases(project, agent, protocol):
    done = optimize(project, teacher, "--protocol", protocol, "--max-reruns", 2, agent=agent)
    assert done.returncode == 0, done.stderr
    best = project.read("best-prompt.txt", "out")
    assert sorted(best.splitlines()) == ["ADD", "Be helpful.", "SORT", "You know GREET."]
    assert "\n+ADD\n" in project.read("prompt.diff", "out")
    assert (project.root / "prompt.txt").read_text() == ORIGINAL
    found = findings(project)
    assert found["candidates"][0]["score"] < found["candidates"][found["best"]]["score"] == 1
    assert found["agent_calls"] == len(calls(project))
    assert found["gate"]["verdict"] == project.results("out/holdout")["verdict"] == "pass"
    assert {case["best"] for case in found["cases"]} == {"pass"}
    held_out = [case for case in found["cases"] if case["held_out"]]
    assert len(held_out) == 4
    assert "fixed" in {case["change"] for case in held_out}
    assert not any(case["id"].replace("-", " number ") in done.asked for case in held_out)
    assert "Candidate 1" in done.stderr
    assert found["gain"] == "proved"
    assert "too small to tell" in done.stdout
    assert "overfitted" not in done.stdout


def test_a_gain_that_carries_over_to_enough_cases_draws_no_warning(project):
    done = optimize(
        project, teacher, "--protocol", "jsonl", agent=JSONL, dataset=cases(14), calls=300
    )
    assert findings(project)["best"]
    assert "Warning" not in done.stdout


def test_a_prompt_that_memorises_is_called_overfitted(project):
    done = optimize(project, memoriser)
    assert done.returncode == 0
    assert "may be overfitted" in done.stdout
    assert project.read("best-prompt.txt", "out") == ORIGINAL


def test_a_gain_from_noise_is_not_named_and_a_prompt_that_is_never_sent_is_pointed_out(project):
    dice = random.Random(0)
    # The original fails all of its search cases, so some new prompt is sure to lead.
    replies = iter(["no"] * 8)
    with Provider(lambda _: next(replies, dice.choice(["no", "GREET ADD SORT"]))) as provider:
        options = ("--protocol", "jsonl", "--capture", "--concurrency", 1)
        done = optimize(project, endless(), *options, agent=AGENT, env=provider.environ(), calls=80)
    found = findings(project)
    assert (done.returncode, found["best"], found["leader"] > 0) == (0, 0, True)
    assert project.read("best-prompt.txt", "out") == ORIGINAL
    assert "No new prompt reached the model" in done.stdout


def test_a_gain_that_the_calls_cannot_prove_is_not_named(project):
    done = optimize(
        project, ["```\nGREET ADD SORT\n```"], "--protocol", "jsonl", agent=JSONL, calls=20
    )
    assert (findings(project)["gain"], findings(project)["best"]) == ("out of calls", 0)
    assert "max-usd ran out before" in done.stdout


def test_a_winner_that_trades_cases_says_so_and_never_trades_critical_ones(project):
    trade = ["```\nADD SORT\n```"]
    assert "loses 3 search cases" in optimize(project, trade).stdout
    optimize(project, trade, dataset=cases(4, ["greet"], critical=True) + cases(4, ["add", "sort"]))
    assert project.read("best-prompt.txt", "out") == ORIGINAL


def test_the_gate_sees_a_winner_break_a_held_out_case(project):
    optimize(project, teacher)
    victim = next(
        c["id"] for c in findings(project)["cases"] if c["held_out"] and c["id"][0] == "g"
    )
    question = victim.replace("-", " number ") + "?"
    agent = BRAIN + (
        "q = sys.stdin.read().strip(); a = answer(q)\n"
        f"print('no' if q == {question!r} and 'ADD' in PROMPT else a)"
    )
    done = optimize(project, teacher, "--max-reruns", 20, agent=agent)
    assert done.returncode == 0
    assert findings(project)["gate"]["verdict"] == "fail"
    assert project.cases("out/holdout")[victim]["change"] == "regressed"


@pytest.mark.parametrize("cap", [5, 12, 25, 60])
def test_the_cap_holds_with_retries_and_reruns(project, cap):
    crashes_first = BRAIN + (
        "q = sys.stdin.read().strip(); a = answer(q)\n"
        "if open('calls.log').read().count(q) % 3 == 2: sys.exit(1)\n"
        "print(a)"
    )
    done = optimize(project, teacher, "--max-reruns", 99, agent=crashes_first, calls=cap)
    assert done.returncode == 0, done.stderr
    assert 0 < len(calls(project)) == findings(project)["agent_calls"] <= cap


def test_each_turn_and_repeat_counts_against_the_cap(project):
    dataset = [
        {"id": c["id"], "turns": [{"prompt": c["prompt"], "assertions": c["assertions"]}] * 2}
        for c in cases()
    ]
    options = ("--protocol", "jsonl", "--repeats", 2)
    done = optimize(project, endless(), *options, agent=JSONL, dataset=dataset, calls=90)
    assert done.returncode == 0, done.stderr
    assert findings(project)["ending"] == "budget"
    assert len(calls(project)) == findings(project)["agent_calls"] <= 90


def test_an_agent_that_ignores_the_file_is_pointed_out(project):
    done = optimize(project, teacher, agent="print('GREET')")
    assert done.returncode == 0
    assert "may be ignoring its prompt file" in done.stdout
    assert project.read("best-prompt.txt", "out") == ORIGINAL
    assert project.read("prompt.diff", "out") == ""


def test_a_proposer_that_repeats_itself_ends_the_search(project):
    done = optimize(project, [f"```\n{ORIGINAL}```"])
    assert done.returncode == 0
    assert findings(project)["ending"] == "stale"
    assert len(calls(project)) == 8


def test_a_perfect_prompt_needs_no_proposal(project):
    done = optimize(project, teacher, prompt="GREET ADD SORT")
    assert (done.returncode, done.asked) == (0, "")
    assert "still the best" in done.stdout


@pytest.mark.parametrize(
    "reply", [failure(401, "Bad key."), "```\n```", "", "I cannot do that."], ids=str
)
def test_a_broken_proposer_is_an_error(project, reply):
    done = optimize(project, [reply])
    assert done.returncode == 2
    assert "proposing model failed" in done.stderr


@pytest.mark.parametrize("broken", ["proposer.Proposer.ask", "climb.account"])
def test_a_fault_that_gepa_would_swallow_is_not_a_finished_search(project, monkeypatch, broken):
    def fault(*_):
        raise RuntimeError("unforeseen")

    monkeypatch.setattr(f"hillgate.studies.optimize.{broken}", fault)
    monkeypatch.chdir(project.root)
    with ModelServer(chat=teacher) as server:
        done = CliRunner().invoke(command, [str(word) for word in arguments(project, server)[1:]])
    assert str(done.exception) == "unforeseen"


def test_a_broken_agent_is_an_error_but_a_prompt_that_breaks_it_is_not(project):
    done = optimize(project, teacher, agent="raise SystemExit('no key')")
    assert (done.returncode, done.asked) == (2, "")
    assert "no key" in done.stderr
    done = optimize(project, rambler, agent=TEXT + "\nassert 'harder' not in PROMPT", calls=60)
    assert done.returncode == 0, done.stderr
    assert findings(project)["best"] == 0
    assert "ended in an error" in done.stdout


def test_the_three_tries_of_a_critical_case_are_planned_for(project):
    dataset = cases(critical=True)
    done = optimize(project, teacher, "--protocol", "jsonl", agent=JSONL, dataset=dataset, calls=36)
    assert done.returncode == 0 and len(findings(project)["candidates"]) > 1, done.stdout


@pytest.mark.parametrize(
    ("usd", "prices", "status", "said"),
    [
        (40, "scripted=0/0", 0, "max-usd would not pay"),
        (200, "scripted=9000000/0", 0, "max-usd would not pay"),
        (4, "scripted=0/0", 2, "too low to score"),
        (40, "other=1/1", 2, "'scripted' has no known price"),
    ],
)
def test_max_usd_holds_over_the_agent_and_the_proposer(project, usd, prices, status, said):
    flags = "--protocol", "jsonl", "--concurrency", 1, "--max-usd", usd, "--prices", prices
    done = optimize(project, endless(), *flags, agent=JSONL.replace("{'o", "{'cost_usd': 1, 'o"))
    assert (done.returncode, said in done.stdout + done.stderr) == (status, True), done.stderr
    assert len(calls(project)) <= usd * ("scripted" in prices)


def test_the_search_leaves_dollars_for_the_comparison(project):
    learning = iter(["GREET ADD", *(f"GREET ADD {n}" for n in range(99))])
    flags = "--protocol", "jsonl", "--concurrency", 1, "--max-usd", 50, "--prices", "scripted=0/0"
    agent = JSONL.replace("{'o", "{'cost_usd': 1, 'o")
    optimize(project, lambda _: f"```\n{next(learning)}\n```", *flags, agent=agent)
    found = findings(project)
    assert (found["ending"], found["gate"]["verdict"]) == ("budget", "pass")
    assert len(calls(project)) <= 50


def test_an_outage_in_mid_search_is_an_error(project):
    def sabotage(request):
        project.write("down", "")
        return teacher(request)

    done = optimize(project, sabotage, agent=TEXT + "\nsys.exit(os.path.exists('down'))")
    assert done.returncode == 2
    assert findings(project)["ending"] == "error"


def test_an_interrupt_keeps_the_best_so_far(project):
    waiting, replies = threading.Event(), ["```\nGREET ADD\n```", HANG]

    def propose(request):
        if "GREET ADD" in request.text:
            waiting.set()
        return replies[waiting.is_set()]

    with ModelServer(chat=propose) as server:
        process = project.start(*arguments(project, server))
        assert waiting.wait(120)
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=60)
    assert process.returncode == 1, stderr
    assert "interrupted" in stdout
    assert project.read("best-prompt.txt", "out") == "GREET ADD\n"


def test_a_judges_reasons_are_feedback_for_another_model(project):
    def judge(request):
        if "pardon" in request.text:
            return {"score": 1, "explanation": 'It does not contain "ADD", sadly.'}
        return {"score": 5, "explanation": "Fine."}

    dataset = cases(skills=["add"], assertions=[{"type": "rubric", "value": "It does the sum."}])
    with ModelServer(chat=teacher) as proposer:
        options = ("--proposer-url", proposer.url, "--proposer-model", "other")
        keys = {"HILLGATE_JUDGE_API_KEY": "for-the-judge-only"}
        done = optimize(project, judge, *options, dataset=dataset, env=keys)
    assert done.returncode == 0, done.stderr
    (request,) = proposer.requests
    assert "sadly" in request.text
    assert request.body["model"] == "other"
    assert "Authorization" not in request.headers
    assert "ADD" in project.read("best-prompt.txt", "out")


def test_an_open_ended_score_is_climbed(project):
    config = {
        "metrics": ["brevity"],
        "custom_metrics": [
            {
                "name": "brevity",
                "custom_function": "def evaluate(i):\n    return 1 / len(str(i['response']))",
            }
        ],
    }
    dataset = cases(skills=["add"], assertions=[])
    options = ("--config", project.write("config.json", config))
    done = optimize(project, ["```\nADD\n```"], *options, dataset=dataset)
    assert done.returncode == 0, done.stderr
    assert project.read("best-prompt.txt", "out") == "ADD\n"


def test_risky_cases_do_not_run_unless_sandboxed(project):
    dataset = cases() + cases(2, ["wipe"], side_effect_risk="high")
    done = optimize(project, teacher, dataset=dataset)
    assert "Left out 2 cases" in done.stdout
    assert not any("wipe" in call for call in calls(project))
    optimize(project, teacher, "--sandboxed", dataset=dataset)
    assert any("wipe" in call for call in calls(project))


def test_secrets_reach_neither_the_proposer_nor_any_output(project):
    secret = "correct-horse-battery"
    done = optimize(
        project,
        lambda request: teacher(request).replace("Be helpful.", f"Be helpful {secret}."),
        agent=TEXT + "\nprint(os.environ['SHOP_TOKEN'])",
        prompt=ORIGINAL + secret,
        env={"SHOP_TOKEN": secret},
    )
    assert findings(project)["best"]
    assert "looks like a secret" in done.stdout
    assert secret not in done.asked + done.stdout + done.stderr + everything_written(project)


def test_a_confidential_search_writes_no_case_text(project):
    optimize(project, teacher, "--confidential")
    assert findings(project)["gate"]
    assert not re.search(r"number \d|pardon", everything_written(project))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (("--max-calls", 2), "too few"),
        (("--prompt-file", "absent.txt"), "Cannot read absent.txt"),
        (("--prompt-file", "out/best-prompt.txt"), "would be overwritten"),
        (("--holdout", "100%"), "holdout"),
        (("--case", "add-1"), "at least two"),
        (("--proposer-url", "localhost"), "http://"),
    ],
)
def test_bad_set_up_is_refused_before_any_call(project, more, message):
    done = optimize(project, teacher, *more)
    assert done.returncode == 2
    assert message in done.stderr
    assert not calls(project)
