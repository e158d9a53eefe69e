import os
import sys
from contextlib import closing

import pytest

from hillgate.agents import open_agent
from hillgate.agents.function_worker import as_reply
from hillgate.agents.options import AgentOptions
from hillgate.results.model import Case, Turn
from hillgate.system.errors import AgentError, HillgateError
from tests.support.agents import replies_of

BOT = """
import asyncio, dataclasses, importlib.util, sys
print('{"output": "noise at import"}')
LOOPS = set()

def plain(question):
    print('{"output": "noise"}')
    return question.upper() + sys.stdin.read()

async def chat(prompt, messages):
    LOOPS.add(asyncio.get_running_loop())
    return {"output": f"{len(messages)} {len(LOOPS)}", "tool_calls": [], "state": {"n": 1}}

def threaded(message, history, thread_id):
    return f'{len(history)} {len(thread_id)}'

def shadowed(prompt):
    return str(importlib.util.find_spec("json_endpoint"))

def broken(prompt):
    raise KeyError("order")

class app:
    ask = staticmethod(plain)

@dataclasses.dataclass
class Verdict:
    fine: bool

def record(prompt):
    return Verdict(True)

class Counter:
    seen = 0
    def ask(self, prompt):
        self.seen += 1
        return str(self.seen)
"""


def converse(tmp_path, name):
    (tmp_path / "bots").mkdir(exist_ok=True)
    (tmp_path / "bots/shop.py").write_text(BOT)
    options = AgentOptions(agent_function=name, agent_python=(sys.executable, "-S"))
    with closing(open_agent(options, os.environ, cwd=tmp_path)) as agent:
        return [reply.output for reply in replies_of(agent, Case("a", (Turn("é"), Turn("b"))))]


@pytest.mark.parametrize(
    ("name", "outputs"),
    [
        ("bots.shop:plain", ["É", "B"]),
        ("bots/shop.py:app.ask", ["É", "B"]),
        ("bots.shop:chat", ["1 1", "3 1"]),
        ("bots.shop:threaded", ["0 36", "2 36"]),
        ("bots.shop:record", ['{"fine": true}'] * 2),
        ("bots.shop:shadowed", ["None", "None"]),
    ],
)
def test_a_function_answers_whatever_it_prints(tmp_path, name, outputs):
    assert converse(tmp_path, name) == outputs


def test_what_a_name_calls_is_made_anew_for_each_try(tmp_path):
    (tmp_path / "shop.py").write_text(BOT)
    options = AgentOptions(agent_function="shop:Counter().ask", agent_python=(sys.executable, "-S"))
    with closing(open_agent(options, os.environ, cwd=tmp_path)) as agent:
        tries = [replies_of(agent, Case("a", (Turn("a"), Turn("b")))) for _ in range(2)]
    assert [reply.output for replies in tries for reply in replies] == ["1", "2", "1", "2"]


def test_a_file_in_a_package_finds_its_package_and_its_neighbours(project):
    project.write("src/shop/__init__.py", "")
    project.write("src/shop/near.py", "WORD = 'a'")
    # It must not hide the standard library's module.
    project.write("src/shop/colorsys.py", "raise SystemExit")
    imports = "import colorsys, near, shop.near\nfrom .near import WORD\n"
    project.write("src/shop/bot.py", f"{imports}ask = lambda _: WORD + near.WORD + shop.near.WORD")
    assert converse(project.root, "src/shop/bot.py:ask") == ["aaa", "aaa"]


def test_a_librarys_result_object_is_no_answer():
    with pytest.raises(TypeError, match="returned Mark"):
        as_reply(pytest.mark.skip.mark)


def test_an_exception_is_the_cases_error_with_a_private_traceback(tmp_path):
    with pytest.raises(AgentError, match="KeyError") as caught:
        converse(tmp_path, "bots.shop:broken")
    assert "in broken" in caught.value.stderr


@pytest.mark.parametrize(
    "name", ["bots.shup:plain", "bots.shop:plane", "bots.shop:LOOPS", "x.py:f"]
)
def test_a_function_that_does_not_load_is_a_fault_in_the_set_up(tmp_path, name):
    with pytest.raises(HillgateError, match=r"does not load.*agent-python"):
        converse(tmp_path, name)


def test_the_flag_beats_a_configs_command_and_is_in_the_results(project):
    project.write("bot.py", BOT)
    config = project.write("hillgate.yaml", "command: nothing-here\n")
    check = {"type": "exact_match", "value": "HI"}
    dataset = project.dataset({"id": "a", "prompt": "hi", "assertions": [check]})
    done = project.hillgate(
        "run", "--config", config, "--dataset", dataset, "--agent-function", "bot:plain"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert project.results()["source"]["agent"] == "bot:plain"
