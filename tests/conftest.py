import gc
import os
from pathlib import Path

import pytest

from leadline.agent.inference.threads import model_threads
from leadline.eval.cli.main import main
from leadline.experiments.loopback.server import LoopbackServer
from support.cli import Outcome

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
MOST_WORKERS = 4  # each may hold a model in memory


def pytest_xdist_auto_num_workers(config):
    """A worker for each core, but none for one file, which would be done before they have started."""
    is_one_file = len(config.args) == 1 and ".py" in config.args[0]
    workers = min(model_threads(), MOST_WORKERS)
    return 0 if is_one_file or workers == 1 else workers


def pytest_collection_modifyitems(items):
    """The longest tests go first, or one worker would be left with them at the end."""
    items.sort(key=lambda item: not item.get_closest_marker("services"))


def pytest_configure(config):
    gc.set_threshold(50_000, 20)  # as the command line does, but before the tests' imports
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process that a test starts compiles Leadline
    if worker := getattr(config, "workerinput", None):
        # Workers share out the cores: a model with a thread on a busy one runs four times slower.
        threads = str(max(1, model_threads() // worker["workercount"]))
        os.environ.update(LEADLINE_THREADS=threads, OMP_NUM_THREADS=threads)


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


@pytest.fixture(params=["chat", "responses"])
def api(request):
    """The override that picks each API in turn."""
    return f"model.api={request.param}"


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
    monkeypatch.setattr("leadline.agent.common.retry.FIRST_WAIT_S", 0.001)


@pytest.fixture
def no_plots(monkeypatch):
    """For sweeps whose plots nobody looks at. Drawing them takes longer than the sweep."""
    monkeypatch.setattr("leadline.eval.analysis.plots.gallery.PLOTS", {})
