"""What `init` reads from a project's code."""

from datetime import date
from pathlib import Path

import pytest

from hillgate.agents.options import AgentOptions
from hillgate.cli.scaffold.connection import connect
from hillgate.cli.scaffold.entry_points import find_entry_points
from hillgate.cli.scaffold.toolchains import key_variables, python_install
from hillgate.evals.datasets import load_dataset
from tests.support.readers import write

GRAPH = "from langgraph.graph import StateGraph\n"
AGENT = "from agents import Agent\n"
CREW = """
from crewai import Agent, Crew
class Shop:
    def clerk(self): return Agent()
    def crew(self): return Crew()
"""


def sources(files):
    return {Path(name): text for name, text in files.items()}


@pytest.mark.parametrize(
    ("code", "names"),
    [
        (GRAPH + "import re\nr = re.compile('')\ng = b.compile().with_config(x=1)", ["g"]),
        (GRAPH + "def build(): return b.compile()\ng = build()", ["g", "build()"]),
        (GRAPH + "def build(model): return b.compile()", []),
        (GRAPH + "if __name__ == '__main__':\n g = b.compile()", []),
        ("from langchain.agents import create_agent as make\nbot = make()", ["bot"]),
        ("import langchain_core\nbot = prompt | model\nBoth = A | B", ["bot"]),
        (AGENT + "a = Agent[C]()\nb: Agent = Agent(handoffs=[a])", ["b", "a"]),
        ("from .agents import Agent\nbot = Agent()", []),
        (
            "import pydantic_ai\nclass B:\n def __init__(self): self.a = pydantic_ai.Agent()",
            ["B().a"],
        ),
        (AGENT + "class B:\n def __init__(self, key): self.a = Agent()", []),
        ("from google.adk.agents import LlmAgent\nroot_agent = LlmAgent()", ["root_agent"]),
        (CREW, ["Shop().crew()", "Shop().clerk()"]),
        (
            "from smolagents import CodeAgent\nasync def new(n=1):\n a = CodeAgent()\n return a",
            ["new()"],
        ),
        ("import openai\ndef ask(question): return 1\ndef tidy(text): return 1", ["ask"]),
        (
            "import openai\ndef chat(message, history): return 1\ndef ask(text, db): return 1",
            ["chat"],
        ),
        ("def ask(question): return post(URL + '/chat/completions')", ["ask"]),
        ("import openai\ndef parse_answer(text): return 1\ndef run_grader(text): return 1", []),
        ("def run(text): return 1", []),
        ("import openai\n@tool\ndef ask(question): return 1", []),
        (AGENT + "def study(query):\n a = Agent()\n return run(a)", ["study"]),
        (AGENT + "def again(): return again()", []),
    ],
)
def test_entry_points_in_order(code, names):
    assert [entry.name for entry in find_entry_points(sources({"app.py": code}))[0]] == names


def test_a_function_may_reach_its_model_through_other_files():
    files = {
        "shop/desk.py": "from .brain import think\ndef answer(prompt): return think(prompt)",
        "shop/brain.py": "from shop import llm",
        "shop/llm/__init__.py": "import anthropic",
    }
    assert list(map(str, find_entry_points(sources(files))[0])) == ["shop/desk.py:answer"]


MARK = "{{prompt}}"


@pytest.mark.parametrize(
    ("code", "state"),
    [
        ("g.invoke({'tries': 0, 'topic': said, **more})", {"tries": 0, "topic": MARK}),
        (
            "x = {'tone': 'dry', 'query': 'Why?'}\nto_thread(g.ainvoke, x)",
            {"tone": "dry", "query": MARK},
        ),
        ("g.stream({'messages': [('user', said)], 'user': 'u1', 'db': db})", {"user": "u1"}),
        ("llm.invoke({'topic': said})", {}),
    ],
)
def test_a_graph_gets_the_inputs_that_the_project_gives_it(code, state):
    graph = GRAPH + "g = b.compile()"
    files = {"a.py": graph, "shop/b.py": graph, "main.py": f"from shop.b import g\n{code}"}
    best = find_entry_points(sources(files))[0][0]
    assert (str(best), best.state) == ("shop/b.py:g", state)


def test_a_crews_inputs_reach_every_case(tmp_path):
    main = "from crew import Shop\ni = {'topic': 'AI', 'current_year': str(datetime.now().year)}\n"
    files = {"crew.py": CREW, "main.py": main + "Shop().crew().kickoff(inputs=i)"}
    defaults = connect(AgentOptions(), sources(files)).options["defaults"]
    file = str(tmp_path / "c.json")
    write(file, [{"prompt": "a"}, {"prompt": "b", "state": {"current_year": "1999"}}])
    assert [case.state for case in load_dataset(file, default_fields=defaults).cases] == [
        {"topic": MARK, "current_year": year} for year in (str(date.today().year), "1999")
    ]


def test_a_file_that_does_not_parse_is_named():
    [note] = connect(AgentOptions(), sources({"bot.py": "print 'Python 2'"})).notes
    assert "Could not parse 1 file, such as bot.py" in note


def test_a_declared_graph_comes_first_and_an_example_last():
    files = {
        "examples/a.py": AGENT + "main = Agent()",
        "b.py": AGENT + "main = Agent()",
        "api/src/c.py": GRAPH + "def make(): return b.compile()\ndef own(config): pass",
        "api/langgraph.json": '{"graphs": {"a": "./src/c.py:own", "b": {"path": "src/c.py:make"}}}',
        "broken/langgraph.json": '{"graphs": [1]}',
    }
    assert list(map(str, find_entry_points(sources(files))[0])) == [
        "api/src/c.py:make()",
        "b.py:main",
        "examples/a.py:main",
    ]


@pytest.mark.parametrize(
    ("name", "code", "command", "protocol"),
    [
        ("agent.py", "print(sys.stdin.read())", "python3 agent.py", "text"),
        (
            "src/agent.ts",
            "process.stdin; JSON.parse(l); f({output: 1})",
            "npx tsx src/agent.ts",
            "jsonl",
        ),
    ],
)
def test_a_program_is_taken_if_it_reads_stdin(name, code, command, protocol):
    found = connect(AgentOptions(), sources({name: code}))
    assert found.options == {"command": command, "protocol": protocol}


@pytest.mark.parametrize(
    ("files", "command", "python"),
    [
        ({"uv.lock": "", "requirements.txt": ""}, "uv sync", "uv run python"),
        (
            {"uv.lock": "", "my api/requirements.txt": ""},
            "pip install -r 'my api/requirements.txt'",
            None,
        ),
        ({"pyproject.toml": "[project]"}, "pip install .", None),
        ({"pyproject.toml": "[tool.ruff]", "setup.py": ""}, "pip install .", None),
        (
            {"poetry.lock": ""},
            "pip install poetry && poetry install --no-root",
            "poetry run python",
        ),
    ],
)
def test_the_nearest_manifest_gives_the_install_command(files, command, python):
    install = python_install(sources(files), Path("my api/bot"))
    assert (install.command, install.python) == (command, python)


@pytest.mark.parametrize(
    ("code", "keys"),
    [
        ("import anthropic", ["ANTHROPIC_API_KEY"]),
        ("import openai; os.environ['GROQ_API_KEY']", ["GROQ_API_KEY"]),
        ("import openai; os.getenv('SERPER_API_KEY')", ["OPENAI_API_KEY", "SERPER_API_KEY"]),
        ("from google.adk import Agent", ["GOOGLE_API_KEY"]),
        ("environ['DB_URL']; environ['MODE'] = 'a'; environ.get('DEBUG')", ["DB_URL"]),
        ("environ['CI']; environ['CITY']; environ['RUNNER_TEMP']", ["CITY"]),
        (
            "class S(BaseSettings):\n    db_url: str\n    n: int = 1\nclass T:\n    a: str",
            ["DB_URL"],
        ),
        ("CACHE_KEY = getenv('SMS_TOKEN')", ["SMS_TOKEN"]),
        ("print(1)", []),
    ],
)
def test_keys_are_those_named_or_those_of_the_sdk(code, keys):
    assert key_variables(sources({"app.py": code})) == keys
