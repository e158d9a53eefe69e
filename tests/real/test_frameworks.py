"""Capture and replay with real agent frameworks, where they can reach nothing but loopback."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import LOOPBACK_ONLY

FOLDER = Path(__file__).with_name("frameworks")


def run_on_loopback(file, name):
    command = [*LOOPBACK_ONLY, sys.executable, "-m", "pytest", "-q", FOLDER / file, "-k", name]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", ["openai_agents", "pydantic_ai", "langchain", "ai_sdk", "example"])
def test_story(name):
    run_on_loopback("stories.py", name)


@pytest.mark.parametrize(
    "name", ["openai_agents", "pydantic_ai", "langchain", "adk", "anthropic", "ai_sdk", "example"]
)
def test_stubs(name):
    run_on_loopback("stubbing.py", name)


@pytest.mark.parametrize("name", ["each_provider", "crewai_on"])
def test_routes(name):
    run_on_loopback("routes.py", name)
