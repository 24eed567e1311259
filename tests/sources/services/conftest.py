import pytest


@pytest.fixture(autouse=True)
def quick_and_direct(monkeypatch):
    monkeypatch.setattr("ciview.sources.services.client._RETRY_PAUSES_S", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
