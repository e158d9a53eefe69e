"""A real worker and the relay, in front of a scripted provider."""

import json
import random
import signal
import sys
import threading
from collections import Counter

import pytest
from click.testing import CliRunner

import hillgate
from hillgate.cli import main
from tests.support.captured import AGENT, rewritten
from tests.support.model_server import ModelServer, Raw
from tests.support.provider import Provider

IDS = [f"c{n}" for n in range(6)]
# The cases that each model fails.
WEAK_AT = {"large": {"c5"}, "small": {"c0", "c5"}, "huge": set()}


def scripted(question):
    model = question.body["model"]
    if model not in WEAK_AT:
        return Raw(404, {"error": {"message": "No such model."}})
    is_weak = question.prompt in WEAK_AT[model] and "Think hard" not in question.system
    return "a wrong answer" if is_weak else "right"


class Shop:
    def __init__(self, project, provider):
        self.project, self.provider = project, provider
        check = [{"type": "contains", "value": "right"}]
        project.dataset(*({"id": id, "prompt": id, "assertions": check} for id in IDS))
        self.agent({})

    def agent(self, changes):
        self.project.write("agent.py", rewritten(AGENT, changes))

    def arguments(self, *args):
        options = ["--dataset", "cases.json", "--protocol", "jsonl", "--retries", "0", "--json"]
        prices = ["--prices", "large=2/10", "--prices", "small=0.2/1"]
        return ["models", *args, *options, *prices, "--", sys.executable, "-S", "agent.py"]

    def models(self, *args, status=0):
        self.result = CliRunner().invoke(main, self.arguments(*args))
        assert self.result.exit_code == status, self.result.output
        self.study = json.loads(self.result.stdout or "{}")
        return {model["name"]: model for model in self.study.get("models", ())}


@pytest.fixture
def shop(project, monkeypatch):
    with Provider(scripted) as provider:
        monkeypatch.chdir(project.root)
        for name, value in provider.environ().items():
            monkeypatch.setenv(name, value)
        yield Shop(project, provider)


def test_each_model_has_its_figures_and_its_cases(shop):
    models = shop.models("small", "huge", "large")
    changes = {name: (m["lost"], m["gained"], m["unconfirmed"]) for name, m in models.items()}
    assert changes == {"small": (["c0"], [], []), "huge": ([], ["c5"], []), "large": ([], [], [])}
    small, current = models["small"], shop.study["current"]
    assert (small["pass_rate"], current["pass_rate"], current["name"]) == (4 / 6, 5 / 6, "large")
    assert small["usd"] == pytest.approx(current["usd"] / 10) and models["huge"]["usd"] is None
    assert shop.study["agent_calls"] == len(shop.provider.questions)
    assert "No cost is known for huge" in shop.result.stderr
    assert "a wrong answer" in shop.project.read("models.md")
    assert shop.project.read("models.html").count("<circle") == 4


def test_an_unlucky_try_on_either_side_neither_makes_nor_hides_a_loss(shop):
    slips = {("small", "c1"), ("large", "c2"), ("large", "c0")}

    def once_wrong(question):
        asked = (question.body["model"], question.prompt)
        return slips.remove(asked) or "wrong" if asked in slips else scripted(question)

    shop.provider.script = once_wrong
    small = shop.models("small")["small"]
    assert (small["lost"], small["gained"], small["noisy"]) == (["c0"], [], ["c1", "c2"])


def test_noise_alone_loses_and_gains_nothing(shop):
    dice = random.Random(0)
    shop.provider.script = lambda _: "right" if dice.random() < 0.7 else "wrong"
    small = shop.models("small", "--concurrency", "1")["small"]
    assert small["noisy"] and not small["lost"] + small["gained"]


def fails_every(nth):
    """A script in which the small model fails every nth try of each case."""
    asked = Counter()

    def script(question):
        asked[key := (question.body["model"], question.prompt)] += 1
        is_due = (asked[key] + IDS.index(question.prompt)) % nth == 0
        return "wrong" if key[0] == "small" and is_due else "right"

    return script


def test_a_model_that_fails_now_and_then_is_found_out_and_an_equal_one_is_not(shop):
    shop.provider.script = fails_every(3)
    models = shop.models("small", "huge")
    small, equal = models["small"], models["huge"]
    assert (small["lost"] or small["passes_less"]) and not small["unconfirmed"]
    assert not (equal["lost"] or equal["passes_less"] or equal["noisy"])


def test_a_loss_that_no_try_met_is_not_denied(shop):
    shop.provider.script = fails_every(10)
    assert shop.models("small")["small"]["lost"] == []
    assert "small has no proved loss" in shop.result.stderr and "cannot tell" in shop.result.stderr


def test_without_reruns_a_loss_is_only_possible(shop):
    assert shop.models("small", "--max-reruns", "0")["small"]["unconfirmed"] == ["c0"]
    assert "small may lose 1 case" in shop.result.stderr and shop.study["stopped"] is None


@pytest.mark.parametrize(("cap", "cases", "lost"), [(5, 2, None), (14, 6, ["c0"]), (25, 6, ["c0"])])
def test_the_budget_holds_and_what_it_left_open_is_said(shop, cap, cases, lost):
    small = shop.models("small", "--max-calls", str(cap))["small"]
    assert len(shop.provider.questions) <= cap and shop.study["stopped"] == "budget"
    assert (
        len(small["cases"]) == cases
        and small["cases"].keys() == shop.study["current"]["cases"].keys()
    )
    assert small["unconfirmed"] == small["lost"] == (lost or small["lost"])
    assert "partial" in shop.project.read("models.md")


def test_a_budget_too_small_for_one_case_is_refused(shop):
    shop.models("small", "--max-calls", "1", status=2)
    assert "The whole dataset takes 12" in shop.result.stderr and not shop.provider.questions


READS_ITS_PROMPT = {
    "SKIES =": 'SYSTEM = "Context. " + open(os.environ["HILLGATE_PROMPT_FILE"]).read()\nSKIES ='
}


@pytest.mark.parametrize(
    ("changes", "options", "sent"),
    [
        ({}, [], "Think hard"),
        (READS_ITS_PROMPT, ["--prompt-file", "now.txt"], "Context. Think hard"),
    ],
)
def test_a_model_may_have_its_own_prompt(shop, changes, options, sent):
    shop.agent(changes)
    shop.project.write("now.txt", "Be brief")
    own = shop.project.write("own.txt", "Think hard")
    small = shop.models("small", "--prompt", f"small={own}", *options)["small"]
    assert (small["lost"], small["gained"], small["prompt"]) == ([], ["c5"], own)
    assert {q.system for q in shop.provider.questions if q.body["model"] == "small"} == {sent}


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({'answer(json.loads(line)["prompt"])': '"right"'}, [], "No model call of the agent"),
        ({'"large"': '"gone"'}, [], "No case could be judged on the current model"),
        ({'"role": "system"': '"role": "user"'}, ["--prompt", "small=own.txt"], "no system prompt"),
        ({}, ["--prompt", "small=own.txt", "--prompt-file", "agent.py"], "did not change"),
        ({}, ["--prompt", "other=own.txt"], "NAME=PATH"),
    ],
)
def test_a_swap_that_cannot_be_measured_is_refused(shop, changes, options, message):
    shop.agent(changes)
    shop.project.write("own.txt", "Think hard")
    shop.models("small", *options, status=2)
    assert message in shop.result.stderr


def test_a_misspelt_model_is_never_said_to_lose_nothing(shop):
    models = shop.models("smal", "huge", status=2)
    assert models["smal"]["pass_rate"] is None and models["huge"]["pass_rate"] == 1
    assert "smal answered no case." in shop.project.read("models.md")


def test_confidential_reports_quote_no_answer(shop):
    assert shop.models("small", "--confidential")["small"]["lost"] == ["c0"]
    assert all(
        "wrong answer" not in shop.project.read(f"models.{s}") for s in ("json", "md", "html")
    )


def test_an_interrupt_keeps_what_was_measured(shop):
    reached, released = threading.Event(), threading.Event()

    def stalls_on_huge(question):
        if question.body["model"] == "huge":
            reached.set()
            released.wait(60)
        return scripted(question)

    shop.provider.script = stalls_on_huge
    process = shop.project.start(*shop.arguments("small", "huge"))
    assert reached.wait(60)
    process.send_signal(signal.SIGINT)
    study = json.loads(process.communicate(timeout=60)[0])
    released.set()
    assert (process.returncode, study["stopped"]) == (1, "interrupted")
    assert [(m["name"], m["unconfirmed"]) for m in study["models"]] == [("small", ["c0"])]


@pytest.mark.parametrize(("scores", "warns"), [([5, 5], True), ([5, 4], False)])
def test_a_run_warns_when_the_judge_gives_every_case_its_top_score(shop, scores, warns):
    rubric = [{"type": "rubric", "value": "Kind", "name": "kindness"}]
    shop.project.dataset(*({"prompt": id, "actual": "Hi", "assertions": rubric} for id in "ab"))
    with ModelServer(chat=[{"score": s, "explanation": "So."} for s in scores]) as judge:
        run = hillgate.evaluate("cases.json", judge_url=judge.url, judge_model="scripted")
    assert any("top score for kindness" in g.problem for g in run.gaps if g.is_warning) == warns


def test_max_usd_ends_the_study(shop):
    shop.models("small", "--max-usd", "0.000001")
    assert shop.study["stopped"] == "budget"


def test_max_usd_is_refused_before_the_current_model_runs_if_another_has_no_price(shop):
    shop.models("small", "huge", "--max-usd", "5", status=2)
    assert "'huge' has no known price" in shop.result.stderr and not shop.provider.questions
