import pytest

from tests.support.team import Team


@pytest.fixture
def team(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Team(trust_accepted=True)
