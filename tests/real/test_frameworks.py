"""Capture and replay with real agent frameworks, where they can reach nothing but loopback."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import LOOPBACK_ONLY

STORIES = Path(__file__).with_name("frameworks") / "stories.py"


@pytest.mark.parametrize("name", ["openai_agents", "pydantic_ai", "langchain", "ai_sdk", "example"])
def test_story(name):
    command = [*LOOPBACK_ONLY, sys.executable, "-m", "pytest", "-q", STORIES, "-k", name]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
