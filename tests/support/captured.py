"""A project whose agent calls a scripted provider, run in this process."""

import itertools
import json
import sys

import hillgate
from tests.support.provider import KEY, forecaster

# A worker on the standard library, so that it starts at once. Tests replace parts of it.
AGENT = """
import json, os, sys, time, urllib.request, uuid

SYSTEM = "You report the weather.\\nAlways look it up first."
SKIES = {"Oslo": "snowy", "Lima": "sunny"}
TOOLS = [{"type": "function", "function": {"name": "get_weather", "description": "Looks up."}}]
OPTIONS = {"model": "large"}
KEY = os.environ["OPENAI_API_KEY"]

def post(path, body):
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    url = os.environ["OPENAI_BASE_URL"] + path
    return urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers))

def get_weather(city):
    return SKIES[city]

def answer(prompt):
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": prompt}]
    while True:
        reply = json.load(post("/chat/completions", dict(OPTIONS, messages=messages, tools=TOOLS)))
        messages.append(message := reply["choices"][0]["message"])
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            result = get_weather(**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

for line in sys.stdin:
    try:
        print(json.dumps({"output": answer(json.loads(line)["prompt"])}))
    except Exception as error:
        print(json.dumps({"error": repr(error)}))
"""


def weather_case(city, sky, prefix="", **more):
    checks = [{"type": "tool_called", "value": "get_weather"}, {"type": "contains", "value": sky}]
    return {
        "id": prefix + city,
        "prompt": f"{prefix}Weather in {city}?",
        "assertions": checks,
    } | more


def greeting_case(prefix=""):
    checks = [{"type": "tool_not_called", "value": "get_weather"}]
    checks.append({"type": "contains", "value": "Hello"})
    return {"id": prefix + "hello", "prompt": prefix + "Hi!", "assertions": checks}


CASES = [weather_case("Oslo", "snowy"), weather_case("Lima", "sunny"), greeting_case()]


CRASHING_TOOL = {"SKIES[city]": "SKIES[city.lower()]"}
WRONG_TOOL = {'"Oslo": "snowy"': '"Oslo": "unknown"'}
CUT_ANSWERS = {'return message["content"]': 'return message["content"][:9]'}
APOLOGISING = {'{"error": repr(error)}': '{"output": "Sorry."}'}
IMPATIENT = {".encode(), headers))": ".encode(), headers), timeout=0.1)"}
RETRYING = {
    "def get_weather": """
def post(path, body, once=post):
    try:
        return once(path, body)
    except OSError:
        return once(path, body)

def get_weather"""
}


def in_turn(*scripts):
    """Each script answers one question, and the forecaster the rest."""
    turns = itertools.chain(scripts, itertools.repeat(forecaster))
    return lambda question: next(turns)(question)


def looking_up(*choices):
    """A model that knows the answer, and uses the tool only on the tries that `choices` mark."""
    turns = itertools.chain(choices, itertools.repeat(False))

    def script(question):
        return forecaster(question) if question.results or next(turns) else "Forecast: snowy"

    return script


def answer_only(**more):
    return (
        weather_case("Oslo", "") | {"assertions": [{"type": "contains", "value": "snowy"}]} | more
    )


def prompts(suite):
    return [question.prompt for question in suite.provider.questions]


def rewritten(source, changes):
    for old, new in changes.items():
        assert old in source, old
        source = source.replace(old, new)
    return source


class Suite:
    def __init__(self, root, provider, monkeypatch):
        self.root, self.provider, self._monkeypatch = root, provider, monkeypatch
        self.source, self.cases = AGENT, CASES
        self.options = {"protocol": "jsonl", "retries": 0, "prices": "large=2/10"}
        monkeypatch.chdir(root)
        self.use_key(KEY)

    def use_key(self, key):
        for name, value in self.provider.environ(key).items():
            self._monkeypatch.setenv(name, value)

    def run(self, changes=None, out="here", **options):
        """`changes` maps parts of the agent's source to what replaces them in this run."""
        (self.root / "agent.py").write_text(rewritten(self.source, changes or {}))
        (self.root / "cases.json").write_text(json.dumps({"cases": self.cases}))
        self.provider.take()
        command = [sys.executable, "-S", "agent.py"]
        return hillgate.evaluate("cases.json", command=command, out=out, **self.options | options)

    def base(self, changes=None, **options):
        return self.run(changes, "base", as_baseline=True, **options)

    def pull(self, changes=None, **options):
        return self.run(changes, baseline="base/results.json", **options)

    def read(self, name="comment.md", out="here"):
        return (self.root / out / name).read_text()

    def stored(self, out):
        """All that a run left in its folder."""
        return "".join(path.read_text() for path in (self.root / out).iterdir())


def by_id(run, attribute):
    return {case.id: getattr(case, attribute) for case in run.cases}
