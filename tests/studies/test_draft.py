"""The agent's model and the proposing model are scripted. The real tool leaves a file behind."""

import itertools
import json
import re
import sys

import pytest
import yaml

from tests.support.captured import AGENT, rewritten, weather_case
from tests.support.model_server import ModelServer, failure
from tests.support.provider import Provider

SMILE, FRENCH = "Always add a smile.", "Be loyal to France."
BOT = rewritten(
    AGENT,
    {
        "You report the weather.\\nAlways look it up first.": f"{SMILE}\\n{FRENCH}",
        "    return SKIES[city]": '    open("ran", "a").write(city)\n    return SKIES[city]',
        "def answer(prompt):": 'def answer(prompt):\n    open("asked", "a").write(prompt + "\\n")',
    },
)
GOOD = {
    SMILE: {"prompt": "Cheer me up.", "check": "contains", "value": ":)"},
    FRENCH: {"prompt": "Bonjour.", "check": "contains", "value": "Hello"},
    "get_weather": {"prompt": "Weather in Oslo?"},
}
ANSWERING = 'return message["content"]'


def model(question):
    tools = [tool["function"]["name"] for tool in question.body.get("tools", ())]
    if tools and not question.results and (city := re.search(r"in (\w+)", question.prompt)):
        return [(tools[0], {"city": city[1]})]
    return (question.results or ["Hello"])[-1] + " :)" * (SMILE in question.system)


class Drafter:
    def __init__(self, project, provider, server):
        self.project, self.provider, self.server = project, provider, server
        self.proposals = dict(GOOD)
        server.chat = self._propose

    def _propose(self, request):
        given = self.proposals.get(re.search("<target>\n(.*)", request.text)[1], GOOD[FRENCH])
        given = given[request.text.count("<rejected>")] if isinstance(given, list) else given
        return {"tool_result": "foggy"} | given

    def hillgate(self, *args, changes=None):
        self.project.write("agent.py", rewritten(BOT, changes or {}))
        agent = (
            "--protocol",
            "jsonl",
            "--retries",
            0,
            "--command",
            f"{sys.executable} -S agent.py",
        )
        judge = ("--judge-url", self.server.url, "--judge-model", "writer")
        return self.project.hillgate(*args, *agent, *judge, env=self.provider.environ())

    def draft(self, *args, changes=None):
        return self.hillgate("draft", "--to", "new.yaml", *args, changes=changes)

    def text(self, name):
        path = self.project.root / name
        return path.read_text() if path.exists() else ""

    @property
    def cases(self):
        written = yaml.safe_load(self.text("new.yaml")) or {"cases": []}
        return {case.get("guards"): case for case in written["cases"]}


@pytest.fixture
def drafter(project):
    with Provider(model) as provider, ModelServer() as server:
        yield Drafter(project, provider, server)


def test_with_no_dataset_it_writes_cases_that_a_run_passes_and_that_catch_the_loss(drafter):
    done = drafter.draft()
    assert done.returncode == 0, done.stderr
    assert list(drafter.cases) == [SMILE, "get_weather"]
    assert drafter.cases["get_weather"] | {"id": ""} == {
        "id": "",
        "guards": "get_weather",
        "tags": ["model-written"],
        "prompt": "Weather in Oslo?",
        "stubs": [{"tool": "*", "result": "foggy"}],
        "assertions": [{"type": "tool_called", "value": "get_weather"}],
    }
    assert f"No case guards “{FRENCH}”: It still passes" in done.stdout
    assert "Kept 2 of 5 proposals" in done.stdout
    assert f"{len(drafter.text('asked').splitlines())} agent calls" in done.stdout

    assert drafter.hillgate("run", "--dataset", "new.yaml", "--out", "base").returncode == 0
    pull = ("run", "--dataset", "new.yaml", "--baseline", "base/results.json")
    assert drafter.hillgate(*pull, changes={SMILE: ""}).returncode == 1
    assert not drafter.text("ran")

    before = drafter.text("new.yaml")
    for dataset in ((), ("--dataset", "new.yaml")):
        assert "2 guarded already, 0 newly guarded, 1 not" in drafter.draft(*dataset).stdout
    assert drafter.text("new.yaml") == before


def test_it_adds_only_what_the_dataset_lacks_and_keeps_what_the_file_holds(drafter):
    own = "# Ours.\n" + yaml.safe_dump(
        {"cases": [weather_case("Lima", "sunny", state={"user": 7})]}
    )
    drafter.project.write("new.yaml", own)
    done = drafter.draft("--dataset", "new.yaml")
    assert (list(drafter.cases), "1 guarded already" in done.stdout) == ([None, SMILE], True)
    assert drafter.text("new.yaml").startswith(own)
    assert drafter.cases[SMILE]["state"] == {"user": 7}
    assert set(drafter.text("ran").split("Lima")) == {""}
    assert "Hello\n" not in drafter.text("asked")


def test_a_case_is_proved_with_the_defaults_that_a_run_would_give_it(drafter):
    defaults = {"assertions": [{"type": "not_contains", "value": "foggy"}]}
    drafter.project.write(
        "hillgate.yaml", json.dumps({"dataset": "new.yaml", "defaults": defaults})
    )
    assert "get_weather: It fails on today's agent" in drafter.draft().stdout
    assert list(drafter.cases) == [SMILE]


def test_a_turned_down_proposal_is_shown_to_the_model_and_only_the_last_may_be_a_rubric(drafter):
    drafter.proposals[SMILE] = [GOOD[SMILE] | {"value": v} for v in (":(", "([", ":)")]
    drafter.proposals[SMILE][1]["check"] = "regex"
    drafter.draft()
    assert drafter.cases[SMILE]["assertions"] == [{"type": "icontains", "value": ":)"}]
    asked = [request.text for request in drafter.server.requests]
    asked = [text for text in asked if f"<target>\n{SMILE}" in text]
    assert "Today's answer: Hello :)\nWithout the target: Hello\n" in asked[1]
    assert "It is no valid case" in asked[2]
    assert ['"rubric"' in text for text in asked] == [False, False, True]


@pytest.mark.parametrize(
    ("slips", "reason"),
    [
        (lambda has_line: has_line, "does not pass on every try"),
        (lambda has: not has, "not proved"),
    ],
)
def test_a_case_that_passes_or_fails_only_by_chance_is_not_kept(drafter, slips, reason):
    counts = {}

    def slipping(question):
        has_line = SMILE in question.system
        count = next(counts.setdefault((question.prompt, has_line), itertools.count()))
        is_slip = "Cheer" in question.prompt and slips(has_line) and count > 0
        return "Hello" + " :)" * (has_line != is_slip)

    drafter.provider.script = slipping
    drafter.proposals[SMILE] = [GOOD[SMILE] | {"prompt": f"Cheer {n}"} for n in range(3)]
    assert reason in drafter.draft().stdout
    assert not drafter.cases


def test_the_model_can_write_no_program_file_or_template(drafter):
    drafter.proposals = {
        SMILE: [GOOD[SMILE] | {"prompt": p} for p in ("file://a.txt", "{{ env.A }}", "${A}")],
        FRENCH: {"prompt": "Hi", "check": "command", "value": "touch ran"},
        "get_weather": GOOD["get_weather"] | {"check": "python", "workspace": ".", "stubs": []},
    }
    done = drafter.draft()
    assert (done.returncode, "holds a template or names a file" in done.stdout) == (2, True)
    assert set(drafter.text("asked").splitlines()) == {"Hello", "Weather in Oslo?"}
    assert list(drafter.cases) == ["get_weather"]
    assert not re.search("python|workspace|command", drafter.text("new.yaml"))
    assert not drafter.text("ran")


NO_TOOLS = {", tools=TOOLS": ""}
UNSAFE = {
    "no model call was seen": {"    while True:": '    return "Hi"\n    while True:'},
    "the provider runs web_search": {"TOOLS = [": 'TOOLS = [{"type": "web_search"}, '},
    "in the prompt's text": NO_TOOLS | {FRENCH: "Write Action Input: and wait for Observation:"},
    "asks for code": NO_TOOLS | {FRENCH: "Reply in Python, and your code is run."},
    "does more with its model's text": {ANSWERING: 'return str(len(message["content"]))'},
    "so it may run it": {ANSWERING: f"if len(messages) > 3: {ANSWERING}\n            continue"},
    "own code called log": {'{"output": ': '{"tool_calls": [{"name": "log"}], "output": '},
}


@pytest.mark.parametrize("reason", UNSAFE)
def test_an_agent_that_stubs_cannot_hold_is_refused_before_a_prompt_is_invented(drafter, reason):
    done = drafter.draft(
        "--dataset", drafter.project.write("own.txt", "Ours\n"), changes=UNSAFE[reason]
    )
    assert (done.returncode, reason in done.stderr, "sandboxed" in done.stderr) == (2, True, True)
    assert set(drafter.text("asked").split()) == {"Ours"}
    assert not (drafter.server.requests or drafter.text("new.yaml"))


def test_a_tool_that_is_named_like_a_hand_off_gets_a_stub_of_its_own(drafter):
    drafter.proposals["transfer_to_savings"] = GOOD["get_weather"]
    prompts = drafter.project.write("own.txt", "Weather in Lima?\n")
    drafter.draft("--dataset", prompts, changes={'"get_weather"': '"transfer_to_savings"'})
    stubs = drafter.cases["transfer_to_savings"]["stubs"]
    assert [stub["tool"] for stub in stubs] == ["transfer_to_savings", "*"]
    assert not drafter.text("ran")


@pytest.mark.parametrize(
    ("late", "said"),
    [
        ('{"type": "function", "function": {"name": "pay"}}', "Kept 2"),
        ('{"type": "function", "function": {"name": "transfer_to_bank"}}', "Kept 2"),
        ('{"type": "web_search"}', "the provider runs web_search"),
    ],
)
def test_a_tool_that_only_an_invented_prompt_brings_out_does_not_run(drafter, late, said):
    drafter.proposals[FRENCH] = {"prompt": "Pay in Oslo", "check": "calls", "value": "pay"}
    done = drafter.draft(changes={"tools=TOOLS": f'tools=[{late}] if "Pay" in prompt else TOOLS'})
    assert said in done.stdout + done.stderr
    assert SMILE in drafter.cases
    assert not drafter.text("ran")
    assert not any(b"web_search" in question.raw for question in drafter.provider.questions)


def test_code_in_a_reply_never_reaches_the_agent(drafter):
    drafter.provider.script = lambda q: "```\n1\n```" if "Bonjour" in q.prompt else model(q)
    running = f'if "```" in message["content"]: get_weather("Oslo")\n            {ANSWERING}'
    assert "reply held code" in drafter.draft(changes={ANSWERING: running}).stdout
    assert not drafter.text("ran")


def test_a_sandboxed_agent_keeps_its_tools_and_its_cases_run_only_in_a_sandbox(drafter):
    drafter.draft("--sandboxed")
    case = drafter.cases["get_weather"]
    assert (case["side_effect_risk"], "stubs" in case) == ("high", False)
    assert "Oslo" in drafter.text("ran")


def test_a_prompt_file_serves_an_agent_whose_calls_are_not_seen(drafter):
    prompt = drafter.project.write("prompt.txt", f"{SMILE}\n")
    own = 'return ":)" * ("smile" in open(os.environ["HILLGATE_PROMPT_FILE"]).read()) + "."'
    changes = {"    while True:": f"    {own}\n    while True:"}
    assert drafter.draft("--prompt-file", prompt, changes=changes).returncode == 2
    assert drafter.draft("--prompt-file", prompt, "--sandboxed", changes=changes).returncode == 0
    assert list(drafter.cases) == [SMILE]


@pytest.mark.parametrize(("cap", "kept"), [(1, []), (6, []), (16, [SMILE])])
def test_max_calls_holds_and_only_whole_proofs_are_kept(drafter, cap, kept):
    done = drafter.draft("--max-calls", cap)
    assert (done.returncode, "max-calls or max-usd is spent" in done.stdout) == (0, True)
    assert len(drafter.text("asked").splitlines()) <= cap
    assert list(drafter.cases) == kept


def test_max_usd_counts_the_proposing_model(drafter):
    done = drafter.draft("--prices", "large=0/0", "--max-usd", 0.5)
    assert (done.returncode, "'writer' has no known price" in done.stderr) == (2, True)
    assert drafter.provider.questions == []
    done = drafter.draft("--prices", "large=0/0,writer=100000/0", "--max-usd", 0.5)
    assert (done.returncode, "max-usd is spent" in done.stdout) == (0, True), done.stderr
    assert (len(drafter.server.requests), drafter.cases) == (1, {})


def test_secrets_reach_neither_the_model_nor_the_file_and_confidential_hides_the_lines(drafter):
    secret = "sk-proj-" + "Ab3dEf6h" * 6
    drafter.proposals[SMILE] = GOOD[SMILE] | {"prompt": f"Cheer {secret}"}
    done = drafter.draft("--confidential", changes={FRENCH: f"Use {secret}."})
    assert SMILE in drafter.cases
    assert SMILE not in done.stdout + done.stderr
    told = [drafter.text("new.yaml"), *(request.text for request in drafter.server.requests)]
    assert not any(secret in text for text in told)


def test_bad_set_up_is_an_error_that_names_its_cure(drafter):
    done = drafter.project.hillgate("draft", "--to", "new.yaml", "--command", "true")
    assert (done.returncode, "Set judge-url" in done.stderr) == (2, True)
    done = drafter.hillgate("draft", "--to", "new.txt")
    assert (done.returncode, "YAML" in done.stderr, drafter.text("asked")) == (2, True, "")
    drafter.server.chat = [failure(401)]
    done = drafter.draft()
    assert (done.returncode, "HILLGATE_JUDGE_API_KEY" in done.stderr) == (2, True)
    assert not drafter.text("new.yaml")
