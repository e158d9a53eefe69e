import pytest

from hillgate.net import chat


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(chat, "PAUSES", (0, 0))
