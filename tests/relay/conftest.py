import pytest

from tests.support.captured import Suite
from tests.support.provider import Provider


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture
def suite(tmp_path, provider, monkeypatch):
    return Suite(tmp_path, provider, monkeypatch)
