import pytest

from hillgate.net import chat


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(chat, "FIRST_PAUSE_SECONDS", 0)
