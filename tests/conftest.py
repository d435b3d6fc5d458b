from pathlib import Path

import pytest

from leadline.eval.cli.main import main
from leadline.experiments.loopback.server import LoopbackServer
from support.cli import Outcome

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets that are not part of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def own_cache(request, monkeypatch, tmp_path_factory):
    """Keep test indexes out of the user's cache. Tests of real models share its converted weights."""
    if not request.node.get_closest_marker("model"):
        monkeypatch.setenv("LEADLINE_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def server():
    with LoopbackServer() as running:
        yield running


@pytest.fixture
def leadline(capsys, monkeypatch, tmp_path):
    """Run a command in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)

    def call(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return call


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("leadline.agent.retry.FIRST_WAIT_S", 0.001)
