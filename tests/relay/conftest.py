import os
import sys

import pytest

from hillgate.agents import open_agent
from hillgate.agents.options import AgentOptions
from hillgate.agents.relay.playback import Playback
from hillgate.results.model import Case, Turn
from hillgate.system.resources import Resources
from tests.support.agents import tried
from tests.support.captured import AGENT, Suite, rewritten
from tests.support.clocks import Clock
from tests.support.provider import Provider


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def suite(tmp_path, provider, monkeypatch):
    return Suite(tmp_path, provider, monkeypatch)


@pytest.fixture
def start(suite):
    """Starts an agent, and gives a function that makes one try of it."""
    options = AgentOptions(
        (sys.executable, "-S", "agent.py"), "jsonl", capture=True, timeout_seconds=600
    )

    def started(changes=None, source=AGENT):
        (suite.root / "agent.py").write_text(rewritten(source, changes or {}))
        agents.append(agent := open_agent(options, os.environ, resources))

        def one_try(*prompts, **playback):
            case = Case("a", tuple(map(Turn, prompts or ["Weather in Oslo?"])))
            return tried(agent, case, playback=Playback(**playback))

        return one_try

    agents = []
    with Resources(os.environ) as resources:
        yield started
        for agent in agents:
            agent.close()
