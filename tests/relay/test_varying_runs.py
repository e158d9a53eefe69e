"""An agent that sends the time and makes ids, through several base runs and pull requests."""

import re

import pytest

from tests.support.captured import by_id, weather_case
from tests.support.provider import forecaster

NOW = {
    '"content": SYSTEM': '"content": f"{SYSTEM}\\nNow: {now().isoformat()}"',
    "def post": "from datetime import datetime, timedelta\nnow = datetime.now\n\ndef post",
}
# The model hands the ticket back, and the tool knows only the tickets of this process.
TICKETS = {
    "    return SKIES[city]": (
        "    if city.istitle():\n"
        "        SKIES[ticket := str(uuid.uuid4())] = SKIES[city]\n"
        '        return f"Ticket {ticket}"\n'
        "    return SKIES[city]"
    )
}


def redeeming(question):
    if not question.results:
        return forecaster(question)
    ticket = re.fullmatch("Ticket (.*)", question.results[0])[1]
    if question.results[1:]:
        return f"Ticket {ticket} says {question.results[1]}"
    return [("get_weather", {"city": ticket})]


@pytest.fixture(autouse=True)
def replaying(suite):
    suite.options["replay"] = True
    suite.cases = [weather_case("Oslo", "snowy")]


def next_base(suite, changes):
    return suite.base(changes, baseline="base/results.json")


def test_an_unchanged_pull_request_is_free_and_the_same_and_a_break_is_red(suite):
    suite.provider.script, agent = redeeming, NOW | TICKETS
    suite.base(agent)
    assert "will ignore a time in the system prompt" in suite.read("report.md", "base")
    assert "spoils" not in suite.read(out="base")
    next_base(suite, agent)

    run = suite.pull(agent)
    assert (run.verdict, run.cost.model_calls, run.comparison.requests) == ("pass", 0, ())
    assert by_id(run, "replay")["Oslo"].finding == "same"
    assert "ignored a random id in the conversation" in suite.read("report.md")

    run = suite.pull(agent | {'"Oslo": "snowy"': '"Oslo": "unknown"'})
    assert run.verdict == "fail"
    assert "the conversation changed (snowy → unknown)" in suite.read()


def test_a_time_at_another_distance_goes_live_and_is_named(suite):
    suite.base(NOW)
    run = suite.pull(NOW | {"now()": "(now() + timedelta(days=30))"})
    assert run.cost.replayed_calls == 0
    assert re.search(r"because the system prompt changed.*Now:.*→.*Now:", suite.read())


def test_the_diff_shows_an_edit_and_not_the_time(suite):
    suite.base(NOW)
    [change] = suite.pull(NOW | {"Always look": "Do look"}).comparison.requests
    assert change.after == "Do look it up first."


def test_base_runs_of_one_try_keep_what_was_learned_and_learn_what_is_new(suite):
    def shop(id):
        return {"You report": f"Shop {id}. You report"}

    suite.base(shop("a1b2c3d4e5"))
    assert any(next_base(suite, shop("a1b2c3d4e5")).cost.agent_calls == 1 for _ in range(30))

    # A replay of the try shows, for free, that the edited id is fixed.
    cost = next_base(suite, shop("9f8e7d6c5b")).cost
    assert (cost.agent_calls, cost.model_calls) == (2, 2)
    assert suite.pull(shop("0c0c1d1d2e")).cost.replayed_calls == 0

    suite.provider.script = redeeming
    # The new answer is a new habit, which starts with five tries.
    for tries in (5, 1):
        assert next_base(suite, NOW | TICKETS).cost.agent_calls == tries
        assert suite.pull(NOW | TICKETS).cost.model_calls == 0
