import os
import sys

import pytest

from hillgate.agents import open_agent
from hillgate.agents.options import AgentOptions
from hillgate.results.model import Case, Turn
from hillgate.system import limits
from hillgate.system.errors import AgentError, HillgateError
from tests.support.agents import replies_of

HELLO = (Turn("hello"),)


def agent(*command, seconds=60):
    return open_agent(AgentOptions(command=command, timeout_seconds=seconds), os.environ)


def answer(script, prompt="hello", seconds=60):
    (reply,) = replies_of(agent("sh", "-c", script, seconds=seconds), Case("a", (Turn(prompt),)))
    return reply


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("cat; echo", "hello"),
        ('set -e; read -r line; echo "$line"', "hello"),
        ('while read -r line; do echo "[$line]"; done', "[hello]"),
        ("true", ""),
        (r"printf '\033[31mred\033[0m\r\n'", "red"),
        (r"printf '\357\273\277a\377b\000c'", "a\ufffdb\0c"),
        ("echo early; sleep 600 &", "early"),
        ("echo early; yes >&2 &", "early"),
        ("head -c 20000000 /dev/zero >&2; echo calm", "calm"),
        ("exec >&- 2>&-; sleep 0.1", ""),
    ],
)
def test_harmless_habits(script, output):
    reply = answer(script)
    assert (reply.output, reply.tool_calls) == (output, None)


def test_a_large_prompt_may_be_echoed_or_ignored():
    prompt = "é" * limits.MIB
    assert answer("cat", prompt).output == prompt
    assert answer("echo no", prompt).output == "no"


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo partial; exit 3", "exited with status 3"),
        ("kill -SEGV $$", "killed by SIGSEGV"),
        ("yes", "limit of 4 MiB"),
    ],
)
def test_faults_are_named(script, reason):
    with pytest.raises(AgentError, match=reason):
        answer(script)


@pytest.mark.parametrize("script", ["sleep 600", "yes >&2", "trap '' TERM; exec >&-; sleep 600"])
def test_a_hang_times_out(script):
    with pytest.raises(AgentError, match="timed out"):
        answer(script, "x" * limits.MIB, seconds=0.2)


def test_stderr_keeps_whole_last_lines_and_stays_out_of_the_reason():
    with pytest.raises(AgentError) as caught:
        answer("yes whole-secret | head -n 9000 >&2; echo last >&2; exit 1")
    _, *lines, last = caught.value.stderr.splitlines()
    assert (set(lines), last) == ({"whole-secret"}, "last")
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "case",
    [
        Case("a", HELLO * 2),
        Case("a", HELLO, earlier=({"role": "system", "content": "Be brief."},)),
        Case("a", HELLO, state={"city": "Lima"}),
    ],
)
def test_a_case_that_it_cannot_carry(case):
    with pytest.raises(AgentError, match=r"cannot carry.*jsonl") as caught:
        replies_of(agent("cat"), case)
    assert caught.value.wait is None


@pytest.mark.parametrize(
    ("command", "cure"),
    [
        (["no-such-agent"], "PATH"),
        (["KEY=1", "cat"], "'env' first"),
        ([__file__], "interpreter first"),
        ([sys.executable, "no_such_agent.py"], "script 'no_such_agent.py' was not found"),
    ],
)
def test_a_command_that_cannot_run_is_refused_at_once(command, cure):
    with pytest.raises(HillgateError, match=cure):
        agent(*command)


def test_a_script_without_an_interpreter_line(tmp_path):
    script = tmp_path / "agent"
    script.write_text("print(1)")
    script.chmod(0o755)
    with pytest.raises(HillgateError, match="#! line"):
        replies_of(agent(str(script)), Case("a", HELLO))
