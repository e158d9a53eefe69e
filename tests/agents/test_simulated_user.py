"""The agent, the simulated user and the judge are all scripted."""

import json
import re

import pytest

from hillgate.evals.datasets import load_dataset
from hillgate.results.model import Assertion, SimulatedUser
from hillgate.run import evaluation
from hillgate.run.context import Baseline, Context
from hillgate.system.errors import HillgateError
from hillgate.system.redaction import Redactor
from tests.support.model_server import ModelServer, failure
from tests.support.runs import settings_of

USER = {"goal": "Cancel order 7.", "persona": "Curt."}
CHECKS = [{"type": "contains", "value": "Cancelled"}]
CASE = {"id": "a", "prompt": "Cancel it", "simulated_user": USER, "assertions": CHECKS}


def shop(request):
    return "Cancelled." if "7" in request.body["messages"][-1]["content"] else "Which order?"


def customer(request):
    if "Criterion" in request.text:
        return {"explanation": "Fine.", "score": 5}
    return "[END]" if "Cancelled." in request.text else "Order 7"


def run(project, user, case=CASE, base=None, **options):
    dataset = project.root / project.dataset(case)
    with ModelServer(shop) as agent, ModelServer(user) as judge:
        given = {"agent_url": agent.url, "judge_url": judge.url, "judge_model": "judge"} | options
        settings = settings_of(dataset=str(dataset), out=str(project.root / "out"), **given)
        context = Context({}, Redactor({}, settings.privacy.redact))
        return evaluation.run(settings, context, Baseline(base)).run, judge.requests


def said(run):
    return [(reply.prompt, reply.output) for reply in run.cases[0].trials[0].trace.replies]


def test_the_user_talks_until_the_goal_is_met_and_checks_see_the_last_answer(project):
    case = CASE | {"assertions": [*CHECKS, {"type": "rubric", "value": "Helps."}]}
    done, asked = run(project, customer, case, simulator_model="small")
    assert said(done) == [("Cancel it", "Which order?"), ("Order 7", "Cancelled.")]
    assert done.verdict == "pass"
    assert [request.body["model"] for request in asked] == ["small", "small", "judge"]
    assert all(text in asked[0].text for text in USER.values())
    assert all(text in asked[-1].text for text in ("Cancel it", "Which order?", "Order 7"))


@pytest.mark.parametrize("mark", ["[end]", "END", "end.", "[ END ]", "<END>", "**[End]**", "`END`"])
def test_no_spelling_of_the_stop_word_is_sent(project, mark):
    done, asked = run(project, [mark])
    assert (said(done), len(asked)) == ([("Cancel it", "Which order?")], 1)


@pytest.mark.parametrize("last", ["Order 7. [END]", "Order 7.\nEND", "Order 7. END"])
def test_a_message_beside_the_stop_word_is_the_last(project, last):
    done, asked = run(project, ["The one at the END", last, "More"])
    assert [prompt for prompt, _ in said(done)] == ["Cancel it", "The one at the END", "Order 7."]
    assert len(asked) == 2


def test_max_turns_counts_the_first_prompt(project):
    done, asked = run(project, ["Hm"], CASE | {"simulated_user": USER | {"max_turns": 3}})
    assert (len(said(done)), len(asked), done.cases[0].status) == (3, 2, "fail")


def test_a_simulator_that_fails_is_an_error_and_not_the_agents(project):
    done, _ = run(project, [failure(401)])
    trace = done.cases[0].trials[0].trace
    assert (done.cases[0].status, trace.error_kind, trace.retried) == ("error", "simulator", ())
    assert done.verdict == "fail"


def test_a_missing_model_is_named_before_any_call(project):
    with pytest.raises(HillgateError, match="simulator-model"):
        run(project, customer, judge_model=None)


def test_the_bases_conversation_is_graded_again_and_a_new_goal_is_a_new_input(project):
    base, _ = run(project, customer)
    stricter = CASE | {"assertions": [{"type": "exact_match", "value": "Cancelled."}]}
    side = run(project, customer, stricter, base)[0].cases[0].base
    assert (side.regraded, side.status) == (True, "pass")
    other = CASE | {"simulated_user": {"goal": "Ask for 7."}}
    assert run(project, customer, other, base)[0].cases[0].base.edits == ("input",)


@pytest.mark.parametrize("hiding", [{"confidential": True}, {"redact": "(?i)order 7|Curt"}])
def test_the_users_side_is_as_private_as_the_agents(project, hiding):
    done, _ = run(project, customer, **hiding)
    assert done.cases[0].status == "pass"
    assert not re.findall("rder 7|Curt", repr(done.cases))


def test_generate_records_the_conversation_for_grade(project):
    with ModelServer(shop) as agent, ModelServer(customer) as judge:
        models = ("--agent-url", agent.url, "--judge-url", judge.url, "--simulator-model", "m")
        project.hillgate("generate", "--dataset", project.dataset(CASE), *models, "--output", "t")
    assert project.hillgate("grade", "--traces", "t").returncode == 0


def test_adks_scenario_is_a_simulated_user(tmp_path):
    scenario = {"startingPrompt": "Hi", "conversationPlan": "Book.", "userPersona": "NOVICE"}
    entry = {"evalId": "a", "conversationScenario": scenario, "sessionInput": {"userId": "ann"}}
    entry["finalSessionState"] = {"booked": True}
    path = tmp_path / "a.evalset.json"
    path.write_text(json.dumps({"evalSetId": "s", "evalCases": [entry]}))
    (case,) = load_dataset(str(path)).cases
    assert (case.turns[0].prompt, case.user_id) == ("Hi", "ann")
    assert case.simulated_user == SimulatedUser("Book.", case.simulated_user.persona, 20)
    assert case.turns[0].assertions == (Assertion("end_state", {"booked": True}),)
    assert "guide" in case.simulated_user.persona


def test_written_turns_and_a_simulated_user_do_not_mix(project):
    case = {"id": "a", "turns": [{"prompt": "x"}, {"prompt": "y"}], "simulated_user": USER}
    with pytest.raises(HillgateError, match=r"simulated_user.*messages"):
        load_dataset(str(project.root / project.dataset(case)))
