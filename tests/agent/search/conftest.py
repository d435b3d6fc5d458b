import pytest

from leadline.agent.search import addresses
from support.web import WebServer, resolver_of


@pytest.fixture(autouse=True)
def no_real_names(monkeypatch):
    monkeypatch.setattr(addresses, "resolve_host", resolver_of({}))


@pytest.fixture
def server():
    with WebServer() as running:
        yield running
