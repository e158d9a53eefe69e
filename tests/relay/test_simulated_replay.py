from tests.support.captured import by_id, weather_case
from tests.support.model_server import ModelServer


def test_a_simulated_user_is_asked_only_once_the_agent_says_something_new(suite):
    suite.cases = [weather_case("Lima", "snowy", simulated_user={"goal": "Hear of Oslo."})]
    with ModelServer(lambda asked: "[END]" if "snowy" in asked.text else "And in Oslo?") as user:
        suite.options |= {"replay": True, "judge_url": user.url, "judge_model": "m"}
        suite.base()
        user.requests.clear()
        assert by_id(suite.pull(), "change") == {"Lima": "unchanged"}
        assert (user.requests, suite.provider.questions) == ([], [])
        assert suite.pull({'"Lima": "sunny"': '"Lima": "grey"'}).verdict == "pass"
        assert user.requests
