"""Follows the Agent Skill's loop, command by command, on the scripted support agent."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
SKILL = (ROOT / "skills/hillgate/SKILL.md").read_text()


def test_it_has_the_front_matter_of_a_skill():
    name, description = re.match(r"---\nname: (.*)\ndescription: (.*)\n---\n", SKILL).groups()
    assert name == "hillgate"
    assert len(description) <= 1024 and ": " not in description


def test_its_loop_goes_from_red_to_green(tmp_path):
    folder = shutil.copytree(ROOT / "examples/support_agent", tmp_path / "agent")
    store, run, read, run_failed, run_all = re.findall(r"```sh\n(.*?)```", SKILL, re.DOTALL)
    prompt, path = folder / "prompt.txt", f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    def shell(commands, status):
        done = subprocess.run(
            ["bash", "-ec", commands], cwd=folder, env={"PATH": path}, capture_output=True
        )
        assert done.returncode == status, done.stderr
        return done.stdout.decode()

    shell(store, 0)
    original = prompt.read_text()
    prompt.write_text((folder / "tidied-prompt.txt").read_text())
    assert "Failed: 24 regressions" in shell(run, 1)
    shown = shell(read.replace("CASE", "order-1"), 0)
    assert "The agent does not call lookup_order: order-1" in shown
    assert "call   | lookup_order(" in shown
    prompt.write_text(original)
    assert re.search("24 of 24 passed.*Needs review", shell(run_failed, 0), re.DOTALL)
    assert "Passed: no regressions in 30 cases" in shell(run_all, 0)
