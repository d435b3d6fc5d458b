import shutil

import pytest

from leadline.eval.tracking.address import resolve_uri
from support.cli import on
from support.tracking import Logged


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    from leadline.eval.tracking.library import MlflowClient

    file = tmp_path_factory.mktemp("mlflow") / "mlflow.db"
    MlflowClient(f"sqlite:///{file}")
    return file


@pytest.fixture
def logged(leadline, migrated):
    """The default store of the working folder, empty."""
    shutil.copyfile(migrated, "mlflow.db")
    return Logged(resolve_uri(None))


@pytest.fixture
def make_run(leadline, server):
    def make(out, *overrides):
        return leadline("run", *on(server, "dataset.limit=2", "agent.max_rounds=1", f"out={out}", *overrides))

    return make
